package yonder

import (
	"slices"
	"strings"

	"github.com/yonder-hpc/yonder/internal/core"
)

// A Signal counts arrivals on each rank. Counts only grow, so no arrival is
// lost to a reset: the wait in step k of a loop is for arrival k.
type Signal core.Signal

func (s *Signal) core() *core.Signal { return (*core.Signal)(s) }

// NewSignal makes a signal. It is collective.
func NewSignal(r *Rank) *Signal { return (*Signal)(r.core().NewSignal()) }

// Free releases the signal. It is collective.
func (s *Signal) Free() {
	defer s.core().Rank().EndFree()
	s.core().Free()
}

// Notify adds one arrival at peer, after this rank's earlier puts to peer. It
// does not block.
func (s *Signal) Notify(peer int) { s.core().Notify(peer) }

// Wait blocks until this rank has had at least n arrivals in all. It vouches for
// the first n, whoever sent them.
func (s *Signal) Wait(n int) { s.core().Wait(core.Anyone, n) }

// WaitFrom blocks until this rank has had at least n arrivals from peer, and
// vouches for those.
func (s *Signal) WaitFrom(peer, n int) {
	s.core().Rank().CheckPeer("WaitFrom", peer)
	s.core().Wait(peer, n)
}

// Poll reports whether Wait(n) would return at once, and if so vouches as it does.
func (s *Signal) Poll(n int) bool { return s.core().Poll(core.Anyone, n) }

// PollFrom is Poll for WaitFrom.
func (s *Signal) PollFrom(peer, n int) bool {
	s.core().Rank().CheckPeer("PollFrom", peer)
	return s.core().Poll(peer, n)
}

// An Arrival is the N-th arrival of a signal on this rank, from all senders.
type Arrival struct {
	Signal *Signal
	N      int
}

// WaitAny blocks until one of the arrivals has come, and returns the lowest
// index of one that has. It vouches as Wait on that one does.
func WaitAny(r *Rank, arrivals ...Arrival) (index int) {
	if len(arrivals) == 0 || slices.ContainsFunc(arrivals, func(a Arrival) bool { return a.Signal == nil }) {
		r.core().Misuse("WaitAny", "it needs at least one arrival, and a signal in each")
	}
	r.core().Await("WaitAny", core.Anyone, func() string {
		var each []string
		for _, a := range arrivals {
			each = append(each, a.Signal.core().Describe(core.Anyone, a.N))
		}
		return "waits for " + strings.Join(each, " or ")
	}, func() bool {
		index = slices.IndexFunc(arrivals, func(a Arrival) bool { return a.Signal.core().Count(core.Anyone) >= a.N })
		return index >= 0
	})
	arrivals[index].Signal.Wait(arrivals[index].N)
	return index
}
