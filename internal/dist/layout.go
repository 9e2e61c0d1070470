// Package dist spreads arrays over ranks in blocks, and moves boxes of cells
// between them.
//
// Indices outside an array are virtual: index i stands for cell i modulo the
// extent. A periodic ghost is thus a cell like any other.
package dist

import (
	"slices"
	"sort"

	"github.com/yonder-hpc/yonder/internal/box"
)

// A Layout cuts an array into one block for each rank.
type Layout struct {
	Dims int
	// Cuts[d] rises from 0 to the extent of axis d. An unused axis has {0, 1}.
	Cuts [box.MaxDims][]int
	// Cycle[d], unless 0, deals axis d to its parts in turn, so many cells at a
	// time. Cuts, boxes and windows then number the cells as they are stored,
	// part after part; only a Section and Global know the users' indices.
	Cycle box.Point
	// Ranks take the blocks in row-major order. If Group is not zero, they fill a
	// box of so many blocks before they go on to the next such box.
	Group box.Point
}

// Even returns the layout that cuts each axis of shape into as many nearly
// equal parts as split says.
func Even(shape, split []int) Layout {
	l := Layout{Dims: len(shape)}
	for d := range l.Cuts {
		l.Cuts[d] = []int{0, 1}
		if d < l.Dims {
			l.Cuts[d] = make([]int, split[d]+1)
			for k := range l.Cuts[d] {
				l.Cuts[d][k] = box.CeilDiv(k*shape[d], split[d])
			}
		}
	}
	return l
}

// Equal reports whether two layouts put every cell in the same place.
func (l *Layout) Equal(other *Layout) bool {
	return l.Dims == other.Dims && l.Cycle == other.Cycle && l.Group == other.Group &&
		slices.EqualFunc(l.Cuts[:], other.Cuts[:], slices.Equal)
}

// Parts returns how many blocks lie along an axis.
func (l *Layout) Parts(axis int) int { return len(l.Cuts[axis]) - 1 }

// Ranks returns the number of blocks.
func (l *Layout) Ranks() int { return l.Parts(0) * l.Parts(1) * l.Parts(2) * l.Parts(3) }

// Len returns the array's extent along an axis.
func (l *Layout) Len(axis int) int { return l.Cuts[axis][l.Parts(axis)] }

// Whole returns the box of all cells.
func (l *Layout) Whole() box.Box { return box.Of(l.Len(0), l.Len(1), l.Len(2), l.Len(3)) }

// Shape returns the array's extents.
func (l *Layout) Shape() []int {
	whole := l.Whole()
	return slices.Clone(whole.Hi[:l.Dims])
}

// Owned returns a rank's block. An empty block still has its place.
func (l *Layout) Owned(rank int) box.Box {
	var b box.Box
	for d, part := range l.Place(rank) {
		b.Lo[d], b.Hi[d] = l.Cuts[d][part], l.Cuts[d][part+1]
	}
	return b
}

// Owner returns the rank that owns a cell of the array.
func (l *Layout) Owner(cell box.Point) int {
	var place box.Point
	for d := range place {
		place[d] = l.partOf(d, cell[d])
	}
	return l.rankAt(place)
}

func (l *Layout) partOf(axis, index int) int { return sort.SearchInts(l.Cuts[axis], index+1) - 1 }

// Short reports whether an axis looks like a list of components, such as the q
// of f[q][y][x], rather than a direction in space.
func (l *Layout) Short(axis int) bool { return isShort(l.Shape(), axis) }

func isShort(shape []int, axis int) bool {
	const mostComponents = 32
	return shape[axis] <= mostComponents && 2*shape[axis] < slices.Max(shape)
}
