package yonder

import (
	"github.com/yonder-hpc/yonder/internal/core"
	"github.com/yonder-hpc/yonder/internal/view"
)

// A Region is an array with a part on each rank of a team, which any of them
// can read and write. Offsets count elements, and are checked against the
// length of the target's part. Empty transfers and transfers to oneself are
// ordinary.
type Region[T any] struct{ core *core.Region }

// Alloc makes a region whose part on this rank has length zeroed elements,
// aligned to 64 bytes. It is collective, and lengths may differ by rank. The
// job fails if a host lacks the memory for its ranks' parts.
func Alloc[T any](r *Rank, length int) *Region[T] {
	return &Region[T]{r.core().AllocElements(core.TypeOf[T](r.core(), "Alloc"), length)}
}

// AllocAlone makes a region with a part on this rank only. It is not
// collective: other ranks reach the region by opening its [Region.Handle].
func AllocAlone[T any](r *Rank, length int) *Region[T] {
	return &Region[T]{r.core().AllocAlone(core.TypeOf[T](r.core(), "AllocAlone"), length)}
}

// Free releases the region. Slices of it stay safe to touch, but their contents
// are unspecified. The end of the job frees whatever is left.
//
// For a region from Alloc, Free is collective and first completes every rank's
// puts. For one from AllocAlone, the owner calls it once the others are done.
// For one from [Handle.Open] it leaves the memory to its owner.
func (a *Region[T]) Free() {
	defer a.core.Rank().EndFree()
	a.core.Free()
}

// Local returns this rank's part.
func (a *Region[T]) Local() []T { return a.elements(a.core.Local(), a.core.Rank().ID()) }

// Len returns the length of peer's part.
func (a *Region[T]) Len(peer int) int { return a.core.Len(peer) }

// Direct returns peer's part, if it is on this host and loads and stores can
// reach it. They are ordered as local accesses are.
func (a *Region[T]) Direct(peer int) (part []T, ok bool) {
	mem, ok := a.core.Direct(peer)
	if !ok {
		return nil, false
	}
	return a.elements(mem, peer), true
}

func (a *Region[T]) elements(mem []byte, peer int) []T {
	if view.SizeOf[T]() == 0 {
		return make([]T, a.Len(peer))
	}
	return view.As[T](mem)
}

// Put copies src into peer's part at offset. It returns when src may be reused;
// the data has arrived once a later signal or message to peer has, or after Flush.
func (a *Region[T]) Put(peer, offset int, src []T) {
	a.core.Put(peer, offset, len(src), view.AsBytes(src))
}

// PutSignal is Put, and then adds one arrival to peer's signal.
func (a *Region[T]) PutSignal(peer, offset int, src []T, signal *Signal) {
	a.core.PutSignal(peer, offset, len(src), view.AsBytes(src), signal.core())
}

// Get fills dst from peer's part at offset, and returns when it has. It sees
// this rank's earlier puts to peer.
func (a *Region[T]) Get(dst []T, peer, offset int) {
	a.core.Get(view.AsBytes(dst), peer, offset, len(dst))
}

// A Handle names one rank's part of a region. It holds no pointers, so it can
// travel in a message, a put or a collective.
type Handle[T any] struct{ core core.Handle }

// Handle returns the handle of this rank's part.
func (a *Region[T]) Handle() Handle[T] {
	return Handle[T]{a.core.Handle(core.TypeOf[T](a.core.Rank(), "Handle"))}
}

// Open returns a region whose only part is the one that h names, and the rank
// of r's team that holds it. It is not collective and does not block.
func (h Handle[T]) Open(r *Rank) (a *Region[T], owner int) {
	return &Region[T]{r.core().Open(core.TypeOf[T](r.core(), "Open"), h.core)}, h.core.Owner(r.core())
}
