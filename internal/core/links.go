package core

import (
	"sync/atomic"

	"github.com/yonder-hpc/yonder/internal/transport"
	"github.com/yonder-hpc/yonder/internal/view"
	"github.com/yonder-hpc/yonder/internal/wait"
)

// links carry messages of bounded size between the ranks of a team, in order.
//
// A sender's first message makes a ring of slots in the receiver's memory, and
// enters it in the receiver's directory. Each slot starts with a word that is
// written last: the lap's sequence number, and above it how many messages the
// sender has taken from the opposite ring. That credit also returns by itself
// after half a ring, and at once if the sender is stuck for want of it.
//
// Nothing here blocks on another rank's program, and nothing here locks.
type links struct {
	r         *Rank
	directory *Region
	base      int // of the entries in the directory
	entries   []entry
	slots     uint64
	stride    int
	peers     []*link
	staged    []byte // a message on its way to a peer that is not direct
}

// An entry is what one peer writes in this rank's directory.
type entry struct {
	ring   atomic.Uint64 // the key of the peer's ring to this rank
	credit atomic.Uint64 // how many of this rank's messages it has taken
	closed atomic.Uint64 // not zero once it will send no more
	_      uint64
}

// Offsets in an entry.
const (
	ringAt = 8 * iota
	creditAt
	closedAt
	entryBytes = 32
)

// Offsets in a ring.
const (
	takenAt  = 0 // how many messages the receiver has taken
	neededAt = 8 // the count that would give a stuck sender room
	slotsAt  = 128
)

const (
	slotHeader = 8
	lapBits    = 16
)

// A link is this rank's state for its two rings with one peer.
type link struct {
	directory *segment // the peer's
	entry     *entry   // the peer's, here

	out                  segment
	sent, credit, needed uint64
	outSlot              position
	closed               bool

	in              segment
	taken, reported uint64
	inSlot          position
}

type position struct {
	offset int
	lap    uint16
}

func (p *position) advance(stride, end int) {
	if p.offset += stride; p.offset == end {
		p.offset = slotsAt
		p.lap++
	}
}

func newLinks(r *Rank, directory *Region, base, slots, messageBytes int) links {
	return links{
		r: r, directory: directory, base: base,
		entries: view.As[entry](directory.local[base:])[:r.size],
		slots:   uint64(slots),
		stride:  slotHeader + (messageBytes+7)&^7,
	}
}

func (l *links) ringBytes() int { return slotsAt + int(l.slots)*l.stride }

// entryAt returns the offset of a field of this rank's entry in a peer's directory.
func (l *links) entryAt(field int) int { return l.base + l.r.id*entryBytes + field }

func (l *links) with(peer int) *link {
	if peer < len(l.peers) && l.peers[peer] != nil {
		return l.peers[peer]
	}
	return l.newLink(peer)
}

func (l *links) newLink(peer int) *link {
	if l.peers == nil {
		l.peers = make([]*link, l.r.size)
	}
	start := position{slotsAt, 1}
	l.peers[peer] = &link{directory: &l.directory.parts[peer], entry: &l.entries[peer], outSlot: start, inSlot: start}
	return l.peers[peer]
}

// reserve returns the memory for the next message, or nil if the ring is full.
// If insist is set, it is full only if the peer holds every slot.
func (l *links) reserve(k *link, insist bool) []byte {
	if k.sent-k.credit == l.slots && !l.refreshCredit(k, insist) {
		return nil
	}
	if k.out.direct {
		return k.out.mem[k.outSlot.offset+slotHeader : k.outSlot.offset+l.stride]
	}
	if k.out.e == nil {
		l.connect(k)
		return l.reserve(k, insist)
	}
	if l.staged == nil {
		l.staged = make([]byte, l.stride)
	}
	return l.staged[slotHeader:]
}

func (l *links) connect(k *link) {
	const op = "making a ring"
	owner := k.directory.owner
	l.r.checkMemory(op, l.ringBytes())
	k.out = l.r.attach(op, owner, l.r.allocOn(op, owner, l.ringBytes()), l.ringBytes())
	k.out.control = k.directory.control
	k.directory.publish(l.entryAt(ringAt), uint64(k.out.key))
}

func (l *links) refreshCredit(k *link, insist bool) (room bool) {
	k.credit = max(k.credit, k.entry.credit.Load())
	if k.sent-k.credit < l.slots || !insist {
		return k.sent-k.credit < l.slots
	}
	// The receiver stores taken and then loads needed; this does the opposite,
	// so one sees the other. A direct receiver's store may lag, so keep looking.
	needed := k.credit + 1
	if k.needed != needed {
		k.needed = needed
		k.out.fetch(transport.Swap, neededAt, needed)
	} else if !k.out.direct {
		return false
	}
	k.credit = k.out.fetch(transport.Load, takenAt, 0)
	return k.credit >= needed
}

// commit sends the first bytes of the memory that reserve returned.
func (l *links) commit(k *link, bytes int) {
	header, at := k.taken<<lapBits|uint64(k.outSlot.lap), k.outSlot.offset
	k.sent++
	k.reported = k.taken
	k.outSlot.advance(l.stride, k.out.length)
	if k.out.direct {
		wait.Publish(view.At[uint64](k.out.mem, at), header)
		k.out.bell.Ring()
		return
	}
	l.transmit(k, at, header, bytes)
}

// transmit is apart from commit so that its views do not weigh on that frame.
func (l *links) transmit(k *link, at int, header uint64, bytes int) {
	message, slot := view.Of(l.staged[slotHeader:][:bytes]), view.View{Offset: at + slotHeader, Elem: bytes}
	k.out.transfer(transport.Put, &message, &slot, k.out.word(transport.Swap, at, header))
}

// accept opens the peer's ring to this rank, if it has made one.
func (l *links) accept(k *link) bool {
	key := k.entry.ring.Load()
	if key != 0 {
		k.in = l.r.attach("opening a ring", l.r.e.id, transport.Key(key), l.ringBytes())
	}
	return key != 0
}

// peek returns the memory of the peer's next message, or nil if there is none.
func (l *links) peek(k *link) []byte {
	if k.in.mem == nil && !l.accept(k) {
		return nil
	}
	slot := k.in.mem[k.inSlot.offset:][:l.stride]
	header := view.At[atomic.Uint64](slot, 0).Load()
	if uint16(header) != k.inSlot.lap {
		return nil
	}
	l.r.e.order()
	k.credit = max(k.credit, header>>lapBits)
	return slot[slotHeader:]
}

// spin is peek, after giving a message a moment to come.
func (l *links) spin(k *link) []byte {
	if slot := l.peek(k); slot != nil || k.in.mem == nil {
		return slot
	}
	header, lap := view.At[atomic.Uint64](k.in.mem, k.inSlot.offset), k.inSlot.lap
	l.r.e.waiter.Glance(func() bool { return uint16(header.Load()) == lap })
	return l.peek(k)
}

// pop gives back the slot that peek returned.
func (l *links) pop(k *link) {
	k.taken++
	k.inSlot.advance(l.stride, k.in.length)
	if k.directory.direct {
		wait.Publish(view.At[uint64](k.in.mem, takenAt), k.taken)
	} else {
		view.At[atomic.Uint64](k.in.mem, takenAt).Store(k.taken)
	}
	if 2*(k.taken-k.reported) >= l.slots || view.At[atomic.Uint64](k.in.mem, neededAt).Load() == k.taken {
		k.reported = k.taken
		k.directory.publish(l.entryAt(creditAt), k.taken)
	}
}

// release frees the rings, once no rank uses them.
func (l *links) release() {
	e := l.r.e
	for _, k := range l.peers {
		if k != nil && k.out.direct && k.out.owner != e.id {
			k.out.detach()
		}
	}
	for i := range l.entries {
		if key := transport.Key(l.entries[i].ring.Load()); key != 0 {
			e.transport.Free(e.id, key)
			e.transport.Unmap(e.id, key)
		}
	}
	l.peers = nil
}
