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
func Sum[T Number](a *Array[T]) T {
	d := a.live("Sum")
	d.Team.Barrier()
	var sum total[T]
	for row := range storedRows(d) {
		if cells := cellsAt[T](d, row); d.Type.IsFloat() {
			for _, v := range cells {
				sum.float.Add(float64(v))
			}
		} else {
			for _, v := range cells {
				sum.integer += v
			}
		}
	}
	return sum.overRanks(d)
}

// Dot returns the sum of the products of two arrays' cells, as Sum does. The
// products are not rounded either, unless they overflow a float64 or are below
// 2^-968. The arrays have one shape and any distributions.
func Dot[T Number](a, b *Array[T]) T {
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

func dot[T Number](left, right *dist.Array) T {
	left.Team.Barrier()
	var sum total[T]
	for row := range storedRows(left) {
		others := cellsAt[T](right, row)
		for j, v := range cellsAt[T](left, row) {
			if !left.Type.IsFloat() {
				sum.integer += v * others[j]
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
	return sum.overRanks(left)
}

// A total is one rank's share of a sum, in the field that suits T.
type total[T Number] struct {
	float   exact.Sum
	integer T
}

func (t total[T]) overRanks(d *dist.Array) T {
	sum := allReduce(d, t, func(a, b total[T]) total[T] {
		a.float.Merge(&b.float)
		a.integer += b.integer
		return a
	})
	switch d.Type {
	case elem.Float32:
		return T(sum.float.Float32())
	case elem.Float64:
		return T(sum.float.Float64())
	}
	return sum.integer
}

func allReduce[V any](d *dist.Array, v V, op func(a, b V) V) V {
	values := []V{v}
	yonder.AllReduce((*yonder.Rank)(d.Team.Rank), values, op)
	return values[0]
}

// Min returns the least cell on every rank. As with Go's min, a NaN wins. The
// array must have a cell. It is collective and blocks.
func Min[T Number](a *Array[T]) T { return extreme(a, "Min", slices.Min[[]T]) }

// Max is Min for the greatest cell.
func Max[T Number](a *Array[T]) T { return extreme(a, "Max", slices.Max[[]T]) }

func extreme[T Number](a *Array[T], op string, of func([]T) T) T {
	d := a.live(op)
	if d.Whole().Empty() {
		misuse(d.Team, op, "the array of shape %v has no cells", d.Shape())
	}
	d.Team.Same("grid."+op, describe(d))
	type candidate struct {
		value T
		found bool
	}
	var pair [2]T
	better := func(a, b candidate) candidate {
		if !a.found {
			return b
		}
		if b.found {
			pair = [2]T{a.value, b.value}
			a.value = of(pair[:])
		}
		return a
	}
	var best candidate
	for row := range storedRows(d) {
		best = better(best, candidate{of(cellsAt[T](d, row)), true})
	}
	return allReduce(d, best, better).value
}
