package conformance

import (
	"slices"

	"github.com/yonder-hpc/yonder"
)

// channelRing floods both directions by polling, over many laps of a small ring.
func channelRing(r *yonder.Rank) {
	const count = 50
	left, right := neighbours(r)
	c := yonder.NewChan[[3]int16](r, 8)
	peers := slices.Compact([]int{left, right})
	sent, taken := make([]int16, len(peers)), make([]int16, len(peers))
	for slices.Min(sent) < count || slices.Min(taken) < count {
		for i, peer := range peers {
			if sent[i] < count && c.TrySend(peer, [3]int16{int16(r.ID()), sent[i], int16(peer)}) {
				sent[i]++
			}
			if got, ok := c.TryRecv(peer); ok {
				equal("a message", got, [3]int16{int16(peer), taken[i], int16(r.ID())})
				taken[i]++
			}
		}
	}
	c.Free()
}

// channelCapacity checks that a ring holds exactly its capacity, whatever has
// been taken from it and however little credit has come back by itself.
func channelCapacity(r *yonder.Rank) {
	left, right := neighbours(r)
	for _, capacity := range []int{1, 7} {
		c := yonder.NewChan[int](r, capacity)
		for i := range capacity {
			c.Send(right, i)
		}
		for i := range 3 {
			equal("TrySend to a full ring", c.TrySend(right, -1), false)
			r.Barrier()
			equal("a message", c.Recv(left), i)
			r.Barrier()
			equal("TrySend after one Recv", c.TrySend(right, capacity+i), true)
		}
	}
}

// channelCredit has the only credit ride on a reverse message that the blocked
// sender has not read. The sender must wake all the same.
func channelCredit(r *yonder.Rank) {
	const capacity = 8
	c, sent, peer := yonder.NewChan[int](r, capacity), yonder.NewSignal(r), r.ID()^1
	switch {
	case peer == r.Size():
	case r.ID() < peer:
		for i := range capacity + 1 {
			c.Send(peer, i)
		}
		sent.Notify(peer)
		equal("the reverse message", c.Recv(peer), -1)
	default:
		c.Send(peer, c.Recv(peer)-1)
		sent.Wait(1)
	}
}

func channelAnyAndClose(r *yonder.Rank) {
	const count = 20
	c, batches := yonder.NewChan[int64](r, count), yonder.NewChan[int64](r, 4)
	c.SendBatch(0, pattern(count, r.ID(), 3))
	c.Close(0)
	if r.ID() == 0 {
		got := make([][]int64, r.Size())
		for v, from, ok := c.RecvAny(); ok; v, from, ok = c.RecvAny() {
			got[from] = append(got[from], v)
		}
		for peer := range got {
			equalSlices("RecvAny", got[peer], pattern(count, peer, 3))
		}
		_, ok := c.RecvOK(r.Size() - 1)
		equal("RecvOK after a close", ok, false)
		_, _, ok = c.TryRecvAny()
		equal("TryRecvAny after a close", ok, false)
	}

	left, right := neighbours(r)
	r.Go(func(r *yonder.Rank) error {
		batches.SendBatch(right, pattern(count, r.ID(), 4))
		batches.Close(right)
		return nil
	})
	var got []int64
	batch := make([]int64, 3)
	for n := batches.RecvBatch(batch, left); n > 0; n = batches.RecvBatch(batch, left) {
		got = append(got, batch[:n]...)
	}
	equalSlices("RecvBatch", got, pattern(count, left, 4))
}

// channelGoroutines has two senders and two receivers on each side of a pair
// whose rings are mostly full. A blocked sender must not hold up a receiver,
// and no message may be lost or taken twice.
func channelGoroutines(r *yonder.Rank) {
	const each = 25
	peer := min(r.ID()^1, r.Size()-1)
	c, done := yonder.NewChan[int](r, 2), yonder.NewSignal(r)
	got := make([]int, 2*each)
	for g := range 2 {
		r.Go(func(*yonder.Rank) error {
			for i := range each {
				c.Send(peer, g*each+i)
			}
			return nil
		})
		r.Go(func(r *yonder.Rank) error {
			for i := range each {
				got[g*each+i] = c.Recv(peer)
			}
			done.Notify(r.ID())
			return nil
		})
	}
	done.Wait(2)
	slices.Sort(got)
	for i, v := range got {
		equal("messages from two goroutines", v, i)
	}
}
