package core

import (
	"fmt"
	"sync/atomic"

	"github.com/yonder-hpc/yonder/internal/race"
	"github.com/yonder-hpc/yonder/internal/trace"
	"github.com/yonder-hpc/yonder/internal/transport"
	"github.com/yonder-hpc/yonder/internal/view"
	"github.com/yonder-hpc/yonder/internal/wait"
)

// A Signal counts arrivals on each rank, by sender.
type Signal struct {
	region *Region
	from   []atomic.Uint64
	sent   []uint64        // to each peer
	total  []atomic.Uint64 // one word, or nil if from is one cache line, and so as quick to poll
}

const wordsPerLine = 8

// NewSignal makes a signal. It is collective.
func (r *Rank) NewSignal() *Signal {
	region := r.alloc(call{kind: signalCall}, 8, r.size+1)
	words := view.As[atomic.Uint64](region.local)
	s := &Signal{region: region, from: words[:r.size], sent: make([]uint64, r.size)}
	if r.size > wordsPerLine {
		s.total = words[r.size:]
	}
	return s
}

// Rank returns the handle that made the signal.
func (s *Signal) Rank() *Rank { return s.region.r }

// Free releases the signal. It is collective.
func (s *Signal) Free() { s.region.Free() }

// sharesTeam reports whether s is live and numbers ranks as r does.
func (s *Signal) sharesTeam(r *Rank) bool {
	return s != nil && s.region.r.team == r.team && s.region.parts != nil
}

// peerAt returns the number in the signal's team of the rank that owns data,
// which r addressed.
func (s *Signal) peerAt(r *Rank, op string, data *segment) int {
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
	if s.region.parts == nil {
		r.Misuse(op, "the signal has been freed")
	}
	return peer
}

// arrival returns the atomic that a transfer carries to count itself at peer.
func (s *Signal) arrival(peer int) transport.Atomic {
	id := s.region.r.id
	a := s.region.parts[peer].word(transport.Add, 8*id, 1)
	if s.total != nil {
		a.Tally = int32(8 * (len(s.from) - id))
	}
	return a
}

// record counts one arrival at peer. If carried is set, a transfer has taken arrival with it.
func (s *Signal) record(peer int, carried bool) {
	r, counters := s.region.r, &s.region.parts[peer]
	if race.Enabled && r.e.checker != nil {
		s.recordChecked(peer)
		return
	}
	switch {
	case carried:
		return
	case !counters.direct:
		counters.issue(transport.Command{Atomic: s.arrival(peer)}, nil, transport.Reusable)
		return
	case r.e.alone():
		// Unlike an atomic add, a store does not wait for the data's cache lines.
		s.sent[peer]++
		wait.Publish(view.At[uint64](counters.mem, 8*r.id), s.sent[peer])
		counters.bell.Ring()
	default:
		atomic.AddUint64(&s.sent[peer], 1)
		counters.post(transport.Add, 8*r.id, 1)
	}
	if s.total != nil {
		counters.post(transport.Add, 8*len(s.from), 1)
	}
}

// Notify adds one arrival at peer, after this rank's earlier puts to it. It does not block.
func (s *Signal) Notify(peer int) {
	if to := s.region.part("Notify", peer); to.e.tracer != nil {
		defer to.sending("Notify", 0).End()
	}
	s.recordTraced(peer, false)
}

// Count returns the arrivals so far from peer, or from all if peer is Anyone.
func (s *Signal) Count(peer int) int {
	s.check("Count", peer)
	if peer != Anyone {
		return int(s.from[peer].Load())
	}
	return sum(s.from)
}

func sum(counters []atomic.Uint64) (total int) {
	for i := range counters {
		total += int(counters[i].Load())
	}
	return total
}

func (s *Signal) check(op string, peer int) {
	if peer == Anyone {
		peer = s.region.r.id
	}
	s.region.part(op, peer)
}

// Poll reports whether there have been n arrivals from peer, which may be Anyone.
func (s *Signal) Poll(peer, n int) bool {
	arrived := s.Count(peer) >= n
	if race.Enabled && arrived {
		s.vouch(peer, n)
	}
	return s.region.r.Poll(arrived)
}

// Wait blocks until there have been n arrivals from peer, which may be Anyone.
func (s *Signal) Wait(peer, n int) {
	s.await("Signal.Wait", peer, n)
	if race.Enabled {
		s.vouch(peer, n)
	}
}

func (s *Signal) await(name string, peer, n int) {
	s.check("Wait", peer)
	if r := s.region.r; r.e.tracer != nil {
		defer r.begin(trace.Wait, name, peer, 0).End()
		defer s.endArrows(peer, n)
	}
	counters := s.from
	if peer != Anyone {
		counters = s.from[peer : peer+1]
	} else if s.total != nil {
		counters = s.total
	}
	r, arrived := s.region.r, false
	r.e.waiter.Glance(func() bool {
		arrived = sum(counters) >= n
		return arrived
	})
	if !arrived {
		r.Wait(peer, func() string { return "waits for " + s.Describe(peer, n) }, func() bool { return sum(counters) >= n })
	}
	r.e.order()
}

// Describe words the arrival that a wait needs.
func (s *Signal) Describe(peer, n int) string {
	from := ""
	if peer != Anyone {
		from = fmt.Sprintf(" from rank %d", s.region.r.WorldID(peer))
	}
	return fmt.Sprintf("arrival %d of a Signal%s (it has had %d)", n, from, s.Count(peer))
}
