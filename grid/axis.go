package grid

import (
	"fmt"
	"slices"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/internal/dist"
)

// An Axis gives an array's extent in one direction, and how it is cut into parts.
type Axis struct {
	extent, parts int
	cycle         int   // the cells dealt at each turn, if cyclic
	cuts          []int // if sized
	err           error
}

// Whole is an axis that is not cut.
func Whole(extent int) Axis { return Block(extent, 1) }

// Block is an axis cut into runs whose lengths differ by at most one.
func Block(extent, parts int) Axis { return Axis{extent: extent, parts: parts} }

// Cyclic is an axis whose cell i is in part i%parts.
func Cyclic(extent, parts int) Axis { return BlockCyclic(extent, parts, 1) }

// BlockCyclic is an axis whose cell i is in part i/size%parts.
func BlockCyclic(extent, parts, size int) Axis {
	if size < 1 {
		return Axis{err: fmt.Errorf("the block size is %d; want at least 1", size)}
	}
	return Axis{extent: extent, parts: parts, cycle: size}
}

// Sized is an axis cut into runs of the given lengths, which may be 0.
func Sized(lengths ...int) Axis {
	axis := Axis{parts: len(lengths), cuts: []int{0}}
	for _, n := range lengths {
		if n < 0 || n > dist.MaxCells-axis.extent {
			return Axis{err: fmt.Errorf("the lengths %v are not all from 0 to 2^44 in sum", slices.Clone(lengths))}
		}
		axis.extent += n
		axis.cuts = append(axis.cuts, axis.extent)
	}
	return axis
}

// Distribute returns an array of zeros with the given axes. Their numbers of
// parts must multiply to the number of ranks, which take the blocks in row-major
// order. It is collective.
func Distribute[T Element](r *yonder.Rank, axes ...Axis) *Array[T] {
	const op = "Distribute"
	team := teamOf(r)
	var shape, split []int
	for d, axis := range axes {
		if axis.err != nil {
			misuse(team, op, "on axis %d, %w", d, axis.err)
		}
		shape, split = append(shape, axis.extent), append(split, axis.parts)
	}
	check(team, op, dist.CheckShape(shape))
	check(team, op, dist.CheckSplit(split, len(shape), r.Size()))
	layout := dist.Even(shape, split)
	for d, axis := range axes {
		switch {
		case axis.cuts != nil:
			layout.Cuts[d] = axis.cuts
		case axis.cycle > 0:
			layout.Deal(d, axis.cycle)
		}
	}
	return allocate[T](team, layout)
}

// Parts returns how many parts each axis is cut into.
func (a *Array[T]) Parts() []int {
	d := a.live("Parts")
	split := make([]int, d.Dims)
	for axis := range split {
		split[axis] = d.Parts(axis)
	}
	return split
}
