package eval

import (
	"math/bits"

	"github.com/yonder-hpc/yonder/internal/box"
	"github.com/yonder-hpc/yonder/internal/elem"
	"github.com/yonder-hpc/yonder/internal/kernel/ir"
)

// Linear forms stay this small, so that arithmetic on them cannot overflow.
const maxLinear = 1 << 46

// A split asks the loop that owns a counter to lift its body again in parts:
// before and from at, or else one part for each residue of modulus.
type split struct {
	counter, at, modulus int
	costly               bool // worth it for an index, but not for a guard
	scatters             bool // it makes many parts of one cell each
}

// affineOf returns v as a linear form, if it is one.
func (l *lifter) affineOf(v value) (a ir.Affine, ok bool) {
	if v.kind == varying {
		if v.form == nil || !v.form.linear {
			return a, false
		}
		return v.form.Affine, true
	}
	n := int(v.bits)
	if !(span{n, n}).fits(v.typ) || n < -maxLinear || n > maxLinear {
		return a, false
	}
	l.m.pin(v)
	return ir.Affine{Const: n}, true
}

func (l *lifter) rangeOf(a *ir.Affine) span {
	lo, hi := a.Range(&l.counts)
	return span{lo, hi}
}

// linear returns the value of a form, unless it wraps in type t.
func (l *lifter) linear(t elem.Type, a ir.Affine) (value, bool) {
	if s := l.rangeOf(&a); !s.fits(t) || !s.within(span{-maxLinear, maxLinear}) {
		return value{}, false
	}
	if a.IsConst() {
		return constant(t, uint64(a.Const)), true
	}
	return value{kind: varying, typ: t, form: &form{Affine: a, linear: true}}, true
}

// node returns the instruction that gives a scalar.
func (l *lifter) node(v value) ir.Value {
	switch {
	case v.kind == known && v.node == 0:
		return l.constant(v.typ, v.bits)
	case v.kind == known && v.roots&^l.consulted == 0 && v.typ.IsInt():
		return l.literal(v.typ, v.bits)
	case v.kind == known:
		return l.share(ir.Instr{Op: ir.Arg, Type: v.typ, Imm: uint64(v.node)}, anySpan)
	case v.node != 0:
		return v.node
	}
	a := &v.form.Affine
	sum := l.literal(elem.Int64, uint64(a.Const))
	for c, coef := range a.Coef {
		if coef == 0 {
			continue
		}
		counter := ir.Instr{Op: ir.Counter, Type: elem.Int32, Imm: uint64(c)}
		values := span{0, l.counts[c] - 1}
		if !values.fits(elem.Int32) {
			counter.Type = elem.Int64
		}
		term := l.cast(elem.Int64, l.share(counter, values))
		if coef != 1 {
			term = l.binary(ir.Mul, term, l.constant(elem.Int64, uint64(coef)))
		}
		sum = l.binary(ir.Add, sum, term)
	}
	l.tighten(sum, l.rangeOf(a))
	node := l.cast(v.typ, sum)
	l.linearNodes[node] = v
	return node
}

// literal gives an integer as an argument rather than a constant, so that nests
// that differ only in it share their machine code.
func (l *lifter) literal(t elem.Type, bits uint64) ir.Value {
	s, held := span{int(bits), int(bits)}, t
	if t == elem.Int64 && s.fits(elem.Int32) {
		held = elem.Int32
	}
	u := l.uniform(uniform{Instr: ir.Instr{Op: ir.Const, Type: held, Imm: bits}})
	return l.cast(t, l.share(ir.Instr{Op: ir.Arg, Type: held, Imm: uint64(u)}, s))
}

func (l *lifter) varyingOf(node ir.Value) value {
	if in := l.code[node]; in.Op == ir.Const {
		return constant(in.Type, in.Imm)
	}
	return value{kind: varying, typ: l.typeOf(node), node: node}
}

// compute applies an operation to values of which some vary.
func (l *lifter) compute(in ir.Instr, args []value) value {
	var partial form
	symbolic := in.Op != ir.Math && !in.Type.IsFloat()
	for i := range args {
		symbolic = symbolic && !args[i].opaque() && !args[i].typ.IsFloat()
	}
	if symbolic {
		if v, ok := l.computeLinear(in, args, &partial); ok {
			return v
		}
		for i := range args {
			if hint := args[i].hint(); hint != nil {
				partial.split = hint
				break
			}
		}
	}
	operands := [3]*ir.Value{&in.A, &in.B, &in.C}
	for i := range args {
		*operands[i] = l.node(args[i])
	}
	v := l.varyingOf(l.emit(in))
	if v.kind == varying && partial.split != nil {
		v.form = &partial
	}
	return v
}

// computeLinear returns a result that is linear or known. Otherwise it leaves in
// partial what it could find out.
func (l *lifter) computeLinear(in ir.Instr, args []value, partial *form) (value, bool) {
	if args[0].typ == elem.Bool {
		return value{}, false
	}
	x, xOK := l.affineOf(args[0])
	var y ir.Affine
	yOK := len(args) == 1
	if !yOK {
		y, yOK = l.affineOf(args[1])
	}
	if !xOK && yOK {
		l.keepModulus(in, args[0], y, partial)
	} else if xOK && !yOK && in.Op == ir.Add {
		l.keepModulus(in, args[1], x, partial)
	}
	if !xOK || !yOK {
		return value{}, false
	}
	if (in.Op == ir.Mul || in.Op == ir.And) && x.IsConst() {
		x, y = y, x
	}
	var zero ir.Affine
	switch in.Op {
	case ir.Convert:
		return l.linear(in.Type, x)
	case ir.Neg:
		return l.linear(in.Type, zero.Plus(-1, &x))
	case ir.Add:
		return l.linear(in.Type, x.Plus(1, &y))
	case ir.Sub:
		return l.linear(in.Type, x.Plus(-1, &y))
	case ir.Eq, ir.Ne, ir.Lt, ir.Le:
		holds, ok := l.compareLinear(in.Op, x.Plus(-1, &y), partial)
		return boolean(holds), ok
	case ir.Min, ir.Max:
		difference := x.Plus(-1, &y)
		less, ok := l.compareLinear(ir.Le, difference, partial)
		if !ok && l.rangeOf(&difference).lo == 0 {
			less, ok = false, true
		}
		if less == (in.Op == ir.Min) {
			return args[0], ok
		}
		return args[1], ok
	}
	if !y.IsConst() {
		return value{}, false
	}
	return l.scaleLinear(in, x, y.Const, partial)
}

// scaleLinear is computeLinear for multiplying, dividing and their bitwise forms.
func (l *lifter) scaleLinear(in ir.Instr, x ir.Affine, n int, partial *form) (value, bool) {
	op, s := in.Op, l.rangeOf(&x)
	switch {
	case op == ir.Shl && n < 32:
		op, n = ir.Mul, 1<<n
	case op == ir.Shr && n < 32 && s.lo >= 0:
		op, n = ir.Div, 1<<n
	case op == ir.And && n >= 0 && n&(n+1) == 0:
		op, n = ir.Rem, n+1
		x.Const += box.CeilDiv(max(-s.lo, 0), n) * n
	}
	switch {
	case op == ir.Mul && bits.Len(uint(max(n, -n)))+bits.Len(uint(max(s.hi, -s.lo))) < 60:
		return l.linear(in.Type, (ir.Affine{}).Plus(n, &x))
	case op != ir.Div && op != ir.Rem || n <= 0:
		return value{}, false
	}
	quotient, ok := l.divideLinear(x, n, partial)
	switch {
	case ok && op == ir.Div:
		return l.linear(in.Type, quotient)
	case ok:
		return l.linear(in.Type, x.Plus(-n, &quotient))
	case op == ir.Rem:
		partial.Affine, partial.modulus = x, n
	}
	return value{}, false
}

// keepModulus follows an index such as ((i+d)%n + n) % n past its first remainder.
func (l *lifter) keepModulus(in ir.Instr, v value, n ir.Affine, partial *form) {
	if v.form == nil || v.form.modulus == 0 || !n.IsConst() || in.Type != elem.Int64 {
		return
	}
	switch {
	case in.Op == ir.Add:
		partial.Affine = v.form.Plus(1, &n)
	case in.Op == ir.Sub:
		partial.Affine = v.form.Plus(-1, &n)
	case in.Op == ir.Rem && n.Const == v.form.modulus || in.Op == ir.Convert:
		partial.Affine = v.form.Affine
	default:
		return
	}
	partial.modulus = v.form.modulus
}

// compareLinear compares x with zero, if the answer is the same throughout.
func (l *lifter) compareLinear(op ir.Op, x ir.Affine, partial *form) (holds, ok bool) {
	if op == ir.Le {
		op, x.Const = ir.Lt, x.Const-1
	}
	s := l.rangeOf(&x)
	switch {
	case op == ir.Lt && (s.hi < 0 || s.lo >= 0):
		return s.hi < 0, true
	case op == ir.Lt:
		partial.split = l.splitWhere(&x, -hugeInt, 0)
	case s.lo == s.hi || s.lo > 0 || s.hi < 0 || x.Const%gcdOf(&x) != 0:
		return (s == span{}) == (op == ir.Eq), true
	default:
		partial.split = l.splitWhere(&x, 0, 1)
	}
	return false, false
}

// splitWhere returns a split at a place where x enters or leaves [lo, hi).
func (l *lifter) splitWhere(x *ir.Affine, lo, hi int) *split {
	counter, ok := x.Sole()
	if !ok {
		return nil
	}
	first, end := ir.Solve(x.Const, x.Coef[counter], lo, hi)
	for _, at := range []int{first, end} {
		if at > 0 && at < l.counts[counter] {
			return &split{counter: counter, at: at}
		}
	}
	return nil
}

// divideLinear returns x/n, rounded towards zero, if that is linear.
func (l *lifter) divideLinear(x ir.Affine, n int, partial *form) (quotient ir.Affine, ok bool) {
	s := l.rangeOf(&x)
	if s.lo/n == s.hi/n {
		return ir.Affine{Const: s.lo / n}, true
	}
	if s.lo < 0 && s.hi > 0 {
		partial.split = l.splitWhere(&x, 0, hugeInt)
		return quotient, false
	}
	if s.hi-s.lo < 3*n {
		first := box.FloorDiv(s.lo, n)*n + min(max(-s.lo, 0), 1)
		if partial.split = l.splitWhere(&x, first, first+n); partial.split == nil {
			partial.split = l.splitWhere(&x, first-n, first)
		}
	}
	quotient.Const = x.Const / n
	for counter, coef := range x.Coef {
		quotient.Coef[counter] = coef / n
		if coef%n == 0 {
			continue
		}
		if modulus := n / gcd(coef, n); partial.split == nil && modulus <= 16 && counter < ir.MaxAxes {
			partial.split = &split{counter: counter, modulus: modulus, costly: modulus > 4}
		}
		return quotient, false
	}
	return quotient, true
}

func gcd(a, b int) int {
	for b != 0 {
		a, b = b, a%b
	}
	return max(a, -a)
}

// gcdOf returns the spacing of a form's values, or 0 if it is constant.
func gcdOf(x *ir.Affine) (spacing int) {
	for _, coef := range x.Coef {
		spacing = gcd(spacing, coef)
	}
	return spacing
}

// follow lifts the current part again as a hint says, if there is one.
func (l *lifter) follow(hint *split) {
	if hint != nil && l.thrift < onlyForBounds {
		panic(hint)
	}
}

// decide prepares to branch on cond, splitting a loop to make it known if it can.
func (l *lifter) decide(cond value) {
	l.m.pin(cond)
	if hint := cond.hint(); hint != nil && !hint.costly && l.thrift < notForGuards {
		panic(hint)
	}
}

// insist makes cond known, or else gives up the nest.
func (l *lifter) insist(cond value) {
	l.m.pin(cond)
	if l.follow(cond.hint()); cond.kind != known {
		l.giveUp("it takes a slice whose bounds are not linear")
	}
}

// settleBounds makes a subslice's start linear and its length known.
func (l *lifter) settleBounds(start, length value) {
	l.follow(start.hint())
	l.follow(length.hint())
	if a, ok := l.affineOf(length); ok {
		l.follow(l.singles(&a, maxList))
	}
	if _, ok := l.affineOf(start); !ok || length.kind != known {
		l.giveUp("it takes slices of different lengths")
	}
}

// singles returns the split that gives each value of one of x's counters a part
// of its own, if that makes few enough.
func (l *lifter) singles(x *ir.Affine, most int) *split {
	for counter, coef := range x.Coef {
		if coef != 0 && l.counts[counter] <= most {
			return &split{counter: counter, modulus: l.counts[counter], costly: true}
		}
	}
	return nil
}
