package opencl

import (
	_ "embed"
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"sync"

	"github.com/yonder-hpc/yonder/internal/device/driver"
)

//go:embed dialect.cl
var dialect string

type context struct {
	device
	handle    uintptr
	kernels   []uintptr
	launching sync.Mutex // a kernel holds its arguments until it is enqueued
	latest    uintptr    // the event of the latest launch, if launches take turns
}

// Open implements driver.API.
func (API) Open(index int) (driver.Context, error) {
	all, err := devices()
	if err != nil {
		return nil, err
	}
	defer keepSignals()()
	c := &context{device: all[index]}
	c.handle, err = create("clCreateContext", []uintptr{contextPlatform, c.platform, 0}, 1, &c.id, 0, 0)
	return c, err
}

func (*context) Dialect() string { return dialect }

func (c *context) Build(source string) (k driver.Kernel, err error) {
	defer keepSignals()()
	program, err := create("clCreateProgramWithSource", c.handle, 1, []*byte{&driver.CString(source)[0]}, 0)
	if err != nil {
		return k, err
	}
	defer func() { err = errors.Join(err, call("clReleaseProgram", program)) }() // its kernel keeps it
	options := "-cl-std=CL1.2 -w"
	if c.Divide32 {
		options += " -cl-fp32-correctly-rounded-divide-sqrt"
	}
	if err := call("clBuildProgram", program, 1, &c.id, driver.CString(options), 0, 0); err != nil {
		log, logErr := text("clGetProgramBuildInfo", program, c.id, programBuildLog)
		return k, errors.Join(fmt.Errorf("%w\n%s", err, log), logErr)
	}
	if k.Handle, err = create("clCreateKernel", program, driver.CString("run")); err != nil {
		return k, err
	}
	c.kernels = append(c.kernels, k.Handle)
	var most uint
	err = call("clGetKernelWorkGroupInfo", k.Handle, c.id, kernelWorkGroupSize, 8, &most, 0)
	k.Threads = min(1<<bits.Len(most)/2, driver.MaxThreads)
	return k, err
}

func (c *context) Alloc(bytes int) (driver.Memory, error) {
	m, err := create("clCreateBuffer", c.handle, memReadWrite, bytes, 0)
	return driver.Memory(m), err
}

func (*context) Free(m driver.Memory) error { return call("clReleaseMemObject", m) }

// Pin keeps a buffer mapped over the pages, which is the nearest that OpenCL comes.
func (c *context) Pin(pages []byte) (unpin func() error, err error) {
	queue, err := create("clCreateCommandQueue", c.handle, c.id, 0)
	if err != nil {
		return nil, err
	}
	buffer, err := create("clCreateBuffer", c.handle, memReadWrite|memUseHostPtr, len(pages), pages)
	if err != nil {
		return nil, errors.Join(err, call("clReleaseCommandQueue", queue))
	}
	release := func() error {
		return errors.Join(call("clFinish", queue), call("clReleaseMemObject", buffer), call("clReleaseCommandQueue", queue))
	}
	const blocking = 1
	if _, err := create("clEnqueueMapBuffer", queue, buffer, blocking, mapRead|mapWrite, 0, len(pages), 0, 0, 0); err != nil {
		return nil, errors.Join(err, release())
	}
	return func() error {
		return errors.Join(call("clEnqueueUnmapMemObject", queue, buffer, pages, 0, 0, 0), release())
	}, nil
}

func (c *context) Close() error {
	err := c.forgetLatest()
	for _, k := range c.kernels {
		err = errors.Join(err, call("clReleaseKernel", k))
	}
	return errors.Join(err, call("clReleaseContext", c.handle))
}

type stream struct {
	context *context
	queue   uintptr
}

func (c *context) NewStream() (driver.Stream, error) {
	queue, err := create("clCreateCommandQueue", c.handle, c.id, 0)
	return &stream{c, queue}, err
}

// enqueue calls a function that takes a queue first and events last, and has the device begin.
func (s *stream) enqueue(name string, args ...any) error {
	if err := call(name, append(append([]any{s.queue}, args...), 0, 0, 0)...); err != nil {
		return err
	}
	return call("clFlush", s.queue)
}

func (s *stream) Upload(dst driver.Memory, at int, src []byte) error {
	return s.enqueue("clEnqueueWriteBuffer", dst, 0, at, len(src), src)
}

func (s *stream) Download(dst []byte, src driver.Memory, at int) error {
	return s.enqueue("clEnqueueReadBuffer", src, 0, at, len(dst), dst)
}

func (s *stream) Move(dst driver.Memory, to int, src driver.Memory, from, bytes int) error {
	return s.enqueue("clEnqueueCopyBuffer", src, dst, from, to, bytes)
}

func (s *stream) Zero(m driver.Memory, bytes int) error {
	pattern := make([]byte, min(bytes&-bytes, 128))
	return s.enqueue("clEnqueueFillBuffer", m, pattern, len(pattern), 0, bytes)
}

func (s *stream) Launch(k driver.Kernel, groups [3]int, memories []driver.Memory, words []int64) error {
	s.context.launching.Lock()
	defer s.context.launching.Unlock()
	for i := range memories {
		if err := call("clSetKernelArg", k.Handle, i, 8, &memories[i]); err != nil {
			return err
		}
	}
	if err := call("clSetKernelArg", k.Handle, len(memories), 8*len(words), words); err != nil {
		return err
	}
	groups[0] *= k.Threads
	args := []any{k.Handle, len(groups), 0, &groups, []int{k.Threads, 1, 1}}
	if !s.context.GPU {
		return s.launchInTurn(args)
	}
	return s.enqueue("clEnqueueNDRangeKernel", args...)
}

// launchInTurn makes a launch follow the last on any stream. PoCL 3 miscounts the
// users of a kernel that runs on two queues at once with different sizes, and
// aborts. One launch fills a CPU anyway.
func (s *stream) launchInTurn(args []any) error {
	var event uintptr
	before := s.context.latest
	events := []any{0, 0, &event}
	if before != 0 {
		events = []any{1, &before, &event}
	}
	if err := call("clEnqueueNDRangeKernel", slices.Concat([]any{s.queue}, args, events)...); err != nil {
		return err
	}
	err := errors.Join(call("clFlush", s.queue), s.context.forgetLatest())
	s.context.latest = event
	return err
}

func (c *context) forgetLatest() error {
	if c.latest == 0 {
		return nil
	}
	return call("clReleaseEvent", c.latest)
}

func (s *stream) After(other driver.Stream) error {
	var event uintptr
	queue := other.(*stream).queue
	if err := call("clEnqueueMarkerWithWaitList", queue, 0, 0, &event); err != nil {
		return err
	}
	// An event that another queue waits for must have been flushed.
	return errors.Join(call("clFlush", queue), call("clEnqueueBarrierWithWaitList", s.queue, 1, &event, 0), call("clReleaseEvent", event))
}

func (s *stream) Sync() error { return call("clFinish", s.queue) }

func (s *stream) Close() error { return call("clReleaseCommandQueue", s.queue) }
