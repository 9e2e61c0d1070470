package cuda

import (
	_ "embed"
	"errors"
	"runtime"

	"github.com/yonder-hpc/yonder/internal/device/driver"
	"github.com/yonder-hpc/yonder/internal/view"
)

//go:embed dialect.cu
var dialect string

// A context is a device's primary one, which other CUDA libraries in the process share.
type context struct {
	device
	handle  uintptr
	modules []uintptr
}

// Open implements driver.API.
func (API) Open(index int) (driver.Context, error) {
	all, err := devices()
	if err != nil {
		return nil, err
	}
	c := &context{device: all[index]}
	return c, call("cuDevicePrimaryCtxRetain", &c.handle, c.id)
}

// call calls a function in the context. Contexts are current on threads, and goroutines move.
func (c *context) call(name string, args ...any) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := call("cuCtxSetCurrent", c.handle); err != nil {
		return err
	}
	return call(name, args...)
}

func (*context) Dialect() string { return dialect }

func (c *context) Build(source string) (k driver.Kernel, err error) {
	cubin, err := compile(source, c.architecture)
	if err != nil {
		return k, err
	}
	var module uintptr
	if err := c.call("cuModuleLoadData", &module, cubin); err != nil {
		return k, err
	}
	c.modules, k.Threads = append(c.modules, module), driver.MaxThreads
	err = c.call("cuModuleGetFunction", &k.Handle, module, driver.CString("run"))
	return k, err
}

func (c *context) Alloc(bytes int) (m driver.Memory, err error) {
	err = c.call("cuMemAlloc_v2", &m, bytes)
	return m, err
}

func (c *context) Free(m driver.Memory) error { return c.call("cuMemFree_v2", m) }

func (c *context) Pin(pages []byte) (unpin func() error, err error) {
	unpin = func() error { return c.call("cuMemHostUnregister", pages) }
	return unpin, c.call("cuMemHostRegister_v2", pages, len(pages), hostRegisterPortable)
}

func (c *context) Export(m driver.Memory, otherProcess bool) (a driver.Address, err error) {
	if a.Context, a.Memory = c.handle, m; otherProcess {
		err = c.call("cuIpcGetMemHandle", &a.Handle, m)
	}
	return a, err
}

func (c *context) Import(a *driver.Address, otherProcess bool) (m driver.Memory, ok bool) {
	if !otherProcess {
		if a.Context == c.handle {
			return a.Memory, true
		}
		err := c.call("cuCtxEnablePeerAccess", a.Context, 0)
		return a.Memory, err == nil || errors.Is(err, peerAccessAlreadyEnabled)
	}
	// The handle is a struct of 64 bytes, passed by value. On arm64 that means the
	// address of a copy. On amd64 it lies on the stack, after the six registers.
	handle := view.Cast[[8]uint64](a.Handle)
	args := []any{&m, &handle, ipcLazyEnablePeerAccess}
	if runtime.GOARCH == "amd64" {
		args = []any{&m, ipcLazyEnablePeerAccess, 0, 0, 0, 0}
		for _, word := range handle {
			args = append(args, word)
		}
	}
	err := c.call("cuIpcOpenMemHandle_v2", args...)
	return m, err == nil
}

func (c *context) Unmap(m driver.Memory) error { return c.call("cuIpcCloseMemHandle", m) }

func (c *context) Close() (err error) {
	for _, module := range c.modules {
		err = errors.Join(err, c.call("cuModuleUnload", module))
	}
	return errors.Join(err, call("cuDevicePrimaryCtxRelease_v2", c.id))
}

type stream struct {
	context       *context
	handle, event uintptr
}

func (c *context) NewStream() (driver.Stream, error) {
	s := &stream{context: c}
	if err := c.call("cuStreamCreate", &s.handle, streamNonBlocking); err != nil {
		return nil, err
	}
	if err := c.call("cuEventCreate", &s.event, eventDisableTiming); err != nil {
		return nil, errors.Join(err, c.call("cuStreamDestroy_v2", s.handle))
	}
	return s, nil
}

func (s *stream) Upload(dst driver.Memory, at int, src []byte) error {
	return s.context.call("cuMemcpyHtoDAsync_v2", int(dst)+at, src, len(src), s.handle)
}

func (s *stream) Download(dst []byte, src driver.Memory, at int) error {
	return s.context.call("cuMemcpyDtoHAsync_v2", dst, int(src)+at, len(dst), s.handle)
}

// Move relies on unified addressing to find each side's device.
func (s *stream) Move(dst driver.Memory, to int, src driver.Memory, from, bytes int) error {
	return s.context.call("cuMemcpyAsync", int(dst)+to, int(src)+from, bytes, s.handle)
}

func (s *stream) Zero(m driver.Memory, bytes int) error {
	return s.context.call("cuMemsetD8Async", m, 0, bytes, s.handle)
}

func (s *stream) Launch(k driver.Kernel, groups [3]int, memories []driver.Memory, words []int64) error {
	params := make([]*byte, 0, len(memories)+1)
	for i := range memories {
		params = append(params, &view.BytesOf(&memories[i])[0])
	}
	params = append(params, &view.AsBytes(words)[0])
	return s.context.call("cuLaunchKernel", k.Handle, groups[0], groups[1], groups[2], k.Threads, 1, 1, 0, s.handle, params, 0)
}

func (s *stream) After(other driver.Stream) error {
	if err := s.context.call("cuEventRecord", s.event, other.(*stream).handle); err != nil {
		return err
	}
	return s.context.call("cuStreamWaitEvent", s.handle, s.event, 0)
}

func (s *stream) Sync() error { return s.context.call("cuStreamSynchronize", s.handle) }

func (s *stream) Close() error {
	return errors.Join(s.context.call("cuEventDestroy_v2", s.event), s.context.call("cuStreamDestroy_v2", s.handle))
}
