package sched

import (
	"slices"

	"github.com/yonder-hpc/yonder/internal/check"
)

// The race detector does not see generated code, so a checked job declares the
// cells that its plans touch. Nothing outside a kernel can be ordered between
// one chain and the next, so once at each flush is enough.

// noteAccesses follows a run of a plan.
func (q *Queue) noteAccesses(p *plan) {
	if r := q.Team.Rank; r != nil && r.Checker() == nil || slices.Contains(q.noted, p) {
		return
	}
	q.noted = append(q.noted, p)
	for _, s := range slices.Concat(p.early.steps, p.late.steps) {
		for _, t := range s.touches {
			q.note(t)
		}
	}
}

func (q *Queue) note(t touch) {
	covers := func(a, b touch) bool { return a.array == b.array && (a.write || !b.write) && a.cells.Contains(b.cells) }
	if t.cells.Empty() || slices.ContainsFunc(q.accesses, func(a touch) bool { return covers(a, t) }) {
		return
	}
	q.accesses = slices.DeleteFunc(q.accesses, func(a touch) bool { return covers(t, a) })
	q.accesses = append(q.accesses, t)
}

func (q *Queue) declareAccesses() {
	for i := range q.accesses {
		if a := &q.accesses[i]; !a.array.Freed() {
			check.Touch(new(a.array.View(a.cells)), a.write)
		}
	}
	q.noted, q.accesses = q.noted[:0], q.accesses[:0]
}
