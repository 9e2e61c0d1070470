package vector

import (
	"math/bits"

	"github.com/yonder-hpc/yonder/internal/elem"
	"github.com/yonder-hpc/yonder/internal/kernel/ir"
)

// inRegister returns the type of the lanes that hold a number of type t.
func inRegister(t elem.Type) elem.Type {
	if t.Size() < 4 {
		return elem.Int32
	}
	return t
}

func signedOfSize(bytes int) elem.Type {
	if bytes == 8 {
		return elem.Int64
	}
	return elem.Int32
}

func signBit(t elem.Type) uint64 { return 1 << (8*t.Size() - 1) }

// maskType is Bool if the target has mask registers, and else a lane's integer.
func (w *lowerer) maskType() elem.Type {
	if w.target.Masks > 0 {
		return elem.Bool
	}
	return signedOfSize(w.width)
}

// numberType is inRegister, with a Bool as the number 0 or 1.
func (w *lowerer) numberType(t elem.Type) elem.Type {
	if t == elem.Bool {
		return signedOfSize(w.width)
	}
	return inRegister(t)
}

func (w *lowerer) fromNumber(t elem.Type, v value) value {
	if t != elem.Bool {
		return v
	}
	return w.compare(ir.Eq, w.numberType(t), v, w.constant(w.numberType(t), 1))
}

func (w *lowerer) toNumber(t elem.Type, v value) value {
	if t != elem.Bool {
		return v
	}
	number := w.numberType(t)
	return w.pick(number, v, w.constant(number, 1), w.constant(number, 0))
}

func (w *lowerer) constant(t elem.Type, bits uint64) value {
	t = signedOfSize(t.Size())
	return w.share(instr{op: ir.Const, typ: t, imm: t.Wrap(bits)})
}

func (w *lowerer) native(op ir.Op, t elem.Type, a, b value) value {
	return w.share(instr{op: op, typ: t, from: t, args: [4]value{a, b}})
}

func (w *lowerer) ask(in ir.Instr, from elem.Type, a, b, c value) value {
	return w.share(instr{op: askGo, typ: in.Type, from: from, args: [4]value{a, b, c}, imm: uint64(in.Op)<<32 | in.Imm})
}

// op returns an arithmetic operation, in terms of those that the target has.
func (w *lowerer) op(op ir.Op, t elem.Type, a, b value) value {
	const ones = ^uint64(0)
	if t.IsFloat() {
		if v := w.simplify(op, t, a, b); v != 0 {
			return v
		}
	}
	switch {
	case t == elem.Bool && w.target.Masks == 0:
		return w.op(op, w.maskType(), a, b)
	case t != elem.Bool && t.Size() < 4:
		v := w.op(op, elem.Int32, a, b)
		if op == ir.Min || op == ir.Max || op == ir.Shr || op == ir.And || op == ir.Or || op == ir.Xor {
			return v
		}
		return w.wrap(t, v)
	case w.target.Has(op, t, t):
		return w.native(op, t, a, b)
	}
	switch {
	case op == ir.Neg && t.IsFloat():
		return w.op(ir.Xor, t, a, w.constant(t, signBit(t)))
	case op == ir.Neg:
		return w.op(ir.Sub, t, w.constant(t, 0), a)
	case op == ir.Abs:
		return w.op(ir.And, t, a, w.constant(t, signBit(t)-1))
	case op == ir.Not:
		return w.op(ir.Xor, t, a, w.constant(t, ones))
	case op == ir.AndNot:
		return w.op(ir.And, t, a, w.op(ir.Not, t, b, 0))
	case op == ir.Max && t.IsFloat():
		return w.op(ir.Neg, t, w.op(ir.Min, t, w.op(ir.Neg, t, a, 0), w.op(ir.Neg, t, b, 0)), 0)
	case op == ir.Min:
		return w.pick(t, w.compare(ir.Lt, t, a, b), a, b)
	case op == ir.Max:
		return w.pick(t, w.compare(ir.Lt, t, a, b), b, a)
	case op == ir.Shr:
		signs := w.compare(ir.Lt, t, a, w.constant(t, 0))
		return w.op(ir.Xor, t, w.op(ir.Shr, elem.Uint64, w.op(ir.Xor, t, a, signs), b), signs)
	case op == ir.Mul && w.code[b].op == ir.Const && bits.OnesCount64(w.code[b].imm) == 1:
		return w.op(ir.Shl, t, a, w.constant(t, uint64(bits.TrailingZeros64(w.code[b].imm))))
	}
	return w.ask(ir.Instr{Op: op, Type: t}, t, a, b, 0)
}

// wrap brings 4-byte lanes into the range of a smaller type.
func (w *lowerer) wrap(t elem.Type, v value) value {
	const i32 = elem.Int32
	if !t.IsSigned() {
		return w.op(ir.And, i32, v, w.constant(i32, t.Wrap(^uint64(0))))
	}
	spare := w.constant(i32, uint64(32-8*t.Size()))
	return w.op(ir.Shr, i32, w.op(ir.Shl, i32, v, spare), spare)
}

func (w *lowerer) compare(op ir.Op, t elem.Type, a, b value) value {
	if t == elem.Bool {
		differ := w.op(ir.Xor, t, a, b)
		if op == ir.Ne {
			return differ
		}
		return w.op(ir.Not, t, differ, 0)
	}
	t = inRegister(t)
	own := signedOfSize(t.Size())
	switch has := w.target.Has(op, t, t); {
	case has && w.target.Masks > 0:
		return w.share(instr{op: op, typ: elem.Bool, from: t, args: [4]value{a, b}})
	case has:
		return w.convert(w.maskType(), own, w.share(instr{op: op, typ: own, from: t, args: [4]value{a, b}}))
	case op == ir.Ne:
		return w.op(ir.Not, elem.Bool, w.compare(ir.Eq, t, a, b), 0)
	case op == ir.Le:
		return w.op(ir.Not, elem.Bool, w.compare(ir.Lt, t, b, a), 0)
	}
	flip := w.constant(t, signBit(t))
	return w.compare(op, own, w.op(ir.Xor, t, a, flip), w.op(ir.Xor, t, b, flip))
}

func (w *lowerer) pick(t elem.Type, mask, a, b value) value {
	t = inRegister(t)
	if w.target.Masks == 0 {
		mask = w.convert(signedOfSize(t.Size()), w.maskType(), mask)
	}
	return w.share(instr{op: ir.Select, typ: t, from: t, args: [4]value{mask, a, b}})
}

func (w *lowerer) convert(t, from elem.Type, v value) value {
	from = inRegister(from)
	source := &w.code[v]
	switch bothInts := t.IsInt() && from.IsInt(); {
	case t.Size() < 4:
		return w.wrap(t, w.convert(elem.Int32, from, v))
	case t == from || bothInts && t.Size() == from.Size():
		return v
	case bothInts && t.Size() == 4 && source.op == ir.Convert && source.typ.IsInt() && source.from.IsInt():
		return source.args[0]
	case w.target.Has(ir.Convert, t, from):
		return w.share(instr{op: ir.Convert, typ: t, from: from, args: [4]value{v}})
	}
	return w.ask(ir.Instr{Op: ir.Convert, Type: t}, from, v, 0, 0)
}
