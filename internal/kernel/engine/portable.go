package engine

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/yonder-hpc/yonder/internal/box"
	"github.com/yonder-hpc/yonder/internal/elem"
	"github.com/yonder-hpc/yonder/internal/kernel/ir"
)

// Portable is the engine that needs no generated code. It applies each
// instruction to a strip of lanes before it goes on to the next.
type Portable struct{}

const stripLanes = 256

// Name returns "portable".
func (Portable) Name() string { return "portable" }

type portableProgram struct {
	*ir.Kernel
	Traversal
	operands []Operand
	strips   []int // which strip of the scratch memory holds each value
	count    int   // of strips; the variables' come first
	partner  []int // for each Loop and While its End, and for each End its Loop
}

// Bind implements Engine.
func (Portable) Bind(k *ir.Kernel, operands []Operand, _ []ir.Reduction) (Program, error) {
	p := &portableProgram{Kernel: k, Traversal: Traverse(k, operands), operands: operands, count: k.Vars}
	if k.Domain.Len(p.Lane()) == 1 && k.Axes > 0 {
		p.Order[ir.MaxAxes-1], p.Order[ir.MaxAxes-2] = p.Row(), p.Lane()
	}
	p.partner = ir.Partners(k.Code)
	last := ir.LastUses(k.Code, p.partner)
	p.strips = make([]int, len(k.Code))
	dying := make([][]int, len(k.Code))
	var free []int
	for v, in := range k.Code {
		if v == 0 || in.Op.IsEffect() {
			free = append(free, dying[v]...)
			continue
		}
		if n := len(free); n > 0 {
			p.strips[v], free = free[n-1], free[:n-1]
		} else {
			p.strips[v] = p.count
			p.count++
		}
		dying[last[v]] = append(dying[last[v]], p.strips[v])
		free = append(free, dying[v]...)
	}
	return p, nil
}

func (p *portableProgram) Describe() string { return fmt.Sprintf("portable, strips of %d", stripLanes) }

func (*portableProgram) Thickness() int { return 1 }

func (p *portableProgram) Run(w *Worker, points box.Box) {
	w.Scratch = slices.Grow(w.Scratch[:0], p.count*stripLanes)[:p.count*stripLanes]
	var c ir.Counts
	o := p.Order
	for c[o[0]] = points.Lo[o[0]]; c[o[0]] < points.Hi[o[0]]; c[o[0]]++ {
		for c[o[1]] = points.Lo[o[1]]; c[o[1]] < points.Hi[o[1]]; c[o[1]]++ {
			for c[o[2]] = points.Lo[o[2]]; c[o[2]] < points.Hi[o[2]]; c[o[2]]++ {
				for c[o[3]] = points.Lo[o[3]]; c[o[3]] < points.Hi[o[3]]; c[o[3]] += stripLanes {
					p.runStrip(w, &c, min(stripLanes, points.Hi[o[3]]-c[o[3]]))
				}
			}
		}
	}
}

func (p *portableProgram) runStrip(w *Worker, counters *ir.Counts, lanes int) {
	strip := func(i int) []uint64 { return w.Scratch[i*stripLanes:][:lanes] }
	w.Check()
	for v := 1; v < len(p.Code); v++ {
		in := &p.Code[v]
		out, a, b, c := strip(p.strips[v]), strip(p.strips[in.A]), strip(p.strips[in.B]), strip(p.strips[in.C])
		switch in.Op {
		case ir.Const:
			ramp(out, in.Imm, 0)
		case ir.Arg:
			ramp(out, w.Args[in.Imm], 0)
		case ir.Counter:
			ramp(out, uint64(counters[in.Imm]), 0)
			if int(in.Imm) == p.Lane() {
				ramp(out, out[0], 1)
			}
		case ir.Offset:
			stride := uint64(p.operands[in.Imm/box.MaxDims].Strides[in.Imm%box.MaxDims])
			for i := range out {
				if out[i] = a[i] * stride; in.B != 0 {
					out[i] += b[i]
				}
			}
		case ir.Load:
			p.transfer(in, counters, out, a)
		case ir.Store:
			p.transfer(in, counters, b, a)
		case ir.Get:
			copy(out, strip(int(in.Imm)))
		case ir.Set:
			copy(strip(int(in.Imm)), a)
		case ir.Reduce:
			for _, x := range a {
				w.Accumulators[in.Imm].Join(x)
			}
		case ir.Loop:
			counters[p.Loops[in.Imm].Counter] = 0
		case ir.While:
			if !slices.Contains(a, 1) {
				v = p.partner[v]
			}
		case ir.End:
			loop := p.Loops[p.Code[p.partner[v]].Imm]
			if counters[loop.Counter]++; counters[loop.Counter] < loop.Count {
				v = p.partner[v]
				w.Check()
			}
		default:
			Compute(in, p.Code[in.A].Type, out, a, b, c)
		}
	}
}

func ramp(out []uint64, first, step uint64) {
	for i := range out {
		out[i] = first + uint64(i)*step
	}
}

// transfer loads or stores a strip.
func (p *portableProgram) transfer(in *ir.Instr, counters *ir.Counts, values, offsets []uint64) {
	operand := &p.operands[in.Imm]
	memory, at, step := *operand.Memory, operand.Offset, operand.Steps[p.Lane()]
	for c, count := range counters {
		at += count * operand.Steps[c]
	}
	for i := range values {
		here := at + i*step
		if in.A != 0 {
			here += int(offsets[i])
		}
		switch {
		case in.Op == ir.Store:
			in.Type.Store(memory[here:], values[i])
		case in.Type == elem.Float64:
			values[i] = binary.NativeEndian.Uint64(memory[here:])
		case in.Type == elem.Float32:
			values[i] = uint64(binary.NativeEndian.Uint32(memory[here:]))
		default:
			values[i] = in.Type.Load(memory[here:])
		}
	}
}
