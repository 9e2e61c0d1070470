package dist

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/yonder-hpc/yonder/internal/box"
)

func randomLayout(rng *rand.Rand, ranks int) Layout {
	shape := make([]int, 1+rng.IntN(box.MaxDims))
	for d := range shape {
		shape[d] = 1 + rng.IntN(24/len(shape))
	}
	l := Even(shape, DefaultSplit(shape, ranks))
	l.group(gcd(ranks, 1+rng.IntN(ranks)))
	return l
}

// around returns a box near the array, which may wrap more than once.
func around(rng *rand.Rand, l *Layout) box.Box {
	b := box.Of()
	for d := range l.Dims {
		b.Lo[d] = rng.IntN(l.Len(d)+4) - 4
		b.Hi[d] = b.Lo[d] + rng.IntN(l.Len(d)+5)
	}
	return b
}

func wrapped(l *Layout, p box.Point) box.Point {
	for d := range p {
		p[d] = (p[d]%l.Len(d) + l.Len(d)) % l.Len(d)
	}
	return p
}

func has(b box.Box, p box.Point) bool { return b.Contains(box.Of().Shift(p)) }

func TestPlansSupplyEachMissingCellOnce(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 300 {
		l := randomLayout(rng, 1+rng.IntN(12))
		need, held := around(rng, &l), around(rng, &l)
		supplied := map[box.Point]bool{}
		for _, transfer := range l.Plan(need, held) {
			cells := slices.Collect(transfer.Cells.All())
			for i, at := range slices.Collect(transfer.At.All()) {
				if supplied[at] || !has(need, at) || has(held, at) || cells[i] != wrapped(&l, at) ||
					!has(l.Owned(transfer.Owner), cells[i]) || l.Owner(cells[i]) != transfer.Owner {
					t.Fatalf("%v less %v in %v: %+v is wrong at %v", need, held, l, transfer, at)
				}
				supplied[at] = true
			}
		}
		if want := need.Size() - need.Intersect(held).Size(); len(supplied) != want {
			t.Fatalf("%v less %v in %v: %d cells are supplied, want %d", need, held, l, len(supplied), want)
		}
	}
}

func TestDefaultSplit(t *testing.T) {
	for _, c := range []struct{ shape, want []int }{
		{[]int{512, 512, 512}, []int{2, 1, 1}},
		{[]int{512, 512, 512}, []int{8, 2, 1}},
		{[]int{9, 1000, 1000}, []int{1, 3, 1}},
		{[]int{2, 100000}, []int{1, 4}},
		{[]int{10}, []int{11}},
	} {
		if got := DefaultSplit(c.shape, box.Of(c.want...).Size()); !slices.Equal(got, c.want) {
			t.Errorf("%v is split %v, want %v", c.shape, got, c.want)
		}
	}
}

func TestAlignedLayoutsAreWellFormed(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	for range 1000 {
		ranks := 1 + rng.IntN(12)
		l, other := randomLayout(rng, ranks), randomLayout(rng, 1)
		if same := l.Aligned(l.Shape()); !same.Equal(&l) {
			t.Fatalf("%v aligned with its own shape is %v", l, same)
		}
		aligned := l.Aligned(other.Shape())
		unsorted := slices.ContainsFunc(aligned.Cuts[:], func(cuts []int) bool { return cuts[0] != 0 || !slices.IsSorted(cuts) })
		if unsorted || aligned.Ranks() != ranks || !slices.Equal(aligned.Shape(), other.Shape()) {
			t.Fatalf("%v aligned with %v is %v", other.Shape(), l, aligned)
		}
	}
}

func TestWindowsGiveEachCellItsOwnBytes(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 3))
	for range 300 {
		l := randomLayout(rng, 1)
		cells, size, start := around(rng, &l), 1<<rng.IntN(4), cacheLine*rng.IntN(3)
		cells.Hi[l.Dims-1] += rng.IntN(2) * rng.IntN(70)
		for _, layOut := range []func(box.Box, int, int, int) (Window, int){NewWindow, tightWindow} {
			w, end := layOut(cells, l.Dims, size, start)
			free := start
			for p := range cells.All() {
				if w.Offset(p) < free || w.Offset(p)%size != 0 {
					t.Fatalf("%+v misplaces %v", w, p)
				}
				free = w.Offset(p) + size
			}
			if free > end || end%cacheLine != 0 {
				t.Fatalf("%+v ends at %d, but claims %d", w, free, end)
			}
		}
	}
}
