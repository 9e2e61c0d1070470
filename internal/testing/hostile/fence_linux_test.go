package hostile

import (
	"bytes"
	"os"
	"slices"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/yonder-hpc/yonder/internal/view"
)

const sentinel = 0xa5

// A placement says how an array lies between pages that cannot be touched.
type placement struct {
	AtEnd bool // against the page after it, and not the one before
	Gap   int  // cells between rows
	// Paged puts each row against a page that can only be read, where even
	// writing back the same bytes is a fault.
	Paged bool
}

// fence returns evenly spaced rows that hold some cells. When the test ends, it
// checks that no byte around them has changed.
func fence[T any](t *testing.T, cells []T, width int, where placement, readOnly bool) (rows [][]T) {
	if len(cells) == 0 {
		return nil
	}
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	page, rowBytes, count := os.Getpagesize(), width*view.SizeOf[T](), len(cells)/width
	pitch := rowBytes + where.Gap*view.SizeOf[T]()
	if where.Paged {
		pitch = 2 * page
	}
	span := (count-1)*pitch + rowBytes
	size := (span + page - 1) / page * page
	const reach = 1 << 20 // of the untouchable memory on each side
	mapping, err := unix.Mmap(-1, 0, size+2*reach, unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	must(err)
	inner, start := mapping[reach:][:size], 0
	must(unix.Mprotect(inner, unix.PROT_READ|unix.PROT_WRITE))
	copy(inner, bytes.Repeat([]byte{sentinel}, size))
	if where.AtEnd {
		start = size - span
	}
	memory := view.As[T](inner[start:][:span:span])
	for i := range count {
		rows = append(rows, memory[i*pitch/view.SizeOf[T]():][:width])
		copy(rows[i], cells[i*width:])
		if where.Paged && i > 0 {
			must(unix.Mprotect(inner[i*pitch-page:][:page], unix.PROT_READ))
		}
	}
	if readOnly {
		must(unix.Mprotect(inner, unix.PROT_READ))
	}
	t.Cleanup(func() {
		around := slices.Clone(inner)
		for i := range count {
			copy(around[start+i*pitch:], bytes.Repeat([]byte{sentinel}, rowBytes))
		}
		if changed := size - bytes.Count(around, []byte{sentinel}); changed > 0 {
			t.Errorf("%d bytes around the rows have changed", changed)
		}
		must(unix.Munmap(mapping))
	})
	return rows
}
