package eval

import (
	"slices"

	"github.com/yonder-hpc/yonder/internal/elem"
	"github.com/yonder-hpc/yonder/internal/kernel/front"
	"github.com/yonder-hpc/yonder/internal/kernel/ir"
)

// A search is a loop that has no effect until it leaves. Its nest runs every
// iteration, without the blocks that leave, to find the first that reaches one.
// The interpreter then goes on from that iteration.

func (l *lifter) searching() bool { return l.site.Site.Exits != nil && l.modes[l.site] == anyOrder }

func (l *lifter) endsSearch(block *front.Stmt) bool {
	return l.searching() && l.m.base == l.base && slices.Contains(l.site.Site.Exits, block)
}

// stopSearching is called where an iteration after the one that ends a search could do harm.
func (l *lifter) stopSearching() {
	if l.searching() {
		l.demote(l.site, "it can end early")
	}
}

// find notes that the current iterations would end the search.
func (l *lifter) find() {
	outermost, first := l.parts[0], ir.Min
	if !outermost.rises {
		first = ir.Max
	}
	at := l.cast(elem.Int64, l.node(outermost.variable))
	if outermost.values.within(span{-1 << 30, 1 << 30}) {
		at = l.cast(elem.Int32, at)
	}
	l.gather(&l.found, first, at)
}

// endSearch runs a search from the iteration that its nest found, if there is one.
func (m *Machine) endSearch(s *front.Stmt, found ir.Accumulator) {
	if found.Bits == found.Identity() {
		return
	}
	v := s.Loop.Counted.Var
	m.frame()[v.Slot] = constant(v.Type.Elem, found.Bits)
	m.timeLoops++ // so that no loop inside is taken for the outermost
	defer func() { m.timeLoops-- }()
	if !m.iterate(s, nil) {
		m.jump = nil
	}
}

// assigns reports whether the nest itself may assign one of a loop's variables.
// In a search, those that outlive it are assigned only in the blocks that leave.
func (l *lifter) assigns(v *front.Expr) bool {
	return !l.searching() || l.m.base != l.base || v.Slot == l.site.Loop.Counted.Var.Slot || l.inputs[v.Slot].kind == unset
}

// escapes returns the jumps that leave a loop for somewhere other than its end.
func (l *lifter) escapes(loop *front.Loop) []*front.Stmt {
	return slices.DeleteFunc(slices.Clone(loop.Escapes), func(jump *front.Stmt) bool {
		return slices.ContainsFunc(l.site.Site.Exits, func(exit *front.Stmt) bool { return l.endsSearch(exit) && exit.Contains(jump) })
	})
}

func (l *lifter) mayEndEarly(loop *front.Loop) bool {
	return (loop != l.site.Loop || !l.searching()) && (loop.Breaks || len(l.escapes(loop)) > 0)
}
