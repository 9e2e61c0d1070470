package ir

import (
	"cmp"
	"math"

	"github.com/yonder-hpc/yonder/internal/elem"
)

// Eval computes an arithmetic instruction on the bits of its operands, the
// first of which has type from. It defines what every engine must give.
func Eval(in *Instr, from elem.Type, a, b, c uint64) uint64 {
	t := in.Type
	switch in.Op {
	case Select:
		if a != 0 {
			return b
		}
		return c
	case Math:
		return math.Float64bits(MathFuncs[in.Imm].Call(t.Float(a), t.Float(b), t.Float(c)))
	case Convert:
		return convert(t, from, a)
	case Bitcast:
		return t.Wrap(a)
	case And:
		return a & b
	case Or:
		return a | b
	case Xor:
		return a ^ b
	case AndNot:
		return a &^ b
	case Not:
		if t == elem.Bool {
			return a ^ 1
		}
		return t.Wrap(^a)
	}
	switch {
	case in.Op.IsComparison() && from.IsFloat():
		return compare(in.Op, from.Float(a), from.Float(b))
	case in.Op.IsComparison() && from.IsSigned():
		return compare(in.Op, int64(a), int64(b))
	case in.Op.IsComparison():
		return compare(in.Op, a, b)
	case t.IsFloat():
		// A float64 has over twice the digits of a float32, so rounding twice
		// gives the same result as rounding once.
		return t.FromFloat(evalFloat(in.Op, t.Float(a), t.Float(b)))
	case t.IsSigned():
		return t.Wrap(uint64(evalInt(in.Op, int64(a), int64(b))))
	}
	return t.Wrap(evalInt(in.Op, a, b))
}

// Apply is Eval for an operation whose operands have the result's type.
func Apply(op Op, t elem.Type, a, b uint64) uint64 {
	return Eval(&Instr{Op: op, Type: t}, t, a, b, 0)
}

func compare[T cmp.Ordered](op Op, a, b T) uint64 {
	if op == Eq && a == b || op == Ne && a != b || op == Lt && a < b || op == Le && a <= b {
		return 1
	}
	return 0
}

func evalFloat(op Op, a, b float64) float64 {
	switch op {
	case Add:
		return a + b
	case Sub:
		return a - b
	case Mul:
		return a * b
	case Div:
		return a / b
	case Min:
		return min(a, b)
	case Max:
		return max(a, b)
	case Neg:
		return -a
	case Abs:
		return math.Abs(a)
	case Sqrt:
		return math.Sqrt(a)
	case Floor:
		return math.Floor(a)
	case Ceil:
		return math.Ceil(a)
	case Trunc:
		return math.Trunc(a)
	case RoundEven:
		return math.RoundToEven(a)
	}
	panic("ir: no " + op.String() + " on floats")
}

func evalInt[T int64 | uint64](op Op, a, b T) T {
	switch op {
	case Add:
		return a + b
	case Sub:
		return a - b
	case Mul:
		return a * b
	case Div, Rem:
		if b == 0 {
			return 0
		}
		if op == Div {
			return a / b
		}
		return a % b
	case Shl:
		return a << uint64(b)
	case Shr:
		return a >> uint64(b)
	case Min:
		return min(a, b)
	case Max:
		return max(a, b)
	case Neg:
		return -a
	}
	panic("ir: no " + op.String() + " on integers")
}

func convert(to, from elem.Type, bits uint64) uint64 {
	switch {
	case from.IsFloat() && to == elem.Uint64:
		return uint64(from.Float(bits))
	case from.IsFloat() && to.IsInt():
		return to.Wrap(uint64(int64(from.Float(bits))))
	case to == elem.Float32 && from.IsSigned():
		return uint64(math.Float32bits(float32(int64(bits))))
	case to == elem.Float32 && from.IsInt():
		return uint64(math.Float32bits(float32(bits)))
	case to.IsFloat():
		return to.FromFloat(from.Float(bits))
	}
	return to.Wrap(bits)
}

// A MathFunc is a function of package math that engines leave to the host's Go.
type MathFunc struct {
	Name  string
	Arity int
	Call  func(x, y, z float64) float64
}

func unary(name string, f func(float64) float64) MathFunc {
	return MathFunc{name, 1, func(x, _, _ float64) float64 { return f(x) }}
}

func binaryFunc(name string, f func(x, y float64) float64) MathFunc {
	return MathFunc{name, 2, func(x, y, _ float64) float64 { return f(x, y) }}
}

// MathFuncs are the functions that a Math instruction can call.
var MathFuncs = []MathFunc{
	unary("Acos", math.Acos), unary("Acosh", math.Acosh), unary("Asin", math.Asin), unary("Asinh", math.Asinh),
	unary("Atan", math.Atan), unary("Atanh", math.Atanh), unary("Cbrt", math.Cbrt), unary("Cos", math.Cos),
	unary("Cosh", math.Cosh), unary("Erf", math.Erf), unary("Erfc", math.Erfc), unary("Erfcinv", math.Erfcinv),
	unary("Erfinv", math.Erfinv), unary("Exp", math.Exp), unary("Exp2", math.Exp2), unary("Expm1", math.Expm1),
	unary("Gamma", math.Gamma), unary("J0", math.J0), unary("J1", math.J1), unary("Log", math.Log),
	unary("Log10", math.Log10), unary("Log1p", math.Log1p), unary("Log2", math.Log2), unary("Logb", math.Logb),
	unary("Sin", math.Sin), unary("Sinh", math.Sinh), unary("Tan", math.Tan), unary("Tanh", math.Tanh),
	unary("Y0", math.Y0), unary("Y1", math.Y1),
	unary("sincosSin", func(x float64) float64 { sin, _ := math.Sincos(x); return sin }),
	unary("sincosCos", func(x float64) float64 { _, cos := math.Sincos(x); return cos }),
	unary("pow10", func(n float64) float64 { return math.Pow10(int(n)) }),
	binaryFunc("ldexp", func(x, n float64) float64 { return math.Ldexp(x, int(n)) }),
	binaryFunc("Atan2", math.Atan2), binaryFunc("Hypot", math.Hypot), binaryFunc("Mod", math.Mod),
	binaryFunc("Nextafter", math.Nextafter), binaryFunc("Pow", math.Pow), binaryFunc("Remainder", math.Remainder),
	{"FMA", 3, math.FMA},
}
