package gpuengine

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/yonder-hpc/yonder/internal/box"
	"github.com/yonder-hpc/yonder/internal/elem"
	"github.com/yonder-hpc/yonder/internal/kernel/engine"
	"github.com/yonder-hpc/yonder/internal/kernel/ir"
)

// A writer makes a program's source, and lays out its words as it goes. No text
// of the user's goes into it.
//
// Value n is vn, variable n is wn, counter n is cn, memory n is mn, base n is
// pn, and reduction n is rn. Along the march, t counts a thread's points.
type writer struct {
	*Program
	k          *ir.Kernel
	operands   []engine.Operand
	reductions []ir.Reduction

	written []bool // by memory
	bases   []base
	baseOf  []int // by access
}

// A base is a pointer shared by accesses that move together. On a march the gaps
// between them are in the source, which lets the compiler see when one point's cell
// is the next one's neighbour. Otherwise they are words, so that the pieces of a
// nest at its edges can share a build.
type base struct {
	access  int // the first
	memory  int
	offset  string
	strides [box.MaxDims]string // in cells
}

func (p *Program) write(k *ir.Kernel, operands []engine.Operand, reductions []ir.Reduction) string {
	w := &writer{Program: p, k: k, operands: operands, reductions: reductions}
	for i := range k.Accesses {
		w.baseOf = append(w.baseOf, w.findBase(i))
	}
	body := w.body()

	var s strings.Builder
	s.WriteString(helpers + w.mathFunctions())
	if p.reductions > 0 {
		s.WriteString(reduceSource)
	}
	if p.steps > 1 {
		s.WriteString("UNROLLED_")
	}
	s.WriteString("KERNEL run(")
	for m := range p.twins {
		fmt.Fprintf(&s, "GLOBAL %su8 *RESTRICT m%d, ", w.qualifier(m), m)
	}
	if p.reductions > 0 {
		s.WriteString("GLOBAL u32 *RESTRICT totals, ")
	}
	s.WriteString("WORDS) {\n" + w.beginReductions() + w.points() + w.pointers())
	if p.steps == 1 {
		s.WriteString("const int t = 0;\n" + body)
	} else {
		fmt.Fprintf(&s, marchLoops, countWord+march, p.steps, body)
	}
	s.WriteString("}\n" + w.endReductions() + "}\n")
	return s.String()
}

// A thread with all its points takes them with no test between, so that their loads can all go first.
const marchLoops = `if (W(%[1]d) - z >= %[2]d) {
#pragma unroll
for (int t = 0; t < %[2]d; t++) {
%[3]s}
} else {
#pragma unroll 1
for (int t = 0; t < W(%[1]d) - z; t++) {
%[3]s}
}
`

func (w *writer) qualifier(memory int) string {
	if w.written[memory] {
		return ""
	}
	return "const "
}

// word returns an expression for a number that is passed with each launch.
func (w *writer) word(n int) string {
	w.words = append(w.words, int64(n))
	return fmt.Sprintf("W(%d)", len(w.words)-1)
}

func (w *writer) findBase(access int) int {
	a, o := &w.k.Accesses[access], &w.operands[access]
	memory := slices.Index(w.twins, o.Twin)
	if memory < 0 {
		memory, w.twins, w.written = len(w.twins), append(w.twins, o.Twin), append(w.written, false)
	}
	w.written[memory] = w.written[memory] || a.Write
	if i := slices.IndexFunc(w.bases, func(b base) bool { return b.memory == memory && w.near(access, b.access) }); i >= 0 {
		return i
	}
	b := base{access: access, memory: memory, offset: w.word(o.Offset)}
	for d := range a.Dims {
		if b.strides[d] = "1"; d < a.Dims-1 || o.Strides[d] != a.Type.Size() {
			b.strides[d] = w.word(o.Strides[d] / a.Type.Size())
		}
	}
	w.bases = append(w.bases, b)
	return len(w.bases) - 1
}

// near reports whether two accesses to one memory can share a base.
func (w *writer) near(i, j int) bool {
	const few = 32
	a, b, apart := &w.k.Accesses[i], &w.k.Accesses[j], w.operands[i].Offset-w.operands[j].Offset
	for d := range a.Dims {
		gap := a.Index[d].Const - b.Index[d].Const
		if apart -= gap * w.operands[i].Strides[d]; a.Index[d].Coef != b.Index[d].Coef || w.steps > 1 && max(gap, -gap) > few {
			return false
		}
	}
	return (apart == 0 || w.steps == 1) && a.Type == b.Type && a.Dims == b.Dims && w.operands[i].Strides == w.operands[j].Strides
}

// points opens the block that a thread runs at each of its places. With
// reductions there are too few groups for all, and each takes several.
func (w *writer) points() string {
	var s strings.Builder
	fmt.Fprintf(&s, "const int laneBits = W(%d), rowBits = W(%d), depth = THREADS >> (laneBits + rowBits);\n", laneBitsWord, rowBitsWord)
	if w.k.Axes == roles {
		fmt.Fprintf(&s, "for (i64 w = 0; w < W(%d); w++)\n", countWord+outer)
	}
	places := [...]struct{ name, first, step string }{
		lane:  {"x", fmt.Sprintf("(GROUP_X << laneBits) + (THREAD & ((1 << laneBits) - 1)) - W(%d)", leadWord), "GROUPS_X << laneBits"},
		row:   {"y", "(GROUP_Y << rowBits) + ((THREAD >> laneBits) & ((1 << rowBits) - 1))", "GROUPS_Y << rowBits"},
		march: {"z", fmt.Sprintf("(GROUP_Z * depth + (THREAD >> (laneBits + rowBits))) * %d", w.steps), fmt.Sprint("GROUPS_Z * depth * ", w.steps)},
		outer: {name: "w"},
	}
	for _, role := range []int{march, row, lane} {
		if p := places[role]; w.Program.reductions > 0 {
			fmt.Fprintf(&s, "for (i64 %[1]s = %[2]s; %[1]s < W(%[3]d); %[1]s += %[4]s)\n", p.name, p.first, countWord+role, p.step)
		} else {
			fmt.Fprintf(&s, "for (i64 %[1]s = %[2]s, once = 1; once && %[1]s < W(%[3]d); once = 0)\n", p.name, p.first, countWord+role)
		}
	}
	s.WriteString("if (x >= 0) {\n")
	for role, axis := range w.axes {
		if axis < w.k.Axes {
			fmt.Fprintf(&s, "const i64 c%d = W(%d) + %s;\n", axis, firstWord+role, places[role].name)
		} else {
			fmt.Fprintf(&s, "const i64 c%d = 0;\n", axis)
		}
	}
	return s.String()
}

// pointers declares each base at the thread's first point.
func (w *writer) pointers() string {
	var s strings.Builder
	for i, b := range w.bases {
		a := &w.k.Accesses[b.access]
		var cells sum
		for d := range a.Dims {
			var index sum
			for axis, coef := range a.Index[d].Coef[:ir.MaxAxes] {
				index.add(coef, fmt.Sprint("c", axis))
			}
			cells.addProduct(index, b.strides[d])
		}
		pointer := fmt.Sprintf("GLOBAL %s%s *", w.qualifier(b.memory), typeName(a.Type))
		fmt.Fprintf(&s, "%sp%d = (%[1]s)(m%[3]d + (%[4]s + (%[5]v) * %[6]d));\n", pointer, i, b.memory, b.offset, cells, a.Type.Size())
	}
	return s.String()
}

// cell returns what a Load or Store touches.
func (w *writer) cell(in *ir.Instr) string {
	a, b := &w.k.Accesses[in.Imm], &w.bases[w.baseOf[in.Imm]]
	var cells sum
	if w.steps == 1 && int(in.Imm) != b.access {
		cells.add(1, w.word((w.operands[in.Imm].Offset-w.operands[b.access].Offset)/a.Type.Size()))
	}
	for d := range a.Dims {
		var index sum
		x := &a.Index[d]
		if w.steps > 1 {
			index.add(x.Const-w.k.Accesses[b.access].Index[d].Const, "1")
			index.add(x.Coef[w.axes[march]], "(i64)t")
		}
		for counter := ir.MaxAxes; counter < ir.MaxCounters; counter++ {
			index.add(x.Coef[counter], fmt.Sprint("c", counter))
		}
		cells.addProduct(index, b.strides[d])
	}
	if in.A != 0 {
		cells.add(1, name(in.A))
	}
	return fmt.Sprintf("p%d[%v]", w.baseOf[in.Imm], cells)
}

// A sum is the terms of an integer expression.
type sum []string

func (s *sum) add(coef int, term string) {
	switch {
	case coef == 1:
		*s = append(*s, term)
	case coef != 0 && term == "1":
		*s = append(*s, fmt.Sprint(coef))
	case coef != 0:
		*s = append(*s, fmt.Sprintf("%d * %s", coef, term))
	}
}

func (s *sum) addProduct(terms sum, factor string) {
	if len(terms) > 0 {
		*s = append(*s, fmt.Sprintf("(%v) * %s", terms, factor))
	}
}

func (s sum) String() string { return cmp.Or(strings.Join(s, " + "), "0") }

func name(v ir.Value) string { return fmt.Sprint("v", v) }

// body returns the statements for one point. All names are declared first, since
// the intermediate form has no scopes.
func (w *writer) body() string {
	var declarations, s strings.Builder
	locals := map[string]elem.Type{}
	for v := 1; v < len(w.k.Code); v++ {
		in := &w.k.Code[v]
		switch in.Op {
		case ir.Nop:
		case ir.Store:
			fmt.Fprintf(&s, "%s = %s;\n", w.cell(in), name(in.B))
		case ir.Set:
			locals[fmt.Sprint("w", in.Imm)] = in.Type
			fmt.Fprintf(&s, "w%d = %s;\n", in.Imm, name(in.A))
		case ir.Reduce:
			s.WriteString(w.reduce(in))
		case ir.Loop:
			loop := w.k.Loops[in.Imm]
			locals[fmt.Sprint("c", loop.Counter)] = elem.Int64
			fmt.Fprintf(&s, "for (c%[1]d = 0; c%[1]d < %[2]s; c%[1]d++) {\n", loop.Counter, w.word(loop.Count))
		case ir.While:
			fmt.Fprintf(&s, "if (!%s) break;\n", name(in.A))
		case ir.End:
			s.WriteString("}\n")
		default:
			if locals[name(ir.Value(v))] = in.Type; in.Op == ir.Get {
				locals[fmt.Sprint("w", in.Imm)] = in.Type
			}
			fmt.Fprintf(&s, "v%d = %s;\n", v, w.value(in))
		}
	}
	for _, local := range slices.Sorted(maps.Keys(locals)) {
		fmt.Fprintf(&declarations, "%s %s = 0; ", typeName(locals[local]), local)
	}
	return declarations.String() + "\n" + s.String()
}

// value returns the expression for an instruction that is no effect.
func (w *writer) value(in *ir.Instr) string {
	switch in.Op {
	case ir.Const:
		return constant(in.Type, in.Imm)
	case ir.Arg:
		w.args[len(w.words)] = int(in.Imm)
		return fromBits(in.Type, w.word(0))
	case ir.Counter:
		if int(in.Imm) == w.axes[march] {
			return fmt.Sprintf("c%d + t", in.Imm)
		}
		return fmt.Sprint("c", in.Imm)
	case ir.Offset:
		var cells sum
		cells.add(1, fmt.Sprintf("(i64)%s * %s", name(in.A), w.bases[w.baseOf[in.Imm/box.MaxDims]].strides[in.Imm%box.MaxDims]))
		if in.B != 0 {
			cells.add(1, name(in.B))
		}
		return cells.String()
	case ir.Load:
		return w.cell(in)
	case ir.Get:
		return fmt.Sprint("w", in.Imm)
	case ir.Math:
		return w.callMath(in)
	}
	return arithmetic(in.Op, in.Type, w.k.Code[in.A].Type, name(in.A), name(in.B), name(in.C))
}
