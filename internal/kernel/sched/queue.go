// Package sched runs queued kernels on distributed arrays.
//
// It cuts the queue into chains. For a chain it works backwards from the cells
// that each rank owns to the cells that the rank must compute and fetch, so that
// one exchange serves many time steps. It then runs the chain tile by tile, so
// that cells stay in cache from one step to the next.
//
// Every rank queues the same kernels and can work out every other rank's part.
// All therefore cut the same chains and match their transfers without talking.
package sched

import (
	"go/token"
	"maps"
	"slices"

	"github.com/yonder-hpc/yonder/internal/dist"
	"github.com/yonder-hpc/yonder/internal/kernel/engine"
	"github.com/yonder-hpc/yonder/internal/kernel/ir"
	"github.com/yonder-hpc/yonder/internal/race"
)

const (
	maxQueued   = 1024
	maxInterned = 1 << 14
)

// Options say how a queue runs its kernels. They are alike on every rank.
type Options struct {
	Engine  engine.Engine
	Threads int // for each rank
	Tuning
}

// Tuning overrides the sizes that a queue would choose. It changes no result,
// and lets small tests take the paths that large problems do.
type Tuning struct {
	Room     int  // ghost width that a chain may use
	Tile     int  // extent of a tile along every axis
	NoCopies bool // never hold all of a small array on every rank
}

// A Queue is one rank's list of kernels that have yet to run. Its methods are
// collective.
type Queue struct {
	Team dist.Team
	// Watch, if not nil, hears of each chain that runs.
	Watch func(*Chain)
	// Position, if not nil, places kernels for a trace.
	Position func(token.Pos) token.Position

	options  Options
	courier  *dist.Courier
	device   *onDevice // nil if the engine is a CPU's
	arrays   map[*dist.Array]*Array
	adopted  int
	leader   *Array // the largest array of this call
	interned map[string]*Kernel
	key      []byte
	cell     uint64 // the buffer of a broadcast

	entries []entry
	args    []uint64
	next    int // the first entry that has not run

	staging        dist.Memory
	stagingSize    []int // on each rank
	stagingGrowths int
	crew           crew

	// In race builds, the plans that have run since the last flush, and their cells.
	noted    []*plan
	accesses []touch
}

// An entry is a queued kernel, with the start of its arguments in Queue.args.
type entry struct {
	*Kernel
	args, end int
	abandoned bool // what it gathers is not wanted
}

// NewQueue returns an empty queue.
func NewQueue(team dist.Team, options Options) *Queue {
	q := &Queue{
		Team: team, options: options, courier: dist.NewCourier(team),
		arrays: map[*dist.Array]*Array{}, interned: map[string]*Kernel{}, stagingSize: make([]int, team.Size()),
	}
	q.crew.hire(q, max(options.Threads, 1))
	q.useDevice()
	return q
}

// Begin starts a call. Since the last, users may have changed any array. It
// reports whether some have been freed, and forgets their kernels.
func (q *Queue) Begin() (freed bool) {
	q.leader = nil
	for array, a := range q.arrays {
		if a.held, a.written, a.work = nil, false, 0; array.Freed() {
			delete(q.arrays, array)
			freed = true
		}
	}
	if freed {
		maps.DeleteFunc(q.interned, func(_ string, k *Kernel) bool { return k.Obsolete() })
	}
	return freed
}

// Obsolete reports whether one of the kernel's arrays has been freed.
func (k *Kernel) Obsolete() bool { return slices.ContainsFunc(k.arrays, (*Array).Freed) }

// Prepare returns the kernel that runs code on these arrays, and feeds the
// accumulators that the next Reduce names. Pos is for Watch.
func (q *Queue) Prepare(code *ir.Kernel, arrays []*Array, reductions []ir.Reduction, pos token.Pos) *Kernel {
	key := ir.AppendInts(code.AppendKey(q.key[:0]), int(pos))
	for _, a := range arrays {
		key = ir.AppendInts(key, a.ID)
	}
	for _, r := range reductions {
		key = append(key, byte(r.Op), byte(r.Type))
	}
	q.key = key
	k := q.interned[string(key)]
	if k == nil {
		if len(q.interned) == maxInterned {
			clear(q.interned)
		}
		k = &Kernel{Kernel: code, Pos: pos, arrays: arrays, work: float64(code.Domain.Size() * len(code.Code)), reduces: code.Has(ir.Reduce)}
		if k.reduces {
			k.reductions = reductions
		}
		q.place(k)
		q.interned[string(key)] = k
	}
	return k
}

// Add queues a kernel with its arguments, and runs a chain if the queue is full.
func (q *Queue) Add(k *Kernel, args []uint64) {
	for i := range k.Accesses {
		if k.Accesses[i].Write {
			a := k.arrays[k.Accesses[i].Array]
			a.Writes++
			a.traffic += k.Domain.Size()
			a.pending, a.written, a.reads = true, true, 0
		}
	}
	if q.Team.Rank == nil && q.device == nil {
		k.alignBusyArrays()
	}
	if k.reduces {
		q.crew.expect(k.reductions)
	}
	q.entries = append(q.entries, entry{Kernel: k, args: len(q.args), end: len(q.args) + len(args)})
	q.args = append(q.args, args...)
	if q.chainIsReady() {
		q.runChain()
	}
}

// Flush runs all that is queued.
func (q *Queue) Flush() {
	for q.next < len(q.entries) {
		q.runChain()
	}
	if race.Enabled {
		q.declareAccesses()
	}
}

// retire drops the first n entries, which have run.
func (q *Queue) retire(n int) {
	if q.next += n; q.next < len(q.entries)-q.next {
		return
	}
	if q.next == len(q.entries) {
		for _, e := range q.entries {
			for _, a := range e.arrays {
				a.pending = false
			}
		}
	}
	dropped := q.entries[q.next-1].end
	q.args = q.args[:copy(q.args, q.args[dropped:])]
	q.entries, q.next = q.entries[:copy(q.entries, q.entries[q.next:])], 0
	for i := range q.entries {
		q.entries[i].args -= dropped
		q.entries[i].end -= dropped
	}
}

// Abandon takes the place of a Reduce whose results are not wanted, and runs nothing.
func (q *Queue) Abandon() {
	for i := q.next; i < len(q.entries); i++ {
		q.entries[i].abandoned = true
	}
	if q.crew.gathers = false; q.device != nil {
		q.Team.Must(q.device.Collect(nil))
	}
}

// Reduce runs all that is queued, and returns what its kernels gathered on all
// ranks. The accumulators are the caller's until the next Add.
func (q *Queue) Reduce(reductions []ir.Reduction) []ir.Accumulator {
	q.crew.expect(reductions)
	q.Flush()
	totals := q.crew.collect()
	if q.device != nil {
		q.Team.Must(q.device.Collect(totals))
	}
	if q.Team.Size() > 1 {
		allReduce(q.Team, totals)
	}
	return totals
}
