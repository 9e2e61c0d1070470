package dist

import (
	"iter"

	"github.com/yonder-hpc/yonder/internal/box"
)

// Points yields the points of a box in row-major order.
func Points(b box.Box) iter.Seq[box.Point] {
	return func(yield func(box.Point) bool) {
		for p, more := b.Lo, !b.Empty(); more && yield(p); {
			more = false
			for d := box.MaxDims - 1; d >= 0 && !more; d-- {
				p[d]++
				if more = p[d] < b.Hi[d]; !more {
					p[d] = b.Lo[d]
				}
			}
		}
	}
}

// tiles yields boxes of at most the given size that cover b, in row-major order.
func tiles(b box.Box, size box.Point) iter.Seq[box.Box] {
	return func(yield func(box.Box) bool) {
		var counts box.Box
		for d := range size {
			counts.Hi[d] = box.CeilDiv(b.Len(d), size[d])
		}
		for p := range Points(counts) {
			var tile box.Box
			for d := range p {
				tile.Lo[d] = b.Lo[d] + p[d]*size[d]
				tile.Hi[d] = min(tile.Lo[d]+size[d], b.Hi[d])
			}
			if !yield(tile) {
				return
			}
		}
	}
}

// combinations yields every choice of one item from each list, in a reused array.
func combinations[T any](lists [box.MaxDims][]T) iter.Seq[*[box.MaxDims]T] {
	return func(yield func(*[box.MaxDims]T) bool) {
		var chosen [box.MaxDims]T
		for p := range Points(box.Of(len(lists[0]), len(lists[1]), len(lists[2]), len(lists[3]))) {
			for d := range chosen {
				chosen[d] = lists[d][p[d]]
			}
			if !yield(&chosen) {
				return
			}
		}
	}
}
