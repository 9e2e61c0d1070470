//go:build linux && (amd64 || arm64) && !yonder_static

package clib

import (
	"runtime"
	"unsafe"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"
)

// Unsupported says why this build cannot load libraries, or is nil if it can.
var Unsupported error

// Open loads a library by path, or by name from the dynamic linker's search
// path. Its symbols become global, as the plug-ins of many libraries need.
func Open(path string) (*Library, error) {
	defer KeepSignals()()
	runtime.LockOSThread() // the reason for a failure is kept by thread
	defer runtime.UnlockOSThread()
	handle, err := purego.Dlopen(path, purego.RTLD_NOW|purego.RTLD_GLOBAL)
	if err != nil {
		return nil, err
	}
	return &Library{path, handle}, nil
}

// Symbol returns the address of a function or variable, or 0 if there is none.
func (l *Library) Symbol(name string) uintptr {
	address, _ := purego.Dlsym(l.handle, name) // absence is the only error
	return address
}

// Close unloads the library. That runs its exit handlers, which Go's exit does not.
func (l *Library) Close() error {
	defer KeepSignals()()
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	return purego.Dlclose(l.handle)
}

// Call calls a function of integers and pointers. Args escapes, so a caller
// that must not allocate reuses it.
func Call(function uintptr, args []uintptr) uintptr {
	result, _, _ := purego.SyscallN(function, args...)
	return result
}

// KeepSignals notes the process's signal handlers, and returns a function that
// puts them back. Libraries install their own while they load and start, which
// would turn Go's recoverable panics into crashes. It leaves alone the signals listed.
func KeepSignals(except ...unix.Signal) (restore func()) {
	type action [4]uint64 // the kernel's struct sigaction
	const maskBytes, lastClassic = 8, 31
	saved := map[unix.Signal]*action{}
	for s := unix.Signal(1); s <= lastClassic; s++ {
		saved[s] = new(action)
		_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(s), 0, uintptr(unsafe.Pointer(saved[s])), maskBytes, 0, 0)
	}
	for _, s := range except {
		delete(saved, s)
	}
	return func() {
		for s, a := range saved { // only SIGKILL and SIGSTOP fail, and they cannot have changed
			_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(s), uintptr(unsafe.Pointer(a)), 0, maskBytes, 0, 0)
		}
	}
}
