// Package wait is how a goroutine waits for memory to change: it spins while
// there are cores to spare, then yields, then sleeps on a Bell.
package wait

import (
	"math/rand/v2"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/yonder-hpc/yonder/internal/race"
)

const (
	spinPolls    = 1000
	glancePolls  = 1000
	settlePolls  = 50
	crowdedTurns = 16
	lingerTime   = 200 * time.Microsecond // a few times the cost of waking a thread
)

// spare is the process's spinning budget: its cores, less the goroutines of all
// jobs that are awake. It changes only as they start, end, sleep and wake, so
// that a short wait writes no shared cache line.
var spare struct {
	_       [64]byte
	cores   atomic.Int32
	awake   atomic.Int32
	glances atomic.Int32 // none while the budget is spent
	_       [64]byte
}

// added is how much of GOMAXPROCS is not for the program.
var added atomic.Int32

// Cores returns how many cores this process's ranks may keep busy.
func Cores() int { return max(min(runtime.GOMAXPROCS(0)-int(added.Load()), runtime.NumCPU()), 1) }

// Enter counts the calling goroutine against the budget, until Leave.
func Enter() {
	if race.Enabled { // the budget orders nothing
		race.Disable()
		defer race.Enable()
	}
	spare.cores.Store(int32(Cores()))
	count(1)
}

// Leave undoes Enter.
func Leave() { count(-1) }

func count(change int32) {
	if race.Enabled {
		race.Disable()
		defer race.Enable()
	}
	glances := int32(0)
	if spare.awake.Add(change) <= spare.cores.Load() {
		glances = glancePolls
	}
	spare.glances.Store(glances) // a stale value costs only time
}

// A Waiter waits on behalf of one rank.
type Waiter struct {
	Bell     *Bell
	Crowded  bool   // the host has more rank processes than cores
	Terse    bool   // polls as little as it can, in race builds, whose detector has a short memory
	Progress func() // if not nil, is called between polls
	Rest     func() // if not nil, is called before each sleep
}

func (w *Waiter) maySpin() bool {
	if race.Enabled && w.Terse {
		return false
	}
	return !w.Crowded && spare.awake.Load() <= spare.cores.Load()
}

func (w *Waiter) poll(times int, ready func() bool) bool {
	if race.Enabled && w.Terse {
		return ready()
	}
	for range times {
		if ready() {
			return true
		}
		if w.Progress != nil {
			w.Progress()
		}
	}
	return false
}

// Spin polls ready for a few microseconds, or once if no core is spare.
func (w *Waiter) Spin(ready func() bool) bool {
	if !w.maySpin() {
		return w.poll(1, ready)
	}
	return w.poll(spinPolls, ready)
}

// Glance is a shorter Spin that inlines, together with ready, so that the
// quickest waits end a few instructions after the memory changes. It cannot call
// Progress, so it does nothing for a waiter that has one.
func (w *Waiter) Glance(ready func() bool) {
	if race.Enabled && w.Terse {
		return
	}
	for n := spare.glances.Load(); w.Progress == nil && n > 0 && !ready(); {
		n--
	}
}

// Idle follows a poll that failed. If no core is spare it gives way to others.
func (w *Waiter) Idle() {
	if w.Progress != nil {
		w.Progress()
	}
	if !w.maySpin() {
		w.yield()
	}
}

// Relent follows an operation that a program may be polling with. If no core is
// spare it now and then gives way to others.
func (w *Waiter) Relent() {
	if !w.maySpin() && rand.Uint32()%64 == 0 {
		w.yield()
	}
}

func (w *Waiter) yield() {
	runtime.Gosched()
	if w.Crowded {
		yieldProcess()
	}
}

func (w *Waiter) mayLinger(turn int, start time.Time) bool {
	if w.maySpin() {
		return time.Since(start) < lingerTime
	}
	if race.Enabled && w.Terse {
		return turn < 2
	}
	return turn < crowdedTurns
}

// Until returns once ready reports true. Whoever makes it true must then
// ring the bell. Before each sleep Until calls drowsy, which may panic.
func (w *Waiter) Until(ready func() bool, drowsy func()) {
	if w.Spin(ready) {
		return
	}
	for turn, start := 0, time.Now(); w.mayLinger(turn, start); turn++ {
		w.yield()
		if w.Spin(ready) {
			return
		}
	}
	for {
		ticket := w.Bell.arm()
		// A Publish that missed the arming is still in a store buffer, which
		// drains sooner than these polls end.
		if w.poll(settlePolls, ready) {
			return
		}
		drowsy()
		if w.Rest != nil {
			w.Rest()
		}
		count(-1)
		w.Bell.sleep(ticket)
		count(1)
		if ready() {
			return
		}
	}
}
