package vector

import (
	"math"
	"slices"

	"github.com/yonder-hpc/yonder/internal/elem"
	"github.com/yonder-hpc/yonder/internal/kernel/ir"
	"github.com/yonder-hpc/yonder/internal/kernel/isa"
)

const nowhere = -1

// An allocator gives registers to one pass's values as they are emitted. When
// none is free it evicts the value that is needed latest. At the edges of loops
// it empties them all, so that every way in finds the same.
type allocator struct {
	*emitter
	code    []instr
	now     int
	uses    [][]int // the places still to come at which each value is used
	regs    []int   // of each value, or nowhere
	fixed   []bool  // its register is a pinned one, which it only borrows
	slots   []int   // its offset in the frame, or nowhere
	holders [2][]value
	spilled int // slots so far
	busy    int // vector registers in use
}

func classOf(t elem.Type) int {
	if t == elem.Bool {
		return 1
	}
	return 0
}

func (e *emitter) newAllocator(code []instr) *allocator {
	a := &allocator{
		emitter: e, code: code, uses: make([][]int, len(code)), fixed: make([]bool, len(code)),
		regs: slices.Repeat([]int{nowhere}, len(code)), slots: slices.Repeat([]int{nowhere}, len(code)),
		holders: [2][]value{make([]value, e.target.Vectors-len(e.pinned)), make([]value, e.target.Masks)},
	}
	for v := range code {
		for _, arg := range code[v].args {
			if n := len(a.uses[arg]); arg != 0 && (n == 0 || a.uses[arg][n-1] != v) {
				a.uses[arg] = append(a.uses[arg], v)
			}
		}
	}
	return a
}

func (a *allocator) lastUse(v value) int {
	if len(a.uses[v]) == 0 {
		return 0
	}
	return a.uses[v][len(a.uses[v])-1]
}

// invariant reports whether v is a constant or argument, which is cheaper to
// broadcast again than to spill.
func (in *instr) invariant() bool { return in.op == ir.Const || in.op == ir.Arg }

// use returns the register that holds v, bringing it there if need be.
func (a *allocator) use(v value) isa.Reg {
	in := &a.code[v]
	if a.regs[v] == nowhere {
		if reg, ok := a.pinned[pinOf(in)]; ok && in.invariant() {
			a.borrow(v, reg)
		} else if in.invariant() {
			a.asm.Broadcast(a.take(v), in.typ, a.home(pinOf(in)))
		} else if in.reloadable {
			a.asm.Load(a.take(v), in.from, a.address(in), 1, in.masked)
		} else {
			a.asm.Fill(a.take(v), in.typ, frame(a.slots[v]))
		}
	}
	return isa.Reg(a.regs[v])
}

func (a *allocator) borrow(v value, reg isa.Reg) { a.regs[v], a.fixed[v] = int(reg), true }

// take gives v a register.
func (a *allocator) take(v value) isa.Reg {
	holders := a.holders[classOf(a.code[v].typ)]
	reg := slices.Index(holders, 0)
	if reg < 0 {
		latest := -1
		for r, held := range holders {
			next := a.uses[held][0]
			if a.code[held].invariant() && next > a.now {
				next += math.MaxInt32
			} else if a.code[held].reloadable {
				next += 3 * (next - a.now)
			}
			if next > latest {
				reg, latest = r, next
			}
		}
		a.evict(holders[reg])
	}
	holders[reg], a.regs[v] = v, reg
	if a.code[v].typ != elem.Bool && !a.code[v].invariant() {
		a.busy++
		a.pressure = max(a.pressure, a.busy)
	}
	return isa.Reg(reg)
}

func (a *allocator) evict(v value) {
	if in := &a.code[v]; !in.invariant() && !in.reloadable && a.slots[v] == nowhere {
		a.slots[v] = a.spillSlot(a.spilled)
		a.spilled++
		a.asm.Spill(frame(a.slots[v]), in.typ, isa.Reg(a.regs[v]))
	}
	a.release(v)
}

func (a *allocator) release(v value) {
	if in := &a.code[v]; a.regs[v] != nowhere && !a.fixed[v] {
		a.holders[classOf(in.typ)][a.regs[v]], a.regs[v] = 0, nowhere
		if in.typ != elem.Bool && !in.invariant() {
			a.busy--
		}
	}
}

// operands brings the current instruction's operands into registers.
func (a *allocator) operands() (regs [4]isa.Reg) {
	for i, arg := range a.code[a.now].args {
		if arg != 0 {
			regs[i] = a.use(arg)
		}
	}
	return regs
}

// retire frees the registers of operands that are not used again.
func (a *allocator) retire() {
	for _, arg := range a.code[a.now].args {
		if len(a.uses[arg]) > 0 && a.uses[arg][0] == a.now {
			if a.uses[arg] = a.uses[arg][1:]; len(a.uses[arg]) == 0 {
				a.release(arg)
			}
		}
	}
}

// result returns the register for the current instruction's value: that of a
// variable, if the value is about to replace one that is no longer needed.
func (a *allocator) result() isa.Reg {
	v := value(a.now)
	if set := &a.code[a.lastUse(v)]; set.op == ir.Set && a.free(set.imm, a.lastUse(v)) {
		if reg, ok := a.pinned[pinOf(set)]; ok {
			a.borrow(v, reg)
			return reg
		}
	}
	return a.take(v)
}

// free reports whether a variable's register can be overwritten now rather than at until.
func (a *allocator) free(id uint64, until int) bool {
	reg, ok := a.pinned[pin{op: ir.Get, imm: id}]
	for v := 1; v < a.now && ok; v++ {
		if a.fixed[v] && a.regs[v] == int(reg) && len(a.uses[v]) > 0 {
			return false
		}
	}
	return ok && !a.between(until, func(in *instr) bool { return (in.op == ir.Get || in.op == ir.Set) && in.imm == id || in.isControl() })
}

func (in *instr) isControl() bool { return in.op >= ir.Loop && in.op <= ir.End }

func (a *allocator) between(until int, test func(*instr) bool) bool {
	for v := a.now + 1; v < until; v++ {
		if test(&a.code[v]) {
			return true
		}
	}
	return false
}

// empty spills every live value.
func (a *allocator) empty() {
	for _, holders := range a.holders {
		for _, held := range holders {
			if held != 0 {
				a.evict(held)
			}
		}
	}
}
