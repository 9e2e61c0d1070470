package ir

import (
	"math"

	"github.com/yonder-hpc/yonder/internal/elem"
	"github.com/yonder-hpc/yonder/internal/exact"
)

// A Reduction is an associative, commutative way to join values: Add, Mul, Min,
// Max, And, Or or Xor. Floats are added exactly, and never multiplied.
type Reduction struct {
	Op   Op
	Type elem.Type
}

// Exact reports whether r is an exact sum.
func (r Reduction) Exact() bool { return r.Op == Add && r.Type.IsFloat() }

// Identity returns the bits of the value whose joining changes nothing.
func (r Reduction) Identity() uint64 {
	t := r.Type
	switch {
	case r.Op == Mul:
		return 1
	case r.Op == And:
		return Apply(Not, t, 0, 0)
	case r.Op != Min && r.Op != Max:
		return 0
	case t.IsFloat() && r.Op == Min:
		return t.FromFloat(math.Inf(1))
	case t.IsFloat():
		return t.FromFloat(math.Inf(-1))
	}
	var least uint64
	if t.IsSigned() {
		least = t.Wrap(1 << (8*t.Size() - 1))
	}
	if r.Op == Max {
		return least
	}
	return t.Wrap(^least)
}

// An Accumulator holds a reduction under way. It can travel between ranks.
type Accumulator struct {
	Reduction
	Bits uint64    // unless Exact
	Sum  exact.Sum // if Exact
}

// Reset empties a, and makes it an accumulator for r.
func (a *Accumulator) Reset(r Reduction) { *a = Accumulator{Reduction: r, Bits: r.Identity()} }

// Join adds the value with these bits.
func (a *Accumulator) Join(bits uint64) {
	if a.Exact() {
		a.Sum.Add(a.Type.Float(bits))
		return
	}
	a.Bits = Apply(a.Op, a.Type, a.Bits, bits)
}

// Merge adds all that b has gathered.
func (a *Accumulator) Merge(b *Accumulator) {
	if a.Exact() {
		a.Sum.Merge(&b.Sum)
		return
	}
	a.Join(b.Bits)
}

// Result returns the bits of the reduction so far.
func (a *Accumulator) Result() uint64 {
	switch {
	case !a.Exact():
		return a.Bits
	case a.Type == elem.Float32:
		return uint64(math.Float32bits(a.Sum.Float32()))
	}
	return math.Float64bits(a.Sum.Float64())
}
