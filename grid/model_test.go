package grid_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/grid"
	"github.com/yonder-hpc/yonder/internal/testing/ranktest"
)

// A trial is one rank's view of a random case. Every rank draws the same numbers.
type trial struct {
	*yonder.Rank
	rng *rand.Rand
}

// forAll runs random cases on several rank counts, in shared memory and over the delaying transport.
func forAll(t *testing.T, property func(trial) error) {
	t.Parallel()
	cases := 60
	if testing.Short() {
		cases = 12
	}
	for _, ranks := range []int{1, 2, 3, 4, 6, 7} {
		body := func(first, n int) func(*yonder.Rank) error {
			return func(r *yonder.Rank) error {
				for seed := first; seed < first+n; seed++ {
					if err := property(trial{r, rand.New(rand.NewPCG(uint64(seed), uint64(ranks)))}); err != nil {
						return fmt.Errorf("seed %d: %w", seed, err)
					}
				}
				return nil
			}
		}
		if err := yonder.Run(t.Context(), ranks, body(0, cases)); err != nil {
			t.Fatalf("%d ranks: %v", ranks, err)
		}
		ranktest.Delayed(t, ranks, uint64(ranks), body(cases, cases/4))
	}
}

func run(t *testing.T, ranks int, body func(*yonder.Rank)) {
	t.Helper()
	ranktest.Delayed(t, ranks, 1, func(r *yonder.Rank) error {
		body(r)
		return nil
	})
}

// shape returns extents that are now and then 0, with a last one that can fill cache lines.
func (c trial) shape() []int {
	shape := make([]int, 1+c.rng.IntN(4))
	for d := range shape {
		shape[d] = 1 + c.rng.IntN([]int{90, 20, 7, 4}[len(shape)-1])
	}
	if c.rng.IntN(3) == 0 {
		shape[len(shape)-1] += 20
	}
	if c.rng.IntN(20) == 0 {
		shape[c.rng.IntN(len(shape))] = 0
	}
	return shape
}

// A layout is a distribution, with the textbook formula for each axis's owners.
type layout struct {
	axes   []grid.Axis
	parts  []int
	cyclic []bool
	partOf []func(i int) int
}

func (c trial) layout(shape []int) layout {
	l := layout{parts: slices.Repeat([]int{1}, len(shape)), cyclic: make([]bool, len(shape))}
	for left, factor := c.Size(), 2; left > 1; {
		if left%factor != 0 {
			factor++
			continue
		}
		l.parts[c.rng.IntN(len(shape))] *= factor
		left /= factor
	}
	for d, n := range shape {
		parts, size := l.parts[d], 1+c.rng.IntN(5)
		axis, partOf := grid.Block(n, parts), func(i int) int { return i * parts / n }
		switch c.rng.IntN(5) {
		case 0:
			axis, partOf, l.cyclic[d] = grid.Cyclic(n, parts), func(i int) int { return i % parts }, true
		case 1:
			axis, partOf, l.cyclic[d] = grid.BlockCyclic(n, parts, size), func(i int) int { return i / size % parts }, true
		case 2:
			lengths, owners := make([]int, parts), make([]int, n)
			for i := range owners {
				owners[i] = c.rng.IntN(parts) * c.rng.IntN(2)
				lengths[owners[i]]++
			}
			slices.Sort(owners)
			axis, partOf = grid.Sized(lengths...), func(i int) int { return owners[i] }
		}
		l.axes, l.partOf = append(l.axes, axis), append(l.partOf, partOf)
	}
	return l
}

func (l layout) owner(index []int) (rank int) {
	for d, i := range index {
		rank = rank*l.parts[d] + l.partOf[d](i)
	}
	return rank
}

// indices lists every combination of one value from each list, in row-major order.
func indices(along ...[]int) [][]int {
	all := [][]int{nil}
	for _, values := range along {
		var longer [][]int
		for _, prefix := range all {
			for _, v := range values {
				longer = append(longer, append(slices.Clone(prefix), v))
			}
		}
		all = longer
	}
	return all
}

func between(lo, hi, step int) (values []int) {
	for i := lo; i < hi; i += step {
		values = append(values, i)
	}
	return values
}

func everyIndex(shape []int) [][]int {
	var along [][]int
	for _, n := range shape {
		along = append(along, between(0, n, 1))
	}
	return indices(along...)
}

func flat(shape, index []int) (at int) {
	for d, i := range index {
		at = at*shape[d] + i
	}
	return at
}

// random returns an array of random cells, and the same cells as a serial program would hold them.
func random[T yonder.Real](c trial, shape []int, l layout) (*grid.Array[T], []T) {
	cells := make([]T, len(everyIndex(shape)))
	for i := range cells {
		cells[i] = T(c.rng.IntN(100))
	}
	a := grid.Distribute[T](c.Rank, l.axes...)
	a.Fill(func(index []int) T { return cells[flat(shape, index)] })
	return a, cells
}

func same[T comparable](what string, got, want []T) error {
	if !slices.Equal(got, want) {
		return fmt.Errorf("%s gave %v, want %v", what, got, want)
	}
	return nil
}
