package dist

import (
	"iter"

	"github.com/yonder-hpc/yonder/internal/box"
)

// tiles yields boxes of at most the given size that cover b, in row-major order.
func tiles(b box.Box, size box.Point) iter.Seq[box.Box] {
	return func(yield func(box.Box) bool) {
		var counts box.Box
		for d := range size {
			counts.Hi[d] = box.CeilDiv(b.Len(d), size[d])
		}
		for p := range counts.All() {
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
		for p := range box.Of(len(lists[0]), len(lists[1]), len(lists[2]), len(lists[3])).All() {
			for d := range chosen {
				chosen[d] = lists[d][p[d]]
			}
			if !yield(&chosen) {
				return
			}
		}
	}
}
