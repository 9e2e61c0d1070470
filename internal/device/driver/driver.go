// Package driver says what OpenCL and CUDA each provide. All else that Yonder
// does with a device is written once, above it.
package driver

import "errors"

// ErrMemory is wrapped by the error of a call for which a device lacks the memory.
var ErrMemory = errors.New("too little device memory")

// Info describes a device.
type Info struct {
	API        string // "cuda" or "opencl"
	Index      int    // among the API's devices
	Name       string
	GPU        bool
	Memory     int // in bytes
	MaxAlloc   int
	Units      int // multiprocessors
	ParamBytes int // the most that a launch passes by value

	Float64   bool
	Float32   bool // with subnormals, infinities and rounding to nearest
	Divide32  bool // float32 division and square root are correctly rounded
	Atomics64 bool
}

// An API is a vendor's library.
type API interface {
	// Devices loads the library if need be. It returns at least one device, or an error.
	Devices() ([]Info, error)
	Open(index int) (Context, error)
}

// Memory names an allocation on a device.
type Memory uintptr

// MaxThreads is the most threads in a group.
const MaxThreads = 256

// A Kernel is a built function. It lasts as long as its context.
type Kernel struct {
	Handle  uintptr
	Threads int // in each group; a power of two
}

// A Context is an open device. It is safe for concurrent use, but for Build and Close.
type Context interface {
	// Dialect returns the definitions that let one source serve every API.
	Dialect() string
	// Build compiles a source whose entry point is called run. No operation is
	// contracted or flushed to zero, and all that the device can round correctly is.
	Build(source string) (Kernel, error)
	Alloc(bytes int) (Memory, error)
	Free(m Memory) error
	// Pin lets the device reach whole pages of host memory directly.
	Pin(pages []byte) (unpin func() error, err error)
	NewStream() (Stream, error)
	Close() error
}

// A Stream runs work in order, in the background. It belongs to one goroutine
// at a time. Host memory that it is given stays in use until Sync returns.
type Stream interface {
	Upload(dst Memory, at int, src []byte) error
	Download(dst []byte, src Memory, at int) error
	Move(dst Memory, to int, src Memory, from, bytes int) error
	Zero(m Memory, bytes int) error
	// Launch passes the memories as pointers, and then the words as one struct.
	Launch(k Kernel, groups [3]int, memories []Memory, words []int64) error
	// After makes later work follow what another stream has been given so far.
	After(other Stream) error
	Sync() error
	Close() error
}

// An Address lets other ranks on the host reach some memory. It holds no pointers.
type Address struct {
	Context uintptr
	Memory  Memory
	Handle  [64]byte // for other processes
}

// A Sharer is a Context whose streams can Move to the memory of other contexts.
type Sharer interface {
	Export(m Memory, otherProcess bool) (Address, error)
	// Import reports whether it could reach the memory; if not, data must go by the host.
	Import(a *Address, otherProcess bool) (m Memory, ok bool)
	// Unmap undoes an Import from another process. It must precede the exporter's Free.
	Unmap(m Memory) error
}
