package sched

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/yonder-hpc/yonder/internal/box"
	"github.com/yonder-hpc/yonder/internal/dist"
	"github.com/yonder-hpc/yonder/internal/kernel/engine"
	"github.com/yonder-hpc/yonder/internal/kernel/ir"
	"github.com/yonder-hpc/yonder/internal/wait"
)

// A crew is the goroutines that run a rank's phases. The first is the caller.
type crew struct {
	queue    *Queue
	workers  []*worker
	waiter   wait.Waiter
	helping  sync.WaitGroup
	gathers  bool // the workers' accumulators are in use
	failure  atomic.Pointer[any]
	phase    *phase
	entries  []entry
	exchange *dist.Exchange // in flight, or nil
}

type worker struct {
	engine.Worker
	crew              *crew
	id                int
	help              func()
	gathered, ignored []ir.Accumulator
	slabs             []box.Box
	_                 [64]byte
	done              atomic.Int64 // tiles or steps of this phase
	_                 [64]byte
}

// stopped ends a worker when another has failed.
type stopped struct{}

func (c *crew) hire(q *Queue, count int) {
	c.queue, c.waiter.Bell = q, wait.NewBell()
	for id := range count {
		w := &worker{crew: c, id: id}
		w.Check = c.check
		w.help = func() {
			defer c.helping.Done()
			wait.Enter()
			defer wait.Leave()
			w.guardedWork()
		}
		c.workers = append(c.workers, w)
	}
}

func (c *crew) check() {
	if c.queue.Team.Check(); c.failure.Load() != nil {
		panic(stopped{})
	}
}

// expect readies the accumulators for a nest's reductions.
func (c *crew) expect(reductions []ir.Reduction) {
	if c.gathers {
		return
	}
	c.gathers = true
	for _, w := range c.workers {
		w.gathered = w.gathered[:0]
		for i, r := range reductions {
			w.gathered = append(w.gathered, ir.Accumulator{})
			w.gathered[i].Reset(r)
		}
	}
}

func (c *crew) collect() []ir.Accumulator {
	c.gathers = false
	totals := c.workers[0].gathered
	for _, w := range c.workers[1:] {
		for i := range totals {
			totals[i].Merge(&w.gathered[i])
		}
	}
	return totals
}

// run runs a phase, and meanwhile advances an exchange if one is in flight.
func (c *crew) run(p *phase, entries []entry, exchange *dist.Exchange) {
	if len(p.steps) == 0 {
		return
	}
	c.phase, c.entries, c.exchange = p, entries, exchange
	if p.threads == 1 {
		c.workers[0].work()
		return
	}
	for _, w := range c.workers[:p.threads] {
		w.done.Store(0)
	}
	c.helping.Add(p.threads - 1)
	for _, w := range c.workers[1:p.threads] {
		go w.help()
	}
	c.workers[0].guardedWork()
	c.helping.Wait()
	if failure := c.failure.Swap(nil); failure != nil {
		panic(*failure)
	}
}

// guardedWork hands a panic, such as the job's failure, to the crew's caller.
func (w *worker) guardedWork() {
	defer func() {
		if failure := recover(); failure != nil {
			first := failure
			w.crew.failure.CompareAndSwap(nil, &first)
			w.crew.waiter.Bell.Ring()
		}
	}()
	w.work()
}

func (w *worker) work() {
	p := w.crew.phase
	if w.Ahead.Foresight = p.foresight; p.count == (position{1, 1, 1}) {
		w.shareSteps()
		return
	}
	// Columns are dealt out in turn, and each keeps behind those before it.
	var across [2]int
	across[0], across[1] = (p.wave+1)%spaceDims, (p.wave+2)%spaceDims
	for column := w.id; column < p.columns(); column += p.threads {
		var tile position
		tile[across[0]], tile[across[1]] = column%p.count[across[0]], column/p.count[across[0]]
		for tile[p.wave] = range p.count[p.wave] {
			if before := column - 1; p.threads > 1 && before >= 0 {
				w.await(before%p.threads, before/p.threads*p.count[p.wave]+tile[p.wave]+1)
			}
			w.runTile(tile)
			w.advance()
		}
	}
}

// shareSteps runs each step as a whole, cut into a slab for each thread.
func (w *worker) shareSteps() {
	p := w.crew.phase
	for i, s := range p.steps {
		points := s.points
		if p.threads > 1 {
			axis := s.longestAxis()
			first, n := points.Lo[axis], points.Len(axis)
			points.Lo[axis], points.Hi[axis] = first+box.CeilDiv(w.id*n, p.threads), first+box.CeilDiv((w.id+1)*n, p.threads)
			for other := range p.threads {
				w.await(other, i)
			}
		}
		w.runStep(s, points)
		w.advance()
	}
}

// advance records one more tile or step as done.
func (w *worker) advance() {
	c := w.crew
	if c.check(); w.id == 0 && c.exchange != nil {
		c.exchange.Advance()
	}
	if c.phase.threads > 1 {
		w.done.Add(1)
		c.waiter.Bell.Ring()
	}
}

func (w *worker) await(other, done int) {
	c := w.crew
	c.waiter.Until(func() bool { return c.workers[other].done.Load() >= int64(done) || c.failure.Load() != nil }, c.check)
	c.check()
}

func (w *worker) runTile(tile position) {
	p := w.crew.phase
	next := tile
	next[p.wave]++
	w.Ahead.Runs = p.ahead(w.Ahead.Runs[:0], next)
	bytes := 0
	for _, run := range w.Ahead.Runs {
		bytes += len(run)
	}
	w.Ahead.PerPoint = float64(bytes) / p.pointsPerTile
	for _, s := range p.steps {
		points, some := s.points, true
		for dir, t := range tile {
			if p.count[dir] > 1 && some {
				some = s.narrow(&points, dir, p.origin[dir]+t*p.size[dir], p.origin[dir]+(t+1)*p.size[dir])
			}
		}
		if some {
			w.runStep(s, points)
		}
	}
	w.Ahead.PerPoint = 0
}

// ignore has what the next points gather go nowhere.
func (w *worker) ignore(reductions []ir.Reduction) {
	w.ignored = slices.Grow(w.ignored[:0], len(reductions))[:len(reductions)]
	for i, r := range reductions {
		w.ignored[i].Reduction = r
	}
	w.Accumulators = w.ignored
}

func (w *worker) runStep(s *step, points box.Box) {
	e := &w.crew.entries[s.entry]
	w.Args, w.Accumulators = w.crew.queue.args[w.crew.entries[s.entry-s.fused].args:e.end], w.gathered
	switch {
	case s.reduces && e.abandoned:
		w.ignore(s.reductions)
	case s.reduces && !s.home.Contains(points):
		w.ignore(s.reductions)
		w.slabs = points.Subtract(w.slabs[:0], s.home)
		for _, away := range w.slabs {
			s.program.Run(&w.Worker, away)
		}
		w.Accumulators, points = w.gathered, points.Intersect(s.home)
	}
	if !points.Empty() {
		s.program.Run(&w.Worker, points)
	}
}
