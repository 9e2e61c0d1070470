package eval

import (
	"go/token"
	"slices"

	"github.com/yonder-hpc/yonder/internal/box"
	"github.com/yonder-hpc/yonder/internal/elem"
	"github.com/yonder-hpc/yonder/internal/kernel/front"
	"github.com/yonder-hpc/yonder/internal/kernel/ir"
	"github.com/yonder-hpc/yonder/internal/kernel/sched"
)

// A coordinate is an index into an array, known to be in range.
type coordinate struct {
	ir.Affine
	wraps   bool     // it is Affine modulo the extent
	dynamic ir.Value // it is this value instead
}

// A cell is an element of an array that depends on the counters.
type cell struct {
	array *sched.Array
	at    [box.MaxDims]coordinate
}

// An access is a Load or Store of a cell.
type access struct {
	cell
	write  bool
	node   ir.Value
	counts ir.Counts
	parts  []*part // the loops around it, outermost first
	name   string
	pos    token.Pos
}

// A store is a write that is held back, so that loads of the same cell can take
// its value and the arms of a branch can share it. No two can touch one cell.
type store struct {
	*cell
	value value
	expr  *front.Expr
}

// settleIndex returns a varying index in the simplest form that is in range. If
// it is out of range throughout, it returns a known value that is.
func (l *lifter) settleIndex(p *place, i value, length int, e *front.Expr) value {
	if a, ok := l.affineOf(i); ok {
		s := l.rangeOf(&a)
		switch {
		case s.lo >= 0 && s.hi < length:
			return i
		case s.hi < 0 || s.lo >= length:
			return integer(a.Const)
		}
		if cut := l.splitWhere(&a, 0, length); cut != nil {
			panic(cut)
		}
		if _, ok := a.Sole(); ok {
			return integer(a.Const)
		}
	}
	if p.kind == inArray && length == p.array.shape[p.depth] && l.isPeriodic(i, length) && (!l.inPasses || !l.written[p.array.data]) {
		return i
	}
	if p.kind == inArray && i.node != 0 {
		l.tryNeighbourTable(i.node)
	}
	if l.worthSplitting(i.hint(), p, e) {
		l.follow(i.hint())
	}
	if length == 0 {
		return integer(0)
	}
	if l.isChoiceOfIndices(i.node, length) {
		return i
	}
	node := l.node(i)
	inside := l.and(l.binary(ir.Le, l.constant(elem.Int64, 0), node), l.binary(ir.Lt, node, l.constant(elem.Int64, uint64(length))))
	l.fault(l.not(inside), e.Pos, "an index is out of range for "+describeLength(e, length))
	return l.varyingOf(l.pick(inside, node, l.constant(elem.Int64, 0)))
}

// isPeriodic reports whether i goes at most once around an axis of this length.
func (l *lifter) isPeriodic(i value, length int) bool {
	if i.form == nil || i.form.modulus != length || !l.spans[i.node].within(span{0, length - 1}) {
		return false
	}
	counter, ok := i.form.Sole()
	s := l.rangeOf(&i.form.Affine)
	return ok && counter < ir.MaxAxes && s.hi-s.lo < length
}

// alternatives returns the two indices between which node selects, if it does.
func (l *lifter) alternatives(node ir.Value) (mask ir.Value, either [2]value, ok bool) {
	if narrow := l.widened(node); narrow != 0 {
		node = narrow
	}
	in := l.code[node]
	if in.Op != ir.Select {
		return 0, either, false
	}
	for k, arm := range []ir.Value{in.B, in.C} {
		arm = l.cast(elem.Int64, arm)
		if either[k], ok = l.linearNodes[arm]; !ok {
			either[k] = l.varyingOf(arm)
		}
	}
	return in.A, either, true
}

// isChoiceOfIndices reports whether node picks one of two linear indices that
// are in range, as an upwind scheme does. Both cells can then be loaded.
func (l *lifter) isChoiceOfIndices(node ir.Value, length int) bool {
	_, either, ok := l.alternatives(node)
	for k := 0; ok && k < len(either); k++ {
		a, linear := l.affineOf(either[k])
		ok = linear && l.rangeOf(&a).within(span{0, length - 1})
	}
	return ok
}

// choose makes p stand for the element of a table or fixed array that i picks.
func (l *lifter) choose(p *place, i value, length int, e *front.Expr) {
	if a, ok := l.affineOf(i); ok {
		l.follow(l.singles(&a, maxList))
	}
	if p.kind == inList {
		length = p.list.length
	}
	outer := p.choices
	if outer == nil {
		outer = []choice{{l.always, 0}}
	}
	p.choices = nil
	node := l.node(i)
	for _, c := range outer {
		for k := range length {
			l.work++
			picked := l.binary(ir.Eq, node, l.constant(elem.Int64, uint64(k)))
			p.choices = append(p.choices, choice{l.and(c.mask, picked), c.offset + k*e.Type.Slots})
		}
	}
}

func (l *lifter) cellAt(array *sched.Array, index [box.MaxDims]value) *cell {
	c := &cell{array: array}
	for d := range array.Dims {
		x, i, extent := &c.at[d], index[d], array.Len(d)
		var linear bool
		if x.Affine, linear = l.affineOf(i); linear {
			continue
		}
		if !l.isPeriodic(i, extent) {
			x.dynamic = i.node
			continue
		}
		x.Affine = i.form.Affine
		s := l.rangeOf(&x.Affine)
		x.Const -= box.FloorDiv(box.FloorDiv(s.lo+s.hi, 2), extent) * extent
		x.wraps = !l.rangeOf(&x.Affine).within(span{0, extent - 1})
	}
	return c
}

func (l *lifter) loadCell(array *sched.Array, index [box.MaxDims]value, e *front.Expr) value {
	l.touchesArrays = true
	array, index = l.ownCell(array, index)
	number(&l.read, array)
	isTable := l.isTable(array)
	if isTable && !slices.ContainsFunc(index[:], func(i value) bool { return i.kind != known }) {
		return l.readTable(array, index)
	}
	for d, i := range index[:array.Dims] {
		if i.kind == varying && i.form == nil && l.isChoiceOfIndices(i.node, array.Len(d)) {
			mask, either, _ := l.alternatives(i.node)
			first, second := index, index
			first[d], second[d] = either[0], either[1]
			return l.merge(mask, l.loadCell(array, first, e), l.loadCell(array, second, e))
		}
	}
	c := l.cellAt(array, index)
	if isTable && l.neighbours[array] {
		if v, ok := l.loadNeighbour(c); ok {
			return v
		}
	}
	for _, s := range l.stores {
		if *s.cell == *c && l.inPasses {
			l.flush() // so that a later pass need not compute the value again
			break
		} else if *s.cell == *c {
			return s.value
		}
	}
	l.makeWayFor(c)
	v := l.varyingOf(l.load(c, e))
	if isTable && array.Type.IsInt() {
		if hint := l.scatter(c); hint != nil {
			v.form = &form{split: hint}
		}
	}
	return v
}

// scatter returns the split that makes a short list of places known one by one.
func (l *lifter) scatter(c *cell) (hint *split) {
	const maxScatteredCells = 512
	var moves ir.Affine
	for _, x := range c.at {
		if x.dynamic != 0 {
			return nil
		}
		for counter, coef := range x.Coef {
			moves.Coef[counter] |= coef
		}
	}
	if _, ok := moves.Sole(); ok {
		if hint = l.singles(&moves, maxScatteredCells); hint != nil {
			hint.scatters = hint.modulus > maxUnroll
		}
	}
	return hint
}

// worthSplitting reports whether an index is better made known or linear than
// computed in each lane.
func (l *lifter) worthSplitting(hint *split, p *place, e *front.Expr) bool {
	switch {
	case hint == nil || p.kind != inArray:
		return hint != nil && (!hint.costly || !hint.scatters && hint.modulus == l.counts[hint.counter] || e.Type.HasSlices())
	case hint.costly && hint.counter == l.axes-1 && len(l.parts) > 1 && p.array.data != nil && p.array.data.Array != nil && p.array.data.Small():
		// A part for each cell would take longer to compile than a small array takes to gather.
		return l.written[p.array.data]
	case hint.scatters && p.array.data != nil && p.array.data.Array != nil:
		// A computed index makes a store serial, and has a load's array copied to every rank.
		return l.written[p.array.data] || !p.array.data.Small() && l.m.queue.Team.Size() > 1
	}
	return true
}

func (l *lifter) load(c *cell, e *front.Expr) ir.Value {
	node, ok := l.loads[*c]
	if !ok {
		node = l.touch(c, ir.Instr{Op: ir.Load}, e)
		l.loads[*c] = node
	}
	return node
}

// touch adds a Load or Store of c.
func (l *lifter) touch(c *cell, in ir.Instr, e *front.Expr) ir.Value {
	in.Type, in.Imm = c.array.Type, uint64(len(l.accesses))
	for d, x := range c.at {
		if x.dynamic != 0 {
			in.A = l.add(ir.Instr{Op: ir.Offset, Type: elem.Int64, A: x.dynamic, B: in.A, Imm: in.Imm*box.MaxDims + uint64(d)}, anySpan)
		}
	}
	node := l.add(in, anySpan)
	l.accesses = append(l.accesses, &access{*c, in.Op == ir.Store, node, l.counts, l.parts, e.Name, e.Pos})
	return node
}

func (l *lifter) storeCell(array *sched.Array, index [box.MaxDims]value, v value, e *front.Expr) {
	l.touchesArrays = true
	array, index = l.ownCell(array, index)
	l.stopReadingAsTable(array, index)
	c := l.cellAt(array, index)
	var unmoved []*front.Stmt
	for _, p := range l.parts {
		if p.parallel && p.counter >= 0 && !slices.ContainsFunc(c.at[:], func(x coordinate) bool { return x.Coef[p.counter] != 0 }) {
			unmoved = append(unmoved, p.loop)
		}
	}
	if len(unmoved) > 0 && l.mask == l.always {
		if c.at[0].dynamic == 0 {
			l.tryAsScratch(array, unmoved[len(unmoved)-1])
		}
		l.alwaysSerial[unmoved[0]] = true
		l.demote(unmoved[0], "several of its iterations may write one cell of "+e.Name)
	}
	if i := slices.IndexFunc(l.stores, func(s store) bool { return *s.cell == *c }); i >= 0 {
		l.stores[i].value = v
		return
	}
	l.makeWayFor(c)
	l.stores = append(l.stores, store{c, v, e})
}

// makeWayFor writes out the held stores if one of them may touch c.
func (l *lifter) makeWayFor(c *cell) {
	const maxHeld = 128 // since each branch compares them all
	if len(l.stores) >= maxHeld || l.clashes(l.stores, c) {
		l.flush()
	}
}

func (l *lifter) clashes(stores []store, c *cell) bool {
	return slices.ContainsFunc(stores, func(s store) bool { return *s.cell != *c && mayCoincide(s.cell, c, &l.counts) })
}

func (l *lifter) flush() {
	l.write(l.mask, l.stores)
	l.stores = nil
}

// write adds Stores. Where the mask fails they write back what the cell held.
func (l *lifter) write(mask ir.Value, stores []store) {
	values := make([]ir.Value, len(stores))
	for i, s := range stores {
		if values[i] = l.node(s.value); mask != l.always {
			values[i] = l.pick(mask, values[i], l.load(s.cell, s.expr))
		}
	}
	for i, s := range stores {
		l.effects = append(l.effects, l.touch(s.cell, ir.Instr{Op: ir.Store, B: values[i]}, s.expr))
	}
	if len(stores) > 0 {
		clear(l.loads)
	}
}

// joinStores merges the held stores of another path into the current one's.
func (l *lifter) joinStores(cond ir.Value, other path) {
	if slices.Equal(l.stores, other.stores) {
		return
	}
	if slices.ContainsFunc(other.stores, func(s store) bool { return l.clashes(l.stores, s.cell) }) {
		l.write(other.mask, other.stores)
		l.flush()
		return
	}
	valueIn := func(stores []store, s store) value {
		if i := slices.IndexFunc(stores, func(t store) bool { return *t.cell == *s.cell }); i >= 0 {
			return stores[i].value
		}
		return l.varyingOf(l.load(s.cell, s.expr))
	}
	var merged []store
	for _, s := range slices.Concat(l.stores, other.stores) {
		if !slices.ContainsFunc(merged, func(t store) bool { return *t.cell == *s.cell }) {
			merged = append(merged, store{s.cell, l.merge(cond, valueIn(other.stores, s), valueIn(l.stores, s)), s.expr})
		}
	}
	l.stores = merged
}

// coversRows reports whether the loops being lifted reach every row at a place
// once, and nothing else.
func (l *lifter) coversRows(p *place) bool {
	if l.mask != l.always || len(l.parts) != p.depth || l.unrolled > 1 {
		return false
	}
	for d, part := range l.parts {
		a, ok := l.affineOf(p.index[d])
		if !ok || l.mayEndEarly(part.loop.Loop) || l.rangeOf(&a) != (span{0, p.array.shape[d] - 1}) {
			return false
		}
		if counter, sole := a.Sole(); part.counter >= 0 && (!sole || counter != part.counter || l.counts[counter] != p.array.shape[d]) {
			return false
		}
	}
	return true
}
