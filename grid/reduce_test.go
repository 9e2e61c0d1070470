package grid_test

import (
	"errors"
	"math"
	"math/big"
	"slices"
	"testing"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/grid"
)

func testReductions[T float32 | float64](c trial, round func(*big.Float) (T, big.Accuracy)) error {
	shape := c.shape()
	a, x := random[T](c, shape, c.layout(shape))
	b, y := random[T](c, shape, c.layout(shape))
	wide := func(v T) *big.Float { return new(big.Float).SetPrec(500).SetFloat64(float64(v)) }
	sum, dot, squares := wide(0), wide(0), wide(0)
	for i := range x {
		x[i], y[i] = T(math.Ldexp(c.rng.NormFloat64(), c.rng.IntN(40))), T(c.rng.NormFloat64())
		sum.Add(sum, wide(x[i]))
		dot.Add(dot, wide(0).Mul(wide(x[i]), wide(y[i])))
		squares.Add(squares, wide(0).Mul(wide(y[i]), wide(y[i])))
	}
	a.Scatter(x, 0)
	b.Scatter(y, 0)
	got, want := []T{grid.Sum(a), grid.Dot(a, b), grid.Dot(b, b)}, make([]T, 3)
	for i, exact := range []*big.Float{sum, dot, squares} {
		want[i], _ = round(exact)
	}
	if len(x) > 0 {
		got, want = append(got, grid.Min(a), grid.Max(a)), append(want, slices.Min(x), slices.Max(x))
	}
	return same("Sum, Dot, Dot, Min and Max", got, want)
}

func TestReductionsAreExact(t *testing.T) {
	forAll(t, func(c trial) error {
		if c.rng.IntN(2) == 0 {
			return testReductions(c, (*big.Float).Float32)
		}
		return testReductions(c, (*big.Float).Float64)
	})
}

func holding[T grid.Element](r *yonder.Rank, cells ...T) *grid.Array[T] {
	a := grid.New[T](r, len(cells))
	a.Scatter(cells, 0)
	return a
}

func TestReductionsOfAwkwardValues(t *testing.T) {
	for _, ranks := range []int{1, 2, 3, 7} {
		run(t, ranks, func(r *yonder.Rank) {
			small, infinite := holding[int8](r, 100, 100, -3), holding(r, 1, math.Inf(1))
			err := errors.Join(
				same("floats", []float64{grid.Sum(holding(r, 1e16, 1, -1e16, 1)), grid.Dot(infinite, infinite)}, []float64{2, math.Inf(1)}),
				same("int8", []int8{grid.Sum(small), grid.Dot(small, small), grid.Min(small), grid.Max(small)}, []int8{-59, 41, -3, 100}),
				same("NaN and -0", []bool{
					math.IsNaN(grid.Max(holding(r, 1, math.NaN(), 2))), math.Signbit(grid.Min(holding(r, 0, math.Copysign(0, -1), 0))),
				}, []bool{true, true}))
			if err != nil {
				t.Error(err)
			}
		})
	}
}
