package vector

import (
	"slices"
	"strconv"

	"github.com/yonder-hpc/yonder/internal/box"
	"github.com/yonder-hpc/yonder/internal/kernel/engine"
	"github.com/yonder-hpc/yonder/internal/kernel/ir"
	"github.com/yonder-hpc/yonder/internal/kernel/isa"
)

// A layout is all that a kernel's machine code depends on.
type layout struct {
	*ir.Kernel
	engine.Traversal
	reductions []ir.Reduction
	streams    []stream
	sites      []site              // by access
	counters   [ir.MaxCounters]int // the stream of each that the code reads
	width      int                 // of a lane, in bytes
	lanes      int
	args       int
	leader     int  // the access that whole vectors are aligned for, or -1
	shifts     bool // some site has a phase
}

// A stream is a number that moves with the counters: the address shared by
// nearby accesses, or a counter itself.
type stream struct {
	access int // the first that uses it, or -1
	steps  [ir.MaxCounters]int
}

// A site is where an access lies.
type site struct {
	stream, disp int
	memory       int // the first access to the same memory
	strides      box.Point
	padded       bool
	leads        bool // it is the first to reach each line of its array, or component of one
	changes      bool // the kernel writes to this memory
	// phase, if not 0, is how many lanes past a cache line it starts. Such a load
	// is cheaper as a shift of the two lines, which its neighbours load too.
	phase int
}

// An access shares a stream if it is this close, so that displacements fit in 32 bits.
const maxDisplacement = 1 << 30

func newLayout(target *isa.Target, k *ir.Kernel, operands []engine.Operand, reductions []ir.Reduction) *layout {
	l := &layout{Kernel: k, Traversal: engine.Traverse(k, operands), reductions: reductions, width: 4}
	for i, o := range operands {
		s := site{padded: o.Padded, memory: slices.IndexFunc(operands, func(p engine.Operand) bool { return p.Memory == o.Memory })}
		s.stream = slices.IndexFunc(l.streams, func(t stream) bool {
			first := &operands[t.access]
			return first.Memory == o.Memory && first.Steps == o.Steps && max(o.Offset-first.Offset, first.Offset-o.Offset) < maxDisplacement && near(&k.Accesses[i], &k.Accesses[t.access])
		})
		if s.stream < 0 {
			s.stream, l.streams = len(l.streams), append(l.streams, stream{i, o.Steps})
		}
		for j, other := range operands {
			s.changes = s.changes || other.Memory == o.Memory && k.Accesses[j].Write
		}
		s.disp = o.Offset - operands[l.streams[s.stream].access].Offset
		for d, x := range k.Accesses[i].Index {
			if x.Dynamic {
				s.strides[d] = o.Strides[d]
			}
		}
		l.sites = append(l.sites, s)
	}
	var counted [ir.MaxCounters]bool
	for _, in := range k.Code {
		l.width = max(l.width, in.Type.Size())
		if in.Op == ir.Arg {
			l.args = max(l.args, int(in.Imm)+1)
		}
		if in.Op == ir.Counter && !counted[in.Imm] {
			counter := stream{access: -1}
			counter.steps[in.Imm], counted[in.Imm] = 1, true
			l.counters[in.Imm], l.streams = len(l.streams), append(l.streams, counter)
		}
	}
	l.lanes = target.Bytes / l.width
	l.leader = -1
	for i, a := range k.Accesses {
		if operands[i].Steps[l.Lane()] == a.Type.Size() && a.Type.Size() == l.width && (l.leader < 0 || a.Write && !k.Accesses[l.leader].Write) {
			l.leader = i
		}
	}
	if target.Bytes == cacheLine && len(k.Loops) == 0 && l.leader >= 0 {
		l.findPhases(operands)
	}
	l.findLeads()
	l.Kernel = l.keepInRegisters()
	return l
}

const cacheLine = 64

func (l *layout) findPhases(operands []engine.Operand) {
	lined := func(access int) bool {
		steps := operands[access].Steps
		steps[l.Lane()] -= l.width
		return operands[access].Padded && steps[l.Lane()] == 0 && l.Accesses[access].Type.Size() == l.width && l.sites[access].strides == box.Point{} &&
			!slices.ContainsFunc(steps[:], func(step int) bool { return step%cacheLine != 0 })
	}
	for i := range l.sites {
		s := &l.sites[i]
		hasNeighbour := slices.ContainsFunc(l.sites, func(t site) bool {
			return t.stream == s.stream && t.disp != s.disp && max(t.disp-s.disp, s.disp-t.disp) < cacheLine
		})
		if !l.Accesses[i].Write && hasNeighbour && lined(i) && lined(l.leader) {
			s.phase = (operands[i].Offset - operands[l.leader].Offset) & (cacheLine - 1) / l.width
			l.shifts = l.shifts || s.phase != 0
		}
	}
}

func (l *layout) findLeads() {
	for i := range l.sites {
		s, step := &l.sites[i], l.streams[l.sites[i].stream].steps[l.Lane()]
		s.leads = step > 0 && step <= 2*l.width && s.strides == box.Point{}
		for j, other := range l.sites {
			if other.stream == s.stream && other.disp > s.disp && sameComponent(&l.Accesses[i], &l.Accesses[j]) {
				s.leads = false
			}
		}
	}
}

func sameComponent(a, b *ir.Access) bool {
	return slices.EqualFunc(a.Index[:], b.Index[:], func(x, y ir.Index) bool { return !x.Fixed() || x == y })
}

// sharesAlong reports whether neighbouring points along an axis load some of the same cells.
func (l *layout) sharesAlong(axis int) bool {
	return slices.ContainsFunc(l.sites, func(s site) bool {
		step := l.streams[s.stream].steps[axis]
		return step != 0 && slices.ContainsFunc(l.sites, func(t site) bool { return t.stream == s.stream && t.disp == s.disp+step })
	})
}

// repeatable reports whether a point that runs twice stores the same values: the
// kernel reads no memory that it writes, and has no lanes that may sit idle.
func (l *layout) repeatable() bool {
	return !slices.ContainsFunc(l.Code, func(in ir.Instr) bool {
		return in.Op == ir.Loop || in.Op == ir.Load && (l.sites[in.Imm].changes || in.A != 0)
	})
}

// near reports whether two accesses look like neighbours. Others, such as a
// fixed row and the row of this time step, would need new code for each step.
func near(a, b *ir.Access) bool {
	for d := range a.Dims {
		if gap := a.Index[d].Const - b.Index[d].Const; max(gap, -gap) > 32 {
			return false
		}
	}
	return true
}

func (l *layout) appendKey(key []byte) []byte {
	key = ir.AppendInts(l.AppendCode(key), l.Lane(), l.Row(), l.Plane(), len(l.streams))
	for _, r := range l.reductions {
		key = append(key, byte(r.Op), byte(r.Type))
	}
	for _, s := range l.streams {
		key = ir.AppendInts(ir.AppendInts(key, s.steps[l.Lane()], s.steps[l.Row()], s.steps[l.Plane()]), s.steps[ir.MaxAxes:]...)
	}
	for _, s := range l.sites {
		key = ir.AppendInts(ir.AppendInts(key, s.stream, s.disp, s.memory, s.phase), s.strides[:]...)
		key = strconv.AppendBool(strconv.AppendBool(key, s.padded), s.leads)
	}
	return key
}

// keepInRegisters returns the kernel with each cell that an innermost loop
// updates in place, as in c[i][j] += a[i][k]*b[k][j], held in a variable.
func (l *layout) keepInRegisters() *ir.Kernel {
	if len(l.Loops) == 0 {
		return l.Kernel
	}
	k := *l.Kernel
	k.Code = []ir.Instr{{}}
	moved := make([]ir.Value, len(l.Code))
	add := func(in ir.Instr) ir.Value {
		k.Code = append(k.Code, in)
		return ir.Value(len(k.Code) - 1)
	}
	partner := ir.Partners(l.Code)
	var held []ir.Instr // the Stores of the loop being copied that become Sets
	for v := 1; v < len(l.Code); v++ {
		in := l.Code[v]
		in.A, in.B, in.C = moved[in.A], moved[in.B], moved[in.C]
		if in.Op == ir.Loop {
			held = l.invariantStores(l.Code[v+1:partner[v]], l.Loops[in.Imm].Counter)
			for i, store := range held {
				add(ir.Instr{Op: ir.Set, Type: store.Type, Imm: uint64(k.Vars + i), A: add(ir.Instr{Op: ir.Load, Type: store.Type, Imm: store.Imm})})
			}
		}
		if in.Op == ir.Load || in.Op == ir.Store {
			if i := slices.IndexFunc(held, func(store ir.Instr) bool { return l.sites[store.Imm] == l.sites[in.Imm] }); i >= 0 {
				in = ir.Instr{Op: map[ir.Op]ir.Op{ir.Load: ir.Get, ir.Store: ir.Set}[in.Op], Type: in.Type, A: in.B, Imm: uint64(k.Vars + i)}
			}
		}
		moved[v] = add(in)
		if in.Op == ir.End {
			for i, store := range held {
				store.B = add(ir.Instr{Op: ir.Get, Type: store.Type, Imm: uint64(k.Vars + i)})
				add(store)
			}
			k.Vars, held = k.Vars+len(held), nil
		}
	}
	return &k
}

// invariantStores returns the stores of a loop's body that stay at one cell, and
// are to memory that the body touches nowhere else.
func (l *layout) invariantStores(body []ir.Instr, counter int) (stores []ir.Instr) {
	for _, in := range body {
		if in.Op == ir.Loop {
			return nil
		}
		if in.Op != ir.Store || l.streams[l.sites[in.Imm].stream].steps[counter] != 0 {
			continue
		}
		here := l.sites[in.Imm]
		if !slices.ContainsFunc(stores, func(s ir.Instr) bool { return l.sites[s.Imm] == here }) && !slices.ContainsFunc(body, func(other ir.Instr) bool {
			return (other.Op == ir.Load || other.Op == ir.Store) && l.sites[other.Imm].memory == here.memory && (other.A != 0 || l.sites[other.Imm] != here)
		}) {
			stores = append(stores, in)
		}
	}
	return stores
}
