package dist

import (
	"github.com/yonder-hpc/yonder/internal/box"
	"github.com/yonder-hpc/yonder/internal/view"
)

const cacheLine = 64

// A Window says where a box of cells lies in some memory.
type Window struct {
	Cells   box.Box
	Dims    int
	Elem    int       // bytes in a cell
	Origin  int       // the byte offset that cell (0, 0, ...) would have
	Strides box.Point // in bytes
	// Padded says that the memory starts on a cache line, and that the two lines on
	// either side of any cell are part of it, so vector code may read them.
	Padded bool
}

// NewWindow lays out cells from byte offset start, a multiple of a cache line,
// and returns the offset after them, which is one too.
//
// Unless rows are short, the last index counts from a cache line, so that arrays
// of one type line up. Strides are then whole lines, and padded.
func NewWindow(cells box.Box, dims, elem, start int) (w Window, end int) {
	const margin = 2 * cacheLine
	w = Window{Cells: cells, Dims: dims, Elem: elem, Origin: start + margin, Padded: true}
	if cells.Empty() {
		return w, start
	}
	last := dims - 1
	padded := cells.Len(last)*elem > cacheLine
	if padded {
		cells.Lo[last] = box.FloorDiv(cells.Lo[last], cacheLine/elem) * (cacheLine / elem)
	}
	size := elem
	for d := last; d >= 0; d-- {
		w.Strides[d] = size
		w.Origin -= cells.Lo[d] * size
		size *= cells.Len(d)
		if padded || size > 64*cacheLine {
			if size = box.CeilDiv(size, cacheLine) * cacheLine; d > 0 {
				size = padStride(size/cacheLine) * cacheLine
			}
		}
	}
	return w, start + box.CeilDiv(size, cacheLine)*cacheLine + 2*margin
}

// tightWindow is NewWindow with no gaps, but for a line after any row or plane
// whose size would crowd those that follow into a few cache sets.
func tightWindow(cells box.Box, dims, elem, start int) (w Window, end int) {
	w = Window{Cells: cells, Dims: dims, Elem: elem, Origin: start}
	size := elem
	for d := dims - 1; d >= 0; d-- {
		w.Strides[d] = size
		w.Origin -= cells.Lo[d] * size
		if size *= cells.Len(d); size > 0 && size%(4*cacheLine) == 0 {
			size += cacheLine
		}
	}
	return w, start + box.CeilDiv(size, cacheLine)*cacheLine
}

// denseWindow lays out cells from byte offset start, with no gaps.
func denseWindow(cells box.Box, dims, elem, start int) Window {
	w := Window{Cells: cells, Dims: dims, Elem: elem, Origin: start}
	for d, size := dims-1, elem; d >= 0; d, size = d-1, size*cells.Len(d) {
		w.Strides[d] = size
		w.Origin -= cells.Lo[d] * size
	}
	return w
}

// Offset returns the byte offset of a cell.
func (w *Window) Offset(cell box.Point) int {
	return w.Origin + cell[0]*w.Strides[0] + cell[1]*w.Strides[1] + cell[2]*w.Strides[2] + cell[3]*w.Strides[3]
}

// View returns the view of cells in mem, which is nil for another rank's.
func (w *Window) View(mem []byte, cells box.Box) view.View {
	return w.SteppedView(mem, cells, box.Point{1, 1, 1, 1})
}

// SteppedView is View of every steps[d]-th cell along each axis.
func (w *Window) SteppedView(mem []byte, cells box.Box, steps box.Point) view.View {
	if !w.Cells.Contains(cells) {
		panic("dist: cells " + cells.Format(w.Dims) + " are outside the window " + w.Cells.Format(w.Dims))
	}
	v := view.View{Bytes: mem, Offset: w.Offset(cells.Lo), Elem: w.Elem, Dims: w.Dims}
	for d := range w.Dims {
		v.Shape[d], v.Strides[d] = box.CeilDiv(cells.Len(d), steps[d]), w.Strides[d]*steps[d]
	}
	return v
}
