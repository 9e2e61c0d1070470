package core

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/yonder-hpc/yonder/internal/check"
	"github.com/yonder-hpc/yonder/internal/race"
	"github.com/yonder-hpc/yonder/internal/trace"
	"github.com/yonder-hpc/yonder/internal/transport"
	"github.com/yonder-hpc/yonder/internal/view"
	"github.com/yonder-hpc/yonder/internal/wait"
)

// A Rank is one rank's handle on a team: the whole job, or part of it.
type Rank struct {
	e *endpoint
	*team
}

// An endpoint is what all the handles of one rank share.
type endpoint struct {
	job       *job
	transport transport.Transport
	id        int
	waiter    wait.Waiter
	world     *Rank
	homes     *Region
	status    *status
	tracer    *trace.Recorder // nil unless the job is traced
	traced    atomic.Bool     // tells other goroutines that it has been set
	notify    func(*transport.Op, transport.Event)
	lastType  atomic.Pointer[Type]
	heldBytes atomic.Int64 // by this host's parts of the regions that this rank shares
	live      atomic.Int32 // goroutines and holds
	fence     atomic.Int32
	leftFree  atomic.Bool // see EndFree
	children  sync.WaitGroup
	checker   *check.Rank // nil unless the job is checked for races

	mu       sync.Mutex
	deferred []func()
	sleepers []*sleeper
	epoch    uint32 // counts the times that a sleeper has gone on
	round    atomic.Uint32
	unacked  map[int]unacked
	serial   uint64
	indirect bool // some peer is reached through Issue
	_        [64]byte
}

// status begins each rank's home segment. Other ranks read and write it.
type status struct {
	quiet            atomic.Uint64 // epoch<<32 | the rounds for which the rank has been blocked
	returned         atomic.Uint64
	departed         atomic.Uint64 // how many children have returned, with all their descendants
	dismissed        atomic.Uint64
	logKey, logBytes atomic.Uint64 // the segment that holds its trace, once it has returned
	report           [2000]byte    // what the rank waits for, padded with zeros
}

// Offsets in a home segment.
const (
	quietAt = 8 * iota
	returnedAt
	departedAt
	dismissedAt
	logKeyAt
	logBytesAt
	reportAt
	homeDirectoryAt = 2048
)

func newEndpoint(j *job, t transport.Transport) *endpoint {
	e := &endpoint{job: j, transport: t, id: t.Rank(), unacked: map[int]unacked{}}
	e.waiter = wait.Waiter{Bell: t.Bell(e.id), Crowded: t.Crowded()}
	e.notify = e.reach
	e.live.Store(1)
	if _, checked := t.(transport.Checked); checked {
		e.checker, e.waiter.Terse = j.checking.NewRank(t.Size()), true
		e.countAwake(1)
	}
	for peer := range t.Size() {
		if !e.direct(peer) {
			e.indirect, e.waiter.Progress, e.waiter.Rest = true, t.Progress, t.Rest
		}
	}
	e.world = &Rank{e, &team{id: e.id, size: t.Size()}}
	return e
}

func (e *endpoint) direct(peer int) bool {
	return e.job.options.Observer == nil && e.transport.Direct(peer)
}

// alone reports whether the caller is all that runs on this rank. It then needs
// no locked instruction, which would wait for every earlier store's cache line.
func (e *endpoint) alone() bool {
	if race.Enabled && e.checker != nil {
		return false
	}
	return e.live.Load() == 1
}

// run is the life of a rank.
func (e *endpoint) run(body func(*Rank) error) {
	wait.Enter()
	defer wait.Leave()
	var watcher sync.WaitGroup
	quit := make(chan struct{})
	defer func() {
		e.protect(e.leave)
		e.children.Wait()
		close(quit)
		watcher.Wait()
		if race.Enabled && e.checker != nil {
			e.checker.Close()
		}
	}()
	e.protect(func() error {
		e.check()
		e.openHomes()
		watcher.Go(func() { e.protect(func() error { return e.watch(quit) }) })
		e.startTracing()
		return e.traceBody("main", func() error { return body(e.world) })
	})
}

func (e *endpoint) openHomes() {
	r := e.world
	e.homes = &Region{r: r, elem: 1, parts: make([]segment, r.size)}
	for peer := range r.size {
		e.homes.parts[peer] = r.attach("joining the job", peer, transport.Home, transport.HomeBytes(r.size))
		e.homes.parts[peer].control = true
	}
	e.homes.local = e.homes.parts[e.id].mem
	e.status = view.At[status](e.homes.local, 0)
	r.openLanes(e.homes, homeDirectoryAt)
}

// leave keeps a rank that has returned in the job until all the others have.
// The news goes up a binary tree, and the dismissal down.
func (e *endpoint) leave() error {
	e.runDeferred()
	e.job.failIfCanceled()
	r := e.world
	r.wait(Anyone, func() string { return "has returned, and waits for its other goroutines" },
		func() bool { return e.live.Load() == 1 })
	e.drain(true)
	e.offerLog()
	e.status.returned.Store(1)
	children := e.homes.parts[min(2*e.id+1, r.size):min(2*e.id+3, r.size)]
	returned := func() string { return "has returned" }
	r.wait(Anyone, returned, func() bool { return e.status.departed.Load() == uint64(len(children)) })
	if e.id != 0 {
		e.homes.parts[(e.id-1)/2].post(transport.Add, departedAt, 1)
		r.wait(Anyone, returned, func() bool { return e.status.dismissed.Load() != 0 })
	} else {
		e.fetchLogs()
	}
	for i := range children {
		children[i].post(transport.Swap, dismissedAt, 1)
	}
	e.drain(true)
	return nil
}

func (e *endpoint) runDeferred() {
	e.mu.Lock()
	deferred := e.deferred
	e.deferred = nil
	e.mu.Unlock()
	for _, f := range deferred {
		defer f()
	}
}

// ID returns the rank's number in its team.
func (r *Rank) ID() int { return r.id }

// Size returns the number of ranks in the team.
func (r *Rank) Size() int { return r.size }

// Context returns a context that ends with the job.
func (r *Rank) Context() context.Context { return r.e.job.ctx }

// Go runs f on a new goroutine of this rank. Its error or panic fails the job,
// and the rank has not returned until f has.
func (r *Rank) Go(f func(*Rank) error) {
	r.Check()
	r.Hold()
	r.e.children.Go(func() {
		wait.Enter()
		defer wait.Leave()
		defer r.Release()
		r.e.protect(func() error { return r.e.traceBody("goroutine", func() error { return f(&Rank{r.e, r.team}) }) })
	})
}

// Hold marks work in progress that is not a goroutine started by Go. Until the
// matching Release the rank is neither blocked nor returned.
func (r *Rank) Hold() {
	r.e.countAwake(1)
	r.e.unseen(func() { r.e.live.Add(1) })
}

// Release ends a Hold and wakes the rank's waits.
func (r *Rank) Release() {
	e := r.e
	e.locked(func() {
		e.epoch++
		e.live.Add(-1)
	})
	e.countAwake(-1)
	r.Wake()
}

// Defer has f run when the rank's body ends, however it does, and before the
// rank waits for its other goroutines. The last deferred runs first.
func (r *Rank) Defer(f func()) {
	r.e.locked(func() { r.e.deferred = append(r.e.deferred, f) })
}
