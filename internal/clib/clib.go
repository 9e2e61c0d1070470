// Package clib loads C libraries at run time, without cgo.
//
// That links a program to the system's C library. The build tag yonder_static
// leaves it out, and Open then fails, as it does on all but 64-bit Linux.
package clib

import "unsafe"

// A Library is a loaded shared object.
type Library struct {
	Path   string // as it was given to Open
	handle uintptr
}

// Address returns where p points, for use as an argument. The memory must be
// on the heap, and the caller must keep it alive for as long as C uses it.
func Address[T any](p *T) uintptr { return uintptr(unsafe.Pointer(p)) }
