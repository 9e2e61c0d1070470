package core

import (
	"sync/atomic"

	"github.com/yonder-hpc/yonder/internal/race"
	"github.com/yonder-hpc/yonder/internal/transport"
	"github.com/yonder-hpc/yonder/internal/view"
)

// A Region is memory with a part on each rank of a team. Offsets and counts are
// in elements, which are bytes for a region made by Alloc; views are in bytes.
type Region struct {
	r     *Rank
	parts []segment // nil once freed
	first int       // the rank that holds parts[0]
	elem  int
	local []byte

	serial    int // among its team's regions
	hostBytes int
	alone     bool // it has one part, and no call on it is collective
	borrowed  bool // it came from Open
}

// Rank returns the handle that made the region.
func (a *Region) Rank() *Rank { return a.r }

// Local returns this rank's part.
func (a *Region) Local() []byte {
	if a.parts == nil {
		a.r.Misuse("Local", "the region has been freed")
	}
	return a.local
}

// Len returns the length of peer's part.
func (a *Region) Len(peer int) int {
	a.r.CheckPeer("Len", peer)
	if a.parts != nil && a.alone && peer != a.first {
		return 0
	}
	return a.part("Len", peer).length
}

// Direct returns peer's part if loads and stores can reach it.
func (a *Region) Direct(peer int) (mem []byte, ok bool) {
	s := a.part("Direct", peer)
	return s.mem, s.bell != nil
}

// CheckPeer reports misuse of op unless peer is a rank of the team.
func (r *Rank) CheckPeer(op string, peer int) {
	if uint(peer) >= uint(r.size) {
		r.badPeer(op, peer)
	}
}

func (r *Rank) badPeer(op string, peer int) {
	r.Misuse(op, "there is no rank %d; the ranks are 0 to %d", peer, r.size-1)
}

func (a *Region) part(op string, peer int) *segment { return a.span(op, peer, 0, 0) }

// span returns peer's part, having checked that the job is alive and that the
// part has the given elements.
func (a *Region) span(op string, peer, offset, count int) *segment {
	if i := peer - a.first; uint(i) < uint(len(a.parts)) {
		s := &a.parts[i]
		if uint(offset) <= uint(s.length) && count <= s.length-offset && !s.e.job.stopped.Load() {
			s.e.order()
			return s
		}
	}
	a.refuse(op, peer, offset, count)
	return nil
}

func (a *Region) refuse(op string, peer, offset, count int) {
	r := a.r
	r.Check()
	r.CheckPeer(op, peer)
	switch {
	case a.parts == nil:
		r.Misuse(op, "the region has been freed")
	case a.alone && peer != a.first:
		r.Misuse(op, "the region is on rank %d alone, not on rank %d", a.first, peer)
	default:
		r.Misuse(op, "offset %d with count %d is out of range: the region's length on rank %d is %d", offset, count, peer, a.Len(peer))
	}
}

// Put copies count elements, whose memory is src, into peer's part. It returns
// when src may be reused.
func (a *Region) Put(peer, offset, count int, src []byte) {
	if s := a.span("Put", peer, offset, count); s.plain {
		view.Move(s.mem[offset*a.elem:], src)
	} else {
		s.put(offset*a.elem, src, nil, 0)
	}
}

// put is Put, or PutSignal with the peer's number in the signal's team, by any path.
func (s *segment) put(offset int, src []byte, signal *Signal, peer int) {
	name, arrival := "Put", transport.Atomic{}
	if signal != nil {
		name, arrival = "PutSignal", signal.arrival(peer)
	}
	if s.e.tracer != nil {
		defer s.sending(name, len(src)).End()
	}
	switch {
	case race.Enabled && s.e.checker != nil:
		s.checkedPutBytes(offset, src)
	case s.direct:
		view.Move(s.mem[offset:], src)
	default:
		s.stage(transport.Put, offset, src, arrival)
	}
	if signal != nil {
		signal.recordTraced(peer, !s.direct)
	}
}

// PutSignal is Put followed by one arrival of signal at peer.
func (a *Region) PutSignal(peer, offset, count int, src []byte, signal *Signal) {
	const op = "PutSignal"
	s := a.span(op, peer, offset, count)
	if !signal.sharesTeam(a.r) {
		peer = signal.peerAt(a.r, op, s)
	}
	if !s.plain {
		s.put(offset*a.elem, src, signal, peer)
		return
	}
	view.Move(s.mem[offset*a.elem:], src)
	signal.record(peer, false)
}

// Get copies count elements from peer's part into dst, and returns when it is filled.
func (a *Region) Get(dst []byte, peer, offset, count int) {
	if s := a.span("Get", peer, offset, count); s.plain {
		view.Move(dst, s.mem[offset*a.elem:][:len(dst)])
	} else {
		s.getTraced(dst, offset*a.elem)
	}
}

// PutView copies src, in Host space, to the bytes that dst selects in peer's
// part, and then adds one arrival there to signal, unless that is nil. It
// ignores which memory dst names, and returns when src may be reused.
func (a *Region) PutView(peer int, dst, src *view.View, signal *Signal) {
	const op = "strided put"
	s := a.checkViews(op, peer, src, dst)
	if s.e.tracer != nil {
		defer s.sending("Put", src.Size()).End()
	}
	if signal == nil {
		s.transfer(transport.Put, src, dst, transport.Atomic{})
		return
	}
	target := signal.peerAt(a.r, op, s)
	s.transfer(transport.Put, src, dst, signal.arrival(target))
	signal.recordTraced(target, !s.direct)
}

// GetView copies the bytes that src selects in peer's part to dst, in Host
// space. It ignores which memory src names, and returns when dst is filled.
func (a *Region) GetView(dst *view.View, peer int, src *view.View) {
	s := a.checkViews("strided get", peer, dst, src)
	if s.e.tracer != nil {
		defer s.fetching("Get", src.Size()).End()
	}
	s.transfer(transport.Get, dst, src, transport.Atomic{})
}

func (a *Region) checkViews(op string, peer int, local, remote *view.View) *segment {
	s := a.part(op, peer)
	if err := local.Check(len(local.Bytes)); err != nil {
		a.r.Misuse(op, "on this rank, %w", err)
	}
	if err := remote.Check(s.length * a.elem); err != nil {
		a.r.Misuse(op, "on rank %d, %w", peer, err)
	}
	if local.Size() != remote.Size() {
		a.r.Misuse(op, "the views select %d bytes here and %d on rank %d", local.Size(), remote.Size(), peer)
	}
	return s
}

// Atomic applies verb to an element of 4 or 8 bytes, and returns its old bits
// when it has. Only CompareAndSwap reads compare.
func (a *Region) Atomic(op string, verb transport.Verb, peer, offset int, operand, compare uint64) (old uint64) {
	s := a.span(op, peer, offset, 1)
	if operand == 0 || verb == transport.CompareAndSwap { // the caller may be polling
		a.r.e.waiter.Relent()
	}
	if s.plain && verb == transport.Add && a.elem == 8 {
		old = view.At[atomic.Uint64](s.mem, 8*offset).Add(operand) - operand
	} else if word := (transport.Atomic{Verb: verb, Narrow: a.elem == 4, Offset: offset * a.elem, Operand: operand, Compare: compare}); s.plain {
		old = s.atomic(&word)
	} else {
		old = s.programAtomic(&word)
	}
	s.e.order()
	return old
}

func (s *segment) programAtomic(a *transport.Atomic) (old uint64) {
	if race.Enabled && s.e.checker != nil {
		s.e.checker.Issued(s.owner).Acquire()
	}
	if s.e.tracer != nil {
		return s.tracedAtomic(a)
	}
	return s.atomic(a)
}

// Accumulate applies verb to count elements of 4 or 8 bytes, each atomically,
// with operands from src. It returns when src may be reused.
func (a *Region) Accumulate(verb transport.Verb, peer, offset, count int, src []byte) {
	s := a.span("Accumulate", peer, offset, count)
	if s.e.tracer != nil {
		defer s.sending("Accumulate", len(src)).End()
	}
	each := transport.Atomic{Verb: verb, Narrow: a.elem == 4}
	if race.Enabled && s.e.checker != nil {
		s.checkedAccumulate(each, offset*a.elem, src)
		return
	}
	if s.direct {
		each.Accumulate(s.mem[offset*a.elem:], src)
		return
	}
	s.stage(transport.Accumulate, offset*a.elem, src, each)
}
