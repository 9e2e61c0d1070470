package core

import (
	"fmt"
	"sync/atomic"

	"github.com/yonder-hpc/yonder/internal/check"
	"github.com/yonder-hpc/yonder/internal/race"
	"github.com/yonder-hpc/yonder/internal/trace"
	"github.com/yonder-hpc/yonder/internal/transport"
	"github.com/yonder-hpc/yonder/internal/view"
)

// A Lock is Mellor-Crummey and Scott's queue lock. Ranks get it in the order
// that they asked, and each waits on its own memory.
type Lock struct {
	region *Region
	home   int
	words  []atomic.Uint64
	held   atomic.Bool

	// A rank has one place in the queue, for which its goroutines take tickets.
	tickets, serving atomic.Uint64
}

// The words of each rank's part. Ranks are stored plus one, leaving zero for none.
const (
	lockTail = iota // on the home rank
	lockNext
	lockGranted
	lockWords
)

// NewLock makes a lock whose queue is kept on rank home. It is collective.
func (r *Rank) NewLock(home int) *Lock {
	r.CheckPeer("NewLock", home)
	region := r.alloc(call{kind: lockCall, root: int32(home)}, 8, lockWords)
	return &Lock{region: region, home: home, words: view.As[atomic.Uint64](region.local)}
}

// Free releases the lock's memory. It is collective.
func (l *Lock) Free() { l.region.Free() }

// Rank returns the handle that made the lock.
func (l *Lock) Rank() *Rank { return l.region.r }

// Lock blocks until this goroutine holds the lock.
func (l *Lock) Lock() {
	r, home := l.region.r, l.region.part("Lock", l.home)
	if r.e.tracer != nil {
		defer r.begin(trace.Wait, "Lock", l.home, 0).End()
	}
	ticket := l.tickets.Add(1) - 1
	r.Wait(Anyone, func() string { return "waits in Lock, which this rank holds or awaits already" },
		func() bool { return l.serving.Load() == ticket })

	l.words[lockNext].Store(0)
	l.words[lockGranted].Store(0)
	self := uint64(r.id + 1)
	if ahead := int(home.fetch(transport.Swap, 8*lockTail, self)) - 1; ahead >= 0 {
		l.region.parts[ahead].post(transport.Swap, 8*lockNext, self)
		r.Wait(ahead, func() string { return fmt.Sprintf("waits in Lock behind rank %d", r.WorldID(ahead)) },
			func() bool { return l.words[lockGranted].Load() != 0 })
	}
	l.held.Store(true)
	if race.Enabled && r.e.checker != nil {
		shared[check.Mark](home).Acquire()
	}
}

// Unlock completes this rank's puts and passes the lock on.
func (l *Lock) Unlock() {
	r, home := l.region.r, l.region.part("Unlock", l.home)
	if r.e.tracer != nil {
		defer r.begin(trace.Transfer, "Unlock", l.home, 0).End()
	}
	if !l.held.Swap(false) {
		r.Misuse("Unlock", "this rank does not hold the lock")
	}
	r.Flush()
	if race.Enabled && r.e.checker != nil {
		shared[check.Mark](home).Release()
	}
	self, next := uint64(r.id+1), &l.words[lockNext]
	if next.Load() != 0 || home.atomic(&transport.Atomic{Verb: transport.CompareAndSwap, Offset: 8 * lockTail, Compare: self}) != self {
		r.Wait(Anyone, func() string { return "waits in Unlock" }, func() bool { return next.Load() != 0 })
		l.region.parts[next.Load()-1].post(transport.Swap, 8*lockGranted, 1)
	}
	l.serving.Add(1)
	r.Wake()
}
