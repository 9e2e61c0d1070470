package grid

import (
	"iter"

	"github.com/yonder-hpc/yonder/internal/dist"
	"github.com/yonder-hpc/yonder/internal/view"
)

// Rows yields this rank's cells, in runs along the last axis, each with the
// index of its first cell. The index slice is reused. It is not collective.
func (a *Array[T]) Rows() iter.Seq2[[]int, []T] {
	return func(yield func([]int, []T) bool) {
		d := a.live("Rows")
		block, last := d.Block(), d.Dims-1
		starts := block
		starts.Hi[last] = min(block.Lo[last]+1, block.Hi[last])
		index := make([]int, d.Dims)
		for cell := range dist.Points(starts) {
			for n := 0; cell[last] < block.Hi[last]; cell[last] += n {
				for axis := range index {
					index[axis], n = d.Global(axis, cell[axis])
				}
				if !yield(index, view.As[T](d.Memory.Local[d.Window.Offset(cell):])[:n:n]) {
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
