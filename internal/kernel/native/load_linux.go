//go:build amd64 || arm64

package native

import (
	"fmt"
	"runtime"

	"golang.org/x/sys/unix"
)

// Supported reports whether this platform can run generated code.
const Supported = true

// Load copies machine code into new pages, and only then makes them executable.
// On arm64 the kernel brings the instruction cache up to date as it does so.
func Load(code []byte) (*Code, error) {
	pages, err := unix.Mmap(-1, 0, len(code), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return nil, fmt.Errorf("mapping memory for generated code: %w", err)
	}
	c := &Code{pages}
	runtime.AddCleanup(c, func(pages []byte) { _ = unix.Munmap(pages) }, pages)
	copy(pages, code)
	if err := unix.Mprotect(pages, unix.PROT_READ|unix.PROT_EXEC); err != nil {
		return nil, fmt.Errorf("making generated code executable: %w; the portable engine needs none", err)
	}
	return c, nil
}

// enter calls code. It has a stack frame, so that each call checks whether the
// garbage collector is waiting.
func enter(code uintptr, frame *uint64)
