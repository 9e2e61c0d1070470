// Package native holds generated machine code and calls it.
package native

import (
	"runtime"
	"unsafe"
)

// A Code is machine code in pages that can be run and never written. They are
// unmapped once it is unreachable.
type Code struct{ pages []byte }

// Call runs the code from an offset, with the address of frame as its argument.
// The code must return within a few hundred microseconds, since the garbage
// collector cannot stop it, and must not use the stack.
func (c *Code) Call(offset int, frame []uint64) {
	enter(Address(c.pages[offset:]), &frame[0])
	runtime.KeepAlive(c)
}

// Address returns the address of memory that generated code will use. The caller
// keeps the memory reachable. It is on the heap or mapped, and so does not move.
func Address(memory []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(memory))) }
