// Package x86 writes AVX2 and AVX-512 code.
package x86

import "encoding/binary"

// An opcode is a VEX or EVEX instruction.
type opcode struct {
	name   string
	prefix byte // none, 66, F3 or F2
	space  byte // 0F, 0F38 or 0F3A
	code   byte
	flags  flags
}

const (
	pNone = iota
	p66
	pF3
	pF2
)

const (
	s0F = iota + 1
	s0F38
	s0F3A
)

type flags uint8

const (
	w1       flags = 1 << iota
	evexW1         // W is 1 under EVEX only
	vexOnly        // including the mask register instructions
	evexOnly       //
	unary          // it has no operand in vvvv
	hasImm
)

// An operand is what the ModRM byte's r/m field names.
type operand struct {
	reg    byte // or the base of a memory operand
	memory bool
	disp   int
}

func register[R ~uint8](r R) operand { return operand{reg: byte(r)} }

// An instruction is an opcode with its operands, in the encoding's own terms.
type instruction struct {
	opcode
	bytes     int // 16, 32 or 64
	reg, vvvv byte
	rm        operand
	mask      byte // EVEX only; 0 for none
	zeroing   bool
	imm       byte
}

func bit(x bool) byte {
	if x {
		return 1
	}
	return 0
}

func appendVEX(code []byte, in instruction) []byte {
	code = append(code, 0xC4,
		^in.reg>>3&1<<7|1<<6|^in.rm.reg>>3&1<<5|in.space,
		bit(in.flags&w1 != 0)<<7|^in.vvvv&15<<3|bit(in.bytes == 32)<<2|in.prefix)
	return appendRest(code, in)
}

func appendEVEX(code []byte, in instruction) []byte {
	code = append(code, 0x62,
		^in.reg>>3&1<<7|^in.rm.reg>>4&1<<6|^in.rm.reg>>3&1<<5|^in.reg>>4&1<<4|in.space,
		bit(in.flags&(w1|evexW1) != 0)<<7|^in.vvvv&15<<3|1<<2|in.prefix,
		bit(in.zeroing)<<7|byte(in.bytes/32)<<5|^in.vvvv>>4&1<<3|in.mask)
	return appendRest(code, in)
}

func appendRest(code []byte, in instruction) []byte {
	code = appendModRM(append(code, in.code), in.reg, in.rm)
	if in.flags&hasImm != 0 {
		code = append(code, in.imm)
	}
	return code
}

// appendModRM never writes an 8-bit displacement, which EVEX scales by a factor
// that differs between instructions. No base is RSP or RBP.
func appendModRM(code []byte, reg byte, rm operand) []byte {
	const needsSIB, needsDisp = 4, 5
	fields := reg&7<<3 | rm.reg&7
	if !rm.memory {
		return append(code, 0xC0|fields)
	}
	displaced := rm.disp != 0 || rm.reg&7 == needsDisp
	code = append(code, bit(displaced)<<7|fields)
	if rm.reg&7 == needsSIB {
		code = append(code, 0x24)
	}
	if displaced {
		code = binary.LittleEndian.AppendUint32(code, uint32(rm.disp))
	}
	return code
}

// appendLegacy appends an instruction on general registers, 64-bit if wide.
func appendLegacy(code []byte, wide bool, reg byte, rm operand, opcode ...byte) []byte {
	code = append(code, 0x40|bit(wide)<<3|reg>>3<<2|rm.reg>>3)
	return appendModRM(append(code, opcode...), reg, rm)
}
