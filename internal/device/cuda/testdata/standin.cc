// A stand-in for libcuda, for machines with no GPU. It is built against the real
// cuda.h, so its functions have the real names and take their arguments the real way.
//
// It holds its callers to the documented rules, and aborts if they break one. A
// stream's work is put off until something waits for it, so a missing wait gives
// a wrong answer. Device addresses fault on the host. The real NVRTC compiles each
// source; g++ then compiles it again, with threads.h, to run in its place.

#include <cuda.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <nvrtc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <fstream>
#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#define REQUIRE(rule) ((rule) ? (void)0 : (fprintf(stderr, "stand-in libcuda: %s needs %s\n", __func__, #rule), abort()))
#define ENTER std::lock_guard<std::mutex> entered(lock)
#define IN_CONTEXT ENTER; REQUIRE(current && current->references > 0)

struct CUctx_st { int references; std::set<CUcontext> peers; };
struct CUstream_st { CUcontext context; std::deque<std::function<void()>> work; size_t done; };
struct CUevent_st { CUcontext context; CUstream stream; size_t after; };
struct CUmod_st { CUcontext context; void *library; };
struct CUfunc_st { void (*launch)(const unsigned *, void **); unsigned pointers, word_bytes; };

namespace {

// Device 2 cannot reach the others, nor they it.
const int DEVICES = 3, ISOLATED = 2;
const size_t MEMORY = 1 << 30, HELD_BY_OTHERS = 1 << 29;

struct Allocation { CUcontext context; char *bytes; size_t size; int file; };
struct Exported { pid_t process; int file, device; char zeros[44]; size_t size; };
static_assert(sizeof(Exported) == sizeof(CUipcMemHandle), "the size is in the last word, to check that all arrive");

std::mutex lock;
bool initialised;
CUctx_st contexts[DEVICES];
thread_local CUcontext current;
std::map<CUdeviceptr, Allocation> allocations;
CUdeviceptr next_address = 1ULL << 60;
std::map<void *, CUcontext> owners; // of streams, events, modules and pinned ranges
std::set<CUstream> streams;
std::string last_source;

template <class T> T *made(T *object) { return owners[object] = current, object; }
void destroy(void *object) { REQUIRE(owners.erase(object)); }
bool here(void *object) { return owners.count(object) && owners[object] == current; }

char *resolve(CUdeviceptr address, size_t bytes, CUcontext from) {
	auto after = allocations.upper_bound(address);
	REQUIRE(after != allocations.begin());
	auto &[start, a] = *--after;
	REQUIRE(address - start + bytes <= a.size && (a.context == from || from->peers.count(a.context)));
	return a.bytes + (address - start);
}

void drain(CUstream s, size_t count) {
	while (streams.count(s) && s->done < count && !s->work.empty()) {
		auto next = std::move(s->work.front());
		s->work.pop_front(), s->done++;
		next();
	}
}

CUresult enqueue(CUstream s, std::function<void()> work) {
	REQUIRE(here(s));
	s->work.push_back(work);
	return CUDA_SUCCESS;
}

// The bytes end at a guard page, so a kernel that overruns them faults.
CUdeviceptr map(int file, size_t size, bool own) {
	size_t page = getpagesize(), pages = (size + page - 1) / page * page;
	char *start = (char *)mmap(nullptr, pages + page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	REQUIRE(mmap(start, pages, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, 0) == start);
	if (own) memset(start, 0xA5, pages);
	CUdeviceptr address = next_address;
	next_address += pages + page;
	allocations[address] = {current, start + (pages - size) / 128 * 128, size, own ? file : -1};
	return address;
}

CUresult unmap(CUdeviceptr address, bool own) {
	REQUIRE(allocations.count(address));
	Allocation a = allocations[address];
	REQUIRE(a.context == current && (a.file >= 0) == own);
	size_t page = getpagesize();
	munmap(a.bytes - (size_t)a.bytes % page, (a.size + page - 1) / page * page + page);
	if (own) close(a.file);
	allocations.erase(address);
	return CUDA_SUCCESS;
}

std::string directory() {
	Dl_info self;
	dladdr((void *)directory, &self);
	std::string path = self.dli_fname;
	return path.substr(0, path.rfind('/'));
}

} // namespace

// NVRTC's other functions are found in the real library, which this one is linked to.
nvrtcResult nvrtcCreateProgram(nvrtcProgram *program, const char *source, const char *name, int count, const char *const *headers, const char *const *names) {
	ENTER;
	last_source = source;
	return ((decltype(&nvrtcCreateProgram))dlsym(RTLD_NEXT, "nvrtcCreateProgram"))(program, source, name, count, headers, names);
}

// NVRTC asks for this, to share the driver's cache.
CUresult cuGetExportTable(const void **, const CUuuid *) { return CUDA_ERROR_NOT_SUPPORTED; }

CUresult cuInit(unsigned flags) { ENTER; REQUIRE(flags == 0); initialised = true; return CUDA_SUCCESS; }
CUresult cuDeviceGetCount(int *count) { REQUIRE(initialised); *count = DEVICES; return CUDA_SUCCESS; }
CUresult cuDeviceGet(CUdevice *device, int ordinal) { *device = 100 + ordinal; return CUDA_SUCCESS; }
CUresult cuDeviceGetName(char *name, int length, CUdevice device) { snprintf(name, length, "stand-in %d", device - 100); return CUDA_SUCCESS; }
CUresult cuDeviceTotalMem(size_t *bytes, CUdevice) { *bytes = MEMORY; return CUDA_SUCCESS; }

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice) {
	switch (attribute) {
	case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: *value = 1; return CUDA_SUCCESS;
	case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: *value = 9; return CUDA_SUCCESS;
	case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: *value = 0; return CUDA_SUCCESS;
	default: return CUDA_ERROR_INVALID_VALUE;
	}
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
	ENTER;
	REQUIRE(device >= 100 && device < 100 + DEVICES);
	(*context = &contexts[device - 100])->references++;
	return CUDA_SUCCESS;
}

// Whatever is left in a context at its last release has leaked.
CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
	ENTER;
	CUcontext context = &contexts[device - 100];
	REQUIRE(context->references > 0);
	if (--context->references > 0) return CUDA_SUCCESS;
	for (auto &[object, owner] : owners) REQUIRE(owner != context);
	for (auto &[address, a] : allocations) REQUIRE(a.context != context);
	for (auto &other : contexts) other.peers.erase(context);
	context->peers.clear();
	return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context) { current = context; return CUDA_SUCCESS; }

CUresult cuCtxEnablePeerAccess(CUcontext peer, unsigned flags) {
	IN_CONTEXT;
	REQUIRE(flags == 0 && peer != current && peer->references > 0);
	if (peer == &contexts[ISOLATED] || current == &contexts[ISOLATED]) return CUDA_ERROR_PEER_ACCESS_UNSUPPORTED;
	return current->peers.insert(peer).second ? CUDA_SUCCESS : CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED;
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t bytes) {
	IN_CONTEXT;
	REQUIRE(bytes > 0);
	size_t taken = HELD_BY_OTHERS;
	for (auto &[start, a] : allocations) taken += a.context == current ? a.size : 0;
	if (bytes > MEMORY - taken) return CUDA_ERROR_OUT_OF_MEMORY;
	int file = memfd_create("stand-in", MFD_CLOEXEC);
	REQUIRE(ftruncate(file, bytes + getpagesize()) == 0);
	*address = map(file, bytes, true);
	return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr address) { IN_CONTEXT; return unmap(address, true); }

CUresult cuMemHostRegister(void *start, size_t bytes, unsigned flags) {
	IN_CONTEXT;
	REQUIRE(flags == CU_MEMHOSTREGISTER_PORTABLE && ((size_t)start | bytes) % getpagesize() == 0 && !owners.count(start));
	made(start);
	return CUDA_SUCCESS;
}

CUresult cuMemHostUnregister(void *start) { IN_CONTEXT; destroy(start); return CUDA_SUCCESS; }

CUresult cuIpcGetMemHandle(CUipcMemHandle *handle, CUdeviceptr address) {
	IN_CONTEXT;
	REQUIRE(allocations.count(address) && allocations[address].context == current);
	Exported e = {getpid(), allocations[address].file, int(current - contexts), {}, allocations[address].size};
	memcpy(handle, &e, sizeof e);
	return CUDA_SUCCESS;
}

CUresult cuIpcOpenMemHandle(CUdeviceptr *address, CUipcMemHandle handle, unsigned flags) {
	IN_CONTEXT;
	Exported e;
	memcpy(&e, &handle, sizeof e);
	REQUIRE(flags == CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS && e.process != getpid() && e.size > 0);
	if ((e.device == ISOLATED) != (current == &contexts[ISOLATED])) return CUDA_ERROR_PEER_ACCESS_UNSUPPORTED;
	int file = open(("/proc/" + std::to_string(e.process) + "/fd/" + std::to_string(e.file)).c_str(), O_RDWR);
	REQUIRE(file >= 0);
	*address = map(file, e.size, false);
	close(file);
	return CUDA_SUCCESS;
}

CUresult cuIpcCloseMemHandle(CUdeviceptr address) { IN_CONTEXT; return unmap(address, false); }

CUresult cuStreamCreate(CUstream *s, unsigned flags) {
	IN_CONTEXT;
	REQUIRE(flags == CU_STREAM_NON_BLOCKING);
	streams.insert(*s = made(new CUstream_st{current}));
	return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream s) { IN_CONTEXT; REQUIRE(here(s)); drain(s, -1); return CUDA_SUCCESS; }

CUresult cuStreamDestroy(CUstream s) {
	IN_CONTEXT;
	REQUIRE(here(s) && s->work.empty());
	destroy(s), streams.erase(s);
	return CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent *e, unsigned flags) {
	IN_CONTEXT;
	REQUIRE(flags == CU_EVENT_DISABLE_TIMING);
	*e = made(new CUevent_st{current});
	return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent e, CUstream s) {
	IN_CONTEXT;
	REQUIRE(here(e) && here(s));
	e->stream = s, e->after = s->done + s->work.size();
	return CUDA_SUCCESS;
}

CUresult cuStreamWaitEvent(CUstream s, CUevent e, unsigned flags) {
	IN_CONTEXT;
	REQUIRE(flags == 0 && here(e));
	return enqueue(s, [recorded = *e] { drain(recorded.stream, recorded.after); });
}

CUresult cuEventDestroy(CUevent e) { IN_CONTEXT; destroy(e); delete e; return CUDA_SUCCESS; }

CUresult cuMemcpyHtoDAsync(CUdeviceptr dst, const void *src, size_t bytes, CUstream s) {
	IN_CONTEXT;
	return enqueue(s, [=] { memcpy(resolve(dst, bytes, s->context), src, bytes); });
}

CUresult cuMemcpyDtoHAsync(void *dst, CUdeviceptr src, size_t bytes, CUstream s) {
	IN_CONTEXT;
	return enqueue(s, [=] { memcpy(dst, resolve(src, bytes, s->context), bytes); });
}

CUresult cuMemcpyAsync(CUdeviceptr dst, CUdeviceptr src, size_t bytes, CUstream s) {
	IN_CONTEXT;
	return enqueue(s, [=] { memcpy(resolve(dst, bytes, s->context), resolve(src, bytes, s->context), bytes); });
}

CUresult cuMemsetD8Async(CUdeviceptr dst, unsigned char value, size_t bytes, CUstream s) {
	IN_CONTEXT;
	return enqueue(s, [=] { memset(resolve(dst, bytes, s->context), value, bytes); });
}

// Each source is left beside this library.
CUresult cuModuleLoadData(CUmodule *module, const void *image) {
	IN_CONTEXT;
	const auto *header = (const unsigned char *)image;
	const int ELF_MACHINE_CUDA = 190;
	REQUIRE(memcmp(header, "\177ELF", 4) == 0 && header[18] == ELF_MACHINE_CUDA);
	std::string stem = directory() + "/kernel-" + std::to_string(std::hash<std::string>()(last_source)), mine = stem + "-" + std::to_string(getpid());
	if (access((stem + ".so").c_str(), R_OK) != 0) {
		std::ofstream(mine + ".cu") << last_source << "\n#ifdef DESCRIBE\nDESCRIBE\n#endif\n";
		std::string command = "g++ -x c++ -w -O0 -ffp-contract=off -fno-gnu-unique -Wl,-Bsymbolic -shared -fPIC -nostdlib -include '" + directory() + "/threads.h' -o '" + mine + ".so' '" + mine + ".cu' -lm";
		REQUIRE(system(command.c_str()) == 0);
		REQUIRE(rename((mine + ".cu").c_str(), (stem + ".cu").c_str()) == 0 && rename((mine + ".so").c_str(), (stem + ".so").c_str()) == 0);
	}
	*module = made(new CUmod_st{current, dlopen((stem + ".so").c_str(), RTLD_NOW | RTLD_LOCAL)});
	REQUIRE((*module)->library);
	return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
	IN_CONTEXT;
	REQUIRE(here(module));
	if (!dlsym(module->library, name)) return CUDA_ERROR_NOT_FOUND;
	*function = ((CUfunction(*)())dlsym(module->library, "describe"))();
	return CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule module) { IN_CONTEXT; destroy(module); dlclose(module->library); delete module; return CUDA_SUCCESS; }

CUresult cuLaunchKernel(CUfunction f, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz, unsigned shared, CUstream s, void **params, void **extra) {
	IN_CONTEXT;
	REQUIRE(gx > 0 && gx < 1u << 31 && gy > 0 && gy <= 65535 && gz > 0 && gz <= 65535 && bx <= 256 && by == 1 && bz == 1 && shared == 0 && !extra);
	REQUIRE(8 * f->pointers + f->word_bytes <= 4096);
	std::vector<CUdeviceptr> addresses;
	for (unsigned i = 0; i < f->pointers; i++) addresses.push_back(*(CUdeviceptr *)params[i]);
	std::string words((char *)params[f->pointers], f->word_bytes);
	return enqueue(s, [=]() mutable {
		std::vector<void *> arguments;
		for (CUdeviceptr address : addresses) arguments.push_back(address ? resolve(address, 1, s->context) : nullptr);
		arguments.push_back(words.data());
		unsigned shape[] = {gx, gy, gz, bx};
		f->launch(shape, arguments.data());
	});
}
