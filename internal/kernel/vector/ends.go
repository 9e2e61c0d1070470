package vector

import (
	"github.com/yonder-hpc/yonder/internal/box"
	"github.com/yonder-hpc/yonder/internal/elem"
	"github.com/yonder-hpc/yonder/internal/kernel/isa"
)

// ends is how a function runs the partial vectors at the head and tail of a row.
type ends uint8

const (
	// masked vectors hang over the ends, and their idle lanes touch no memory.
	masked ends = iota
	// overlapping vectors lie within the row, which must have a vector's worth of
	// points, so their idle lanes may rewrite cells with the values that they hold.
	// Without mask registers a masked store costs as much as several whole vectors.
	overlapping
)

// endsFor returns the ends that suit rows of at least one vector.
func endsFor(target *isa.Target, b block) ends {
	if target.Masks == 0 && b.vectors == 1 {
		return overlapping
	}
	return masked
}

// aim points a call at rows of count points. A long row starts with a partial
// vector, so that the rest are aligned.
func (p *program) aim(f *function, slots []uint64, at box.Point, count int) {
	skipped, head := 0, 0
	if p.leader >= 0 && f.block.vectors == 1 && (p.shifts || count > 3*p.lanes) {
		skipped = p.address(p.leader, at) / p.width & (p.lanes - 1)
		head = min(-skipped&(p.lanes-1), count)
	}
	tail := (count - head) & (p.lanes - 1)
	slots[passesSlot/8] = uint64((count - head) / (p.lanes * f.block.vectors))
	if f.ends == overlapping {
		f.setEdge(slots, headSlot, 0, head)
		f.setEdge(slots, tailSlot, p.lanes-tail, p.lanes)
		for i := range p.streams {
			step := p.streams[i].steps[p.Lane()]
			slots[f.afterHeadSlot(i)/8], slots[f.beforeTailSlot(i)/8] = uint64(head*step), uint64((tail-p.lanes)*step)
		}
	} else {
		f.setEdge(slots, headSlot, skipped, skipped+head)
		f.setEdge(slots, tailSlot, 0, tail)
		at[p.Lane()] -= skipped
	}
	starts := slots[f.rowSlot(0)/8:]
	for i := range p.streams {
		if s := &p.streams[i]; s.access >= 0 {
			starts[i] = uint64(p.address(s.access, at))
		} else {
			starts[i] = uint64(at[0]*s.steps[0] + at[1]*s.steps[1] + at[2]*s.steps[2] + at[3]*s.steps[3])
		}
	}
}

// setEdge marks lanes lo to hi as those in use at one end of a row.
func (f *function) setEdge(slots []uint64, record, lo, hi int) {
	inUse := uint64(1)<<hi - 1<<lo
	slots[(record+isa.EdgeBits)/8] = inUse
	for i := 0; i < 4 && inUse != 0 && f.bytes < vectorSlot; i++ {
		slots[(record+isa.EdgeMask64)/8+i] = -(inUse >> i & 1)
		slots[(record+isa.EdgeMask32)/8+i] = -(inUse>>(2*i)&1)>>32 | -(inUse>>(2*i+1)&1)<<32
	}
}

// edgePass emits the pass for a row's head or tail, if it has one.
func (e *emitter) edgePass(code []instr, record int) {
	if code == nil {
		return
	}
	skip := e.asm.NewLabel()
	e.asm.LoadInt(isa.Temp, elem.Int64, frame(record+isa.EdgeBits))
	e.asm.JumpIfZero(isa.Temp, skip)
	e.asm.UseEdge(frame(record))
	e.prefetch()
	if record == tailSlot && e.ends == overlapping {
		e.moveStreams(e.beforeTailSlot)
	}
	e.pass(code, record)
	switch {
	case record == tailSlot:
	case e.ends == overlapping:
		e.moveStreams(e.afterHeadSlot)
	default:
		e.advance(e.Lane(), e.lanes)
	}
	e.asm.Mark(skip)
}

// moveStreams adds to every stream what a set of slots holds for it.
func (e *emitter) moveStreams(slot func(s int) int) {
	for s := range e.streams {
		if reg, ok := e.pointer(s); ok {
			e.asm.AddMem(reg, frame(slot(s)))
			continue
		}
		e.asm.LoadInt(isa.Temp, elem.Int64, frame(e.streamSlot(s)))
		e.asm.AddMem(isa.Temp, frame(slot(s)))
		e.asm.StoreInt(frame(e.streamSlot(s)), 8, isa.Temp)
	}
}
