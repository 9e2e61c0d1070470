package neon

import (
	"math/bits"

	"github.com/yonder-hpc/yonder/internal/elem"
	"github.com/yonder-hpc/yonder/internal/kernel/ir"
	"github.com/yonder-hpc/yonder/internal/kernel/isa"
)

// Target is arm64's Advanced SIMD. It has no masked transfers, so the engine
// moves the ends of rows a lane at a time.
var Target = isa.Target{
	Name: "neon", Bytes: 16, Vectors: 31, Pointers: pointerRegs,
	Has: func(op ir.Op, t, from elem.Type) bool {
		switch {
		case op == ir.Convert:
			return t != elem.Float32 || from.IsFloat() || from.Size() == 4 // else it would round twice
		case (op == ir.Mul || op == ir.Min || op == ir.Max) && t.IsInt():
			return t.Size() == 4
		}
		return op == ir.Select || opcodeFor(op, t) != 0
	},
	Transfers: func(_ bool, _ elem.Type, stride, _ int, masked bool) bool { return stride == 1 && !masked },
	New:       func(lanes int, _ *isa.Constants) isa.Assembler { return &assembler{lanes: lanes} },
}

const spare isa.Reg = 31

// Vector instructions, with their register and size fields zero.
const (
	and, orr, eor, bsl = 0x4E201C00, 0x4EA01C00, 0x6E201C00, 0x6E601C00
	neg                = 0x6E20B800
	scvtf, ucvtf       = 0x4E21D800, 0x6E21D800
	fcvtzs, fcvtzu     = 0x4EA1B800, 0x6EA1B800
	fcvtl, fcvtl2      = 0x0E617800, 0x4E617800
	fcvtn              = 0x0E616800
	xtn                = 0x0E212800
	sshll, ushll       = 0x0F00A400, 0x2F00A400
	fcmeqZero, not     = 0x4EE0D800, 0x6E205800
	umaxv, fmovToGPR   = 0x6EB0A800, 0x1E260000
	ext                = 0x6E000000
	ld1r               = 0x4D40C000
)

// opcodes has each operation's forms for signed, unsigned and float lanes.
// Comparisons are the "greater" ones, given their operands swapped.
var opcodes = map[ir.Op][3]uint32{
	ir.Add: {0x4E208400, 0x4E208400, 0x4E20D400},
	ir.Sub: {0x6E208400, 0x6E208400, 0x4EA0D400},
	ir.Mul: {0x4E209C00, 0x4E209C00, 0x6E20DC00},
	ir.Min: {0x4E206C00, 0x6E206C00, 0x4EA0F400},
	ir.Max: {0x4E206400, 0x6E206400, 0x4E20F400},
	ir.Eq:  {0x6E208C00, 0x6E208C00, 0x4E20E400},
	ir.Lt:  {0x4E203400, 0x6E203400, 0x6EA0E400},
	ir.Le:  {0x4E203C00, 0x6E203C00, 0x6E20E400},
	ir.Shl: {0x4E204400, 0x6E204400},
	ir.Shr: {0x4E204400, 0x6E204400},
	ir.Div: {2: 0x6E20FC00},
	ir.And: {and, and, and}, ir.Or: {orr, orr, orr}, ir.Xor: {eor, eor, eor},

	ir.Sqrt: {2: 0x6EA1F800}, ir.RoundEven: {2: 0x4E218800},
	ir.Floor: {2: 0x4E219800}, ir.Ceil: {2: 0x4EA18800}, ir.Trunc: {2: 0x4EA19800},
}

func log2(bytes int) uint32 { return uint32(bits.TrailingZeros(uint(bytes))) }

func floatSize(t elem.Type) uint32 { return uint32(t.Size()/8) << 22 }

func opcodeFor(op ir.Op, t elem.Type) uint32 {
	forms := opcodes[op]
	code, size := forms[1], log2(t.Size())<<22
	if t.IsFloat() {
		code, size = forms[2], floatSize(t)
	} else if t.IsSigned() {
		code = forms[0]
	}
	if code == 0 || op == ir.And || op == ir.Or || op == ir.Xor {
		return code
	}
	return code | size
}

func bySign(t elem.Type, signed, unsigned uint32) uint32 {
	if t.IsSigned() {
		return signed
	}
	return unsigned
}

func (a *assembler) unary(opcode uint32, dst, x isa.Reg) { a.emit(opcode | fields(dst, x, uint8(0))) }

func (a *assembler) Move(dst, src isa.Reg) {
	if dst != src {
		a.emit(orr | fields(dst, src, src))
	}
}

func (a *assembler) Spill(m isa.Mem, _ elem.Type, src isa.Reg) {
	a.transfer(stur|vectorForm, 16, uint8(src), m)
}

func (a *assembler) Fill(dst isa.Reg, _ elem.Type, m isa.Mem) {
	a.transfer(ldur|vectorForm, 16, uint8(dst), m)
}

func (a *assembler) Broadcast(dst isa.Reg, t elem.Type, m isa.Mem) {
	a.add(addressGPR, m.Base, m.Disp)
	a.unary(ld1r|log2(t.Size())<<10, dst, addressGPR)
}

func (a *assembler) UseEdge(isa.Mem) {}

// widen extends the low half's integers of this many bytes to twice that.
func (a *assembler) widen(t elem.Type, bytes int, dst, src isa.Reg) {
	a.unary(bySign(t, sshll, ushll)|uint32(bytes)<<19, dst, src)
}

func (a *assembler) narrow(toBytes int, dst, src isa.Reg) { a.unary(xtn|log2(toBytes)<<22, dst, src) }

func (a *assembler) Load(dst isa.Reg, t elem.Type, m isa.Mem, _ int, _ bool) {
	a.transfer(ldur|vectorForm, a.lanes*t.Size(), uint8(dst), m)
	for bytes := t.Size(); bytes < 4; bytes *= 2 {
		a.widen(t, bytes, dst, dst)
	}
}

func (a *assembler) Store(m isa.Mem, t elem.Type, src isa.Reg, _ int, _ bool) {
	for bytes := 2; bytes >= t.Size(); bytes /= 2 {
		a.narrow(bytes, spare, src)
		src = spare
	}
	a.transfer(stur|vectorForm, a.lanes*t.Size(), uint8(src), m)
}

func (a *assembler) Op(op ir.Op, t, from elem.Type, dst, x, y, z isa.Reg) {
	switch code := opcodeFor(op, t); {
	case op == ir.Convert:
		a.convert(t, from, dst, x)
	case op == ir.Select:
		a.Move(spare, x)
		a.emit(bsl | fields(spare, y, z))
		a.Move(dst, spare)
	case op == ir.Shr:
		a.unary(neg|log2(t.Size())<<22, spare, y)
		a.emit(code | fields(dst, x, spare))
	case op.IsComparison():
		a.emit(code | fields(dst, y, x))
	case op >= ir.Sqrt:
		a.unary(code, dst, x)
	default:
		a.emit(code | fields(dst, x, y))
	}
}

// convert widens first, changes between integer and float, and narrows last.
func (a *assembler) convert(t, from elem.Type, dst, x isa.Reg) {
	size := floatSize(t) | floatSize(from)
	if from.Size() < t.Size() {
		if from.IsFloat() {
			a.unary(fcvtl, dst, x)
		} else {
			a.widen(from, 4, dst, x)
		}
		x = dst
	}
	if from.IsFloat() != t.IsFloat() {
		if t.IsFloat() {
			a.unary(bySign(from, scvtf, ucvtf)|size, dst, x)
		} else {
			a.unary(bySign(t, fcvtzs, fcvtzu)|size, dst, x)
		}
		x = dst
	}
	if from.Size() > t.Size() && t.IsFloat() {
		a.unary(fcvtn, dst, x)
	} else if from.Size() > t.Size() {
		a.narrow(4, dst, x)
	}
}

func (a *assembler) Shift(dst isa.Reg, t elem.Type, low, high isa.Reg, first int) {
	a.emit(ext | uint32(first*t.Size())<<11 | fields(dst, low, high))
}

func (a *assembler) WidenHigh(dst, src isa.Reg) { a.unary(fcvtl2, dst, src) }

func (a *assembler) JumpIfNoLane(mask isa.Reg, to isa.Label) {
	a.unary(umaxv, spare, mask)
	a.unary(fmovToGPR, spareGPR, spare)
	a.JumpIfZero(spareGPR, to)
}

func (a *assembler) JumpIfAllZero(v isa.Reg, to isa.Label) {
	a.unary(fcmeqZero, spare, v)
	a.unary(not, spare, spare)
	a.JumpIfNoLane(spare, to)
}
