package yonder

import (
	"github.com/yonder-hpc/yonder/internal/core"
	"github.com/yonder-hpc/yonder/internal/transport"
	"github.com/yonder-hpc/yonder/internal/view"
)

// An IntegerWord is an element type that the bitwise atomics accept.
type IntegerWord interface {
	~int32 | ~uint32 | ~int64 | ~uint64 | ~int | ~uint
}

// A Word is an element type that atomics accept. Every atomic but [Accumulate]
// blocks until it has taken effect, and all of those are sequentially consistent.
type Word interface {
	IntegerWord | ~float32 | ~float64
}

func toBits[T Word](v T) uint64 {
	if view.SizeOf[T]() == 4 {
		return uint64(view.Cast[uint32](v))
	}
	return view.Cast[uint64](v)
}

func fromBits[T Word](bits uint64) T {
	if view.SizeOf[T]() == 4 {
		return view.Cast[T](uint32(bits))
	}
	return view.Cast[T](bits)
}

func addition[T Word]() transport.Verb {
	if one := T(1); one/2 != 0 {
		return transport.AddFloat
	}
	return transport.Add
}

// Load returns the element at offset of peer's part.
func Load[T Word](a *Region[T], peer, offset int) T {
	return fromBits[T](a.core.Atomic("Load", transport.Load, peer, offset, 0, 0))
}

// Store sets the element to v.
func Store[T Word](a *Region[T], peer, offset int, v T) {
	a.core.Atomic("Store", transport.Swap, peer, offset, toBits(v), 0)
}

// Swap sets the element to v and returns its old value.
func Swap[T Word](a *Region[T], peer, offset int, v T) (old T) {
	return fromBits[T](a.core.Atomic("Swap", transport.Swap, peer, offset, toBits(v), 0))
}

// CompareAndSwap sets the element to v if it has the bits of expected, and
// returns its old value either way.
func CompareAndSwap[T Word](a *Region[T], peer, offset int, expected, v T) (old T, swapped bool) {
	bits := a.core.Atomic("CompareAndSwap", transport.CompareAndSwap, peer, offset, toBits(v), toBits(expected))
	return fromBits[T](bits), bits == toBits(expected)
}

// FetchAdd adds delta to the element and returns its old value.
func FetchAdd[T Word](a *Region[T], peer, offset int, delta T) (old T) {
	return fromBits[T](a.core.Atomic("FetchAdd", addition[T](), peer, offset, toBits(delta), 0))
}

// FetchAnd keeps the element's bits that are in mask, and returns its old value.
func FetchAnd[T IntegerWord](a *Region[T], peer, offset int, mask T) (old T) {
	return fromBits[T](a.core.Atomic("FetchAnd", transport.And, peer, offset, toBits(mask), 0))
}

// FetchOr sets the element's bits that are in mask, and returns its old value.
func FetchOr[T IntegerWord](a *Region[T], peer, offset int, mask T) (old T) {
	return fromBits[T](a.core.Atomic("FetchOr", transport.Or, peer, offset, toBits(mask), 0))
}

// FetchXor flips the element's bits that are in mask, and returns its old value.
func FetchXor[T IntegerWord](a *Region[T], peer, offset int, mask T) (old T) {
	return fromBits[T](a.core.Atomic("FetchXor", transport.Xor, peer, offset, toBits(mask), 0))
}

// Accumulate adds src to peer's part at offset, each element atomically. It
// returns and completes as Put does. A floating-point result depends on the
// order in which ranks' additions land.
func Accumulate[T Word](a *Region[T], peer, offset int, src []T) {
	a.core.Accumulate(addition[T](), peer, offset, len(src), view.AsBytes(src))
}

// A Lock is mutual exclusion among a team's ranks, granted in the order asked for.
type Lock struct{ core *core.Lock }

// NewLock makes a lock whose queue is kept on rank home. It is collective.
func NewLock(r *Rank, home int) *Lock { return &Lock{r.core().NewLock(home)} }

// Lock blocks until the calling goroutine holds the lock.
func (l *Lock) Lock() { l.core.Lock() }

// Unlock completes this rank's puts, so that the next holder sees them, and
// passes the lock on.
func (l *Lock) Unlock() { l.core.Unlock() }

// Free releases the lock's memory. It is collective.
func (l *Lock) Free() {
	defer l.core.Rank().EndFree()
	l.core.Free()
}
