package vector

import (
	"math"

	"github.com/yonder-hpc/yonder/internal/elem"
	"github.com/yonder-hpc/yonder/internal/kernel/ir"
)

// simplify returns a cheaper form of an operation on floats, or 0. Each gives
// the same bits for all operands, signed zeros included. Tables of directions,
// whose entries are 1 and -1, are what make them common.
func (w *lowerer) simplify(op ir.Op, t elem.Type, a, b value) value {
	x, y := w.negated(t, a), w.negated(t, b)
	number, isConst := t.Float(w.code[b].imm), w.code[b].op == ir.Const
	switch {
	case op == ir.Neg:
		return x
	case (op == ir.Add || op == ir.Mul) && w.goesSecond(a, b):
		return w.op(op, t, b, a)
	case op == ir.Mul && isConst && number == 1:
		return a
	case op == ir.Mul && isConst && number == -1:
		return w.op(ir.Neg, t, a, 0)
	case op == ir.Mul && x != 0:
		return w.op(ir.Neg, t, w.op(op, t, x, b), 0)
	case op == ir.Mul && y != 0:
		return w.op(ir.Neg, t, w.op(op, t, a, y), 0)
	case op == ir.Add && y != 0:
		return w.op(ir.Sub, t, a, y)
	case op == ir.Add && x != 0:
		return w.op(ir.Sub, t, b, x)
	case op == ir.Sub && y != 0:
		return w.op(ir.Add, t, a, y)
	case op == ir.Div && isConst:
		if fraction, exponent := math.Frexp(number); math.Abs(fraction) == 0.5 && max(exponent, -exponent) < 100 {
			return w.op(ir.Mul, t, a, w.constant(t, t.FromFloat(1/number)))
		}
	}
	return 0
}

// goesSecond orders the operands of a commutative operation, with a constant last.
func (w *lowerer) goesSecond(a, b value) bool {
	if aConst, bConst := w.code[a].op == ir.Const, w.code[b].op == ir.Const; aConst != bConst {
		return aConst
	}
	return a > b
}

// negated returns the float of which v is the negative, or 0.
func (w *lowerer) negated(t elem.Type, v value) value {
	in := &w.code[v]
	mask := &w.code[in.args[1]]
	if in.typ == t && (in.op == ir.Neg || in.op == ir.Xor && mask.op == ir.Const && mask.imm == mask.typ.Wrap(signBit(t))) {
		return in.args[0]
	}
	return 0
}
