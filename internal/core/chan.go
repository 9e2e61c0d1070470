package core

import (
	"fmt"
	"sync"

	"github.com/yonder-hpc/yonder/internal/check"
	"github.com/yonder-hpc/yonder/internal/race"
	"github.com/yonder-hpc/yonder/internal/trace"
)

// A Chan carries fixed-size messages between the ranks of a team. A rank's
// goroutines may share it: each step is locked if there are several of them,
// and no lock is held while one waits.
type Chan struct {
	links links
	mu    sync.Mutex
	turn  int // the peer at which a receive from Anyone starts to look
}

// An Outcome is the result of an attempt to receive.
type Outcome uint8

// The outcomes.
const (
	Empty Outcome = iota
	Received
	Closed // and drained
)

// mostMessages refuses a wild capacity at once, and not when the first message makes a ring.
const mostMessages = 1 << 30

// NewChan makes a channel that holds capacity messages for each pair. It is collective.
func (r *Rank) NewChan(t *Type, capacity int) *Chan {
	if capacity < 1 || capacity > mostMessages {
		r.Misuse("NewChan", "the capacity is %d; want 1 to %d", capacity, mostMessages)
	}
	r.checkLength("NewChan", t.Size+2*slotHeader, capacity)
	directory := r.alloc(call{kind: chanCall, length: capacity, typeID: t.ID}, entryBytes, r.size)
	return &Chan{links: newLinks(r, directory, 0, capacity, t.Size)}
}

// Rank returns the handle that made the channel.
func (c *Chan) Rank() *Rank { return c.links.r }

// Free releases the channel and the messages left in it. It is collective.
func (c *Chan) Free() {
	directory := c.links.directory
	directory.settle()
	c.links.r.e.aside(c.links.release)
	directory.detach()
	directory.forgetUnseen()
}

func (c *Chan) shared() bool { return !c.links.r.e.alone() }

// ready returns the link with peer if it exists and needs no lock or other check.
func (c *Chan) ready(peer int) *link {
	if e := c.links.r.e; !e.alone() || e.tracer != nil || e.job.stopped.Load() || uint(peer) >= uint(len(c.links.peers)) {
		return nil
	}
	return c.links.peers[peer]
}

func (c *Chan) push(peer int, message []byte, insist bool) bool {
	var outcome Outcome
	if race.Enabled && c.links.r.e.checker != nil {
		outcome = c.checkedPush(peer, message, insist)
	} else {
		outcome = c.pushTo(peer, message, insist, nil)
	}
	if outcome == Closed {
		c.links.r.Misuse("Send", "the channel to rank %d is closed", peer)
	}
	if e := c.links.r.e; e.tracer != nil && outcome == Received {
		to := &c.links.directory.parts[peer]
		e.tracer.Count(e.id, to.owner, len(message))
		e.tracer.Depart(to.mailbox())
	}
	return outcome == Received
}

// pushTo reports Received if the ring has taken the message.
func (c *Chan) pushTo(peer int, message []byte, insist bool, vouched *check.Mark) Outcome {
	if c.shared() {
		c.mu.Lock()
		defer c.mu.Unlock()
	}
	l := &c.links
	k := l.with(peer)
	if k.closed {
		return Closed
	}
	slot := l.reserve(k, insist)
	if slot == nil {
		return Empty
	}
	if race.Enabled && vouched != nil {
		c.log(peer).Add(l.r.id, vouched)
	}
	l.commit(k, copy(slot, message))
	return Received
}

// TrySend sends a message to peer unless it holds a full ring of them.
func (c *Chan) TrySend(peer int, message []byte) bool {
	c.links.directory.part("Send", peer)
	return c.push(peer, message, true)
}

// Send blocks until peer's ring has room, and sends a message.
func (c *Chan) Send(peer int, message []byte) {
	if k := c.ready(peer); k != nil && !k.closed {
		if slot := c.links.reserve(k, false); slot != nil {
			c.links.commit(k, copy(slot, message))
			return
		}
	}
	c.sendSlowly(peer, message)
}

func (c *Chan) sendSlowly(peer int, message []byte) {
	r := c.links.r
	if c.links.directory.part("Send", peer); r.e.tracer != nil {
		defer r.begin(trace.Transfer, "Send", peer, len(message)).End()
	}
	if c.push(peer, message, false) || r.e.waiter.Spin(func() bool { return c.push(peer, message, false) }) {
		return
	}
	r.Wait(peer, func() string {
		return fmt.Sprintf("waits in Send for rank %d to take one of %d messages", r.WorldID(peer), c.links.slots)
	}, func() bool { return c.push(peer, message, true) })
}

// Close tells peer that this rank will send it no more. Closing again does nothing.
func (c *Chan) Close(peer int) {
	c.links.directory.part("Close", peer)
	if race.Enabled && c.links.r.e.checker != nil {
		c.checkedClose(peer)
		return
	}
	c.closeTo(peer)
}

func (c *Chan) closeTo(peer int) {
	if c.shared() {
		c.mu.Lock()
		defer c.mu.Unlock()
	}
	if k := c.links.with(peer); !k.closed {
		k.closed = true
		k.directory.publish(c.links.entryAt(closedAt), 1)
	}
}

func (c *Chan) pullFrom(dst []byte, peer int) Outcome {
	l := &c.links
	k := l.with(peer)
	slot := l.peek(k)
	if slot == nil {
		if k.entry.closed.Load() == 0 {
			return Empty
		}
		if slot = l.peek(k); slot == nil { // it may have come just before the close
			return Closed
		}
	}
	copy(dst, slot)
	l.pop(k)
	return Received
}

func (c *Chan) pull(dst []byte, peer int) (from int, outcome Outcome) {
	from, outcome, vouched := c.take(dst, peer)
	if race.Enabled {
		vouched.Acquire()
	}
	return from, outcome
}

func (c *Chan) take(dst []byte, peer int) (from int, outcome Outcome, vouched *check.Mark) {
	r := c.links.r
	if race.Enabled && r.e.checker != nil {
		from, outcome, vouched = c.checkedPull(dst, peer)
	} else {
		from, outcome = c.pullAny(dst, peer)
	}
	if r.e.tracer != nil && outcome == Received {
		r.e.tracer.Arrive(c.links.directory.parts[r.id].mailbox(), r.WorldID(from), trace.Next)
	}
	return from, outcome, vouched
}

func (c *Chan) pullAny(dst []byte, peer int) (from int, outcome Outcome) {
	if c.shared() {
		c.mu.Lock()
		defer c.mu.Unlock()
	}
	if peer != Anyone {
		return peer, c.pullFrom(dst, peer)
	}
	entries, self := c.links.entries, c.links.r.id
	outcome = Closed
	for range entries {
		peer = c.turn
		if c.turn++; c.turn == len(entries) {
			c.turn = 0
		}
		got := Empty
		if entries[peer].ring.Load()|entries[peer].closed.Load() != 0 {
			got = c.pullFrom(dst, peer)
		}
		if got == Received {
			return peer, got
		}
		if got == Empty && (peer != self || c.talksToSelf() || len(entries) == 1) {
			outcome = Empty
		}
	}
	return Anyone, outcome
}

func (c *Chan) talksToSelf() bool { return c.links.with(c.links.r.id).sent > 0 }

func (c *Chan) checkSender(peer int) {
	if peer == Anyone {
		peer = c.links.r.id
	}
	c.links.directory.part("Recv", peer)
}

// TryRecv takes the next message from peer into dst, if there is one. From
// Anyone it takes peers in turn, and is Closed once nothing is left and all ranks
// have closed; this one need not, if it never sent to itself.
func (c *Chan) TryRecv(dst []byte, peer int) (from int, outcome Outcome) {
	c.checkSender(peer)
	return c.pull(dst, peer)
}

// SetAside is TryRecv from Anyone, except that the message vouches for nothing
// until the caller acquires its mark.
func (c *Chan) SetAside(dst []byte) (from int, outcome Outcome, vouched *check.Mark) {
	c.checkSender(Anyone)
	return c.take(dst, Anyone)
}

// RecvFrom is Recv from one rank. It reports false for Closed.
func (c *Chan) RecvFrom(dst []byte, peer int) bool {
	if k := c.ready(peer); k != nil {
		if slot := c.links.spin(k); slot != nil {
			copy(dst, slot)
			c.links.pop(k)
			return true
		}
	}
	c.links.r.CheckPeer("Recv", peer)
	_, outcome := c.Recv(dst, peer)
	return outcome == Received
}

// Recv is TryRecv that blocks for as long as the outcome is Empty.
func (c *Chan) Recv(dst []byte, peer int) (from int, outcome Outcome) {
	r := c.links.r
	if c.checkSender(peer); r.e.tracer != nil {
		defer r.begin(trace.Wait, "Recv", peer, len(dst)).End()
	}
	if from, outcome = c.pull(dst, peer); outcome != Empty {
		return from, outcome
	}
	r.Wait(peer, func() string {
		if peer == Anyone {
			return "waits in Recv for a message from any rank"
		}
		return fmt.Sprintf("waits in Recv for a message from rank %d", r.WorldID(peer))
	}, func() bool {
		from, outcome = c.pull(dst, peer)
		return outcome != Empty
	})
	return from, outcome
}
