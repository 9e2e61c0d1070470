package eval

import (
	"github.com/yonder-hpc/yonder/internal/box"
	"github.com/yonder-hpc/yonder/internal/kernel/ir"
)

// People keep neighbours in tables, as in u[up[i]][j]. Such a table is a few
// arithmetic progressions, so its loop can be split to make the index linear.

const maxProgressions = 5

// progression returns a table's cells as a form that is right up to some value
// of the counter that moves them, if a few such would cover them all.
func (l *lifter) progression(c *cell) (first ir.Affine, counter, end int, ok bool) {
	var moves ir.Affine
	for _, x := range c.at {
		if x.dynamic != 0 || x.wraps {
			return first, 0, 0, false
		}
		for counter, coef := range x.Coef {
			moves.Coef[counter] |= coef
		}
	}
	if counter, ok = moves.Sole(); !ok || l.counts[counter] < 2 {
		return first, 0, 0, false
	}
	at := func(n int) int {
		var cell box.Point
		for d, x := range c.at {
			cell[d] = x.Const + n*x.Coef[counter]
		}
		return int(l.m.queue.Read(c.array, cell))
	}
	for start, found := 0, 0; start < l.counts[counter]; found++ {
		base, step, n := at(start), 0, start+1
		if n < l.counts[counter] {
			step = at(n) - base
		}
		for n < l.counts[counter] && at(n) == base+(n-start)*step {
			n++
		}
		if found == maxProgressions || !(span{min(base, step), max(base, step)}).within(span{-1 << 30, 1 << 30}) {
			return first, 0, 0, false
		} else if found == 0 {
			first.Const, first.Coef[counter], end = base, step, n
		}
		start = n
	}
	if end == 2 && l.counts[counter] > 2 {
		end = 1 // any two cells are a progression, and this one would have a long stride
	}
	return first, counter, end, true
}

// tryNeighbourTable starts again if an index comes from a long table of few progressions.
func (l *lifter) tryNeighbourTable(index ir.Value) {
	in := l.code[index]
	for in.Op == ir.Convert || in.Op == ir.Add || in.Op == ir.Sub {
		in = l.code[in.A]
	}
	if in.Op != ir.Load || !in.Type.IsInt() {
		return
	}
	a := l.accesses[in.Imm]
	if _, tried := l.neighbours[a.array]; tried || !l.isTable(a.array) {
		return
	}
	_, counter, _, ok := l.progression(&a.cell)
	if l.neighbours[a.array] = ok && l.counts[counter] > 2*maxProgressions; l.neighbours[a.array] {
		panic(restart{})
	}
}

// loadNeighbour returns a cell of such a table as a linear value.
func (l *lifter) loadNeighbour(c *cell) (v value, ok bool) {
	form, counter, end, ok := l.progression(c)
	if !ok || l.thrift == onlyForBounds {
		return v, false
	}
	if end < l.counts[counter] {
		panic(&split{counter: counter, at: end})
	}
	l.useTable(c.array)
	l.consulted |= tableCells
	return l.linear(c.array.Type, form)
}
