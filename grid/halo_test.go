package grid_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/grid"
	"github.com/yonder-hpc/yonder/internal/testing/testenv"
)

func (c trial) ghosts(layouts ...layout) (g grid.Ghosts) {
	g.FacesOnly = c.rng.IntN(2) != 0
	dims := len(layouts[0].axes)
	for d := range dims {
		widths := []int{30, 9, 4, 3}[dims-1]
		if slices.ContainsFunc(layouts, func(l layout) bool { return l.cyclic[d] }) {
			widths = 1
		}
		low, high := c.rng.IntN(widths), c.rng.IntN(widths)
		if c.rng.IntN(2) == 0 {
			low = min(low, 2)
			high = low
		}
		g.Low, g.High, g.Periodic = append(g.Low, low), append(g.High, high), append(g.Periodic, c.rng.IntN(3) > 0)
	}
	return g
}

// A ghost is a cell around a block, and the flat offset that a halo ties it to, or -1.
type ghost struct {
	index   []int
	mirrors int
}

// ghostsOf lists a rank's ghosts for the stored widths, of which a halo covers some.
func ghostsOf(rank int, shape []int, l layout, stored, covered grid.Ghosts) (ghosts []ghost) {
	owned, along := make([][]int, len(shape)), make([][]int, len(shape))
	for d := len(shape) - 1; d >= 0; d-- {
		owned[d] = slices.DeleteFunc(between(0, shape[d], 1), func(i int) bool { return l.partOf[d](i) != rank%l.parts[d] })
		if rank /= l.parts[d]; len(owned[d]) == 0 {
			return nil
		}
		lo, hi := owned[d][0], slices.Max(owned[d])+1
		along[d] = slices.Concat(between(lo-stored.Low[d], lo, 1), owned[d], between(hi, hi+stored.High[d], 1))
	}
	for _, index := range indices(along...) {
		cell, outside, tied := slices.Clone(index), 0, true
		for d, i := range index {
			lo, last := owned[d][0], owned[d][len(owned[d])-1]
			if i < lo || i > last {
				outside++
			}
			cell[d] = (i%shape[d] + shape[d]) % shape[d]
			tied = tied && i >= lo-covered.Low[d] && i <= last+covered.High[d] && (cell[d] == i || covered.Periodic[d])
		}
		switch {
		case outside == 0:
		case tied && (outside == 1 || !covered.FacesOnly):
			ghosts = append(ghosts, ghost{index, flat(shape, cell)})
		default:
			ghosts = append(ghosts, ghost{index, -1})
		}
	}
	return ghosts
}

// A field is an array under test, beside its serial model.
type field[T yonder.Real] struct {
	*grid.Array[T]
	layout
	cells []T
}

func newField[T yonder.Real](c trial, shape []int) field[T] {
	l := c.layout(shape)
	a, cells := random[T](c, shape, l)
	return field[T]{a, l, cells}
}

const untouched = 111

// prepare gives the cells new values, and marks every ghost.
func (f field[T]) prepare(ghosts []ghost) {
	for i := range f.cells {
		f.cells[i]++
	}
	shape := f.Shape()
	f.Fill(func(index []int) T { return f.cells[flat(shape, index)] })
	for _, g := range ghosts {
		*f.At(g.index...) = untouched
	}
}

func (f field[T]) verify(ghosts []ghost) error {
	for _, g := range ghosts {
		want := T(untouched)
		if g.mirrors >= 0 {
			want = f.cells[g.mirrors]
		}
		if got := *f.At(g.index...); got != want {
			return fmt.Errorf("ghost %v of shape %v is %v, want %v", g.index, f.Shape(), got, want)
		}
	}
	return nil
}

// A haloed is a field, and the ghosts that its halo gives it.
type haloed[T yonder.Real] struct {
	field[T]
	ghosts []ghost
}

// staggeredPair returns two arrays of slightly different shapes in one halo, which may be a narrowed one.
func (c trial) staggeredPair() (u haloed[float32], v haloed[uint8], h *grid.Halo, covered grid.Ghosts) {
	shape := c.shape()
	staggered := slices.Clone(shape)
	staggered[0]++
	u.field, v.field = newField[float32](c, shape), newField[uint8](c, staggered)
	stored := c.ghosts(u.layout, v.layout)
	h, covered = grid.NewHalo(stored, u.Array, v.Array), stored
	if c.rng.IntN(3) == 0 {
		covered.Low, covered.High = c.counts(stored.Low), c.counts(stored.High)
		h = h.Narrow(covered.Low, covered.High)
	}
	u.ghosts, v.ghosts = ghostsOf(c.ID(), shape, u.layout, stored, covered), ghostsOf(c.ID(), staggered, v.layout, stored, covered)
	return u, v, h, covered
}

// No barrier separates the steps, so a rank that overwrote a slower one's ghosts would be caught.
func TestHaloExchange(t *testing.T) {
	forAll(t, func(c trial) error {
		u, v, h, covered := c.staggeredPair()
		for step := range 3 {
			if step == 2 { // perhaps move u's memory
				grid.NewHalo(c.ghosts(u.layout), u.Array).Free()
			}
			u.prepare(u.ghosts)
			v.prepare(v.ghosts)
			h.Exchange()
			if err := errors.Join(u.verify(u.ghosts), v.verify(v.ghosts)); err != nil {
				return fmt.Errorf("step %d with %+v: %w", step, covered, err)
			}
		}
		h.Free()
		return errors.Join(same("u", u.AllGather(), u.cells), same("v", v.AllGather(), v.cells))
	})
}

func TestHaloAccumulate(t *testing.T) {
	forAll(t, func(c trial) error {
		shape := c.shape()
		u := newField[float64](c, shape)
		ghosts := c.ghosts(u.layout)
		h := grid.NewHalo(ghosts, u.Array)
		for rank := range c.Size() {
			for _, g := range ghostsOf(rank, shape, u.layout, ghosts, ghosts) {
				value := float64(c.rng.IntN(100))
				if rank == c.ID() {
					*u.At(g.index...) = value
				}
				if g.mirrors >= 0 {
					u.cells[g.mirrors] += 2 * value
				}
			}
		}
		h.Accumulate()
		h.Accumulate()
		h.Exchange()
		tied := slices.DeleteFunc(ghostsOf(c.ID(), shape, u.layout, ghosts, ghosts), func(g ghost) bool { return g.mirrors < 0 })
		return errors.Join(u.verify(tied), same("Accumulate", u.AllGather(), u.cells))
	})
}

func counting(r *yonder.Rank, n int) *grid.Array[int] {
	a := grid.New[int](r, n)
	a.Fill(func(i []int) int { return i[0] })
	return a
}

func TestTwoHalosInFlight(t *testing.T) {
	ring := grid.Ghosts{Width: 1, Periodic: []bool{true}}
	run(t, 2, func(r *yonder.Rank) {
		a, b := counting(r, 4), counting(r, 2)
		first, second := grid.NewHalo(ring, a), grid.NewHalo(ring, b)
		first.Start()
		second.Start()
		second.Wait()
		first.Wait()
		lo, hi := a.Bounds(0)
		got := [3]int{*a.At(lo - 1), *a.At(hi), *b.At(r.ID() + 1)}
		if want := [][3]int{{3, 2, 1}, {1, 0, 0}}[r.ID()]; got != want {
			t.Errorf("rank %d has ghosts %v, want %v", r.ID(), got, want)
		}
	})
}

func TestHaloWiderThanABlock(t *testing.T) {
	for _, ranks := range []int{4, 11} {
		run(t, ranks, func(r *yonder.Rank) {
			a := counting(r, 8)
			grid.NewHalo(grid.Ghosts{Width: 3}, a).Exchange()
			b := grid.Aligned[int](a)
			b.Fill(func(i []int) int { return *a.At(i[0] - 3) + *a.At(i[0] + 3) })
			if err := same("a[i-3] + a[i+3]", b.AllGather(), []int{3, 4, 5, 6, 8, 2, 3, 4}); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestSteadyStepsDoNotAllocate(t *testing.T) {
	testenv.SkipIfRace(t)
	err := yonder.Run(t.Context(), 1, func(r *yonder.Rank) error {
		a := grid.New[float32](r, 20, 20)
		h := grid.NewHalo(grid.Ghosts{Width: 1, Periodic: []bool{true, true}}, a)
		if n := testing.AllocsPerRun(10, func() { h.Exchange(); h.Accumulate(); a.Row(1, 0)[0] = *a.At(0, -1) }); n > 0 {
			t.Errorf("a step makes %v allocations", n)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
