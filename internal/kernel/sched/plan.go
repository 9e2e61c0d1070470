package sched

import (
	"slices"

	"github.com/yonder-hpc/yonder/internal/box"
	"github.com/yonder-hpc/yonder/internal/dist"
	"github.com/yonder-hpc/yonder/internal/kernel/engine"
	"github.com/yonder-hpc/yonder/internal/kernel/ir"
	"github.com/yonder-hpc/yonder/internal/race"
	"github.com/yonder-hpc/yonder/internal/trace"
)

// A plan is all that this rank does for one chain.
type plan struct {
	kernels []*Kernel
	stopper *Kernel // the next in the queue, which did not fit, or nil if it was empty
	arrays  []plannedArray

	// If it has buffers, the queue's count of new staging memories, and its value then.
	stagingGrowths *int
	stagingGrown   int

	fetch, store *dist.Exchange
	early, late  phase // before and after the fetch has arrived
	chain        Chain
	name         string // in a trace
	built        bool   // its programs, on a device
}

// A plannedArray is the state that a plan finds an array in, and leaves it in.
type plannedArray struct {
	*Array
	moves         int
	before, after *holdings
}

func (p *plan) stale() bool {
	return slices.ContainsFunc(p.arrays, func(a plannedArray) bool { return a.Moves != a.moves }) || p.stagingGrowths != nil && *p.stagingGrowths != p.stagingGrown
}

func (p *plan) matches(queued []entry) bool {
	n := len(p.kernels)
	if len(queued) < n || len(queued) > n && queued[n].Kernel != p.stopper {
		return false
	}
	for i, k := range p.kernels {
		if queued[i].Kernel != k {
			return false
		}
	}
	return !slices.ContainsFunc(p.arrays, func(a plannedArray) bool { return a.held != a.before }) && !p.stale()
}

func (q *Queue) newPlan(queued []entry) *plan {
	parts, length := q.longestChain(queued)
	p := &plan{fetch: q.courier.NewExchange(), store: q.courier.NewExchange()}
	for _, e := range queued[:length] {
		p.kernels = append(p.kernels, e.Kernel)
	}
	if length < len(queued) {
		p.stopper = queued[length].Kernel
	}
	for i, u := range parts[0].uses {
		q.reserve(u.Array, parts, i)
	}
	var inFlight traffic
	for i, u := range parts[0].uses {
		p.arrays = append(p.arrays, plannedArray{u.Array, u.Moves, u.held, q.planGhosts(p, parts, i, &inFlight)})
	}
	buffers := q.planBuffers(p, &inFlight)

	var steps []*step
	for _, im := range q.fuse(parts[q.Team.ID()].images, queued) {
		s := newStep(im)
		s.program = q.bind(&im, buffers[im.entry])
		steps = append(steps, s)
	}
	early, late := q.overlap(steps, p.fetch, inFlight)
	p.early, p.late = q.newPhase(early), q.newPhase(late)
	p.describe(steps)
	return p
}

// reserve gives the i-th array of a chain the room that the parts need. Where
// it must grow it takes all that a later chain could want, so as to move once.
func (q *Queue) reserve(a *Array, parts []*part, i int) {
	var room dist.Room
	for _, p := range parts {
		room = room.Join(a.RoomFor(p.rank, p.uses[i].stored))
	}
	if a.Room.Covers(room) {
		return
	}
	for d := range a.Dims {
		if room.Width[d] > 0 {
			room.Width[d] = max(room.Width[d], a.DeepRoom(d))
		}
	}
	a.Reserve(room)
}

// planGhosts adds the fetching of the i-th array's ghosts, and returns those
// that will be up to date after the chain.
func (q *Queue) planGhosts(p *plan, parts []*part, i int, inFlight *traffic) *holdings {
	a, me := parts[0].uses[i].Array, q.Team.ID()
	after := &holdings{ghosts: make([]box.Set, len(parts)), everywhere: a.held != nil && a.held.everywhere}
	fetched := false
	for _, part := range parts {
		wanted := part.wanted(part.uses[i])
		for _, ghosts := range wanted {
			for _, t := range a.Plan(ghosts) {
				if p.fetch.Involves(part.rank, t.Owner) {
					p.fetch.Add(a.End(part.rank, t.At), a.End(t.Owner, t.Cells))
					inFlight.add(a, t, part.rank, me)
				}
			}
		}
		fetched = fetched || len(wanted) > 0
		after.ghosts[part.rank] = slices.Clone(a.ghostsOn(part.rank)).With(wanted...)
	}
	switch {
	case parts[0].uses[i].written:
		return nil
	case fetched:
		return a.intern(after)
	}
	return a.held
}

// planBuffers lays out the buffers of a chain in the staging memory, and adds
// their filling and emptying. It returns this rank's, by entry.
func (q *Queue) planBuffers(p *plan, inFlight *traffic) [][]dist.Window {
	mine := make([][]dist.Window, len(p.kernels))
	if !slices.ContainsFunc(p.kernels, func(k *Kernel) bool { return len(k.buffers) > 0 }) {
		return mine
	}
	ranks := q.Team.Size()
	each := func(rank int, visit func(entry int, cluster []int, home box.Box, w dist.Window)) (size int) {
		for entry, k := range p.kernels {
			for _, cluster := range k.buffers {
				var cells box.Box
				home := k.home(rank, ranks)
				for _, i := range cluster {
					cells = cells.Hull(k.Accesses[i].Cells(home))
				}
				var w dist.Window
				a := k.arrayOf(cluster[0])
				w, size = dist.NewWindow(cells, a.Dims, a.Type.Size(), size)
				visit(entry, cluster, home, w)
			}
		}
		return size
	}
	grown := false
	for rank, had := range q.stagingSize {
		if size := each(rank, func(int, []int, box.Box, dist.Window) {}); size > had {
			q.stagingSize[rank], grown = max(size, min(2*had, had+1<<20), 1<<12), true
		}
	}
	if grown {
		q.staging.Free()
		q.staging = q.Team.Alloc(q.stagingSize[q.Team.ID()])
		q.stagingGrowths++
	}
	p.stagingGrowths, p.stagingGrown = &q.stagingGrowths, q.stagingGrowths
	for rank := range ranks {
		each(rank, func(entry int, cluster []int, home box.Box, w dist.Window) {
			q.planBuffer(p, p.kernels[entry], cluster, home, dist.End{Rank: rank, Memory: &q.staging, Window: w}, inFlight)
			if rank == q.Team.ID() {
				mine[entry] = append(mine[entry], w)
			}
		})
	}
	return mine
}

func (q *Queue) planBuffer(p *plan, k *Kernel, cluster []int, home box.Box, buffer dist.End, inFlight *traffic) {
	a := k.arrayOf(cluster[0])
	at := func(cells box.Box) dist.End {
		buffer.Cells = cells
		return buffer
	}
	var filled box.Set
	for _, i := range cluster {
		access := &k.Accesses[i]
		cells, steps := access.Cells(home), box.Point{1, 1, 1, 1}
		if !access.Write || !access.Regular() {
			filled = filled.With(cells)
		} else {
			steps = access.Steps()
		}
		if !access.Write {
			continue
		}
		for _, t := range a.Plan(cells) {
			for d, step := range steps {
				toLattice := box.CeilDiv(t.At.Lo[d]-cells.Lo[d], step)*step - (t.At.Lo[d] - cells.Lo[d])
				t.At.Lo[d] += toLattice
				t.Cells.Lo[d] += toLattice
			}
			if p.store.Involves(buffer.Rank, t.Owner) {
				p.store.AddStepped(a.End(t.Owner, t.Cells), at(t.At), steps)
			}
		}
	}
	for _, cells := range filled {
		for _, t := range a.Plan(cells) {
			if p.fetch.Involves(buffer.Rank, t.Owner) {
				p.fetch.Add(at(t.At), a.End(t.Owner, t.Cells))
				inFlight.buffered = true
			}
		}
	}
}

// bind returns the program for an image, having checked that it stays in memory.
func (q *Queue) bind(im *image, buffers []dist.Window) engine.Program {
	operands := make([]engine.Operand, len(im.Accesses))
	for i := range operands {
		a := im.arrayOf(i)
		memory, window := &a.Memory, &a.Window
		if im.buffered[i] {
			memory, window = &q.staging, &buffers[slices.IndexFunc(im.buffers, func(cluster []int) bool { return slices.Contains(cluster, i) })]
		}
		cells := window.View(memory.Local, im.cells(i))
		if err := cells.Check(len(memory.Local)); err != nil {
			panic("sched: " + err.Error())
		}
		operands[i] = operandOf(&im.Accesses[i], im.shift(i), memory, window)
	}
	program, err := q.options.Engine.Bind(im.Kernel.Kernel, operands, im.reductions)
	if err != nil {
		panic(err)
	}
	return program
}

func operandOf(a *ir.Access, shift box.Point, memory *dist.Memory, w *dist.Window) engine.Operand {
	o := engine.Operand{Memory: &memory.Local, Twin: &memory.Device, Offset: w.Offset(shift), Strides: w.Strides, Padded: w.Padded}
	for d := range a.Dims {
		o.Offset += a.Index[d].Const * w.Strides[d]
		for c, coef := range a.Index[d].Coef {
			o.Steps[c] += coef * w.Strides[d]
		}
	}
	return o
}

// run does a plan whose kernels start the queue.
func (q *Queue) run(p *plan, queued []entry) {
	if r := q.Team.Rank; r != nil && r.Tracer() != nil {
		defer r.Tracer().Begin(trace.Compute, q.traceName(p), trace.NoPeer, len(p.kernels)).End()
	}
	if q.device != nil {
		q.runOnDevice(p, queued)
	} else {
		p.fetch.Start()
		q.crew.run(&p.early, queued, p.fetch)
		p.fetch.Wait()
		q.crew.run(&p.late, queued, nil)
		p.store.Run()
		if race.Enabled {
			q.noteAccesses(p)
		}
	}
	for _, a := range p.arrays {
		a.held = a.after
	}
	if q.Watch != nil {
		q.Watch(&p.chain)
	}
}
