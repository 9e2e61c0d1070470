package eval

import (
	"slices"

	"github.com/yonder-hpc/yonder/internal/kernel/front"
	"github.com/yonder-hpc/yonder/internal/kernel/ir"
)

// A path is the state of the iterations for which its mask holds. Both arms of
// a branch that varies are lifted, and their paths merged with selects.
type path struct {
	mask     ir.Value
	frame    []value
	stores   []store
	privates [][]value
}

// An exit is a path that has taken a jump and not yet landed.
type exit struct {
	jump *front.Stmt
	path
}

// A mark is the start of a construct that jumps may leave.
type mark struct {
	exits int
	mask  ir.Value
}

func (m *Machine) mark() mark {
	if m.lifter == nil {
		return mark{}
	}
	return mark{len(m.lifter.exits), m.lifter.mask}
}

func (l *lifter) snapshot() path {
	l.work += (l.m.end - l.m.base) / 64
	p := path{mask: l.mask, frame: slices.Clone(l.m.frame()), stores: slices.Clone(l.stores)}
	for _, own := range l.privates {
		p.privates = append(p.privates, slices.Clone(own.items))
		l.work++
	}
	return p
}

func (l *lifter) resume(p path) {
	l.mask, l.stores = p.mask, p.stores
	copy(l.m.frame(), p.frame)
	for i, own := range l.privates {
		if clear(own.items); i < len(p.privates) {
			copy(own.items, p.privates[i])
		}
	}
}

// branch lifts both arms of a condition, and reports whether both left.
func (l *lifter) branch(cond ir.Value, then, otherwise func() (left bool)) (left bool) {
	since, before := l.m.mark(), l.snapshot()
	l.mask = l.and(since.mask, cond)
	thenLeft := then()
	taken := l.snapshot()
	l.resume(before)
	l.mask = l.and(since.mask, l.not(cond))
	switch otherwiseLeft := otherwise(); {
	case thenLeft && otherwiseLeft:
		return true
	case otherwiseLeft:
		l.resume(taken)
	case !thenLeft:
		l.join(cond, taken)
	}
	l.reconverge(since)
	return false
}

// reconverge restores the mask at a mark if no path has left since.
func (l *lifter) reconverge(since mark) {
	if len(l.exits) == since.exits {
		l.mask = since.mask
	}
}

func (l *lifter) land(since mark, left bool, kind front.StmtKind, target *front.Stmt) bool {
	landed := false
	for i := len(l.exits) - 1; i >= since.exits; i-- {
		if e := l.exits[i]; e.jump.Kind == kind && e.jump.Target == target {
			l.exits = slices.Delete(l.exits, i, i+1)
			l.arrive(e.path, left)
			left, landed = false, true
		}
	}
	if landed {
		l.reconverge(since)
	}
	return left
}

// arrive adds a path to the current one, or to none if that has left.
func (l *lifter) arrive(p path, left bool) {
	if left {
		l.resume(p)
	} else {
		l.join(p.mask, p)
	}
}

// join merges into the current path another, whose iterations cond picks out.
func (l *lifter) join(cond ir.Value, other path) {
	l.joinSlots(cond, l.m.frame(), other.frame)
	for i, items := range other.privates {
		l.joinSlots(cond, l.privates[i].items, items)
	}
	l.joinStores(cond, other)
	l.mask = l.or(l.mask, other.mask)
}

func (l *lifter) joinSlots(cond ir.Value, slots, others []value) {
	for i := range slots {
		if slots[i] != others[i] {
			slots[i] = l.merge(cond, others[i], slots[i])
		}
	}
}

// conflicting is the poison of a slice variable on which two paths disagree.
const conflicting = ^uint64(0)

// merge returns a where cond holds, and b elsewhere.
func (l *lifter) merge(cond ir.Value, a, b value) value {
	switch {
	case a == b || b.kind == unset || a.kind == poisoned:
		return a
	case a.kind == unset || b.kind == poisoned:
		return b
	case a.kind == sliced:
		return value{kind: poisoned, bits: conflicting}
	}
	return l.varyingOf(l.pick(cond, l.node(a), l.node(b)))
}
