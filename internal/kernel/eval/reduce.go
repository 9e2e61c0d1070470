package eval

import (
	"go/token"
	"math"
	"slices"

	"github.com/yonder-hpc/yonder/internal/elem"
	"github.com/yonder-hpc/yonder/internal/kernel/front"
	"github.com/yonder-hpc/yonder/internal/kernel/ir"
)

// A reduction is a variable that a nest folds terms into.
type reduction struct {
	*front.Update
	// The accumulators of its terms, and of what their order could change: an
	// infinity in math.Max, or which zeros there were. Either is -1 while unused.
	main, side int
}

const (
	sawPositiveZero = 1 << iota
	sawNegativeZero
	sawNaN
)

// gather joins x to an accumulator in the iterations that the mask selects.
func (l *lifter) gather(accumulator *int, op ir.Op, x ir.Value) {
	r := ir.Reduction{Op: op, Type: l.typeOf(x)}
	if *accumulator < 0 {
		*accumulator, l.accumulators = len(l.accumulators), append(l.accumulators, r)
	}
	l.effect(ir.Instr{Op: ir.Reduce, Type: r.Type, A: l.pick(l.mask, x, l.constant(r.Type, r.Identity())), Imm: uint64(*accumulator)})
}

// accumulate lifts one step of a reduction.
func (l *lifter) accumulate(u *front.Update) {
	r := &l.reductions[l.m.frame()[u.Var.Slot].bits]
	if u.Kind == front.Flag {
		l.gather(&r.main, ir.Or, l.always)
		return
	}
	t := u.Var.Type.Elem
	for i, term := range u.Terms {
		x := l.node(l.m.scalar(term))
		switch {
		case u.Kind == front.Fold && u.Negated[i]:
			x = l.emit(ir.Instr{Op: ir.Neg, Type: t, A: x})
		case u.Kind == front.MathFold:
			l.gather(&r.side, ir.Or, l.binary(ir.Eq, x, l.constant(t, winningInfinity(u))))
		case u.Kind != front.Fold && t.IsFloat():
			l.noteZeros(r, x)
			x = l.pick(l.binary(ir.Eq, x, x), x, l.constant(t, ir.Reduction{Op: u.Op, Type: t}.Identity()))
		}
		l.gather(&r.main, u.Op, x)
	}
}

func winningInfinity(u *front.Update) uint64 {
	if u.Op == ir.Max {
		return math.Float64bits(math.Inf(1))
	}
	return math.Float64bits(math.Inf(-1))
}

// noteZeros records the signs of zero terms, which a comparison cannot tell apart,
// and a NaN that would replace the variable.
func (l *lifter) noteZeros(r *reduction, x ir.Value) {
	t := l.typeOf(x)
	word := map[elem.Type]elem.Type{elem.Float32: elem.Int32, elem.Float64: elem.Int64}[t]
	sign := l.constant(word, sawPositiveZero)
	if l.code[x].Op != ir.Abs {
		negative := l.binary(ir.Lt, l.emit(ir.Instr{Op: ir.Bitcast, Type: word, A: x}), l.constant(word, 0))
		sign = l.pick(negative, l.constant(word, sawNegativeZero), sign)
	}
	other := l.constant(word, 0)
	if r.TakesNaN {
		other = l.pick(l.binary(ir.Eq, x, x), other, l.constant(word, sawNaN))
	}
	l.gather(&r.side, ir.Or, l.pick(l.binary(ir.Eq, x, l.constant(t, 0)), sign, other))
}

// finish folds what a nest gathered into the variable.
func (m *Machine) finish(r reduction, base int, pos token.Pos) {
	if r.main < 0 {
		return
	}
	slot, t := base+r.Var.Slot, r.Var.Type.Elem
	gathered := &m.accumulators[r.main]
	if r.Kind == front.Flag {
		if gathered.Bits != 0 {
			m.stack[slot] = constant(t, r.Terms[0].Bits)
		}
		return
	}
	old := m.read(slot, r.Var.Name, r.Var.Pos).bits
	if r.Kind == front.Fold || r.Kind == front.MathFold || !t.IsFloat() {
		gathered.Join(old)
		m.stack[slot].bits = gathered.Result()
		if r.Kind == front.MathFold && (m.accumulators[r.side].Bits != 0 || old == winningInfinity(r.Update)) {
			m.stack[slot].bits = winningInfinity(r.Update)
		}
		return
	}
	if r.TakesNaN && (m.accumulators[r.side].Bits&sawNaN != 0 || math.IsNaN(t.Float(old))) {
		m.refuse(pos, "%s meets a NaN, and so would depend on the order of this loop's iterations; use %[1]s = %s(%[1]s, x), which does not", r.Var.Name, r.Op)
	}
	lead := t.Float(gathered.Bits) > t.Float(old)
	if r.Op == ir.Min {
		lead = t.Float(gathered.Bits) < t.Float(old)
	}
	if lead || r.Kind == front.IfAtLeast && t.Float(gathered.Bits) == t.Float(old) {
		if t.Float(gathered.Bits) == 0 && m.accumulators[r.side].Bits == sawPositiveZero|sawNegativeZero {
			m.refuse(pos, "%s would be 0 or -0 according to the order of this loop's iterations; use %[1]s = %s(%[1]s, x), which does not depend on it", r.Var.Name, r.Op)
		}
		m.stack[slot].bits = gathered.Bits
	}
}

// fault makes the nest fail if cond holds in an iteration that gets here. Faults
// are one more reduction: the least of their numbers.
func (l *lifter) fault(cond ir.Value, pos token.Pos, reason string) {
	failure := l.m.program.Errorf(pos, "%s", reason)
	switch cond = l.and(l.mask, cond); {
	case cond == l.never || l.certain != nil:
		return
	case l.searching():
		l.stopSearching()
	case cond == l.always:
		l.certain = failure
		return
	}
	i := slices.IndexFunc(l.faults, func(f *front.Error) bool { return *f == *failure })
	if i < 0 {
		i, l.faults = len(l.faults), append(l.faults, failure)
	}
	mask := l.mask
	l.mask = cond
	l.gather(&l.faulted, ir.Min, l.constant(elem.Int32, uint64(i)))
	l.mask = mask
	for _, running := range l.running {
		l.set(running, l.and(l.get(running), l.not(cond)))
	}
}
