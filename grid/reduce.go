package grid

import (
	"math"
	"slices"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/internal/dist"
	"github.com/yonder-hpc/yonder/internal/elem"
	"github.com/yonder-hpc/yonder/internal/exact"
)

// Sum returns the sum of all cells on every rank. A floating-point sum is exact
// until it is rounded once, so it does not depend on the ranks; an integer sum
// wraps. It is collective and blocks.
func Sum[T yonder.Real](a *Array[T]) T {
	d := a.fresh("Sum")
	d.Team.Enter("grid.Sum")
	var sum total
	for row := range storedRows(d) {
		if cells := cellsAt[T](d, row); d.Type.IsFloat() {
			for _, v := range cells {
				sum.float.Add(float64(v))
			}
		} else {
			for _, v := range cells {
				sum.integer += uint64(v)
			}
		}
	}
	return overRanks[T](d, sum)
}

// Dot returns the sum of the products of two arrays' cells, as Sum does. The
// products are not rounded either, unless they overflow a float64 or are below
// 2^-968. The arrays have one shape and any distributions.
func Dot[T yonder.Real](a, b *Array[T]) T {
	const op = "Dot"
	left := a.live(op)
	right := b.liveBeside(left, op)
	if !slices.Equal(left.Shape(), right.Shape()) {
		misuse(left.Team, op, "the shapes %v and %v differ", left.Shape(), right.Shape())
	}
	if left.Equal(&right.Layout) {
		return dot[T](left, right)
	}
	moved := Aligned[T](a)
	Assign(moved.Section(), b.Section())
	sum := dot[T](left, moved.live(op))
	moved.Free()
	return sum
}

func dot[T yonder.Real](left, right *dist.Array) T {
	left.Refresh()
	right.Refresh()
	left.Team.Enter("grid.Dot")
	var sum total
	for row := range storedRows(left) {
		others := cellsAt[T](right, row)
		for j, v := range cellsAt[T](left, row) {
			if !left.Type.IsFloat() {
				sum.integer += uint64(v * others[j])
				continue
			}
			x, y := float64(v), float64(others[j])
			product := float64(x * y) // the conversion prevents fusing
			sum.float.Add(product)
			if left.Type == elem.Float64 && product-product == 0 {
				sum.float.Add(math.FMA(x, y, -product))
			}
		}
	}
	return overRanks[T](left, sum)
}

// A total is one rank's share of a sum, in the field that suits the cells.
type total struct {
	float   exact.Sum
	integer uint64
}

func overRanks[T yonder.Real](d *dist.Array, share total) T {
	sum := []total{share}
	yonder.AllReduce((*yonder.Rank)(d.Team.Rank), sum, func(a, b total) total {
		a.float.Merge(&b.float)
		a.integer += b.integer
		return a
	})
	switch d.Type {
	case elem.Float32:
		return T(sum[0].float.Float32())
	case elem.Float64:
		return T(sum[0].float.Float64())
	}
	return T(sum[0].integer)
}

// Min returns the least cell on every rank. As with Go's min, a NaN wins. The
// array must have a cell. It is collective and blocks.
func Min[T yonder.Real](a *Array[T]) T { return extreme(a, "Min", slices.Min[[]T], yonder.Min[T]) }

// Max is Min for the greatest cell.
func Max[T yonder.Real](a *Array[T]) T { return extreme(a, "Max", slices.Max[[]T], yonder.Max[T]) }

func extreme[T yonder.Real](a *Array[T], name string, of func([]T) T, op func(a, b T) T) T {
	d := a.fresh(name)
	if d.Whole().Empty() {
		misuse(d.Team, name, "the array of shape %v has no cells", d.Shape())
	}
	d.Team.Same("grid."+name, describe(d))
	var mine T
	first := true
	for row := range storedRows(d) {
		if best := of(cellsAt[T](d, row)); first {
			mine, first = best, false
		} else {
			mine = op(mine, best)
		}
	}
	var candidates []T
	for rank, best := range dist.AllGather(d.Team, mine) {
		if !d.Owned(rank).Empty() {
			candidates = append(candidates, best)
		}
	}
	return of(candidates)
}
