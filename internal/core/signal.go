package core

import (
	"fmt"
	"sync/atomic"

	"github.com/yonder-hpc/yonder/internal/transport"
	"github.com/yonder-hpc/yonder/internal/view"
)

// A Signal counts arrivals on each rank, by sender.
type Signal struct {
	region *Region
	from   []atomic.Uint64
	total  *atomic.Uint64 // nil if from is one cache line, and so as quick to poll
}

const wordsPerLine = 8

// NewSignal makes a signal. It is collective.
func (r *Rank) NewSignal() *Signal {
	region := r.alloc(call{kind: signalCall}, 8, r.size+1)
	words := view.As[atomic.Uint64](region.local)
	s := &Signal{region: region, from: words[:r.size]}
	if r.size > wordsPerLine {
		s.total = &words[r.size]
	}
	return s
}

// Rank returns the handle that made the signal.
func (s *Signal) Rank() *Rank { return s.region.r }

// Free releases the signal. It is collective.
func (s *Signal) Free() { s.region.Free() }

// beside returns the counters on the rank that owns data, which r addressed.
func (s *Signal) beside(r *Rank, op string, data *segment) *segment {
	if s == nil {
		r.Misuse(op, "the signal is nil")
	}
	own := s.region.r
	if own.e != r.e {
		r.Misuse(op, "the signal was made by another rank")
	}
	peer, ok := own.teamID(data.owner)
	if !ok {
		r.Misuse(op, "the signal's team does not include rank %d of the job", data.owner)
	}
	return s.region.part(op, peer)
}

func (s *Signal) arrival(counters *segment) transport.Atomic {
	return counters.word(transport.Add, 8*s.region.r.id, 1)
}

// finish records one arrival, of which the sender's count may have gone with the data.
func (s *Signal) finish(counters *segment, counted bool) {
	if !counted {
		counters.post(transport.Add, 8*s.region.r.id, 1)
	}
	if s.total != nil {
		counters.post(transport.Add, 8*len(s.from), 1)
	}
}

// Notify adds one arrival at peer, after this rank's earlier puts to it. It does not block.
func (s *Signal) Notify(peer int) { s.finish(s.region.part("Notify", peer), false) }

// Count returns the arrivals so far from peer, or from all if peer is Anyone.
func (s *Signal) Count(peer int) int {
	s.check("Count", peer)
	if peer != Anyone {
		return int(s.from[peer].Load())
	}
	return s.sum()
}

func (s *Signal) sum() int {
	sum := uint64(0)
	for i := range s.from {
		sum += s.from[i].Load()
	}
	return int(sum)
}

func (s *Signal) check(op string, peer int) {
	if peer == Anyone {
		peer = s.region.r.id
	}
	s.region.part(op, peer)
}

// Poll reports whether there have been n arrivals from peer, which may be Anyone.
func (s *Signal) Poll(peer, n int) bool { return s.region.r.Poll(s.Count(peer) >= n) }

// Wait blocks until there have been n arrivals from peer, which may be Anyone.
func (s *Signal) Wait(peer, n int) {
	s.check("Wait", peer)
	doing := func() string { return "waits for " + s.Describe(peer, n) }
	counter := s.total
	if peer != Anyone {
		counter = &s.from[peer]
	}
	if counter == nil {
		s.region.r.Wait(peer, doing, func() bool { return s.sum() >= n })
		return
	}
	s.region.r.Wait(peer, doing, func() bool { return int(counter.Load()) >= n })
}

// Describe words the arrival that a wait needs.
func (s *Signal) Describe(peer, n int) string {
	from := ""
	if peer != Anyone {
		from = fmt.Sprintf(" from rank %d", s.region.r.WorldID(peer))
	}
	return fmt.Sprintf("arrival %d of a Signal%s (it has had %d)", n, from, s.Count(peer))
}
