package eval

import (
	"slices"

	"github.com/yonder-hpc/yonder/internal/box"
	"github.com/yonder-hpc/yonder/internal/kernel/ir"
	"github.com/yonder-hpc/yonder/internal/kernel/sched"
)

// A rootSet has a bit for each of a nest's first inputs, one for all the rest,
// and one for the cells of its tables.
type rootSet uint64

const (
	laterInputs rootSet = 1 << 62
	tableCells  rootSet = 1 << 63
)

func rootOf(input int) rootSet { return min(rootSet(1)<<min(input, 63), laterInputs) }

// A uniform is a scalar that is the same in all iterations of a nest, and is
// computed afresh each time that the nest is reached. Its operation is
// arithmetic on earlier uniforms, a Const, an Arg that is the frame's slot Imm,
// or a Load from a table.
type uniform struct {
	ir.Instr
	table *sched.Array
	index [box.MaxDims]ir.Value
	limit int // if not 0, an index that must stay below this
}

// A table is a small array whose cells a nest reads as uniforms.
type table struct {
	*sched.Array
	writes, call int // when the nest was lifted
}

func (l *lifter) uniform(u uniform) ir.Value {
	id, ok := l.uniformIDs[u]
	if !ok {
		id = ir.Value(len(l.uniforms))
		l.uniforms, l.uniformIDs[u] = append(l.uniforms, u), id
	}
	return id
}

func (l *lifter) uniformOf(v value) ir.Value {
	if v.node != 0 {
		return v.node
	}
	return l.uniform(uniform{Instr: ir.Instr{Op: ir.Const, Type: v.typ, Imm: v.bits}})
}

// deriveUniform records how a known result came from the nest's inputs.
func (l *lifter) deriveUniform(result *value, in ir.Instr, args []value) {
	for i := range args {
		result.roots |= args[i].roots
	}
	if result.roots == 0 {
		return
	}
	operands := [3]*ir.Value{&in.A, &in.B, &in.C}
	for i := range args {
		*operands[i] = l.uniformOf(args[i])
	}
	result.node = l.uniform(uniform{Instr: in})
}

// guard has the nest lifted again if an index that is in range now leaves it.
func (l *lifter) guard(i value, length int) {
	if i.roots&^l.consulted != 0 {
		u := &l.uniforms[i.node]
		if u.limit == 0 || length < u.limit {
			u.limit = length
		}
	}
}

func (l *lifter) isTable(a *sched.Array) bool {
	return a.Small() && !l.written[a] && !l.m.volatile[a]
}

func (l *lifter) useTable(a *sched.Array) {
	if !slices.ContainsFunc(l.tables, func(t table) bool { return t.Array == a }) {
		l.tables = append(l.tables, table{a, a.Writes, l.m.calls})
	}
}

func (l *lifter) readTable(a *sched.Array, index [box.MaxDims]value) value {
	l.useTable(a)
	u := uniform{Instr: ir.Instr{Op: ir.Load, Type: a.Type}, table: a}
	v := constant(a.Type, l.m.queue.Read(a, knownCell(index)))
	v.roots = tableCells
	for d, i := range index {
		u.index[d] = l.uniformOf(i)
		v.roots |= i.roots
	}
	v.node = l.uniform(u)
	return v
}

// stopReadingAsTable notes that the nest writes an array.
func (l *lifter) stopReadingAsTable(a *sched.Array, index [box.MaxDims]value) {
	news := !l.written[a] && slices.ContainsFunc(index[:], func(i value) bool { return i.hint() != nil && i.hint().scatters })
	if l.written[a] = true; news || slices.ContainsFunc(l.tables, func(t table) bool { return t.Array == a }) {
		panic(restart{})
	}
}

// pruneUniforms turns off those that no argument or guard needs.
func (n *nest) pruneUniforms() {
	needed := make([]bool, len(n.uniforms))
	for _, k := range n.kernels {
		for _, arg := range k.args {
			needed[arg] = true
		}
	}
	for i := len(n.uniforms) - 1; i > 0; i-- {
		if u := &n.uniforms[i]; needed[i] || u.limit != 0 {
			needed[u.A], needed[u.B], needed[u.C] = true, true, true
			for _, index := range u.index {
				needed[index] = true
			}
			n.computed = append(n.computed, ir.Value(i))
		}
	}
	slices.Reverse(n.computed)
	n.values = make([]uint64, len(n.uniforms))
}

// refresh computes a nest's uniforms, and reports whether the nest still holds.
func (m *Machine) refresh(n *nest) bool {
	if n.expands != 0 && n.expands != m.calls {
		return false
	}
	for i := range n.tables {
		t := &n.tables[i]
		rewritten := t.call == m.calls && t.writes != t.Writes
		if rewritten && t.Type.IsFloat() {
			// Reading it on every rank would stop the queue at each step.
			m.volatile[t.Array] = true
			return false
		}
		if n.pinned&tableCells != 0 && (rewritten || t.call != m.calls) {
			return false
		}
		t.writes, t.call = t.Writes, m.calls
	}
	values := n.values
	for _, i := range n.computed {
		switch u := &n.uniforms[i]; u.Op {
		case ir.Const:
			values[i] = u.Imm
		case ir.Arg:
			values[i] = m.stack[m.base+int(u.Imm)].bits
		case ir.Load:
			var cell box.Point
			for d, index := range u.index {
				cell[d] = int(values[index])
			}
			values[i] = m.queue.Read(u.table, cell)
		default:
			values[i] = ir.Eval(&u.Instr, n.uniforms[u.A].Type, values[u.A], values[u.B], values[u.C])
		}
		if limit := n.uniforms[i].limit; limit != 0 && values[i] >= uint64(limit) {
			return false
		}
	}
	return true
}
