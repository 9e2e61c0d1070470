package eval

import (
	"math"
	"math/bits"

	"github.com/yonder-hpc/yonder/internal/elem"
	"github.com/yonder-hpc/yonder/internal/kernel/ir"
)

// A builder collects the instructions of a nest. It shares equal expressions,
// simplifies a few, and keeps integers in 32 bits where their range allows, which
// doubles the lanes in a vector.
type builder struct {
	code          []ir.Instr
	spans         []span // of each integer value
	shared        map[ir.Instr]ir.Value
	always, never ir.Value
}

// A span bounds an integer, whichever masks hold.
type span struct{ lo, hi int }

const hugeInt = 1 << 60

var anySpan = span{-hugeInt, hugeInt}

func (s span) within(t span) bool { return t.lo <= s.lo && s.hi <= t.hi }

func spanOfType(t elem.Type) span {
	switch width := 8 * t.Size(); {
	case width == 64 || !t.IsInt():
		return anySpan
	case t.IsSigned():
		return span{-1 << (width - 1), 1<<(width-1) - 1}
	default:
		return span{0, 1<<width - 1}
	}
}

// fits reports whether every number in s is a value of t that has a span.
func (s span) fits(t elem.Type) bool {
	return s.within(spanOfType(t)) && s.within(span{-hugeInt / 2, hugeInt / 2}) && (s.lo >= 0 || t.IsSigned())
}

func newBuilder() builder {
	b := builder{code: make([]ir.Instr, 1, 64), spans: make([]span, 1, 64), shared: map[ir.Instr]ir.Value{}}
	b.never, b.always = b.constant(elem.Bool, 0), b.constant(elem.Bool, 1)
	return b
}

func (b *builder) next() ir.Value { return ir.Value(len(b.code)) }

// add appends an instruction that is not shared.
func (b *builder) add(in ir.Instr, s span) ir.Value {
	if !s.fits(in.Type) {
		s = spanOfType(in.Type)
	}
	b.code, b.spans = append(b.code, in), append(b.spans, s)
	return b.next() - 1
}

func (b *builder) share(in ir.Instr, s span) ir.Value {
	v, ok := b.shared[in]
	if !ok {
		v = b.add(in, s)
		b.shared[in] = v
	}
	return v
}

// closeScope stops the sharing of instructions from first on.
func (b *builder) closeScope(first ir.Value) {
	for i, in := range b.code[first:] {
		if b.shared[in] == first+ir.Value(i) {
			delete(b.shared, in)
		}
	}
}

func (b *builder) truncate(first ir.Value) {
	b.closeScope(first)
	b.code, b.spans = b.code[:first], b.spans[:first]
}

func (b *builder) constant(t elem.Type, bits uint64) ir.Value {
	return b.share(ir.Instr{Op: ir.Const, Type: t, Imm: bits}, span{int(bits), int(bits)})
}

func (b *builder) typeOf(v ir.Value) elem.Type { return b.code[v].Type }

func (b *builder) binary(op ir.Op, x, y ir.Value) ir.Value {
	if op.IsComparison() {
		return b.emit(ir.Instr{Op: op, Type: elem.Bool, A: x, B: y})
	}
	return b.emit(ir.Instr{Op: op, Type: b.typeOf(x), A: x, B: y})
}

func (b *builder) and(x, y ir.Value) ir.Value { return b.binary(ir.And, x, y) }
func (b *builder) or(x, y ir.Value) ir.Value  { return b.binary(ir.Or, x, y) }
func (b *builder) not(x ir.Value) ir.Value {
	return b.emit(ir.Instr{Op: ir.Not, Type: elem.Bool, A: x})
}

func (b *builder) pick(mask, x, y ir.Value) ir.Value {
	return b.emit(ir.Instr{Op: ir.Select, Type: b.typeOf(x), A: mask, B: x, C: y})
}

func (b *builder) cast(t elem.Type, x ir.Value) ir.Value {
	return b.emit(ir.Instr{Op: ir.Convert, Type: t, A: x})
}

// emit returns the value of an arithmetic instruction.
func (b *builder) emit(in ir.Instr) ir.Value {
	if v := b.simplify(in); v != 0 {
		return v
	}
	s := b.spanOf(in)
	if v := b.narrowed(in, s); v != 0 {
		return v
	}
	if (in.Op == ir.Div || in.Op == ir.Rem) && in.Type.IsInt() {
		if v := b.divide(in); v != 0 {
			b.tighten(v, s)
			return v
		}
	}
	return b.share(in, s)
}

func (b *builder) tighten(v ir.Value, s span) {
	if s.within(b.spans[v]) && s.fits(b.typeOf(v)) {
		b.spans[v] = s
	}
}

func (b *builder) simplify(in ir.Instr) ir.Value {
	x, y, z := b.code[in.A], b.code[in.B], b.code[in.C]
	if x.Op == ir.Const && y.Op <= ir.Const && z.Op <= ir.Const {
		return b.constant(in.Type, ir.Eval(&in, x.Type, x.Imm, y.Imm, z.Imm))
	}
	switch in.Op {
	case ir.Select:
		switch {
		case in.A == b.always || in.B == in.C:
			return in.B
		case in.A == b.never:
			return in.C
		case x.Op == ir.Not:
			return b.pick(x.A, in.C, in.B)
		case y.Op == ir.Select && y.A == in.A:
			return b.pick(in.A, y.B, in.C)
		case z.Op == ir.Select && z.A == in.A:
			return b.pick(in.A, in.B, z.C)
		case in.Type == elem.Bool:
			return b.or(b.and(in.A, in.B), b.and(b.not(in.A), in.C))
		}
	case ir.And, ir.Or:
		neutral, decisive := b.always, b.never
		if in.Op == ir.Or {
			neutral, decisive = decisive, neutral
		}
		switch {
		case in.A == neutral || in.B == decisive || in.A == in.B:
			return in.B
		case in.B == neutral || in.A == decisive:
			return in.A
		}
	case ir.Not:
		if x.Op == ir.Not {
			return x.A
		}
	case ir.Convert:
		return b.simplifyConvert(in.Type, in.A)
	}
	return 0
}

func (b *builder) simplifyConvert(t elem.Type, v ir.Value) ir.Value {
	x := b.code[v]
	switch {
	case x.Type == t:
		return v
	case b.widened(v) != 0:
		return b.cast(t, x.A)
	case x.Type.IsInt() && x.Type != elem.Int32 && t.IsFloat() && b.spans[v].fits(elem.Int32):
		return b.share(ir.Instr{Op: ir.Convert, Type: t, A: b.cast(elem.Int32, v)}, anySpan)
	case t == elem.Float32 && x.Type == elem.Float64 && (x.Op == ir.Sqrt || x.Op == ir.Abs) && b.widened(x.A) != 0:
		// Rounding a float64's square root again gives the float32's.
		return b.emit(ir.Instr{Op: x.Op, Type: t, A: b.widened(x.A)})
	}
	return 0
}

// widened returns the narrower value of which v is an exact conversion, or 0.
func (b *builder) widened(v ir.Value) ir.Value {
	x := b.code[v]
	if x.Op != ir.Convert {
		return 0
	}
	from := b.typeOf(x.A)
	if from == elem.Float32 && x.Type == elem.Float64 || from.IsInt() && x.Type.IsInt() && from.Size() < x.Type.Size() && b.spans[x.A].fits(x.Type) {
		return x.A
	}
	return 0
}

// narrowed does a 64-bit integer operation in 32 bits if that gives the same.
func (b *builder) narrowed(in ir.Instr, s span) ir.Value {
	operands := []*ir.Value{&in.A, &in.B}
	if in.Op == ir.Select {
		operands = []*ir.Value{&in.B, &in.C}
	}
	if in.Op == ir.Convert || in.Op == ir.Bitcast || b.typeOf(*operands[0]) != elem.Int64 || in.Type != elem.Bool && !s.fits(elem.Int32) {
		return 0
	}
	for _, v := range operands {
		if *v != 0 && (!b.spans[*v].fits(elem.Int32) || b.code[*v].Op != ir.Const && b.widened(*v) == 0) {
			return 0
		}
	}
	for _, v := range operands {
		if *v != 0 {
			*v = b.cast(elem.Int32, *v)
		}
	}
	if in.Type == elem.Bool {
		return b.emit(in)
	}
	in.Type = elem.Int32
	return b.cast(elem.Int64, b.emit(in))
}

// divide rewrites an integer division, which no vector unit has, as a shift or
// as a division of floats that hold the operands exactly.
func (b *builder) divide(in ir.Instr) ir.Value {
	t, x, y := in.Type, b.spans[in.A], b.spans[in.B]
	if y.lo == y.hi && y.lo > 0 && y.lo&(y.lo-1) == 0 && (x.lo >= 0 || !t.IsSigned()) {
		if in.Op == ir.Rem {
			return b.and(in.A, b.constant(t, uint64(y.lo-1)))
		}
		return b.binary(ir.Shr, in.A, b.constant(t, uint64(bits.TrailingZeros(uint(y.lo)))))
	}
	if y.lo == y.hi && y.lo > 0 && y.lo&(y.lo-1) == 0 {
		rounded := b.pick(b.binary(ir.Lt, in.A, b.constant(t, 0)), b.binary(ir.Add, in.A, b.constant(t, uint64(y.lo-1))), in.A)
		if in.Op == ir.Rem {
			return b.binary(ir.Sub, in.A, b.and(rounded, b.constant(t, uint64(-y.lo))))
		}
		return b.binary(ir.Shr, rounded, b.constant(t, uint64(bits.TrailingZeros(uint(y.lo)))))
	}
	if !x.fits(elem.Int32) || !y.fits(elem.Int32) || x.lo == math.MinInt32 && y.lo < 0 {
		return 0
	}
	float := elem.Float64
	if exact := (span{-1 << 23, 1 << 23}); x.within(exact) && y.within(exact) {
		float = elem.Float32
	}
	divisor := in.B
	if y.lo <= 0 && y.hi >= 0 {
		divisor = b.pick(b.binary(ir.Eq, divisor, b.constant(t, 0)), b.constant(t, 1), divisor)
	}
	quotient := b.cast(t, b.cast(elem.Int32, b.binary(ir.Div, b.cast(float, in.A), b.cast(float, divisor))))
	if in.Op == ir.Rem {
		return b.binary(ir.Sub, in.A, b.binary(ir.Mul, quotient, divisor))
	}
	return quotient
}

// spanOf bounds the result of an instruction as if it could not wrap.
func (b *builder) spanOf(in ir.Instr) span {
	x, y, z := b.spans[in.A], b.spans[in.B], b.spans[in.C]
	if !in.Type.IsInt() {
		return anySpan
	}
	xBounded, yBounded := x != anySpan, y != anySpan
	switch {
	case in.Op == ir.Select:
		return span{min(y.lo, z.lo), max(y.hi, z.hi)}
	case in.Op == ir.And && yBounded && y.lo >= 0:
		return span{0, y.hi}
	case in.Op == ir.Rem && yBounded:
		most := max(-y.lo, y.hi, 1) - 1
		return span{max(min(x.lo, 0), -most), most}
	case in.Op == ir.Min && in.Type.IsSigned():
		return span{min(x.lo, y.lo), min(x.hi, y.hi)}
	case !xBounded || !yBounded:
		return anySpan
	}
	switch in.Op {
	case ir.Convert:
		return x
	case ir.Neg:
		return span{-x.hi, -x.lo}
	case ir.Add:
		return span{x.lo + y.lo, x.hi + y.hi}
	case ir.Sub:
		return span{x.lo - y.hi, x.hi - y.lo}
	case ir.Min:
		return span{min(x.lo, y.lo), min(x.hi, y.hi)}
	case ir.Max:
		return span{max(x.lo, y.lo), max(x.hi, y.hi)}
	case ir.Shr:
		return span{min(x.lo, 0), max(x.hi, 0)}
	case ir.Div:
		if x.lo >= 0 && y.lo > 0 {
			return span{x.lo / y.hi, x.hi / y.lo}
		}
		return span{min(x.lo, -x.hi), max(x.hi, -x.lo)}
	case ir.Mul:
		if x.fits(elem.Int32) && y.fits(elem.Int32) {
			p, q, r, s := x.lo*y.lo, x.lo*y.hi, x.hi*y.lo, x.hi*y.hi
			return span{min(p, q, r, s), max(p, q, r, s)}
		}
	}
	return anySpan
}
