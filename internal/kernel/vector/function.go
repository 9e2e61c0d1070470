package vector

import (
	"math/bits"

	"github.com/yonder-hpc/yonder/internal/elem"
	"github.com/yonder-hpc/yonder/internal/kernel/engine"
	"github.com/yonder-hpc/yonder/internal/kernel/ir"
	"github.com/yonder-hpc/yonder/internal/kernel/isa"
	"github.com/yonder-hpc/yonder/internal/kernel/native"
	"github.com/yonder-hpc/yonder/internal/view"
)

// Generated code keeps its state in a frame. These are byte offsets in it.
const (
	requestSlot   = 8 * iota
	poolSlot      // the address of the constants
	rowsSlot      // blocks of rows left
	passesSlot    // whole blocks of vectors in a row
	aheadSlot     // the address to prefetch
	aheadStepSlot // bytes that it moves each time
	aheadEndSlot  // of its run
	aheadGapSlot  // between the parts of that run, which are fetched side by side
	aheadRunSlot  // the address of that run's bounds
	countSlot
	patienceSlot // loop iterations until the next pause
	firstTrips
)

const (
	vectorSlot    = 64
	headSlot      = 2 * vectorSlot // edge records
	tailSlot      = headSlot + isa.EdgeSize
	firstLaneSlot = tailSlot + isa.EdgeSize
	firstSaveSlot = firstLaneSlot + 3*vectorSlot
	firstVarSlot  = firstSaveSlot + 40*vectorSlot
)

// tripsPerPause is how long a lane's loops run before the code returns to Go,
// which lets the garbage collector and cancellation in.
const tripsPerPause = 1 << 13

func frame(offset int) isa.Mem  { return isa.Mem{Base: isa.Frame, Disp: offset} }
func tripsSlot(counter int) int { return firstTrips + 8*(counter-ir.MaxAxes) }
func laneSlot(i int) int        { return firstLaneSlot + i*vectorSlot }
func saveSlot(i int) int        { return firstSaveSlot + i*vectorSlot }

// A function is the machine code for a kernel in blocks of one size.
type function struct {
	*layout
	block      block
	ends       ends
	bytes      int // in a vector
	vars       []variable
	requests   []request
	frameSize  int
	turns      int // passes in the loop along a row
	prefetches int // each time round that loop
	code       *native.Code
	constants  []byte
}

// A request is what the code wants of Go: an arithmetic operation on the lane
// slots, the emptying of an exact sum, or with Nop just a pause.
type request struct {
	ir.Instr
	from   elem.Type
	edge   int
	resume int
}

func (f *function) varSlot(id int) int   { return firstVarSlot + id*vectorSlot }
func (f *function) argSlot(i int) int    { return f.varSlot(len(f.vars)) + 8*i }
func (f *function) rowSlot(s int) int    { return f.argSlot(f.args) + 8*s }
func (f *function) streamSlot(s int) int { return f.rowSlot(3*len(f.streams) + s) }

// With overlapping ends, these hold how far a stream moves after a row's head, and before its tail.
func (f *function) afterHeadSlot(s int) int  { return f.rowSlot(len(f.streams) + s) }
func (f *function) beforeTailSlot(s int) int { return f.rowSlot(2*len(f.streams) + s) }

// startSlot holds where a stream was when the loop with this counter began.
func (f *function) startSlot(counter, s int) int {
	return f.streamSlot((1+counter-ir.MaxAxes)*len(f.streams) + s)
}

func (f *function) spillSlot(i int) int {
	slot := (f.startSlot(ir.MaxCounters, 0)/vectorSlot + 1 + i) * vectorSlot
	f.frameSize = max(f.frameSize, slot+vectorSlot)
	return slot
}

func compile(target *isa.Target, l *layout, b block, ends ends, foresight engine.Foresight) (*function, error) {
	w := newLowerer(target, l, b)
	w.ends, w.looksAhead = ends, foresight == engine.AlongRows
	inside := w.lower(false)
	var edge []instr
	if b.vectors == 1 {
		edge = w.lower(true)
	}
	f := &function{layout: l, block: b, ends: ends, bytes: target.Bytes, vars: w.vars}
	if f.turns = 1; foresight != engine.InCache && len(inside) < maxScheduled/2 {
		f.turns = max(cacheLine/(target.Bytes*b.vectors), 1)
	}
	if f.spillSlot(0); foresight == engine.FromRuns {
		f.prefetches = f.prefetchesPerPass()
	}
	code, constants := generate(target, f, inside, edge)
	f.constants = view.Align(make([]byte, len(constants)+vectorSlot), vectorSlot)
	copy(f.constants, constants)
	var err error
	f.code, err = native.Load(code)
	return f, err
}

// frameFor returns a worker's frame, ready for calls of f.
func (f *function) frameFor(w *engine.Worker) []uint64 {
	if cap(w.Scratch) < f.frameSize/8 || native.Address(view.AsBytes(w.Scratch))%vectorSlot != 0 {
		w.Scratch = view.As[uint64](view.Align(make([]byte, 2*f.frameSize), vectorSlot))
	}
	slots := w.Scratch[:f.frameSize/8]
	slots[poolSlot/8] = uint64(native.Address(f.constants))
	copy(slots[f.argSlot(0)/8:][:f.args], w.Args)
	for id, v := range f.vars {
		if v.reduction >= 0 {
			identity := f.reductions[v.reduction].Identity()
			if v.typ.Size() == 4 {
				identity = identity<<32 | identity&(1<<32-1)
			}
			for i := range vectorSlot / 8 {
				slots[f.varSlot(id)/8+i] = identity
			}
		}
	}
	return slots
}

// call runs the code to its end, serving its requests.
func (f *function) call(w *engine.Worker, slots []uint64) {
	slots[patienceSlot/8] = tripsPerPause
	for at := 0; ; {
		f.code.Call(at, slots)
		if slots[requestSlot/8] == 0 {
			return
		}
		r := &f.requests[slots[requestSlot/8]-1]
		switch r.Op {
		case ir.Nop:
			w.Check()
			slots[patienceSlot/8] = tripsPerPause
		case ir.Reduce:
			for _, term := range slots[laneSlot(0)/8:][:f.bytes/8] {
				w.Accumulators[r.Imm].Sum.Add(elem.Float64.Float(term))
			}
			f.gather(w, slots, true)
		default:
			f.compute(r, slots)
		}
		at = r.resume
	}
}

// compute does an operation on the lanes in use.
func (f *function) compute(r *request, slots []uint64) {
	lo, hi := 0, f.lanes
	if r.edge != nowhere && f.ends == masked {
		inUse := slots[(r.edge+isa.EdgeBits)/8]
		lo, hi = bits.TrailingZeros64(inUse), bits.Len64(inUse)
	}
	if r.Type.Size() == 8 && r.from.Size() == 8 {
		lanes := func(i int) []uint64 { return slots[laneSlot(i)/8:][lo:hi] }
		engine.Compute(&r.Instr, r.from, lanes(0), lanes(0), lanes(1), lanes(2))
		return
	}
	memory := view.AsBytes(slots)
	var results [vectorSlot / 4]uint64
	for lane := lo; lane < hi; lane++ {
		at := lane * r.from.Size()
		results[lane] = ir.Eval(&r.Instr, r.from, r.from.Load(memory[laneSlot(0)+at:]), r.from.Load(memory[laneSlot(1)+at:]), 0)
	}
	for lane := lo; lane < hi; lane++ {
		r.Type.Store(memory[laneSlot(0)+lane*r.Type.Size():], results[lane])
	}
}

// gather moves the lanes' reductions, or just their exact sums, to the worker's accumulators.
func (f *function) gather(w *engine.Worker, slots []uint64, onlyExact bool) {
	for id, v := range f.vars {
		if v.reduction < 0 || onlyExact && !v.exact {
			continue
		}
		accumulator, lanes := &w.Accumulators[v.reduction], slots[f.varSlot(id)/8:][:f.bytes/8]
		for i, part := range lanes {
			if v.exact && part != 0 {
				accumulator.Sum.Add(elem.Float64.Float(part))
				lanes[i] = 0
			}
		}
		for lane := 0; lane < f.lanes && !v.exact; lane++ {
			accumulator.Join(accumulator.Type.Wrap(v.typ.Load(view.AsBytes(lanes)[lane*v.typ.Size():])))
		}
	}
}
