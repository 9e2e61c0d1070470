package yonder

import (
	"github.com/yonder-hpc/yonder/internal/core"
	"github.com/yonder-hpc/yonder/internal/view"
)

// A Chan carries values between the ranks of a team, in order for each pair.
// A message vouches for its sender's earlier puts to its receiver. Each pair's
// ring is made by its first message.
type Chan[T any] struct{ core *core.Chan }

// NewChan makes a channel on which a rank can have capacity messages, at least
// one, waiting at each peer. It is collective.
func NewChan[T any](r *Rank, capacity int) *Chan[T] {
	return &Chan[T]{r.core().NewChan(core.TypeOf[T](r.core(), "NewChan"), capacity)}
}

// Free releases the channel and any messages left in it. It is collective.
func (c *Chan[T]) Free() {
	defer c.core.Rank().EndFree()
	c.core.Free()
}

// Send sends v to peer. It blocks only while peer holds capacity messages from this rank.
func (c *Chan[T]) Send(peer int, v T) { c.core.Send(peer, view.BytesOf(&v)) }

// TrySend is Send that reports false where Send would block.
func (c *Chan[T]) TrySend(peer int, v T) (sent bool) {
	return c.core.Rank().Poll(c.core.TrySend(peer, view.BytesOf(&v)))
}

// SendBatch sends each of values in turn, as Send does.
func (c *Chan[T]) SendBatch(peer int, values []T) {
	c.core.Rank().CheckPeer("SendBatch", peer)
	for i := range values {
		c.core.Send(peer, view.BytesOf(&values[i]))
	}
}

// Close tells peer that this rank will send it no more. It does not block.
func (c *Chan[T]) Close(peer int) { c.core.Close(peer) }

// Recv blocks until there is a message from peer, and returns it. It panics if
// peer has closed the channel and none is left.
func (c *Chan[T]) Recv(peer int) (v T) {
	if !c.core.RecvFrom(view.BytesOf(&v), peer) {
		c.core.Rank().Misuse("Recv", "rank %d has closed the channel; RecvOK reports that instead", peer)
	}
	return v
}

// RecvOK is Recv that reports false once peer has closed the channel and no message is left.
func (c *Chan[T]) RecvOK(peer int) (v T, ok bool) {
	ok = c.core.RecvFrom(view.BytesOf(&v), peer)
	return v, ok
}

// TryRecv returns the next message from peer, if there is one. It does not block.
func (c *Chan[T]) TryRecv(peer int) (v T, ok bool) {
	c.core.Rank().CheckPeer("TryRecv", peer)
	_, outcome := c.core.TryRecv(view.BytesOf(&v), peer)
	return v, c.core.Rank().Poll(outcome == core.Received)
}

// RecvAny blocks until there is a message from any rank, and takes ranks in
// turn. It reports false once none is left and every rank has closed the
// channel to this one, which need not close to itself if it never sent there.
func (c *Chan[T]) RecvAny() (v T, from int, ok bool) {
	from, outcome := c.core.Recv(view.BytesOf(&v), core.Anyone)
	return v, from, outcome == core.Received
}

// TryRecvAny returns a message from any rank, if there is one. It does not block.
func (c *Chan[T]) TryRecvAny() (v T, from int, ok bool) {
	from, outcome := c.core.TryRecv(view.BytesOf(&v), core.Anyone)
	return v, from, c.core.Rank().Poll(outcome == core.Received)
}

// RecvBatch blocks until there is a message from peer, then fills dst with as
// many as are waiting and returns their number. That is zero only if dst is
// empty, or peer has closed the channel and none is left.
func (c *Chan[T]) RecvBatch(dst []T, peer int) int {
	c.core.Rank().CheckPeer("RecvBatch", peer)
	for i := range dst {
		var outcome core.Outcome
		if i == 0 {
			_, outcome = c.core.Recv(view.BytesOf(&dst[i]), peer)
		} else {
			_, outcome = c.core.TryRecv(view.BytesOf(&dst[i]), peer)
		}
		if outcome != core.Received {
			return i
		}
	}
	return len(dst)
}
