package engine

import (
	"math"

	"github.com/yonder-hpc/yonder/internal/elem"
	"github.com/yonder-hpc/yonder/internal/kernel/ir"
)

// Compute is ir.Eval on each lane, with loops of their own for the common cases.
func Compute(in *ir.Instr, from elem.Type, out, a, b, c []uint64) {
	a, b, c = a[:len(out)], b[:len(out)], c[:len(out)]
	switch {
	case in.Op >= ir.Add && in.Op <= ir.Div && in.Type == elem.Float64:
		compute64(in.Op, out, a, b)
	case in.Op >= ir.Add && in.Op <= ir.Div && in.Type == elem.Float32:
		compute32(in.Op, out, a, b)
	case in.Op == ir.Math:
		f := ir.MathFuncs[in.Imm].Call
		for i := range out {
			out[i] = math.Float64bits(f(math.Float64frombits(a[i]), math.Float64frombits(b[i]), math.Float64frombits(c[i])))
		}
	default:
		for i := range out {
			out[i] = ir.Eval(in, from, a[i], b[i], c[i])
		}
	}
}

func compute64(op ir.Op, out, a, b []uint64) {
	from, to := math.Float64frombits, math.Float64bits
	switch op {
	case ir.Add:
		for i := range out {
			out[i] = to(from(a[i]) + from(b[i]))
		}
	case ir.Sub:
		for i := range out {
			out[i] = to(from(a[i]) - from(b[i]))
		}
	case ir.Mul:
		for i := range out {
			out[i] = to(from(a[i]) * from(b[i]))
		}
	default:
		for i := range out {
			out[i] = to(from(a[i]) / from(b[i]))
		}
	}
}

func compute32(op ir.Op, out, a, b []uint64) {
	from := func(bits uint64) float32 { return math.Float32frombits(uint32(bits)) }
	to := func(x float32) uint64 { return uint64(math.Float32bits(x)) }
	switch op {
	case ir.Add:
		for i := range out {
			out[i] = to(from(a[i]) + from(b[i]))
		}
	case ir.Sub:
		for i := range out {
			out[i] = to(from(a[i]) - from(b[i]))
		}
	case ir.Mul:
		for i := range out {
			out[i] = to(from(a[i]) * from(b[i]))
		}
	default:
		for i := range out {
			out[i] = to(from(a[i]) / from(b[i]))
		}
	}
}
