package vector

import (
	"slices"

	"github.com/yonder-hpc/yonder/internal/elem"
	"github.com/yonder-hpc/yonder/internal/kernel/ir"
	"github.com/yonder-hpc/yonder/internal/kernel/isa"
)

// An openLoop is a Loop instruction that is being emitted.
type openLoop struct {
	ir.Repeat
	top, end isa.Label
	trips    float64 // of it and the loops around it
	// An innermost loop counts in the register that no prefetching needs here.
	inRegister bool
}

// pass emits the code for one block of vectors.
func (e *emitter) pass(code []instr, edge int) {
	e.edge = edge
	a := e.newAllocator(code)
	var loops []openLoop
	for a.now = 1; a.now < len(code); a.now++ {
		in := &code[a.now]
		if in.op == ir.Nop || in.invariant() || in.reloadable || a.fold(in) {
			continue
		}
		regs := a.operands()
		a.retire()
		switch in.op {
		case ir.Loop:
			loops = append(loops, a.openLoop(e.Loops[in.imm], loops))
		case ir.While:
			a.empty()
			e.asm.JumpIfNoLane(regs[0], loops[len(loops)-1].end)
		case ir.End:
			a.closeLoop(loops[len(loops)-1])
			loops = loops[:len(loops)-1]
		default:
			a.emit(in, regs)
		}
	}
}

// fold emits an instruction that takes an operand straight from memory, if it
// has one that is in no register and is not needed again.
func (a *allocator) fold(in *instr) bool {
	arithmetic := in.op >= ir.Add && in.op <= ir.Div && in.typ.IsFloat()
	folder, folds := a.asm.(isa.Folder)
	if !folds || !arithmetic && in.op != shift || in.args[0] == in.args[1] {
		return false
	}
	for i, arg := range in.args[:2] {
		load := &a.code[arg]
		fits := in.op == ir.Add || in.op == ir.Mul || (i == 0) == (in.op == shift)
		if !fits || !load.reloadable || load.masked || load.from != in.typ || a.regs[arg] != nowhere || a.lastUse(arg) != a.now {
			continue
		}
		other := a.use(in.args[1-i])
		a.retire()
		if dst := a.result(); in.op == shift {
			folder.ShiftMem(dst, in.typ, a.address(load), other, int(in.imm))
		} else {
			folder.OpMem(in.op, in.typ, dst, other, a.address(load))
		}
		return true
	}
	return false
}

func (a *allocator) emit(in *instr, regs [4]isa.Reg) {
	asm := a.asm
	switch in.op {
	case ir.Counter:
		asm.Broadcast(a.result(), in.typ, frame(a.streamSlot(in.stream)))
	case laneNumbers:
		asm.Fill(a.result(), in.typ, a.pool.Vector(in.typ, a.target.Bytes, func(i int) int { return i }))
	case lanesInUse:
		asm.Fill(a.result(), in.typ, frame(a.edge+map[elem.Type]int{elem.Bool: isa.EdgeBits, elem.Int32: isa.EdgeMask32, elem.Int64: isa.EdgeMask64}[in.typ]))
	case shift:
		asm.Shift(a.result(), in.typ, regs[0], regs[1], int(in.imm))
	case prefetch:
		asm.Prefetch(a.address(in))
	case widenHigh:
		asm.WidenHigh(a.result(), regs[0])
	case ir.Load, ir.Store:
		a.transfer(in, regs)
	case ir.Get:
		a.get(in)
	case ir.Set:
		if reg, ok := a.pinned[pinOf(in)]; ok {
			asm.Move(reg, regs[0])
		} else {
			asm.Spill(a.home(pinOf(in)), in.typ, regs[0])
		}
	case askGo:
		for i, arg := range in.args[:3] {
			if arg != 0 {
				asm.Spill(frame(laneSlot(i)), in.from, regs[i])
			}
		}
		a.callOut(request{Instr: ir.Instr{Op: ir.Op(in.imm >> 32), Type: in.typ, Imm: in.imm & (1<<32 - 1)}, from: in.from})
		asm.Fill(a.result(), in.typ, frame(laneSlot(0)))
	case commitSum:
		a.commitSum(in, regs)
	default:
		t := in.typ
		if in.op.IsComparison() {
			t = in.from
		}
		asm.Op(in.op, t, in.from, a.result(), regs[0], regs[1], regs[2])
	}
}

func (a *allocator) get(in *instr) {
	v := value(a.now)
	reg, pinned := a.pinned[pinOf(in)]
	switch {
	case !pinned:
		a.asm.Fill(a.take(v), in.typ, a.home(pinOf(in)))
	case a.between(a.lastUse(v), func(later *instr) bool { return later.op == ir.Set && later.imm == in.imm || later.op == ir.Loop }):
		a.asm.Move(a.take(v), reg)
	default:
		a.borrow(v, reg)
	}
}

// callOut has Go serve a request, and leaves every register as it was.
func (a *allocator) callOut(r request) {
	asm := a.asm
	eachLive := func(move func(slot isa.Mem, t elem.Type, reg isa.Reg)) {
		for class, holders := range a.holders {
			for reg, held := range holders {
				if held != 0 {
					move(frame(saveSlot(class*a.target.Vectors+reg)), a.code[held].typ, isa.Reg(reg))
				}
			}
		}
	}
	eachLive(asm.Spill)
	a.copyStreams(true, a.streamSlot, everyStream)
	asm.StoreInt(frame(countSlot), 8, isa.Count)
	a.leave(len(a.requests) + 1)

	r.edge, r.resume = a.edge, asm.Mark(asm.NewLabel())
	a.requests = append(a.requests, r)
	a.loadPins()
	asm.LoadInt(isa.Count, elem.Int64, frame(countSlot))
	a.copyStreams(false, a.streamSlot, everyStream)
	eachLive(func(slot isa.Mem, t elem.Type, reg isa.Reg) { asm.Fill(reg, t, slot) })
	if a.edge != nowhere {
		asm.UseEdge(frame(a.edge))
	}
}

func (a *allocator) movedBy(loop ir.Repeat) (slot func(int) int, want func(int) bool) {
	return func(s int) int { return a.startSlot(loop.Counter, s) }, func(s int) bool { return a.streams[s].steps[loop.Counter] != 0 }
}

func (a *allocator) openLoop(repeat ir.Repeat, outer []openLoop) openLoop {
	rest := a.code[a.now+1:]
	next := slices.IndexFunc(rest, func(in instr) bool { return in.op == ir.Loop || in.op == ir.End })
	loop := openLoop{repeat, a.asm.NewLabel(), a.asm.NewLabel(), float64(repeat.Count), rest[next].op == ir.End && a.prefetches == 0}
	if len(outer) > 0 {
		loop.trips *= outer[len(outer)-1].trips
	}
	a.empty()
	slot, want := a.movedBy(repeat)
	a.copyStreams(true, slot, want)
	if loop.inRegister {
		a.asm.SetInt(isa.Ahead, repeat.Count)
	} else {
		a.setSlot(tripsSlot(repeat.Counter), repeat.Count)
	}
	a.asm.Mark(loop.top)
	return loop
}

func (a *allocator) closeLoop(loop openLoop) {
	a.empty()
	a.advance(loop.Counter, 1)
	if loop.trips > tripsPerPause {
		goOn := a.asm.NewLabel()
		a.countDown(patienceSlot, goOn)
		a.callOut(request{})
		a.asm.Mark(goOn)
	}
	if loop.inRegister {
		a.asm.CountDown(isa.Ahead, loop.top)
	} else {
		a.countDown(tripsSlot(loop.Counter), loop.top)
	}
	a.asm.Mark(loop.end)
	slot, want := a.movedBy(loop.Repeat)
	a.copyStreams(false, slot, want)
}

// address returns the memory of a transfer's first lane.
func (a *allocator) address(in *instr) isa.Mem {
	reg, ok := a.pointer(in.stream)
	if !ok {
		reg = isa.Address
		a.asm.LoadInt(reg, elem.Int64, frame(a.streamSlot(in.stream)))
	}
	return a.within32Bits(reg, in.disp)
}

func (a *allocator) within32Bits(base isa.GPR, disp int) isa.Mem {
	if max(disp, -disp) < 3*maxDisplacement/2 {
		return isa.Mem{Base: base, Disp: disp}
	}
	a.asm.MoveInt(isa.Address, base)
	a.asm.AddInt(isa.Address, disp)
	return isa.Mem{Base: isa.Address}
}

func (a *allocator) transfer(in *instr, regs [4]isa.Reg) {
	step, size := a.streams[in.stream].steps[a.Lane()], in.from.Size()
	load, masked := in.op == ir.Load, in.masked
	direct := in.args[0] == 0
	switch native := direct && a.target.Transfers(load, in.from, step/size, a.width, masked); {
	case native && load:
		dst := a.result()
		a.asm.Load(dst, in.from, a.address(in), step/size, masked)
	case native:
		a.asm.Store(a.address(in), in.from, regs[1], step/size, masked)
	case direct && load && step == 0 && size >= 4:
		dst := a.result()
		a.asm.Broadcast(dst, in.from, a.address(in))
	default:
		a.transferLanes(in, regs, step)
	}
}

// transferLanes moves each lane by itself, through the frame.
func (a *allocator) transferLanes(in *instr, regs [4]isa.Reg, step int) {
	asm, load := a.asm, in.op == ir.Load
	values, offsets := frame(laneSlot(0)), frame(laneSlot(1))
	if in.args[0] != 0 {
		asm.Spill(offsets, elem.Int64, regs[0])
	}
	lanes := a.lanes
	if !load {
		asm.Spill(values, in.typ, regs[1])
		if step == 0 {
			lanes = 1 // lanes never share a cell that they write, so there is just one
		}
	}
	for lane := range lanes {
		skip, here, slot := asm.NewLabel(), *in, values.Plus(lane*in.typ.Size())
		if in.masked || a.edge != nowhere && a.ends == masked && step != 0 {
			asm.JumpUnlessBit(frame(a.edge+isa.EdgeBits), lane, skip)
		}
		here.disp += lane * step
		cell := a.address(&here)
		if in.args[0] != 0 {
			asm.MoveInt(isa.Address, cell.Base)
			asm.AddMem(isa.Address, offsets.Plus(8*lane))
			cell.Base = isa.Address
		}
		if load {
			asm.LoadInt(isa.Temp, in.from, cell)
			asm.StoreInt(slot, in.typ.Size(), isa.Temp)
		} else {
			asm.LoadInt(isa.Temp, in.typ, slot)
			asm.StoreInt(cell, in.from.Size(), isa.Temp)
		}
		asm.Mark(skip)
	}
	if load {
		asm.Fill(a.result(), in.typ, values)
	}
}
