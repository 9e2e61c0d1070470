package sysmem

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/yonder-hpc/yonder/internal/view"
)

// AdviseHuge asks for huge pages under b, if it is large enough to gain.
func AdviseHuge(b []byte) { advise(b, unix.MADV_HUGEPAGE) }

// Discard gives the pages under a large b back at once, where the garbage
// collector would wait for the heap to double. Its contents are lost.
func Discard(b []byte) { advise(b, unix.MADV_DONTNEED) }

func advise(b []byte, advice int) {
	if len(b) < 4<<20 {
		return
	}
	page := os.Getpagesize()
	b = view.Align(b, page)
	_ = unix.Madvise(b[:len(b)/page*page], advice) // only advice
}

const hugePage = 2 << 20

// MapShared maps part of a file at an address that huge pages can have. It
// rounds the length up to them, so that Retire leaves no page table in use.
func MapShared(file *os.File, offset int64, bytes int) ([]byte, error) {
	bytes = (bytes + hugePage - 1) / hugePage * hugePage
	// The margins are like what Retire maps, so the kernel merges them. It limits a process's mappings.
	room, err := unix.MmapPtr(-1, 0, nil, uintptr(bytes+hugePage), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS|unix.MAP_NORESERVE)
	if err != nil {
		return nil, err
	}
	mem := view.Align(unsafe.Slice((*byte)(room), bytes+hugePage), hugePage)[:bytes:bytes]
	_, err = unix.MmapPtr(int(file.Fd()), offset, unsafe.Pointer(&mem[0]), uintptr(bytes),
		unix.PROT_READ|unix.PROT_WRITE, unix.MAP_FIXED|unix.MAP_SHARED|unix.MAP_NORESERVE)
	return mem, err
}

// Collapse backs a new shared mapping with huge pages now, as far as the kernel
// will. By default it takes no advice for shared memory, whose small pages cost
// a fault each in every process that touches them.
func Collapse(mapping []byte) {
	for ; len(mapping) >= hugePage; mapping = mapping[hugePage:] {
		// Only a range that has some page can be collapsed.
		if unix.Madvise(mapping[:1], unix.MADV_POPULATE_WRITE) != nil || unix.Madvise(mapping[:hugePage], unix.MADV_COLLAPSE) != nil {
			return
		}
	}
}

// Retire replaces a whole mapping with untouched private memory. That frees its
// page tables, while slices of it stay valid and can never show anything else.
func Retire(mapping []byte) {
	// Should this fail, the old mapping stays, which is as safe.
	_, _ = unix.MmapPtr(-1, 0, unsafe.Pointer(&mapping[0]), uintptr(len(mapping)),
		unix.PROT_READ|unix.PROT_WRITE, unix.MAP_FIXED|unix.MAP_PRIVATE|unix.MAP_ANONYMOUS|unix.MAP_NORESERVE)
}
