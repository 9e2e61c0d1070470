package gpuengine

import (
	"fmt"

	"github.com/yonder-hpc/yonder/internal/elem"
	"github.com/yonder-hpc/yonder/internal/kernel/ir"
)

var typeNames = [...]string{
	elem.Bool: "u8", elem.Int8: "i8", elem.Int16: "i16", elem.Int32: "i32", elem.Int64: "i64",
	elem.Uint8: "u8", elem.Uint16: "u16", elem.Uint32: "u32", elem.Uint64: "u64", elem.Float32: "f32", elem.Float64: "f64",
}

func typeName(t elem.Type) string { return typeNames[t] }

func fromBits(t elem.Type, bits string) string {
	if t.IsFloat() {
		return fmt.Sprintf("%s_of(%s)", typeName(t), bits)
	}
	return fmt.Sprintf("(%s)(%s)", typeName(t), bits)
}

// bitsOf returns x as an unsigned number too wide for C to promote, whose
// arithmetic therefore wraps.
func bitsOf(t elem.Type, x string) string {
	switch {
	case t.IsFloat():
		return fmt.Sprintf("bits_of_%s(%s)", typeName(t), x)
	case t.Size() == 8:
		return "(u64)" + x
	}
	return "(u32)" + x
}

func constant(t elem.Type, bits uint64) string { return fromBits(t, fmt.Sprintf("%#xUL", bits)) }

// Go's min and max give a NaN if either operand is one, and put -0 below 0.
const helpers = `#define EXTREMES(T) \
	FUNCTION T min_##T(T a, T b) { return a < b ? a : b < a ? b : a == b ? T##_of(bits_of_##T(a) | bits_of_##T(b)) : a + b; } \
	FUNCTION T max_##T(T a, T b) { return a > b ? a : b > a ? b : a == b ? T##_of(bits_of_##T(a) & bits_of_##T(b)) : a + b; }
EXTREMES(f32)
#ifdef HAS_F64
EXTREMES(f64)
#endif
`

var (
	operators = map[ir.Op]string{
		ir.Add: "+", ir.Sub: "-", ir.Mul: "*", ir.Div: "/", ir.Rem: "%", ir.And: "&", ir.Or: "|", ir.Xor: "^", ir.AndNot: "& ~",
		ir.Eq: "==", ir.Ne: "!=", ir.Lt: "<", ir.Le: "<=", ir.Min: "<", ir.Max: ">",
	}
	exactFunctions = map[ir.Op]string{ir.Abs: "fabs", ir.Sqrt: "sqrt", ir.Floor: "floor", ir.Ceil: "ceil", ir.Trunc: "trunc", ir.RoundEven: "rint"}
)

// arithmetic returns what ir.Eval computes, for assigning to a variable of type t.
func arithmetic(op ir.Op, t, from elem.Type, a, b, c string) string {
	switch {
	case op == ir.Select:
		return fmt.Sprintf("%s ? %s : %s", a, b, c)
	case op == ir.Bitcast:
		return fromBits(t, bitsOf(from, a))
	case op == ir.Convert && from.IsFloat() && t.IsInt() && t.Size() < 4:
		return "(i32)" + a // and then it wraps, as on the CPU
	case op == ir.Convert && from.IsFloat() && t == elem.Uint32:
		return "(i64)" + a
	case op == ir.Convert:
		return fmt.Sprintf("(%s)%s", typeName(t), a)
	case op == ir.Not && t == elem.Bool:
		return "!" + a
	case op == ir.Not:
		return fromBits(t, "~"+bitsOf(t, a))
	case op >= ir.And && op <= ir.AndNot:
		return onBits(op, t, a, b)
	case op.IsComparison():
		return fmt.Sprintf("%s %s %s", a, operators[op], b)
	case t.IsFloat():
		return onFloats(op, t, a, b)
	}
	return onIntegers(op, t, a, b)
}

func onBits(op ir.Op, t elem.Type, a, b string) string {
	return fromBits(t, fmt.Sprintf("%s %s %s", bitsOf(t, a), operators[op], bitsOf(t, b)))
}

func onFloats(op ir.Op, t elem.Type, a, b string) string {
	switch {
	case op == ir.Neg:
		return "-" + a
	case op == ir.Min || op == ir.Max:
		return fmt.Sprintf("%v_%s(%s, %s)", op, typeName(t), a, b)
	case exactFunctions[op] != "":
		return fmt.Sprintf("%s(%s)", exactFunctions[op], a)
	}
	return fmt.Sprintf("%s %s %s", a, operators[op], b)
}

func onIntegers(op ir.Op, t elem.Type, a, b string) string {
	width, negated := 8*t.Size(), fromBits(t, "-"+bitsOf(t, a))
	switch {
	case op == ir.Neg:
		return negated
	case op == ir.Min || op == ir.Max:
		return fmt.Sprintf("%[1]s %[2]s %[3]s ? %[1]s : %[3]s", a, operators[op], b)
	case op == ir.Div && t.IsSigned(): // in C the least integer divided by -1 may trap
		return fmt.Sprintf("%[2]s == 0 ? 0 : %[2]s == -1 ? %[3]s : %[1]s / %[2]s", a, b, negated)
	case op == ir.Rem && t.IsSigned():
		return fmt.Sprintf("%[2]s == 0 || %[2]s == -1 ? 0 : %[1]s %% %[2]s", a, b)
	case op == ir.Div || op == ir.Rem:
		return fmt.Sprintf("%[3]s == 0 ? 0 : %[1]s %[2]s %[3]s", a, operators[op], b)
	case op == ir.Shl:
		return fmt.Sprintf("%[2]s < %[3]d ? %[1]s << %[2]s : 0", bitsOf(t, a), b, width)
	case op == ir.Shr && t.IsSigned():
		return fmt.Sprintf("%[1]s >> (%[2]s < %[3]d ? %[2]s : %[3]d - 1)", a, b, width)
	case op == ir.Shr:
		return fmt.Sprintf("%[2]s < %[3]d ? %[1]s >> %[2]s : 0", a, b, width)
	}
	return onBits(op, t, a, b)
}

// check returns an error unless the device can give a kernel the CPU's bits.
func (e *Engine) check(k *ir.Kernel, reductions []ir.Reduction) error {
	var double, single, divide bool
	for _, in := range k.Code {
		computes := in.Op.IsArithmetic() && in.Op != ir.Select && in.Op != ir.Bitcast || in.Op == ir.Reduce && !reductions[in.Imm].Exact()
		double = double || in.Type == elem.Float64
		single = single || computes && (in.Type == elem.Float32 || k.Code[in.A].Type == elem.Float32)
		divide = divide || in.Type == elem.Float32 && (in.Op == ir.Div || in.Op == ir.Sqrt)
		if in.Op == ir.Reduce && !reductions[in.Imm].Exact() && !e.Device.Atomics64 {
			return fmt.Errorf("%v: the device has no 64-bit atomics, which reductions and index checks need", e.Device)
		}
	}
	return e.Device.CheckFloats(double, single, divide)
}
