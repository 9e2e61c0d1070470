package eval

import (
	"go/token"
	"slices"

	"github.com/yonder-hpc/yonder/internal/kernel/front"
)

// A debt is the reductions of a queued nest, which are not waited for until one
// is read. The nests that follow can then share its pass through memory, and a
// residual that each sweep overwrites does not stop the tiling of time steps.
type debt struct {
	nest *nest // or nil
	base int   // of its frame
	pos  token.Pos
	old  []value // of each reduction's variable
}

// canOwe reports whether nothing but its variables depends on what a nest gathers.
func (m *Machine) canOwe(n *nest) bool {
	return n.faulted < 0 && n.found < 0 && !slices.ContainsFunc(n.outputs, func(out output) bool { return out.accumulator >= 0 }) &&
		!slices.ContainsFunc(n.reductions, func(r reduction) bool { return m.frame()[r.Var.Slot].kind != known })
}

func (m *Machine) owe(n *nest, pos token.Pos) {
	m.debt = debt{n, m.base, pos, m.debt.old[:0]}
	for _, r := range n.reductions {
		m.debt.old = append(m.debt.old, m.frame()[r.Var.Slot])
		m.frame()[r.Var.Slot] = value{kind: owed}
	}
}

// settle gives the owed variables their values. If all have been overwritten or
// have ended, it waits for nothing.
func (m *Machine) settle() {
	d := m.debt
	if d.nest == nil {
		return
	}
	m.debt.nest = nil
	wanted := func(r reduction) bool {
		slot := d.base + r.Var.Slot
		return slot < len(m.stack) && m.stack[slot].kind == owed
	}
	if !slices.ContainsFunc(d.nest.reductions, wanted) {
		m.queue.Abandon()
		return
	}
	m.accumulators = m.queue.Reduce(d.nest.accumulators)
	for i, r := range d.nest.reductions {
		if wanted(r) {
			m.stack[d.base+r.Var.Slot] = d.old[i]
			m.finish(r, d.base, d.pos)
		}
	}
}

// settleFor settles the debt if a statement mentions one of its variables.
func (m *Machine) settleFor(site *front.Site) {
	if m.debt.nest != nil && slices.ContainsFunc(site.Uses, func(use *front.Expr) bool { return m.frame()[use.Slot].kind == owed }) {
		m.settle()
	}
}

// settleIn settles the debt if some slots hold one of its variables.
func (m *Machine) settleIn(slots []value) {
	if m.debt.nest != nil && slices.ContainsFunc(slots, func(v value) bool { return v.kind == owed }) {
		m.settle()
	}
}
