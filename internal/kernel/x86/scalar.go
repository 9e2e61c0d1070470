package x86

import (
	"encoding/binary"

	"github.com/yonder-hpc/yonder/internal/elem"
	"github.com/yonder-hpc/yonder/internal/kernel/isa"
)

// gprs gives each role its register: RDI, R14, RDX, RSI, RAX, RCX, then RBX and
// R8 to R13. RBP is left to profilers.
var gprs = [...]byte{7, 14, 2, 6, 0, 1, 3, 8, 9, 10, 11, 12, 13}

const (
	pointerRegs = len(gprs) - int(isa.FirstPointer)
	spareGPR    = 15
)

// Second bytes of conditional jumps.
const (
	ifBelow   = 0x82
	ifZero    = 0x84
	ifNotZero = 0x85
)

type assembler struct {
	isa.Labels
	code  []byte
	evex  bool
	bytes int // in a vector
	lanes int
	pool  *isa.Constants
	edge  isa.Mem
}

func memory(m isa.Mem) operand { return operand{gprs[m.Base], true, m.Disp} }

func (a *assembler) legacy(wide bool, reg byte, rm operand, opcode ...byte) {
	a.code = appendLegacy(a.code, wide, reg, rm, opcode...)
}

func (a *assembler) Mark(l isa.Label) int { return a.Place(l, len(a.code)) }

func (a *assembler) jump(to isa.Label, opcode ...byte) {
	a.code = append(append(a.code, opcode...), 0, 0, 0, 0)
	a.Refer(len(a.code), to)
}

func (a *assembler) Jump(to isa.Label) { a.jump(to, 0xE9) }

func (a *assembler) JumpIfZero(r isa.GPR, to isa.Label) {
	a.legacy(true, gprs[r], register(gprs[r]), 0x85) // TEST
	a.jump(to, 0x0F, ifZero)
}

func (a *assembler) JumpIfBelow(r isa.GPR, m isa.Mem, to isa.Label) {
	a.legacy(true, gprs[r], memory(m), 0x3B) // CMP
	a.jump(to, 0x0F, ifBelow)
}

func (a *assembler) JumpUnlessBit(m isa.Mem, bit int, to isa.Label) {
	a.legacy(false, 0, memory(m.Plus(bit/8)), 0xF6) // TEST
	a.code = append(a.code, 1<<(bit%8))
	a.jump(to, 0x0F, ifZero)
}

func (a *assembler) CountDown(r isa.GPR, to isa.Label) {
	a.legacy(true, 1, register(gprs[r]), 0xFF) // DEC
	a.jump(to, 0x0F, ifNotZero)
}

// Return clears the vectors' upper halves, which would slow Go's SSE code.
func (a *assembler) Return() { a.code = append(a.code, 0xC5, 0xF8, 0x77, 0xC3) }

func (a *assembler) Finish() []byte {
	a.Resolve(func(end, distance int) { binary.LittleEndian.PutUint32(a.code[end-4:], uint32(distance)) })
	return a.code
}

func (a *assembler) setRegister(reg byte, n int) {
	a.code = binary.LittleEndian.AppendUint64(append(a.code, 0x48|reg>>3, 0xB8|reg&7), uint64(n))
}

func (a *assembler) SetInt(dst isa.GPR, n int) { a.setRegister(gprs[dst], n) }

func (a *assembler) MoveInt(dst, src isa.GPR) { a.legacy(true, gprs[dst], register(gprs[src]), 0x8B) }

func (a *assembler) AddInt(dst isa.GPR, n int) {
	if n != int(int32(n)) {
		a.setRegister(spareGPR, n)
		a.legacy(true, gprs[dst], operand{reg: spareGPR}, 0x03)
	} else if n != 0 {
		a.legacy(true, 0, register(gprs[dst]), 0x81)
		a.code = binary.LittleEndian.AppendUint32(a.code, uint32(n))
	}
}

func (a *assembler) AddMem(dst isa.GPR, m isa.Mem) { a.legacy(true, gprs[dst], memory(m), 0x03) }

func (a *assembler) LoadInt(dst isa.GPR, t elem.Type, m isa.Mem) {
	opcode := []byte{0x8B}
	switch t {
	case elem.Int8:
		opcode = []byte{0x0F, 0xBE}
	case elem.Int16:
		opcode = []byte{0x0F, 0xBF}
	case elem.Int32:
		opcode = []byte{0x63}
	case elem.Uint8:
		opcode = []byte{0x0F, 0xB6}
	case elem.Uint16:
		opcode = []byte{0x0F, 0xB7}
	}
	a.legacy(t.IsSigned() || t.Size() == 8, gprs[dst], memory(m), opcode...)
}

func (a *assembler) StoreInt(m isa.Mem, bytes int, src isa.GPR) {
	if bytes == 2 {
		a.code = append(a.code, 0x66)
	}
	a.legacy(bytes == 8, gprs[src], memory(m), 0x89-bit(bytes == 1))
}

func (a *assembler) Prefetch(m isa.Mem) { a.legacy(false, 2, memory(m), 0x0F, 0x18) } // PREFETCHT1
