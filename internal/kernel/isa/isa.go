// Package isa is what the vector engine needs from an instruction set.
package isa

import (
	"github.com/yonder-hpc/yonder/internal/elem"
	"github.com/yonder-hpc/yonder/internal/kernel/ir"
)

// A Reg is a vector register, or a mask register where the type is Bool.
type Reg uint8

// A GPR is a general register, by its role.
type GPR uint8

// The general registers. Frame holds the code's one argument throughout.
const (
	Frame GPR = iota
	Pool
	Count
	Ahead
	Temp
	Address
	FirstPointer
)

// A Mem is the memory at some distance from a register's address.
type Mem struct {
	Base GPR
	Disp int // less than 2^31 either way
}

// Plus returns the memory n bytes further on.
func (m Mem) Plus(n int) Mem { return Mem{m.Base, m.Disp + n} }

// A Label is a place in the code.
type Label int

// An edge record says which lanes of a vector at the end of a row are in use.
// These are the offsets in it of a bit for each lane, and of 32 bytes with all
// bits set in each 4-byte or 8-byte lane.
const (
	EdgeBits   = 0
	EdgeMask32 = 32
	EdgeMask64 = 64
	EdgeSize   = 96
)

// A Target is an instruction set.
//
// A vector holds integers of 4 or 8 bytes, or floats. If a kernel has any
// 8-byte values, its 4-byte ones fill just the low half of a register.
type Target struct {
	Name     string
	Bytes    int // in a vector
	Vectors  int // registers from 0 up that the engine may use
	Masks    int // likewise; with none, a comparison gives integer lanes of all ones or zeros
	Pointers int // general registers from FirstPointer up
	// Has reports whether Assembler.Op can do op on operands of type from. The
	// type t is the result's, or the operands' in a comparison.
	Has func(op ir.Op, t, from elem.Type) bool
	// Transfers reports whether Load, or else Store, can move elements of type t
	// that lie stride elements apart, in vectors whose lanes are width bytes wide.
	Transfers func(load bool, t elem.Type, stride, width int, masked bool) bool
	New       func(lanes int, pool *Constants) Assembler
}

// An Assembler writes the code of one function.
type Assembler interface {
	NewLabel() Label
	Mark(Label) (offset int)
	Jump(Label)
	JumpIfZero(r GPR, to Label)
	JumpIfBelow(r GPR, m Mem, to Label)
	JumpUnlessBit(m Mem, bit int, to Label)
	// CountDown subtracts 1 from r, and jumps unless that leaves 0.
	CountDown(r GPR, to Label)
	Return()
	// Finish returns the code, with its jumps resolved.
	Finish() []byte

	SetInt(dst GPR, n int)
	MoveInt(dst, src GPR)
	AddInt(dst GPR, n int)
	AddMem(dst GPR, m Mem)
	LoadInt(dst GPR, t elem.Type, m Mem) // extended to 64 bits
	StoreInt(m Mem, bytes int, src GPR)
	Prefetch(m Mem)

	// Move, Spill and Fill move a whole register.
	Move(dst, src Reg)
	Spill(m Mem, t elem.Type, src Reg)
	Fill(dst Reg, t elem.Type, m Mem)
	Broadcast(dst Reg, t elem.Type, m Mem)
	// UseEdge prepares for masked transfers with an edge record.
	UseEdge(record Mem)
	// Load and Store hold integers of under 4 bytes in 4-byte lanes.
	Load(dst Reg, t elem.Type, m Mem, stride int, masked bool)
	Store(m Mem, t elem.Type, src Reg, stride int, masked bool)
	// Op is an operation that the target Has. Its registers may coincide.
	Op(op ir.Op, t, from elem.Type, dst, a, b, c Reg)
	// Shift gives the lanes of low from first on, and then those of high. AVX2 lacks it.
	Shift(dst Reg, t elem.Type, low, high Reg, first int)
	// WidenHigh converts the upper half of a full vector of float32 to float64.
	WidenHigh(dst, src Reg)
	JumpIfNoLane(mask Reg, to Label)
	// JumpIfAllZero jumps if every float64 in a full vector equals zero.
	JumpIfAllZero(v Reg, to Label)
}

// A Folder is an Assembler whose instructions can read an operand from memory.
type Folder interface {
	// OpMem is Op for the Add, Sub, Mul or Div of floats.
	OpMem(op ir.Op, t elem.Type, dst, a Reg, b Mem)
	ShiftMem(dst Reg, t elem.Type, low Mem, high Reg, first int)
}
