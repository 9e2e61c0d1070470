package x86

import (
	"github.com/yonder-hpc/yonder/internal/elem"
	"github.com/yonder-hpc/yonder/internal/kernel/ir"
	"github.com/yonder-hpc/yonder/internal/kernel/isa"
)

// k0 cannot be a mask, and the engine's are k3 to k7.
const (
	edgeMask  = 1
	spareMask = 2
)

func maskReg(r isa.Reg) isa.Reg { return r + 3 }

// spares returns the two vector registers that the engine leaves alone.
func (a *assembler) spares() (isa.Reg, isa.Reg) {
	last := isa.Reg(a.bytes/2 - 1)
	return last - 1, last
}

// size returns the bytes that a vector of t fills.
func (a *assembler) size(t elem.Type) int { return min(a.lanes*max(t.Size(), 4), a.bytes) }

func bySize(t elem.Type, narrow, wide opcode) opcode {
	if t.Size() == 8 {
		return wide
	}
	return narrow
}

func (a *assembler) emit(in instruction) {
	if a.evex && in.flags&vexOnly == 0 {
		a.code = appendEVEX(a.code, in)
	} else {
		a.code = appendVEX(a.code, in)
	}
}

func (a *assembler) op(code opcode, bytes int, dst, x isa.Reg, y operand, imm byte) {
	a.emit(instruction{opcode: code, bytes: bytes, reg: byte(dst), vvvv: byte(x), rm: y, imm: imm})
}

func (a *assembler) Move(dst, src isa.Reg) {
	if dst != src {
		a.op(vmovups, a.bytes, dst, 0, register(src), 0)
	}
}

func (a *assembler) Spill(m isa.Mem, t elem.Type, src isa.Reg) {
	if t == elem.Bool {
		a.op(kmovwStore, 16, maskReg(src), 0, memory(m), 0)
	} else {
		a.op(vmovupsStore, a.size(t), src, 0, memory(m), 0)
	}
}

func (a *assembler) Fill(dst isa.Reg, t elem.Type, m isa.Mem) {
	if t == elem.Bool {
		a.op(kmovw, 16, maskReg(dst), 0, memory(m), 0)
	} else {
		a.op(vmovups, a.size(t), dst, 0, memory(m), 0)
	}
}

func (a *assembler) Broadcast(dst isa.Reg, t elem.Type, m isa.Mem) {
	a.op(bySize(t, vbroadcastss, vbroadcastsd), a.size(t), dst, 0, memory(m), 0)
}

func (a *assembler) UseEdge(record isa.Mem) {
	if a.edge = record; a.evex {
		a.op(kmovw, 16, edgeMask, 0, memory(record.Plus(isa.EdgeBits)), 0)
	}
}

// edgeVector loads AVX2's form of the edge mask.
func (a *assembler) edgeVector(t elem.Type) isa.Reg {
	spare, _ := a.spares()
	a.Fill(spare, t, a.edge.Plus(map[int]int{4: isa.EdgeMask32, 8: isa.EdgeMask64}[t.Size()]))
	return spare
}

var extendingLoads = map[elem.Type]*opcode{elem.Int8: &vpmovsxbd, elem.Int16: &vpmovsxwd, elem.Uint8: &vpmovzxbd, elem.Uint16: &vpmovzxwd}

func (a *assembler) Load(dst isa.Reg, t elem.Type, m isa.Mem, stride int, masked bool) {
	in := instruction{opcode: bySize(t, vmovups, vmovupd), bytes: a.size(t), reg: byte(dst), rm: memory(m)}
	if t.Size() < 4 {
		in.opcode = *extendingLoads[t]
	}
	switch {
	case stride == 2:
		a.loadAlternate(dst, t, m)
		return
	case masked && a.evex:
		in.mask, in.zeroing = edgeMask, true
	case masked:
		in.opcode, in.vvvv = vmaskmovps, byte(a.edgeVector(t))
	}
	a.emit(in)
}

// loadAlternate loads every other element from two vectors. The second starts an
// element early, so as to end at the last one wanted.
func (a *assembler) loadAlternate(dst isa.Reg, t elem.Type, m isa.Mem) {
	low, _ := a.spares()
	high := memory(m.Plus(a.bytes - t.Size()))
	a.Fill(low, t, m)
	if a.evex {
		a.Fill(dst, t, a.pool.Vector(t, a.bytes, func(i int) int { return 2*i + 2*i/a.lanes }))
		a.op(bySize(t, vpermi2ps, vpermi2pd), a.bytes, dst, low, high, 0)
		return
	}
	a.op(bySize(t, vshufps, vshufpd), a.bytes, low, low, high, map[int]byte{4: 0b11_01_10_00, 8: 0b1010}[t.Size()])
	a.op(vpermpdImm, a.bytes, dst, 0, register(low), 0b11_01_10_00)
}

func (a *assembler) Store(m isa.Mem, t elem.Type, src isa.Reg, stride int, masked bool) {
	in := instruction{opcode: bySize(t, vmovupsStore, vmovupdStore), bytes: a.size(t), reg: byte(src), rm: memory(m)}
	switch {
	case stride == 2:
		// The second half starts an element early. It would otherwise span a cell that a
		// red-black sweep loads next, and that load would wait for the store to finish.
		spread, _ := a.spares()
		for half := range 2 {
			a.op(kmovw, 16, spareMask, 0, memory(a.pool.Scalar(0x5555<<half)), 0)
			a.Fill(spread, t, a.pool.Vector(t, a.bytes, func(i int) int { return (half*a.lanes + i) / 2 }))
			a.op(bySize(t, vpermps, vpermpd), a.bytes, spread, spread, register(src), 0)
			in.reg, in.rm, in.mask = byte(spread), memory(m.Plus(half*(a.bytes-t.Size()))), spareMask
			a.emit(in)
		}
		return
	case t.Size() < 4 && !a.evex:
		a.storePacked(m, t, src)
		return
	case t.Size() == 1:
		in.opcode = vpmovdb
	case t.Size() == 2:
		in.opcode = vpmovdw
	}
	if masked && a.evex {
		in.mask = edgeMask
	} else if masked {
		in.opcode, in.vvvv = vmaskmovpsStore, byte(a.edgeVector(t))
	}
	a.emit(in)
}

// storePacked stores the low bytes of each lane. A shuffle stays within each
// half of a register, so each half puts its bytes in place and an OR joins them.
func (a *assembler) storePacked(m isa.Mem, t elem.Type, src isa.Reg) {
	packed, upper := a.spares()
	order := a.pool.Vector(elem.Uint8, a.bytes, func(i int) int {
		if lane := i % 16 / t.Size(); lane/4 == i/16 {
			return lane%4*4 + i%t.Size()
		}
		return 0x80
	})
	a.op(vpshufb, a.size(t), packed, src, memory(order), 0)
	if a.lanes == 8 {
		a.op(vextractf128, a.bytes, packed, 0, register(upper), 1)
		a.op(vorps, 16, packed, packed, register(upper), 0)
	}
	a.op(map[int]opcode{4: vmovssStore, 8: vmovsdStore, 16: vmovupsStore}[a.lanes*t.Size()], 16, packed, 0, memory(m), 0)
}

// Immediates of comparisons, and of roundings with exceptions suppressed.
var immediates = map[ir.Op]byte{ir.Eq: 0, ir.Lt: 1, ir.Le: 2, ir.Ne: 4, ir.RoundEven: 8, ir.Floor: 9, ir.Ceil: 10, ir.Trunc: 11}

func (a *assembler) Op(op ir.Op, t, from elem.Type, dst, x, y, z isa.Reg) {
	size := max(a.size(t), a.size(from))
	spare, _ := a.spares()
	code, single := opcodeFor(op, t, from)
	switch {
	case t == elem.Bool:
		a.maskOp(op, maskReg(dst), maskReg(x), maskReg(y))
	case op.IsComparison():
		a.compare(op, t, dst, x, y)
	case op == ir.Select && a.evex:
		a.emit(instruction{opcode: bySize(t, vblendmps, vblendmpd), bytes: a.size(t), reg: byte(dst), vvvv: byte(z), rm: register(y), mask: byte(maskReg(x))})
	case op == ir.Select:
		a.op(vblendvps, a.size(t), dst, z, register(y), byte(x)<<4)
	case op == ir.Convert && !single && a.evex:
		a.op(vpmovqd, size, x, 0, register(dst), 0)
	case op == ir.Convert && !single:
		a.op(vshufps, size, dst, x, register(x), 0b10_00_10_00)
		a.op(vpermpdImm, size, dst, 0, register(dst), 0b10_00)
	case op == ir.Min && t.IsFloat():
		// The instruction gives its second operand for a NaN or two zeros. Or-ing
		// both orders gives Go's answer: a NaN, or the negative zero.
		a.op(code, size, spare, x, register(y), 0)
		a.op(code, size, dst, y, register(x), 0)
		a.op(vorps, size, dst, dst, register(spare), 0)
	case code == vpmullq && !a.evex:
		a.multiply64(dst, x, y)
	case code.flags&unary != 0:
		a.op(code, size, dst, 0, register(x), immediates[op])
	default:
		a.op(code, size, dst, x, register(y), 0)
	}
}

func (a *assembler) maskOp(op ir.Op, dst, x, y isa.Reg) {
	switch {
	case op != ir.Not:
		a.op(map[ir.Op]opcode{ir.And: kandw, ir.Or: korw, ir.Xor: kxorw}[op], 32, dst, x, register(y), 0)
	case a.lanes == 8:
		a.op(knotb, 16, dst, 0, register(x), 0)
	default:
		a.op(knotw, 16, dst, 0, register(x), 0)
	}
}

func (a *assembler) compare(op ir.Op, t elem.Type, dst, x, y isa.Reg) {
	code := *byType{&vpcmpd, &vpcmpq, &vpcmpud, &vpcmpuq, &vcmpps, &vcmppd}[column(t)]
	switch {
	case a.evex:
		dst = maskReg(dst)
	case t.IsInt() && op == ir.Eq:
		code = bySize(t, vpcmpeqd, vpcmpeqq)
	case t.IsInt():
		code, x, y = bySize(t, vpcmpgtd, vpcmpgtq), y, x
	}
	a.op(code, a.size(t), dst, x, register(y), immediates[op])
}

// multiply64 builds 64-bit products from those of 32-bit halves.
func (a *assembler) multiply64(dst, x, y isa.Reg) {
	cross, other := a.spares()
	half := memory(a.pool.Vector(elem.Int64, a.bytes, func(int) int { return 32 }))
	a.op(vpsrlvq, a.bytes, cross, x, half, 0)
	a.op(vpmuludq, a.bytes, cross, cross, register(y), 0)
	a.op(vpsrlvq, a.bytes, other, y, half, 0)
	a.op(vpmuludq, a.bytes, other, other, register(x), 0)
	a.op(vpaddq, a.bytes, cross, cross, register(other), 0)
	a.op(vpsllvq, a.bytes, cross, cross, half, 0)
	a.op(vpmuludq, a.bytes, dst, x, register(y), 0)
	a.op(vpaddq, a.bytes, dst, dst, register(cross), 0)
}

func (a *assembler) Shift(dst isa.Reg, t elem.Type, low, high isa.Reg, first int) {
	a.op(valignd, a.bytes, dst, high, register(low), byte(first*t.Size()/4))
}

func (a *assembler) ShiftMem(dst isa.Reg, t elem.Type, low isa.Mem, high isa.Reg, first int) {
	a.op(valignd, a.bytes, dst, high, memory(low), byte(first*t.Size()/4))
}

func (a *assembler) OpMem(op ir.Op, t elem.Type, dst, x isa.Reg, y isa.Mem) {
	code, _ := opcodeFor(op, t, t)
	a.op(code, a.size(t), dst, x, memory(y), 0)
}

func (a *assembler) WidenHigh(dst, src isa.Reg) {
	extract := vextractf128
	if a.evex {
		extract = vextractf64x4
	}
	a.op(extract, a.bytes, src, 0, register(dst), 1)
	a.op(vcvtps2pd, a.bytes, dst, 0, register(dst), 0)
}

func (a *assembler) JumpIfNoLane(mask isa.Reg, to isa.Label) {
	if a.evex {
		mask = maskReg(mask)
	}
	a.jumpIfClear(mask, to)
}

func (a *assembler) jumpIfClear(mask isa.Reg, to isa.Label) {
	if a.evex {
		a.op(kortestw, 16, mask, 0, register(mask), 0)
	} else {
		a.op(vtestps, a.bytes, mask, 0, register(mask), 0)
	}
	a.jump(to, 0x0F, ifZero)
}

func (a *assembler) JumpIfAllZero(v isa.Reg, to isa.Label) {
	zero, nonzero := a.spares()
	if a.evex {
		nonzero = spareMask
	}
	a.op(vxorps, 16, zero, zero, register(zero), 0)
	a.op(vcmppd, a.bytes, nonzero, v, register(zero), immediates[ir.Ne])
	a.jumpIfClear(nonzero, to)
}
