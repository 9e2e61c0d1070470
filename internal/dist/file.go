package dist

import (
	"encoding/binary"
	"io"
	"math/bits"
	"slices"

	"github.com/yonder-hpc/yonder/internal/box"
	"github.com/yonder-hpc/yonder/internal/elem"
	"github.com/yonder-hpc/yonder/internal/view"
)

const (
	// pieceBytes bounds the buffer between a file and an array, and fits in L2.
	pieceBytes = 512 << 10
	// Below shortestRun bytes at a time, system calls cost more than fetching
	// other ranks' cells to make longer runs.
	shortestRun = 16 << 10
)

// A Format says how an array's cells lie in a file.
type Format struct {
	Offset      int64 // of the first cell
	ColumnMajor bool
	BigEndian   bool
}

// HostIsBigEndian reports the byte order of memory.
func HostIsBigEndian() bool { return binary.NativeEndian.Uint16([]byte{0, 1}) == 1 }

// Read fills the array from a file. It is collective, and every rank returns the same error.
func (a *Array) Read(file io.ReaderAt, f Format) error {
	return a.stream(f, func(s Section, buf Buffer, offset int64) error {
		if n, err := file.ReadAt(buf.Bytes, offset); n < len(buf.Bytes) {
			return err
		}
		f.convert(a.Type, buf.Bytes)
		a.Put(s, buf)
		return nil
	})
}

// Write is the reverse of Read.
func (a *Array) Write(file io.WriterAt, f Format) error {
	return a.stream(f, func(s Section, buf Buffer, offset int64) error {
		a.Get(buf, s)
		f.convert(a.Type, buf.Bytes)
		_, err := file.WriteAt(buf.Bytes, offset)
		return err
	})
}

// stream calls move with this rank's pieces of the array, each one run of the
// file. They make up its own block, unless that is scattered finely through the
// file, in which case the ranks take turns.
func (a *Array) stream(f Format, move func(s Section, buf Buffer, offset int64) error) error {
	if a.Whole().Empty() { // its strides are zero, and would not bound a piece
		return nil
	}
	axes := []int{0, 1, 2, 3}[:a.Dims] // slowest first
	if f.ColumnMajor {
		slices.Reverse(axes)
	}
	var strides box.Point
	size := a.Type.Size()
	for _, d := range slices.Backward(axes) {
		strides[d] = size
		size *= a.Len(d)
	}
	cells, turn, turns := a.Block(), 0, 1
	if a.scattered(axes, strides) {
		cells, turn, turns = a.Whole(), a.Team.ID(), a.Team.Size()
	}
	// A piece is whole along the fastest axes, partial along one, and one cell thick along the rest.
	piece := box.Point{1, 1, 1, 1}
	for _, d := range slices.Backward(axes) {
		piece[d] = max(min(cells.Len(d), pieceBytes/max(strides[d], 1)), 1)
		if piece[d] < a.Len(d) {
			break
		}
	}
	mem := make([]byte, box.Box{Hi: piece}.Size()*a.Type.Size())

	a.Team.Barrier()
	var err error
	serial := -1
	for b := range tiles(cells, piece) {
		if serial++; serial%turns != turn {
			continue
		}
		offset := f.Offset
		for d := range a.Dims {
			offset += int64(b.Lo[d] * strides[d])
		}
		if err = move(SectionOf(b), Buffer{Bytes: mem[:b.Size()*a.Type.Size()], Strides: strides}, offset); err != nil {
			break
		}
	}
	a.Team.Barrier()
	return a.Team.Agree(err)
}

// scattered reports whether blocks make only short runs in a file.
func (l *Layout) scattered(axes []int, strides box.Point) bool {
	return !l.Blocked() || slices.ContainsFunc(axes[1:], func(d int) bool {
		return l.Parts(d) > 1 && l.Len(d)/l.Parts(d)*strides[d] < shortestRun
	})
}

// convert turns cells from the file's form into memory's, or back.
func (f Format) convert(t elem.Type, cells []byte) {
	switch {
	case t == elem.Bool: // Go's bool is undefined for other bytes than 0 and 1
		apply(cells, func(b byte) byte { return min(b, 1) })
	case f.BigEndian == HostIsBigEndian():
	case t.Size() == 2:
		apply(view.As[uint16](cells), bits.ReverseBytes16)
	case t.Size() == 4:
		apply(view.As[uint32](cells), bits.ReverseBytes32)
	case t.Size() == 8:
		apply(view.As[uint64](cells), bits.ReverseBytes64)
	}
}

func apply[T any](s []T, f func(T) T) {
	for i, v := range s {
		s[i] = f(v)
	}
}
