package core

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/yonder-hpc/yonder/internal/race"
	"github.com/yonder-hpc/yonder/internal/trace"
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

// settled reports whether s has slept long enough to be worth describing, which allocates.
func (s *sleeper) settled(round uint32) bool { return round-s.since >= 2 }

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
	r.Await("Wait", peer, doing, ready)
}

// Await is Wait with a name for the timeline, which shows it unless it ends at once.
func (r *Rank) Await(name string, peer int, doing func() string, ready func() bool) {
	if r.e.tracer != nil {
		if r.e.check(); ready() {
			r.e.order()
			return
		}
		defer r.begin(trace.Wait, name, peer, 0).End()
	}
	r.wait(peer, doing, ready)
}

func (r *Rank) wait(peer int, doing func() string, ready func() bool) {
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
		words    string
	)
	defer func() { e.withdraw(s) }()
	e.waiter.Until(func() bool {
		// These are read first, so that a false answer is known to be newer.
		round, orphaned = e.round.Load(), s != nil && s.orphaned.Load()
		return ready()
	}, func() {
		e.check()
		if orphaned {
			r.Fail(fmt.Errorf("%s%s, but rank %d has returned", doing(), callSite(), s.needs))
			e.check()
		}
		if s == nil {
			s = e.enroll(r.WorldID(peer), round)
		}
		if words == "" && s.settled(round) && e.mayExplain() {
			words = doing() + callSite()
		}
		e.publish(s, round, words)
	})
}

func (e *endpoint) publish(s *sleeper, round uint32, doing string) {
	e.locked(func() { s.checked, s.doing = round, doing })
}

func (e *endpoint) enroll(needs int, round uint32) *sleeper {
	var s *sleeper
	if race.Enabled && e.checker != nil { // a pool orders its users
		s = new(sleeper)
	} else {
		s = sleeperPool.Get().(*sleeper)
	}
	s.needs, s.since, s.checked, s.doing = needs, round, round, ""
	s.orphaned.Store(false)
	e.locked(func() { e.sleepers = append(e.sleepers, s) })
	e.countAwake(-1)
	return s
}

func (e *endpoint) withdraw(s *sleeper) {
	if s == nil {
		return
	}
	e.countAwake(1)
	e.locked(func() {
		i := slices.Index(e.sleepers, s)
		e.sleepers = slices.Delete(e.sleepers, i, i+1)
		e.epoch++
		sleeperPool.Put(s)
	})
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
