package core

import (
	"math"

	"github.com/yonder-hpc/yonder/internal/sysmem"
	"github.com/yonder-hpc/yonder/internal/trace"
	"github.com/yonder-hpc/yonder/internal/transport"
	"github.com/yonder-hpc/yonder/internal/view"
)

// Alloc makes a region of bytes. It is collective, and sizes may differ by rank
// or be zero. The memory is zeroed once, and aligned to 64 bytes.
// The job fails if a host lacks the memory for its ranks' parts.
func (r *Rank) Alloc(bytes int) *Region { return r.AllocElements(Byte, bytes) }

// AllocElements is Alloc for a region whose offsets count elements of a type.
func (r *Rank) AllocElements(t *Type, length int) *Region {
	return r.alloc(call{kind: allocCall, typeID: t.ID}, t.Size, length)
}

// mostBytes is beyond any host's memory.
const mostBytes = min(1<<56, math.MaxInt/2)

func (r *Rank) checkLength(op string, elem, length int) {
	if length < 0 {
		r.Misuse(op, "the length %d is negative", length)
	}
	if length > mostBytes/max(elem, 1) {
		r.Misuse(op, "out of memory: %d elements of %d bytes are more than any host has", length, elem)
	}
}

func (r *Rank) checkMemory(op string, bytes int) {
	if err := sysmem.Check(bytes, int(r.e.heldBytes.Load())); err != nil {
		r.abort("%s: %w", op, err)
	}
}

func (e *endpoint) countHeld(bytes int) { e.unseen(func() { e.heldBytes.Add(int64(bytes)) }) }

func (r *Rank) alloc(c call, elem, length int) *Region {
	op := c.kind.String()
	if r.e.tracer != nil {
		defer r.begin(trace.Wait, op, Anyone, 0).End()
	}
	r.checkLength(op, elem, length)
	lengths := gatherAll(r, c, length)
	a := &Region{r: r, elem: elem, parts: make([]segment, r.size)}
	r.regions++
	a.serial = r.regions
	leader := r.id
	for peer, n := range lengths {
		if r.host(peer) == r.host(r.id) {
			a.hostBytes = min(a.hostBytes+n*elem, mostBytes)
			leader = min(leader, peer)
		}
	}
	if leader == r.id {
		r.checkMemory(op, a.hostBytes)
	}
	r.lanes[0].agree(&c, nil, 1, nil) // nobody allocates until every host has been checked
	r.e.countHeld(a.hostBytes)

	var own transport.Key
	if c.kind == allocCall {
		own = r.allocForProgram(op, length*elem)
	} else {
		own = r.allocOn(op, r.e.id, length*elem)
	}
	for peer, key := range gatherAll(r, c, own) {
		a.parts[peer] = r.attach(op, r.WorldID(peer), key, lengths[peer])
	}
	a.local = a.parts[r.id].mem
	return a
}

// gatherAll returns every rank's value, as a step of the collective c.
func gatherAll[T any](r *Rank, c call, value T) []T {
	all := make([]T, r.size)
	all[r.id] = value
	r.lanes[0].allGather(&c, view.AsBytes(all))
	return all
}

// AllocAlone makes a region that has a part on this rank only. It is not collective.
func (r *Rank) AllocAlone(t *Type, length int) *Region {
	const op = "AllocAlone"
	r.Check()
	r.checkLength(op, t.Size, length)
	bytes := length * t.Size
	r.checkMemory(op, bytes)
	r.e.countHeld(bytes)
	a := r.Open(t, Handle{r.e.id, length, r.allocForProgram(op, bytes), t.ID})
	a.hostBytes, a.borrowed = bytes, false
	return a
}

// A Handle names one rank's part of a region, in terms that any rank can open.
type Handle struct {
	owner, length int
	key           transport.Key
	typeID        uint64
}

// Handle returns the handle of this rank's part.
func (a *Region) Handle(t *Type) Handle {
	s := a.part("Handle", a.r.id)
	return Handle{s.owner, s.length, s.key, t.ID}
}

// Owner returns the rank in r's team that holds h's memory.
func (h Handle) Owner(r *Rank) int {
	if h.typeID == 0 {
		r.Misuse("Open", "the handle is the zero value")
	}
	for peer := range r.size {
		if r.WorldID(peer) == h.owner {
			return peer
		}
	}
	r.Misuse("Open", "the handle belongs to rank %d of the job, which is not in this team", h.owner)
	return Anyone
}

// Open returns a region whose only part is the one that h names.
func (r *Rank) Open(t *Type, h Handle) *Region {
	r.Check()
	a := &Region{r: r, elem: t.Size, first: h.Owner(r), alone: true, borrowed: true}
	if h.typeID != t.ID {
		r.Misuse("Open", "the handle is for elements of %s, not %s", typeName(h.typeID), typeName(t.ID))
	}
	a.parts = []segment{r.attach("Open", h.owner, h.key, h.length)}
	if a.first == r.id {
		a.local = a.parts[0].mem
	}
	return a
}

// Free releases the region. For one made by Alloc it is collective, and first
// completes every rank's puts. Otherwise it completes this rank's; on a region
// that came from Open it leaves the memory to its owner.
func (a *Region) Free() {
	a.settle()
	a.detach()
	a.parts, a.local = nil, nil
}

// settle returns once no transfer can still reach the region.
func (a *Region) settle() {
	if a.parts == nil {
		a.r.Misuse("Free", "the region has been freed")
	}
	a.r.Flush()
	a.r.e.drain(true)
	if !a.alone {
		a.r.lanes[0].agree(&call{kind: freeCall, length: a.serial}, nil, 1, nil)
	}
}

func (a *Region) detach() {
	if !a.borrowed {
		for i := range a.parts {
			a.parts[i].detach()
		}
	}
	a.r.e.countHeld(-a.hostBytes)
}
