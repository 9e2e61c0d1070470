// What the runtime suite's peers share. bench/runtime/main.go does the same in Go.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

enum { LONG = 1 << 20, MIB_WORDS = 1 << 17, BATCHES = 7 };

static int rank, peer;
static void barrier(void);

// A case does an operation n times and returns a digest of what rank 0 then sees.
struct bench_case {
	const char *name;
	long n;
	uint64_t (*run)(long n);
};

static double started, elapsed;

static double now(void) {
	struct timespec t;
	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec + 1e-9 * t.tv_nsec;
}

static void start(void) { barrier(); started = now(); }
static void stop(void) { elapsed = now() - started; barrier(); }

// The numbers of splitmix64, cut to 20 bits so that sums of doubles are exact.
static uint64_t noise(uint64_t i) {
	uint64_t z = (i + 1) * 0x9e3779b97f4a7c15;
	z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
	z = (z ^ z >> 27) * 0x94d049bb133111eb;
	return z >> 44;
}

static void *huge(size_t bytes) {
	void *p = aligned_alloc(2 << 20, bytes);
	madvise(p, bytes, MADV_HUGEPAGE);
	return memset(p, 0, bytes);
}

static int ascending(const void *a, const void *b) {
	double x = *(const double *)a, y = *(const double *)b;
	return (x > y) - (x < y);
}

static void run_cases(const struct bench_case *c, int argc, char **argv) {
	for (; c->name; c++) {
		int wanted = argc == 1;
		for (int i = 1; i < argc; i++) wanted |= !strcmp(argv[i], c->name);
		if (!wanted) continue;
		double times[BATCHES];
		uint64_t digest = 0;
		for (int i = 0; i < BATCHES; i++) {
			digest = c->run(c->n);
			times[i] = elapsed / c->n;
		}
		qsort(times, BATCHES, sizeof *times, ascending);
		if (rank == 0) printf("%s %g %" PRIu64 "\n", c->name, times[BATCHES / 2], digest);
	}
	fflush(stdout);
}
