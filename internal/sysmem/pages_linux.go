package sysmem

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/yonder-hpc/yonder/internal/view"
)

// AdviseHuge asks for huge pages under b, if it is large enough to gain.
func AdviseHuge(b []byte) {
	if len(b) < 4<<20 {
		return
	}
	page := os.Getpagesize()
	b = view.Align(b, page)
	_ = unix.Madvise(b[:len(b)/page*page], unix.MADV_HUGEPAGE) // only advice
}

// Retire replaces a whole mapping with untouched private memory. That frees its
// page tables, while slices of it stay valid and can never show anything else.
func Retire(mapping []byte) {
	// Should this fail, the old mapping stays, which is as safe.
	_, _ = unix.MmapPtr(-1, 0, unsafe.Pointer(&mapping[0]), uintptr(len(mapping)),
		unix.PROT_READ|unix.PROT_WRITE, unix.MAP_FIXED|unix.MAP_PRIVATE|unix.MAP_ANONYMOUS|unix.MAP_NORESERVE)
}
