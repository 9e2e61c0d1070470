package grid

import (
	"iter"
	"slices"

	"github.com/yonder-hpc/yonder/internal/box"
	"github.com/yonder-hpc/yonder/internal/dist"
	"github.com/yonder-hpc/yonder/internal/view"
)

// Bounds returns the indices along an axis that this rank owns: from low up to,
// but not including, high. For a cyclic axis use Indices.
func (a *Array[T]) Bounds(axis int) (low, high int) {
	const op = "Bounds"
	d := a.liveAlong(op, axis)
	if d.Cycle[axis] > 0 {
		misuse(d.Team, op, "axis %d is cyclic; use Indices", axis)
	}
	block := d.Block()
	return block.Lo[axis], block.Hi[axis]
}

// Indices returns the indices along an axis that this rank owns, in order.
func (a *Array[T]) Indices(axis int) []int {
	d := a.liveAlong("Indices", axis)
	block := d.Block()
	indices := make([]int, block.Len(axis))
	for k := range indices {
		indices[k], _ = d.Global(axis, block.Lo[axis]+k)
	}
	return indices
}

func (a *Array[T]) liveAlong(op string, axis int) *dist.Array {
	d := a.live(op)
	if axis < 0 || axis >= d.Dims {
		misuse(d.Team, op, "the shape %v has no axis %d", d.Shape(), axis)
	}
	return d
}

// Owner returns the rank that owns a cell.
func (a *Array[T]) Owner(index ...int) int {
	const op = "Owner"
	d := a.live(op)
	cell, _, ok := locate(d, index, d.Whole())
	if !ok {
		misuse(d.Team, op, "the index %v is outside the shape %v", slices.Clone(index), d.Shape())
	}
	return d.Owner(cell)
}

// locate returns where a cell is stored, and how many of the cells that follow
// it along the last axis are stored next, or false if it is not within a box.
func locate(d *dist.Array, index []int, within box.Box) (cell box.Point, run int, ok bool) {
	if len(index) != d.Dims {
		return cell, 0, false
	}
	for axis, i := range index {
		cell[axis], run = i, within.Hi[axis]-i
		if d.Cycle[axis] > 0 && i >= 0 && i < d.Len(axis) {
			cell[axis], run, _ = d.Stored(axis, i)
		}
		if cell[axis] < within.Lo[axis] || cell[axis] >= within.Hi[axis] {
			return cell, 0, false
		}
	}
	return cell, run, true
}

// Row returns this rank's memory for the cell at index and those after it along
// the last axis, ghosts included. The cell may be a ghost. The slice is valid
// until the array is next given to a kernel or to NewHalo, or freed.
func (a *Array[T]) Row(index ...int) []T { return a.row("Row", index) }

// At returns the address of one cell or ghost, which is valid as long as a Row.
func (a *Array[T]) At(index ...int) *T { return &a.row("At", index)[0] }

func (a *Array[T]) row(op string, index []int) []T {
	d := a.onHost(op)
	cell, n, ok := locate(d, index, d.Window.Cells)
	if !ok {
		misuse(d.Team, op, "the index %v is neither a cell nor a ghost of this rank in the shape %v; a Section reaches any cell",
			slices.Clone(index), d.Shape())
	}
	return view.As[T](d.Memory.Local[d.Window.Offset(cell):])[:n:n]
}

// Rows yields this rank's cells without ghosts, in runs along the last axis,
// each with the index of its first cell. The index slice is reused, and the
// cells are valid as long as a Row.
func (a *Array[T]) Rows() iter.Seq2[[]int, []T] {
	return func(yield func([]int, []T) bool) {
		d := a.onHost("Rows")
		index := make([]int, d.Dims)
		for row := range storedRows(d) {
			for cells, n := cellsAt[T](d, row), 0; len(cells) > 0; cells = cells[n:] {
				for axis := range index {
					index[axis], n = d.Global(axis, row.start[axis])
				}
				if row.start[d.Dims-1] += n; !yield(index, cells[:n:n]) {
					return
				}
			}
		}
	}
}

// Fill sets each of this rank's cells to value of its index, a slice that value
// must not change or keep. It is not collective.
func (a *Array[T]) Fill(value func(index []int) T) {
	for index, row := range a.Rows() {
		for j := range row {
			row[j] = value(index)
			index[len(index)-1]++
		}
	}
}

// Clear sets this rank's cells and ghosts to zero. It is not collective.
func (a *Array[T]) Clear() {
	d := a.onHost("Clear")
	for row := range rowsOf(d, d.Window.Cells) {
		clear(cellsAt[T](d, row))
	}
}

// A storedRow is one row of what this rank stores.
type storedRow struct {
	start  box.Point
	length int
}

func storedRows(d *dist.Array) iter.Seq[storedRow] { return rowsOf(d, d.Block()) }

func rowsOf(d *dist.Array, cells box.Box) iter.Seq[storedRow] {
	return func(yield func(storedRow) bool) {
		starts, last := cells, d.Dims-1
		length := starts.Len(last)
		starts.Hi[last] = starts.Lo[last] + min(length, 1)
		for start := range starts.All() {
			if d.Team.Check(); !yield(storedRow{start, length}) {
				return
			}
		}
	}
}

func cellsAt[T Element](d *dist.Array, row storedRow) []T {
	return view.As[T](d.Memory.Local[d.Window.Offset(row.start):])[:row.length]
}
