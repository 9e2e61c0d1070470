package dist

import (
	"math"

	"github.com/yonder-hpc/yonder/internal/box"
)

// Spread returns Even's layout, with the default split if split is nil, in which
// the ranks of each host hold a compact group of blocks.
func (t Team) Spread(shape, split []int) Layout {
	if split == nil {
		split = DefaultSplit(shape, t.Size())
	}
	l := Even(shape, split)
	if t.Rank != nil {
		l.group(gcd(t.Rank.RanksPerHost(), t.Size()))
	}
	return l
}

// group chooses the Group of so many ranks that leaves the least area between
// groups. It keeps row-major order if that is as good.
func (l *Layout) group(ranks int) {
	leastArea := math.Inf(1)
	var group box.Point
	var try func(axis, left int, area float64, rowMajor bool)
	try = func(axis, left int, area float64, rowMajor bool) {
		if axis < 0 {
			if left == 1 && area < leastArea {
				if leastArea, l.Group = area, group; rowMajor {
					l.Group = box.Point{}
				}
			}
			return
		}
		parts := l.Parts(axis)
		for n := min(left, parts); n >= 1; n-- {
			if left%n == 0 && parts%n == 0 {
				group[axis] = n
				cuts := float64(parts/n-1) / float64(max(l.Len(axis), 1))
				try(axis-1, left/n, area+cuts, rowMajor && (n == parts || n == left))
			}
		}
	}
	try(box.MaxDims-1, ranks, 0, true)
}

// Place returns which part of each axis a rank has.
func (l *Layout) Place(rank int) (place box.Point) {
	for d := box.MaxDims - 1; d >= 0; d-- {
		if n := l.Group[d]; n > 1 {
			place[d], rank = rank%n, rank/n
		}
	}
	for d := box.MaxDims - 1; d >= 0; d-- {
		n := max(l.Group[d], 1)
		if groups := l.Parts(d) / n; groups > 1 {
			place[d], rank = place[d]+rank%groups*n, rank/groups
		}
	}
	return place
}

// rankAt is the inverse of Place.
func (l *Layout) rankAt(place box.Point) (rank int) {
	for d, part := range place {
		n := max(l.Group[d], 1)
		rank = rank*(l.Parts(d)/n) + part/n
	}
	for d, n := range l.Group {
		if n > 1 {
			rank = rank*n + place[d]%n
		}
	}
	return rank
}
