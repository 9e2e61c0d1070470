package ir

import "github.com/yonder-hpc/yonder/internal/box"

// An Affine is a constant plus a multiple of each counter.
type Affine struct {
	Const int
	Coef  [MaxCounters]int
}

// Counts says how many values each counter takes.
type Counts [MaxCounters]int

// Plus returns a + scale×b.
func (a Affine) Plus(scale int, b *Affine) Affine {
	a.Const += scale * b.Const
	for c := range a.Coef {
		a.Coef[c] += scale * b.Coef[c]
	}
	return a
}

// IsConst reports whether no counter moves a.
func (a *Affine) IsConst() bool { return a.Coef == [MaxCounters]int{} }

// Sole returns the counter that moves a, if exactly one does.
func (a *Affine) Sole() (counter int, ok bool) {
	found := 0
	for c, coef := range &a.Coef {
		if coef != 0 {
			counter = c
			found++
		}
	}
	return counter, found == 1
}

// Range returns the least and the greatest value of a.
func (a *Affine) Range(counts *Counts) (least, greatest int) {
	least, greatest = a.Const, a.Const
	for c, coef := range &a.Coef {
		if coef != 0 {
			reach := coef * (counts[c] - 1)
			least, greatest = least+min(reach, 0), greatest+max(reach, 0)
		}
	}
	return least, greatest
}

// Solve returns the range [first, end) of x for which lo <= base + coef×x < hi.
func Solve(base, coef, lo, hi int) (first, end int) {
	switch {
	case coef == 1:
		return lo - base, hi - base
	case coef > 0:
		return box.CeilDiv(lo-base, coef), box.CeilDiv(hi-base, coef)
	}
	return box.FloorDiv(hi-base, coef) + 1, box.FloorDiv(lo-base, coef) + 1
}
