package eval

import (
	"github.com/yonder-hpc/yonder/internal/box"
	"github.com/yonder-hpc/yonder/internal/kernel/front"
	"github.com/yonder-hpc/yonder/internal/kernel/sched"
)

// A private is a short slice that an iteration of a nest makes for itself. It is
// held in values, as a fixed array is.
type private struct {
	*list
	depth int // of the loops around its making
}

// newPrivate lets the nest change a list.
func (l *lifter) newPrivate(items *list) {
	items.private = &private{items, len(l.parts)}
	l.privates = append(l.privates, items.private)
}

// makePrivate runs make inside a nest.
func (l *lifter) makePrivate(e *front.Expr) value {
	length, t := l.m.makeLength(e), e.Type.Of
	if t.HasSlices() || length > maxUnroll && t.Kind != front.Scalar {
		l.giveUp("it makes a slice of rows in each iteration")
	}
	if length > maxUnroll {
		x := expansion{original: &sched.Array{}, copies: l.copiesFor(t.Elem, length, l.parts), depth: len(l.parts)}
		l.expansions = append(l.expansions, x)
		return sliceOf(&array{data: x.original, shape: box.Of(length).Hi, known: 1})
	}
	items := &list{length: length}
	for range length {
		t.EachSlot(0, func(_ int, leaf *front.Type) { items.items = append(items.items, zeroOf(leaf)) })
	}
	l.newPrivate(items)
	return value{kind: sliced, slice: &slice{list: items, offset: integer(0), length: whole}}
}

// storePrivate stores to a slot of a private slice. Loops that do so are unrolled.
func (l *lifter) storePrivate(p *place, slot int, v value) {
	if own := p.list.private; len(l.parts) > own.depth {
		l.restartWith(l.parts[own.depth].loop, inOrder)
	}
	l.storeChosen(p.list.items[slot:], p.choices, v)
}

// storeChosen stores to the first of some slots, or to whichever is chosen.
func (l *lifter) storeChosen(slots []value, choices []choice, v value) {
	if choices == nil {
		slots[0] = v
	}
	for _, c := range choices {
		slots[c.offset] = l.merge(c.mask, v, slots[c.offset])
	}
}
