package dist

import (
	"fmt"
	"math"
	"slices"

	"github.com/yonder-hpc/yonder/internal/box"
)

// DefaultSplit returns how many parts to cut each axis into. It keeps blocks
// equal and their faces small, and prefers slow axes, whose faces are contiguous.
func DefaultSplit(shape []int, ranks int) []int {
	var best []int
	leastCost := math.Inf(1)
	split := make([]int, len(shape))
	var try func(axis, left int)
	try = func(axis, left int) {
		if axis == len(shape)-1 {
			split[axis] = left
			if cost := splitCost(shape, split); cost < leastCost {
				best, leastCost = slices.Clone(split), cost
			}
			return
		}
		for parts := left; parts >= 1; parts-- {
			if left%parts == 0 {
				split[axis] = parts
				try(axis+1, left/parts)
			}
		}
	}
	try(0, ranks)
	return best
}

// splitCost estimates the time of a step on the busiest rank.
func splitCost(shape, split []int) float64 {
	cells, faces := 1.0, 0.0
	for d, parts := range split {
		thickness := float64(max(box.CeilDiv(shape[d], parts), 1))
		cells *= thickness
		if parts == 1 {
			continue
		}
		weight := 1 + float64(d)
		switch {
		case isShort(shape, d):
			weight = 1000 // a cell's components are used together
		case d == len(shape)-1:
			weight = 16 // a cache line for each cell of the face
		}
		faces += weight * float64(min(parts-1, 2)) / thickness
	}
	return cells * (1 + faces)
}

// CheckSplit returns an error unless split cuts an array of dims axes into one
// block for each rank.
func CheckSplit(split []int, dims, ranks int) error {
	if len(split) != dims {
		return fmt.Errorf("the split %v has %d axes, but the array has %d", split, len(split), dims)
	}
	blocks := 1
	for _, parts := range split {
		if parts < 1 || parts > ranks {
			return fmt.Errorf("the split %v has %d parts on an axis; want 1 to %d, the number of ranks", split, parts, ranks)
		}
		blocks = min(blocks*parts, math.MaxInt32)
	}
	if blocks != ranks {
		return fmt.Errorf("the split %v makes %d blocks for %d ranks", split, blocks, ranks)
	}
	return nil
}

// Aligned returns a layout for shape whose blocks lie with those of l, so that
// a loop over both arrays finds its cells on one rank. Axes whose extents differ
// by a few cells share cut points; others are cut in proportion.
func (l *Layout) Aligned(shape []int) Layout {
	split := slices.Repeat([]int{1}, len(shape))
	partners := l.partners(shape)
	for d := range l.Dims {
		if l.Parts(d) == 1 {
			continue
		}
		if partners[d] < 0 {
			return Even(shape, DefaultSplit(shape, l.Ranks()))
		}
		split[partners[d]] = l.Parts(d)
	}
	aligned := Even(shape, split)
	if l.Group != (box.Point{}) {
		aligned.Group = box.Point{1, 1, 1, 1}
	}
	for d := range l.Dims {
		if l.Group[d] > 1 {
			aligned.Group[partners[d]] = l.Group[d]
		}
		if l.Parts(d) == 1 || l.Len(d) == 0 {
			continue
		}
		extent := shape[partners[d]]
		for k := 1; k < l.Parts(d); k++ {
			cut := box.CeilDiv(l.Cuts[d][k]*extent, l.Len(d))
			if nearlyEqual(extent, l.Len(d)) {
				cut = min(l.Cuts[d][k], extent)
			}
			aligned.Cuts[partners[d]][k] = cut
		}
	}
	return aligned
}

// partners returns, for each axis of l, the axis of shape that runs in the same
// direction, or -1. Without its shorter list of axes, the longer shape should
// look like the other; trailing axes pair up when nothing else decides.
func (l *Layout) partners(shape []int) []int {
	best, bestScore := slices.Repeat([]int{-1}, l.Dims), -1
	current := make([]int, l.Dims)
	var try func(d, e, score int)
	try = func(d, e, score int) {
		if d < 0 {
			if score > bestScore {
				best, bestScore = slices.Clone(current), score
			}
			return
		}
		if e >= 0 {
			gain := 0
			if nearlyEqual(l.Len(d), shape[e]) {
				gain = 1
			}
			current[d] = e
			try(d-1, e-1, score+gain)
		}
		if d > e {
			current[d] = -1
			try(d-1, e, score)
		} else if e > d {
			try(d, e-1, score)
		}
	}
	try(l.Dims-1, len(shape)-1, 0)
	return best
}

func nearlyEqual(a, b int) bool { return max(a-b, b-a) <= max(min(a, b, 64)/8, 1) }
