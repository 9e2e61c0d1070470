package vector

import (
	"slices"

	"github.com/yonder-hpc/yonder/internal/elem"
	"github.com/yonder-hpc/yonder/internal/kernel/ir"
	"github.com/yonder-hpc/yonder/internal/kernel/isa"
)

// An exact sum keeps a few float64 in each lane, each taking the rounding error
// of the one before. The last is reached only by terms of very different sizes,
// and only an error left over after that goes to Go's long accumulator.

func (w *lowerer) sumExactly(reduction int, t elem.Type, x value) {
	const f64 = elem.Float64
	terms, usual := []value{x}, 2
	if t == elem.Float32 {
		terms, usual = []value{w.convert(f64, t, x)}, 1
		if w.width == 4 {
			terms = append(terms, w.share(instr{op: widenHigh, typ: f64, args: [4]value{x}}))
		}
	}
	first := w.accumulator(reduction, len(terms)*(usual+1), variable{typ: f64, reduction: reduction, exact: true})
	for i, term := range terms {
		// The operands are a test, the term, and each level's new sum.
		commit, carried := instr{op: commitSum, imm: uint64(first + i*(usual+1)), args: [4]value{1: term}}, term
		for level := range usual {
			old := w.get(int(commit.imm) + level)
			sum := w.op(ir.Add, f64, old, carried)
			taken := w.op(ir.Sub, f64, sum, old)
			if commit.args[2+level] = sum; level < usual-1 {
				lost := w.op(ir.Sub, f64, old, w.op(ir.Sub, f64, sum, taken))
				carried = w.op(ir.Add, f64, lost, w.op(ir.Sub, f64, carried, taken))
				continue
			}
			// A sum is exact just if taking either operand from it leaves the other.
			kept := w.op(ir.Sub, f64, sum, carried)
			commit.args[0] = w.op(ir.Or, f64, w.op(ir.Xor, f64, taken, carried), w.op(ir.Xor, f64, kept, old))
		}
		w.add(commit)
	}
}

// commitSum stores the new sums if no error is lost. Otherwise, as with an
// infinity, Go takes the old sums and the term.
func (a *allocator) commitSum(in *instr, regs [4]isa.Reg) {
	const f64 = elem.Float64
	asm, carried, term, sums := a.asm, regs[0], regs[1], regs[2:]
	if in.args[3] == 0 {
		sums = sums[:1]
	}
	level := func(n int) isa.Mem { return frame(a.varSlot(int(in.imm) + n)) }
	pinned := func(n int) (isa.Reg, bool) {
		reg, ok := a.pinned[pin{op: ir.Get, imm: in.imm + uint64(n)}]
		return reg, ok
	}
	fits, exact, done := asm.NewLabel(), asm.NewLabel(), asm.NewLabel()
	asm.JumpIfAllZero(regs[0], exact)
	for n := range sums {
		if reg, ok := pinned(n); ok {
			asm.Spill(level(n), f64, reg)
		}
	}

	// This path is rare, so it borrows registers rather than having its own.
	var borrowed []isa.Reg
	for reg := isa.Reg(0); len(borrowed) < 3; reg++ {
		if !slices.Contains(regs[:], reg) {
			asm.Spill(frame(saveSlot(len(borrowed))), f64, reg)
			borrowed = append(borrowed, reg)
		}
	}
	giveBack := func() {
		for i, reg := range borrowed {
			asm.Fill(reg, f64, frame(saveSlot(i)))
		}
	}
	op := func(op ir.Op, dst, x, y isa.Reg) { asm.Op(op, f64, f64, dst, x, y, 0) }
	old, last, taken := borrowed[0], borrowed[1], borrowed[2]
	asm.Move(carried, term)
	for n, sum := range append(slices.Clip(sums), last) {
		if asm.Fill(old, f64, level(n)); n == len(sums) {
			op(ir.Add, sum, old, carried)
		}
		op(ir.Sub, taken, sum, old)
		op(ir.Sub, carried, carried, taken)
		op(ir.Sub, taken, sum, taken)
		op(ir.Sub, old, old, taken)
		op(ir.Add, carried, old, carried)
	}
	asm.JumpIfAllZero(carried, fits)
	giveBack()
	asm.Spill(frame(laneSlot(0)), f64, term)
	a.callOut(request{Instr: ir.Instr{Op: ir.Reduce, Imm: uint64(a.vars[in.imm].reduction)}})
	asm.Jump(done)

	asm.Mark(fits)
	asm.Spill(level(len(sums)), f64, last)
	giveBack()
	asm.Mark(exact)
	for n, sum := range sums {
		if reg, ok := pinned(n); ok {
			asm.Move(reg, sum)
		} else {
			asm.Spill(level(n), f64, sum)
		}
	}
	asm.Mark(done)
}
