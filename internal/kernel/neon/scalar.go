// Package neon writes arm64 code with 128-bit vectors.
package neon

import (
	"encoding/binary"
	"math/bits"

	"github.com/yonder-hpc/yonder/internal/elem"
	"github.com/yonder-hpc/yonder/internal/kernel/isa"
)

// A role's number is its register's, up to X15. X18, X28 and the frame and link
// registers belong to the platform and to Go.
const (
	pointerRegs = 16 - int(isa.FirstPointer)
	spareGPR    = 16
	addressGPR  = 17
)

// Instructions on general registers, with their fields zero.
const (
	addImm     = 0x91000000
	subImm     = 0xD1000000
	addReg     = 0x8B000000
	movz       = 0xD2800000
	movn       = 0x92800000
	movk       = 0xF2800000
	branch     = 0x14000000
	cbz        = 0xB4000000
	cbnz       = 0xB5000000
	tbnz       = 0x37000000
	cmp        = 0xEB00001F
	ifNotBelow = 0x54000002
	ret        = 0xD65F03C0
	skipOne    = 2 << 5 // as the distance of a conditional branch

	// Transfers take the log of their size in the top two bits.
	stur          = 0x38000000
	ldur          = 0x38400000
	ldurSigned    = 0x38800000
	vectorForm    = 0x04000000
	quadForm      = 0x00800000
	unsignedForm  = 0x01000000
	prefetchForL2 = 2
)

type assembler struct {
	isa.Labels
	code  []byte
	lanes int
}

func (a *assembler) emit(word uint32) { a.code = binary.LittleEndian.AppendUint32(a.code, word) }

// fields packs the usual three register fields.
func fields[D, N, M ~uint8](d D, n N, m M) uint32 { return uint32(m)<<16 | uint32(n)<<5 | uint32(d) }

func (a *assembler) Mark(l isa.Label) int { return a.Place(l, len(a.code)) }

func (a *assembler) Jump(to isa.Label) {
	a.Refer(len(a.code), to)
	a.emit(branch)
}

// jumpUnless skips a jump by a conditional branch, whose own reach is too short.
func (a *assembler) jumpUnless(condition uint32, to isa.Label) {
	a.emit(condition | skipOne)
	a.Jump(to)
}

func (a *assembler) JumpIfZero(r isa.GPR, to isa.Label) { a.jumpUnless(cbnz|uint32(r), to) }

func (a *assembler) JumpIfBelow(r isa.GPR, m isa.Mem, to isa.Label) {
	a.LoadInt(spareGPR, elem.Int64, m)
	a.emit(cmp | fields(uint8(0), r, uint8(spareGPR)))
	a.jumpUnless(ifNotBelow, to)
}

func (a *assembler) JumpUnlessBit(m isa.Mem, bit int, to isa.Label) {
	a.LoadInt(spareGPR, elem.Uint32, m)
	a.jumpUnless(tbnz|uint32(bit)<<19|spareGPR, to)
}

func (a *assembler) CountDown(r isa.GPR, to isa.Label) {
	a.AddInt(r, -1)
	a.jumpUnless(cbz|uint32(r), to)
}

func (a *assembler) Return() { a.emit(ret) }

func (a *assembler) Finish() []byte {
	a.Resolve(func(at, distance int) {
		binary.LittleEndian.PutUint32(a.code[at:], branch|uint32(distance/4)&(1<<26-1))
	})
	return a.code
}

func (a *assembler) SetInt(dst isa.GPR, n int) {
	filler := uint16(n >> 63)
	first := uint32(movz)
	if n < 0 {
		first = movn
	}
	a.emit(first | uint32(uint16(n)^filler)<<5 | uint32(dst))
	for part := 1; part < 4; part++ {
		if chunk := uint16(n >> (16 * part)); chunk != filler {
			a.emit(movk | uint32(part)<<21 | uint32(chunk)<<5 | uint32(dst))
		}
	}
}

func (a *assembler) add(dst, src isa.GPR, n int) {
	switch {
	case n >= 0 && n < 1<<12:
		a.emit(addImm | uint32(n)<<10 | fields(dst, src, uint8(0)))
	case n < 0 && -n < 1<<12:
		a.emit(subImm | uint32(-n)<<10 | fields(dst, src, uint8(0)))
	default:
		a.SetInt(addressGPR, n)
		a.emit(addReg | fields(dst, src, uint8(addressGPR)))
	}
}

func (a *assembler) MoveInt(dst, src isa.GPR) { a.add(dst, src, 0) }

func (a *assembler) AddInt(dst isa.GPR, n int) {
	if n != 0 {
		a.add(dst, dst, n)
	}
}

func (a *assembler) AddMem(dst isa.GPR, m isa.Mem) {
	a.LoadInt(spareGPR, elem.Int64, m)
	a.emit(addReg | fields(dst, dst, uint8(spareGPR)))
}

// transfer emits a load or store of some bytes, in whichever form reaches m.
func (a *assembler) transfer(opcode uint32, bytes int, reg uint8, m isa.Mem) {
	if opcode |= uint32(bits.TrailingZeros(uint(bytes))&3) << 30; bytes == 16 {
		opcode |= quadForm
	}
	switch {
	case m.Disp >= 0 && m.Disp%bytes == 0 && m.Disp/bytes < 1<<12:
		opcode |= unsignedForm | uint32(m.Disp/bytes)<<10
	case m.Disp >= -256 && m.Disp < 256:
		opcode |= uint32(m.Disp) & 511 << 12
	default:
		a.add(addressGPR, m.Base, m.Disp)
		m.Base = addressGPR
	}
	a.emit(opcode | fields(reg, m.Base, uint8(0)))
}

func (a *assembler) LoadInt(dst isa.GPR, t elem.Type, m isa.Mem) {
	opcode := uint32(ldur)
	if t.IsSigned() && t.Size() < 8 {
		opcode = ldurSigned
	}
	a.transfer(opcode, t.Size(), uint8(dst), m)
}

func (a *assembler) StoreInt(m isa.Mem, bytes int, src isa.GPR) {
	a.transfer(stur, bytes, uint8(src), m)
}

func (a *assembler) Prefetch(m isa.Mem) { a.transfer(ldurSigned, 8, prefetchForL2, m) }
