package sysmem

import (
	"os"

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
