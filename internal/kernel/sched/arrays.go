package sched

import (
	"go/token"
	"slices"

	"github.com/yonder-hpc/yonder/internal/box"
	"github.com/yonder-hpc/yonder/internal/core"
	"github.com/yonder-hpc/yonder/internal/dist"
	"github.com/yonder-hpc/yonder/internal/elem"
	"github.com/yonder-hpc/yonder/internal/kernel/ir"
	"github.com/yonder-hpc/yonder/internal/view"
)

// An Array is a distributed array that a queue knows.
type Array struct {
	*dist.Array
	ID      int
	Writes  int       // by queued kernels, so far
	traffic int       // cells that they have written
	reads   int       // of single cells, since the last write
	pending bool      // some may not have run
	written bool      // in this call
	work    float64   // of this call's kernels that use it, while it is in a caller's slice
	held    *holdings // nil if no ghost is up to date
	known   []*holdings
	axes    position // that run along each direction of space, or -1
	dims    int      // how many do

	cellsRead int // from the device, since it last wrote one
}

// holdings are the ghosts that are up to date on each rank. They never change,
// so a plan can recognise them by address.
type holdings struct {
	ghosts     []box.Set
	everywhere bool // every rank has every cell
}

func (a *Array) ghostsOn(rank int) box.Set {
	switch {
	case a.held == nil:
		return nil
	case a.held.ghosts == nil:
		return box.Set{a.Whole()}
	}
	return a.held.ghosts[rank]
}

// intern returns holdings like h that the array has had before, or else h.
func (a *Array) intern(h *holdings) *holdings {
	const remembered = 32
	for _, known := range a.known {
		if known.everywhere == h.everywhere && slices.EqualFunc(known.ghosts, h.ghosts, slices.Equal) {
			return known
		}
	}
	a.known = slices.Insert(a.known[:min(len(a.known), remembered)], 0, h)
	return h
}

var wholeEverywhere = &holdings{everywhere: true}

// Small reports whether every rank can afford a copy of all of a.
func (a *Array) Small() bool { return a.Whole().Size() <= 1<<16 }

// Adopt returns the queue's handle on an array.
func (q *Queue) Adopt(array *dist.Array) *Array {
	array.Reserve(dist.Room{}) // realigns rows that an explicit halo packed
	a := q.arrays[array]
	if a == nil {
		q.adopted++
		a = &Array{Array: array, ID: q.adopted}
		a.axes, a.dims = a.directions()
		q.arrays[array] = a
	}
	if q.leader == nil || q.leader.Freed() || a.Whole().Size() > q.LargestArray() {
		q.leader = a
	}
	return a
}

// Written reports whether the latest call has written to an array.
func (q *Queue) Written(array *dist.Array) bool {
	a := q.arrays[array]
	return a != nil && a.written
}

// alignBusyArrays moves the arrays that lie in a caller's slices to aligned and
// padded rows, once the copy is sure to cost little beside the work done on them.
func (k *Kernel) alignBusyArrays() {
	const workPerCell, workPerMove = 256, 1 << 28
	for _, a := range k.arrays {
		if a.Window.Padded {
			continue
		}
		if a.work += k.work; a.work > float64(workPerCell*a.Whole().Size()+workPerMove) {
			a.Realign()
		}
	}
}

// LargestArray returns the cells in the largest array of this call.
func (q *Queue) LargestArray() int {
	if q.leader == nil {
		return 0
	}
	return q.leader.Whole().Size()
}

// Make returns a zeroed array whose blocks lie with those of the largest one.
func (q *Queue) Make(t elem.Type, shape []int) *Array {
	if q.leader == nil || box.Of(shape...).Size() > 64*q.LargestArray() {
		return q.noteMade(q.Adopt(dist.New(q.Team, t, q.Team.Spread(shape, nil))))
	}
	return q.noteMade(q.Adopt(dist.New(q.Team, t, q.leader.Aligned(shape))))
}

// Free releases an array, once the kernels that use it have run.
func (q *Queue) Free(a *Array) {
	q.Flush()
	delete(q.arrays, a.Array)
	a.Free()
}

// Read returns a cell as the queued kernels leave it, on every rank.
func (q *Queue) Read(a *Array, cell box.Point) uint64 {
	if a.pending {
		q.Flush()
		a.pending = false
	}
	// A table is worth copying to every rank, and a field that each step probes is not.
	const fewReads = 8
	everywhere := q.Team.Size() == 1 || a.held != nil && a.held.everywhere
	if a.reads++; !everywhere && a.Small() && a.reads > fewReads {
		q.replicate(a)
		everywhere = true
	}
	var bits uint64
	owner := a.Owner(cell)
	if owner == q.Team.ID() || everywhere {
		a.fetchCell(cell)
		bits = a.Type.Load(a.Memory.Local[a.Window.Offset(cell):])
	}
	if r := q.Team.Rank; !everywhere {
		q.cell = bits
		r.Broadcast(core.TypeOf[uint64](r, "Call"), 1, view.BytesOf(&q.cell), owner)
		bits = q.cell
	}
	return bits
}

func (q *Queue) replicate(a *Array) {
	var room dist.Room
	for rank := range q.Team.Size() {
		room = room.Join(a.RoomFor(rank, a.Whole()))
	}
	a.Reserve(room)
	q.bring(a)
	x, me := q.courier.NewExchange(), q.Team.ID()
	for rank := range q.Team.Size() {
		if rank != me {
			x.Add(a.End(rank, a.Block()), a.End(me, a.Block()))
			x.Add(a.End(me, a.Owned(rank)), a.End(rank, a.Owned(rank)))
		}
	}
	x.Run()
	a.held, a.HostStale = wholeEverywhere, q.device != nil
}

// sweep returns an access to each cell of a whose leading indices are outer, one
// parallel axis for each other index, and the domain of those axes.
func sweep(a *Array, outer []int) (ir.Access, box.Box) {
	access := ir.Access{Type: a.Type, Write: true, Dims: a.Dims}
	for d := range a.Dims {
		if d < len(outer) {
			access.Index[d].Const = outer[d]
		} else {
			access.Index[d].Coef[d-len(outer)] = 1
		}
	}
	return access, box.Of(a.Shape()[len(outer):]...)
}

// Clear queues the zeroing of an array.
func (q *Queue) Clear(a *Array) { q.fill(a, nil, 0) }

// Write queues a store to one cell.
func (q *Queue) Write(a *Array, cell box.Point, bits uint64) { q.fill(a, cell[:a.Dims], bits) }

func (q *Queue) fill(a *Array, outer []int, bits uint64) {
	store, domain := sweep(a, outer)
	if domain.Empty() {
		return
	}
	code := []ir.Instr{{}, {Op: ir.Arg, Type: a.Type}, {Op: ir.Store, Type: a.Type, B: 1}}
	k := &ir.Kernel{Code: code, Axes: a.Dims - len(outer), Domain: domain, Accesses: []ir.Access{store}}
	q.Add(q.Prepare(k, []*Array{a}, nil, token.NoPos), []uint64{bits})
}

// Copy queues a copy to the cells of dst whose leading indices are outer, from
// as many cells of src that start at from and span its last axes.
func (q *Queue) Copy(dst *Array, outer []int, src *Array, from box.Point) {
	store, domain := sweep(dst, outer)
	axes := dst.Dims - len(outer)
	load, _ := sweep(src, from[:src.Dims-axes])
	load.Array, load.Write = 1, false
	for d := range src.Dims {
		load.Index[d].Const = from[d]
	}
	code := []ir.Instr{{}, {Op: ir.Load, Type: src.Type, Imm: 1}, {Op: ir.Store, Type: dst.Type, B: 1}}
	k := &ir.Kernel{Code: code, Axes: axes, Domain: domain, Accesses: []ir.Access{store, load}}
	q.Add(q.Prepare(k, []*Array{dst, src}, nil, token.NoPos), nil)
}

// allReduce merges every rank's accumulators into each rank's.
func allReduce(team dist.Team, totals []ir.Accumulator) {
	r := team.Rank
	r.AllReduce(core.TypeOf[ir.Accumulator](r, "Call"), len(totals), view.AsBytes(totals), func(offset int, theirs []byte, _, answer bool) {
		others := view.As[ir.Accumulator](theirs)
		for i := range others {
			mine := &totals[offset/view.SizeOf[ir.Accumulator]()+i]
			if mine.Merge(&others[i]); answer {
				others[i] = *mine
			}
		}
	})
}
