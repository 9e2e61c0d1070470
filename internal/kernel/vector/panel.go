package vector

import (
	"slices"

	"github.com/yonder-hpc/yonder/internal/box"
	"github.com/yonder-hpc/yonder/internal/kernel/engine"
	"github.com/yonder-hpc/yonder/internal/kernel/ir"
	"github.com/yonder-hpc/yonder/internal/kernel/native"
	"github.com/yonder-hpc/yonder/internal/view"
)

// A panel is a contiguous copy of what a loop reads down the columns of an array,
// the same for every row of a strip, as a product reads its second factor. In
// the array each trip would touch another page.

const (
	maxPanel       = 1 << 20
	rowsWorthPanel = 32
)

// panelRow returns the bytes of an access that one trip reads across a strip.
func (p *program) panelRow(access int) int {
	return p.block.vectors * p.lanes * p.Accesses[access].Type.Size()
}

// withPanels returns the operands with some read from panels, and which those are.
func (p *program) withPanels() (operands []engine.Operand, panels []int) {
	if len(p.Loops) != 1 || p.block.vectors == 1 || p.Has(ir.While) || p.Domain.Len(p.Row()) < rowsWorthPanel {
		return nil, nil
	}
	loop, operands := p.Loops[0], slices.Clone(p.operands)
	for i, o := range p.operands {
		var steps [ir.MaxCounters]int
		steps[p.Lane()], steps[loop.Counter] = p.Accesses[i].Type.Size(), o.Steps[loop.Counter]
		if o.Steps == steps && steps[loop.Counter] > p.panelRow(i) && loop.Count <= maxPanel/p.panelRow(i) && !p.sites[i].changes && p.sites[i].strides == (box.Point{}) {
			steps[loop.Counter] = p.panelRow(i)
			operands[i], panels = engine.Operand{Memory: new([]byte), Steps: steps}, append(panels, i)
		}
	}
	return operands, panels
}

// runOnPanels copies a strip's panels to the worker, and runs the strip.
func (p *program) runOnPanels(w *engine.Worker, strip box.Box) {
	loop, bytes := p.Loops[0], 0
	for _, i := range p.packed.panels {
		bytes += loop.Count * p.panelRow(i)
	}
	if len(w.Panels) < bytes {
		w.Panels = view.Align(make([]byte, bytes+cacheLine), cacheLine)
	}
	to := w.Panels
	for _, i := range p.packed.panels {
		o, row := &p.operands[i], p.panelRow(i)
		from := (*o.Memory)[o.Offset+strip.Lo[p.Lane()]*o.Steps[p.Lane()]:]
		for trip := range loop.Count {
			to = to[copy(to, from[trip*o.Steps[loop.Counter]:][:row]):]
		}
	}
	p.packed.run(must(p.packed.blocked[engine.InCache]()), w, strip)
}

// aimAtPanels points a call's streams at the worker's panels.
func (p *program) aimAtPanels(f *function, w *engine.Worker, slots []uint64) {
	at := 0
	for _, i := range p.panels {
		slots[f.rowSlot(p.sites[i].stream)/8] = uint64(native.Address(w.Panels[at:]))
		at += p.Loops[0].Count * p.panelRow(i)
	}
}
