package vector

import (
	"github.com/yonder-hpc/yonder/internal/box"
	"github.com/yonder-hpc/yonder/internal/elem"
	"github.com/yonder-hpc/yonder/internal/kernel/ir"
	"github.com/yonder-hpc/yonder/internal/kernel/isa"
)

// Operations beyond those of package ir.
const (
	laneNumbers ir.Op = ir.End + 1 + iota // 0, 1, 2, ...
	lanesInUse                            // the edge's mask
	widenHigh                             // as isa.Assembler.WidenHigh
	shift                                 // as isa.Assembler.Shift, from lane imm
	prefetch                              // the line at a transfer's address
	askGo                                 // does op number imm>>32 with Imm imm
	commitSum                             // ends an exact sum's addition, whose variables start at imm
)

type value int32

// An instr is an operation that the target has, or that the emitter expands.
type instr struct {
	op ir.Op
	// The type of the result's register, Bool only in a mask register, and that
	// of the first operand. In a transfer, from is the type in memory.
	typ, from    elem.Type
	args         [4]value
	imm          uint64
	stream, disp int
	masked       bool // a transfer keeps to the edge's lanes
	reloadable   bool // a plain load of memory that never changes, which need not be spilled
	epoch        int  // keeps a load from being shared across a store
}

func (in *instr) hasResult() bool {
	return !in.op.IsEffect() || in.op > ir.End && in.op != commitSum && in.op != prefetch
}

// A block is how many planes, rows and vectors one pass of the code covers. Their
// operations are independent, which hides latency, and they share loads.
type block struct{ planes, rows, vectors int }

var single = block{1, 1, 1}

func (b block) size() int { return b.planes * b.rows * b.vectors }

// A variable is a vector that the code assigns. Those of reductions last for the whole call.
type variable struct {
	typ       elem.Type
	reduction int  // or -1
	exact     bool // it holds part of an exact sum
}

// A lowerer turns a kernel into instrs, for the inside of a row or for its edge.
type lowerer struct {
	*layout
	target     *isa.Target
	block      block
	ends       ends
	vars       []variable // the kernel's for each copy in the block, then the reductions'
	firsts     map[int]int
	looksAhead bool // the code prefetches along its rows

	edge   bool
	code   []instr
	shared map[instr]value
	epochs map[int]int // by memory
	copies [][]value   // the kernel's values in each
}

func newLowerer(target *isa.Target, l *layout, b block) *lowerer {
	return &lowerer{layout: l, target: target, block: b, vars: make([]variable, l.Vars*b.size()), firsts: map[int]int{}}
}

func (w *lowerer) add(in instr) value {
	w.code = append(w.code, in)
	return value(len(w.code) - 1)
}

func (w *lowerer) share(in instr) value {
	v, ok := w.shared[in]
	if !ok {
		v = w.add(in)
		w.shared[in] = v
	}
	return v
}

// lower returns the code for one pass.
func (w *lowerer) lower(edge bool) []instr {
	w.edge, w.code, w.shared, w.copies = edge, make([]instr, 1), map[instr]value{}, nil
	for range w.block.size() {
		w.copies = append(w.copies, make([]value, len(w.Code)))
	}
	for start := 1; start < len(w.Code); start++ {
		end := start
		for end < len(w.Code) && w.Code[end].Op < ir.Loop {
			end++
		}
		for n := range w.copies {
			w.epochs = map[int]int{}
			for v := start; v < end; v++ {
				w.copies[n][v] = w.lowerOne(n, w.Code[v])
			}
		}
		if start = end; end < len(w.Code) {
			w.lowerControl(w.Code[end])
		}
	}
	return w.schedule(withoutDeadCode(w.code))
}

func (w *lowerer) lowerControl(in ir.Instr) {
	control := instr{op: in.Op, imm: in.Imm}
	for n := 0; n < len(w.copies) && in.Op == ir.While; n++ {
		running := w.copies[n][in.A]
		if w.edge {
			running = w.op(ir.And, elem.Bool, running, w.inUse())
		}
		if n > 0 {
			running = w.op(ir.Or, elem.Bool, running, control.args[0])
		}
		control.args[0] = running
	}
	w.add(control)
	clear(w.shared)
}

// lowerOne lowers an instruction for the n-th copy in the block.
func (w *lowerer) lowerOne(n int, in ir.Instr) value {
	values := w.copies[n]
	a, b, c, t := values[in.A], values[in.B], values[in.C], in.Type
	switch in.Op {
	case ir.Const:
		return w.fromNumber(t, w.constant(w.numberType(t), in.Imm))
	case ir.Arg:
		return w.fromNumber(t, w.share(instr{op: ir.Arg, typ: w.numberType(t), imm: in.Imm}))
	case ir.Counter:
		s := w.counters[in.Imm]
		v := w.share(instr{op: ir.Counter, typ: t, stream: s})
		if int(in.Imm) == w.Lane() {
			v = w.op(ir.Add, t, v, w.share(instr{op: laneNumbers, typ: t}))
		}
		if further := w.distance(n, s); further != 0 {
			v = w.op(ir.Add, t, v, w.constant(t, uint64(further)))
		}
		return v
	case ir.Offset:
		v := w.op(ir.Mul, t, a, w.constant(t, uint64(w.sites[in.Imm/box.MaxDims].strides[in.Imm%box.MaxDims])))
		if b != 0 {
			v = w.op(ir.Add, t, v, b)
		}
		return v
	case ir.Load, ir.Store:
		return w.transfer(in, n, a, b)
	case ir.Get, ir.Set:
		id := int(in.Imm)*len(w.copies) + n
		w.vars[id] = variable{typ: w.numberType(t), reduction: -1}
		if in.Op == ir.Get {
			return w.fromNumber(t, w.get(id))
		}
		w.set(id, w.toNumber(t, a))
		return 0
	case ir.Reduce:
		w.reduce(int(in.Imm), a)
		return 0
	case ir.Select:
		return w.pick(t, a, b, c)
	case ir.Convert:
		return w.convert(t, w.Code[in.A].Type, a)
	case ir.Bitcast:
		return a
	case ir.Math:
		return w.ask(in, t, a, b, c)
	}
	if in.Op.IsComparison() {
		return w.compare(in.Op, w.Code[in.A].Type, a, b)
	}
	return w.op(in.Op, t, a, b)
}

// distance returns how far along a stream the n-th copy in the block lies.
func (w *lowerer) distance(n, stream int) int {
	b, steps := w.block, &w.streams[stream].steps
	return n/(b.rows*b.vectors)*steps[w.Plane()] + n/b.vectors%b.rows*steps[w.Row()] + n%b.vectors*w.lanes*steps[w.Lane()]
}

func (w *lowerer) get(id int) value {
	return w.add(instr{op: ir.Get, typ: w.vars[id].typ, imm: uint64(id)})
}

func (w *lowerer) set(id int, v value) {
	w.add(instr{op: ir.Set, typ: w.vars[id].typ, args: [4]value{v}, imm: uint64(id)})
}

func (w *lowerer) transfer(in ir.Instr, n int, offsets, stored value) value {
	s, t := w.sites[in.Imm], in.Type
	stride := w.streams[s.stream].steps[w.Lane()] / t.Size()
	out := instr{op: in.Op, typ: inRegister(t), from: t, args: [4]value{offsets}, stream: s.stream, disp: s.disp + w.distance(n, s.stream)}
	out.masked = w.edge && (in.Op == ir.Store || !s.padded || offsets != 0 || stride < 0 || stride > 2)
	overlaps := w.edge && w.ends == overlapping && offsets == 0 && (stride == 1 || in.Op == ir.Load)
	if overlaps {
		out.masked = false
	}
	if w.looksAhead && s.leads {
		w.share(instr{op: prefetch, stream: s.stream, disp: out.disp + w.lookAhead(s.stream)})
	}
	if t == elem.Bool {
		out.typ, out.from = elem.Int32, elem.Uint8
	}
	if in.Op == ir.Store {
		if out.args[1] = stored; t == elem.Bool {
			out.args[1] = w.pick(elem.Int32, stored, w.constant(elem.Int32, 1), w.constant(elem.Int32, 0))
		}
		if overlaps && !w.repeatable() {
			old := out
			old.op, old.args = ir.Load, [4]value{}
			out.args[1] = w.pick(out.typ, w.inUse(), out.args[1], w.add(old))
		}
		w.epochs[s.memory]++
		w.add(out)
		return 0
	}
	out.epoch = w.epochs[s.memory]
	out.reloadable = !s.changes && offsets == 0 && len(w.Loops) == 0 && stride == 1 && w.target.Transfers(true, out.from, stride, w.width, out.masked)
	if t == elem.Bool {
		return w.compare(ir.Ne, elem.Int32, w.share(out), w.constant(elem.Int32, 0))
	}
	if s.phase != 0 {
		out.disp -= s.phase * w.width
		low := w.share(out)
		out.disp += cacheLine
		return w.share(instr{op: shift, typ: t, args: [4]value{low, w.share(out)}, imm: uint64(s.phase)})
	}
	return w.share(out)
}

func (w *lowerer) inUse() value { return w.share(instr{op: lanesInUse, typ: w.maskType()}) }

// accumulator returns the first of a reduction's variables.
func (w *lowerer) accumulator(reduction, count int, v variable) int {
	first, ok := w.firsts[reduction]
	if !ok {
		first, w.firsts[reduction] = len(w.vars), len(w.vars)
		for range count {
			w.vars = append(w.vars, v)
		}
	}
	return first
}

func (w *lowerer) reduce(reduction int, x value) {
	r := w.reductions[reduction]
	t := r.Type
	if t == elem.Bool {
		x, t = w.toNumber(t, x), w.numberType(t)
	}
	if w.edge {
		x = w.pick(t, w.inUse(), x, w.constant(t, r.Identity()))
	}
	if r.Exact() {
		w.sumExactly(reduction, t, x)
		return
	}
	id := w.accumulator(reduction, 1, variable{typ: inRegister(t), reduction: reduction})
	w.set(id, w.op(r.Op, t, w.get(id), x))
}

func withoutDeadCode(code []instr) []instr {
	live := make([]bool, len(code))
	for v := len(code) - 1; v > 0; v-- {
		if !live[v] && code[v].hasResult() {
			code[v] = instr{}
		}
		for _, arg := range code[v].args {
			live[arg] = true
		}
	}
	return code
}
