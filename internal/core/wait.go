package core

import (
	"slices"
	"sync"
	"sync/atomic"
)

// Anyone stands for a peer where any rank, or none, may end a wait.
const Anyone = -1

// A sleeper is a goroutine that a Wait has put to sleep.
type sleeper struct {
	needs    int    // a rank of the job, or Anyone
	since    uint32 // the watcher's round when it first slept
	checked  uint32 // the last round in which its condition was false
	doing    string // filled in once it has slept for a whole round
	orphaned atomic.Bool
}

// mustExplain reports whether s has slept long enough to be worth describing, which allocates.
func (s *sleeper) mustExplain(round uint32) bool { return s.doing == "" && round-s.since >= 2 }

var sleeperPool = sync.Pool{New: func() any { return new(sleeper) }}

// Wait blocks until ready returns true, and is the only way that anything does.
// Signals and messages from other ranks wake it; a goroutine of this
// rank that makes ready true calls Wake. While it returns false, ready must do
// nothing that could end another wait.
//
// If peer is not Anyone, only that rank can make ready true, and the job fails
// if it returns instead. Doing words the wait for reports, as in "waits in Recv
// for rank 2". Neither function escapes, so Wait does not allocate.
func (r *Rank) Wait(peer int, doing func() string, ready func() bool) {
	r.e.check()
	if !r.e.waiter.Spin(ready) {
		r.block(peer, doing, ready)
	}
	r.e.order()
}

func (r *Rank) block(peer int, doing func() string, ready func() bool) {
	e := r.e
	var (
		s        *sleeper
		round    uint32
		orphaned bool
	)
	defer func() { e.withdraw(s) }()
	e.waiter.Until(func() bool {
		// These are read first, so that a false answer is known to be newer.
		round, orphaned = e.round.Load(), s != nil && s.orphaned.Load()
		return ready()
	}, func() {
		e.check()
		if orphaned {
			r.abort("%s, but rank %d has returned", doing(), s.needs)
		}
		if s == nil {
			s = e.enroll(r.WorldID(peer), round)
		}
		words := s.doing
		if s.mustExplain(round) {
			words = doing() + callSite()
		}
		e.mu.Lock()
		s.checked, s.doing = round, words
		e.mu.Unlock()
	})
}

func (e *endpoint) enroll(needs int, round uint32) *sleeper {
	s := sleeperPool.Get().(*sleeper)
	s.needs, s.since, s.checked, s.doing = needs, round, round, ""
	s.orphaned.Store(false)
	e.mu.Lock()
	defer e.mu.Unlock()
	e.sleepers = append(e.sleepers, s)
	return s
}

func (e *endpoint) withdraw(s *sleeper) {
	if s == nil {
		return
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	i := slices.Index(e.sleepers, s)
	e.sleepers = slices.Delete(e.sleepers, i, i+1)
	e.epoch++
	sleeperPool.Put(s)
}

// Wake makes this rank's waits check their conditions.
func (r *Rank) Wake() { r.e.waiter.Bell.Ring() }

// Poll returns ready, the outcome of a test that does not block. After a false
// one it gives way if cores are short, so that a caller's loop cannot starve
// the rank that it is waiting for.
func (r *Rank) Poll(ready bool) bool {
	r.e.check()
	if !ready {
		r.e.waiter.Idle()
	}
	return ready
}
