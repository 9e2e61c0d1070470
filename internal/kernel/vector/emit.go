package vector

import (
	"cmp"
	"maps"
	"slices"

	"github.com/yonder-hpc/yonder/internal/elem"
	"github.com/yonder-hpc/yonder/internal/kernel/ir"
	"github.com/yonder-hpc/yonder/internal/kernel/isa"
)

// A pin is something that keeps one register for the whole call: a constant, an
// argument, or a variable, whose op is Get.
type pin struct {
	op  ir.Op
	typ elem.Type
	imm uint64
}

func pinOf(in *instr) pin {
	if in.op == ir.Get || in.op == ir.Set {
		return pin{op: ir.Get, imm: in.imm}
	}
	return pin{in.op, in.typ, in.imm}
}

// An emitter writes one function.
type emitter struct {
	*function
	target   *isa.Target
	asm      isa.Assembler
	pool     isa.Constants
	pinned   map[pin]isa.Reg
	pins     []pin
	pressure int // the most registers that passing values wanted at once
	edge     int // the offset of the edge record in use, or nowhere
}

// generate returns the code and constants of a function. It first emits it with
// nothing pinned, to learn how many registers are to spare.
func generate(target *isa.Target, f *function, inside, edge []instr) (code, pool []byte) {
	trial := &emitter{function: f, target: target}
	trial.asm = target.New(f.lanes, &trial.pool)
	trial.pass(inside, nowhere)
	f.requests = nil

	e := &emitter{function: f, target: target, pinned: map[pin]isa.Reg{}}
	e.asm = target.New(f.lanes, &e.pool)
	const leastFree = 6
	for _, p := range f.worthPinning(inside) {
		keep := max(trial.pressure+1, leastFree)
		if p.op == ir.Get {
			keep = leastFree
		}
		if reg := target.Vectors - len(e.pins) - 1; reg >= keep {
			e.pinned[p], e.pins = isa.Reg(reg), append(e.pins, p)
		}
	}
	e.whole(inside, edge)
	return e.asm.Finish(), e.pool.Bytes
}

// worthPinning lists variables and invariants, the most used first.
func (f *function) worthPinning(code []instr) []pin {
	uses, weight := map[pin]int{}, 1
	for v := range code {
		in := &code[v]
		for _, arg := range in.args {
			if code[arg].invariant() {
				uses[pinOf(&code[arg])] += weight
			}
		}
		switch in.op {
		case ir.Get:
			uses[pinOf(in)] += 4 * weight
		case ir.Loop:
			weight *= 8
		case ir.End:
			weight /= 8
		}
	}
	return slices.SortedFunc(maps.Keys(uses), func(p, q pin) int {
		return cmp.Or(cmp.Compare(uses[q], uses[p]), cmp.Compare(p.op, q.op), cmp.Compare(p.typ, q.typ), cmp.Compare(p.imm, q.imm))
	})
}

func (e *emitter) home(p pin) isa.Mem {
	switch p.op {
	case ir.Const:
		return e.pool.Scalar(p.imm)
	case ir.Arg:
		return frame(e.argSlot(int(p.imm)))
	}
	return frame(e.varSlot(int(p.imm)))
}

// loadPins starts a call, or resumes one.
func (e *emitter) loadPins() {
	e.asm.LoadInt(isa.Pool, elem.Int64, frame(poolSlot))
	e.asm.LoadInt(isa.Ahead, elem.Int64, frame(aheadSlot))
	for _, p := range e.pins {
		if p.op == ir.Get {
			e.asm.Fill(e.pinned[p], e.vars[p.imm].typ, e.home(p))
		} else {
			e.asm.Broadcast(e.pinned[p], p.typ, e.home(p))
		}
	}
}

// leave returns to Go with a request, counted from 1, or 0 when all is done.
func (e *emitter) leave(request int) {
	for _, p := range e.pins {
		if p.op == ir.Get {
			e.asm.Spill(e.home(p), e.vars[p.imm].typ, e.pinned[p])
		}
	}
	e.asm.StoreInt(frame(aheadSlot), 8, isa.Ahead)
	e.setSlot(requestSlot, request)
	e.asm.Return()
}

func (e *emitter) setSlot(slot, n int) {
	e.asm.SetInt(isa.Temp, n)
	e.asm.StoreInt(frame(slot), 8, isa.Temp)
}

func (e *emitter) addToSlot(slot, n int) {
	if n != 0 {
		e.asm.LoadInt(isa.Temp, elem.Int64, frame(slot))
		e.asm.AddInt(isa.Temp, n)
		e.asm.StoreInt(frame(slot), 8, isa.Temp)
	}
}

// countDown subtracts 1 from a slot, and jumps unless that leaves 0.
func (e *emitter) countDown(slot int, to isa.Label) {
	e.addToSlot(slot, -1)
	e.asm.AddInt(isa.Temp, 1)
	e.asm.CountDown(isa.Temp, to)
}

// pointer returns the register that holds a stream, if it has one.
func (e *emitter) pointer(s int) (reg isa.GPR, ok bool) {
	return isa.FirstPointer + isa.GPR(s), s < e.target.Pointers && e.streams[s].access >= 0
}

// advance moves every stream by some steps of a counter.
func (e *emitter) advance(counter, steps int) {
	for s := range e.streams {
		by := e.streams[s].steps[counter] * steps
		if reg, ok := e.pointer(s); ok {
			e.asm.AddInt(reg, by)
		} else {
			e.addToSlot(e.streamSlot(s), by)
		}
	}
}

// copyStreams saves every stream in, or restores it from, a set of slots.
func (e *emitter) copyStreams(save bool, slot func(s int) int, want func(s int) bool) {
	for s := range e.streams {
		reg, inRegister := e.pointer(s)
		from, to := slot(s), e.streamSlot(s)
		if save {
			from, to = to, from
		}
		switch {
		case !want(s) || !inRegister && from == to:
		case !inRegister:
			e.asm.LoadInt(isa.Temp, elem.Int64, frame(from))
			e.asm.StoreInt(frame(to), 8, isa.Temp)
		case save:
			e.asm.StoreInt(frame(to), 8, reg)
		default:
			e.asm.LoadInt(reg, elem.Int64, frame(from))
		}
	}
}

func everyStream(int) bool { return true }

// whole emits the loops over rows and along each.
func (e *emitter) whole(inside, edge []instr) {
	asm := e.asm
	e.loadPins()
	row, along, past := asm.NewLabel(), asm.NewLabel(), asm.NewLabel()
	asm.Mark(row)
	e.copyStreams(false, e.rowSlot, everyStream)
	e.edgePass(edge, headSlot)

	asm.LoadInt(isa.Count, elem.Int64, frame(passesSlot))
	asm.JumpIfZero(isa.Count, past)
	asm.Mark(along)
	e.prefetch()
	for turn := range e.turns {
		if turn > 0 {
			asm.AddInt(isa.Count, -1)
			asm.JumpIfZero(isa.Count, past)
		}
		e.pass(prefetchesOfTurn(inside, turn, e.turns), nowhere)
		e.advance(e.Lane(), e.lanes*e.block.vectors)
	}
	asm.CountDown(isa.Count, along)
	asm.Mark(past)

	e.edgePass(edge, tailSlot)
	for s := range e.streams {
		e.addToSlot(e.rowSlot(s), e.streams[s].steps[e.Row()]*e.block.rows)
	}
	e.countDown(rowsSlot, row)
	e.leave(0)
}

// prefetch asks for the next lines of a worker's Prefetch, and goes on to its
// next run at the end of each.
func (e *emitter) prefetch() {
	if e.prefetches == 0 {
		return
	}
	asm, within := e.asm, e.asm.NewLabel()
	for i := range e.prefetches {
		if i%e.partsOfRun() == 0 {
			asm.MoveInt(isa.Temp, isa.Ahead)
			asm.AddMem(isa.Ahead, frame(aheadStepSlot))
		} else {
			asm.AddMem(isa.Temp, frame(aheadGapSlot))
		}
		asm.Prefetch(isa.Mem{Base: isa.Temp})
	}
	asm.JumpIfBelow(isa.Ahead, frame(aheadEndSlot), within)
	e.addToSlot(aheadRunSlot, 24)
	asm.LoadInt(isa.Ahead, elem.Int64, isa.Mem{Base: isa.Temp, Disp: 16})
	asm.StoreInt(frame(aheadGapSlot), 8, isa.Ahead)
	asm.LoadInt(isa.Ahead, elem.Int64, isa.Mem{Base: isa.Temp})
	asm.LoadInt(isa.Temp, elem.Int64, isa.Mem{Base: isa.Temp, Disp: 8})
	asm.StoreInt(frame(aheadEndSlot), 8, isa.Temp)
	asm.Mark(within)
}
