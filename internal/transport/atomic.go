package transport

import (
	"math"
	"sync/atomic"

	"github.com/yonder-hpc/yonder/internal/view"
)

// A Verb says what an Atomic does.
type Verb uint8

// The verbs.
const (
	None Verb = iota
	Load
	Swap
	CompareAndSwap
	Add
	AddFloat
	And
	Or
	Xor
)

// An Atomic is a sequentially consistent operation on one aligned word.
type Atomic struct {
	Verb    Verb
	Narrow  bool  // the word has 4 bytes, not 8
	Tally   int32 // if not 0, an Add of 8 bytes then adds to the word so many bytes further on too
	Key     Key
	Offset  int
	Operand uint64
	Compare uint64
}

// Apply performs a on its segment's memory and returns the word's old value.
func (a *Atomic) Apply(segment []byte) uint64 {
	if a.Narrow {
		return uint64(apply(view.At[atomic.Uint32](segment, a.Offset), a, addFloat32))
	}
	word := view.At[atomic.Uint64](segment, a.Offset)
	switch a.Verb { // the common verbs avoid apply's indirect calls
	case Add:
		old := word.Add(a.Operand) - a.Operand
		if a.Tally != 0 {
			view.At[atomic.Uint64](segment, a.Offset+int(a.Tally)).Add(a.Operand)
		}
		return old
	case Load:
		return word.Load()
	}
	return apply(word, a, addFloat64)
}

// Accumulate applies a's verb to each word of dst, with that word of src as operand.
func (a Atomic) Accumulate(dst, src []byte) {
	if a.Narrow {
		for i, operand := range view.As[uint32](src) {
			a.Offset, a.Operand = 4*i, uint64(operand)
			a.Apply(dst)
		}
		return
	}
	for i, operand := range view.As[uint64](src) {
		a.Offset, a.Operand = 8*i, operand
		a.Apply(dst)
	}
}

type word[U uint32 | uint64] interface {
	Load() U
	Swap(U) U
	Add(U) U
	And(U) U
	Or(U) U
	CompareAndSwap(old, next U) bool
}

func apply[U uint32 | uint64, W word[U]](w W, a *Atomic, addFloat func(U, U) U) U {
	operand := U(a.Operand)
	switch a.Verb {
	case Load:
		return w.Load()
	case Swap:
		return w.Swap(operand)
	case Add:
		return w.Add(operand) - operand
	case And:
		return w.And(operand)
	case Or:
		return w.Or(operand)
	}
	for {
		old, next := w.Load(), operand
		switch a.Verb {
		case Xor:
			next = old ^ operand
		case AddFloat:
			next = addFloat(old, operand)
		default:
			if old != U(a.Compare) {
				return old
			}
		}
		if w.CompareAndSwap(old, next) {
			return old
		}
	}
}

func addFloat32(a, b uint32) uint32 {
	return math.Float32bits(math.Float32frombits(a) + math.Float32frombits(b))
}

func addFloat64(a, b uint64) uint64 {
	return math.Float64bits(math.Float64frombits(a) + math.Float64frombits(b))
}
