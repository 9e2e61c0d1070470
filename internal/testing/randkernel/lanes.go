package randkernel

import (
	"fmt"
	"slices"
)

// This file writes the nests in which some loop must run in order.

// project reduces the grid along one axis, as a matrix-vector product does. Its sums are ordinary.
func (g *generator) project(f *field) {
	if len(g.sizes) == 1 {
		g.product(f)
		return
	}
	c, number := g.newCell(), pick(g, len(g.sizes)-1, g.IntN(len(g.sizes)))
	g.margins(c)
	out := g.array("y", f.typ, slices.Delete(slices.Clone(g.sizes), number, number+1)...) +
		subscripts(slices.Delete(slices.Clone(loopNames[:len(g.sizes)]), number, number+1))
	term := func() string {
		return fmt.Sprintf("%s * %s", f.at(c.here()), g.expr(c, f.typ, 1))
	}
	if g.chance(30) {
		opened := g.openAll(c)
		g.line("%s += %s", out, term())
		g.closeBlocks(opened)
		return
	}
	var reductions []reduction
	if g.chance(30) {
		reductions = append(reductions, g.newReduction(true))
	}
	first, dot := len(g.body), g.name("dot")
	opened := g.openAll(c, number)
	if g.has("C style", 12) {
		g.hoisted = append(g.hoisted, variable{dot, f.typ})
		g.line("%s = 0", dot)
	} else {
		g.line("var %s %s", dot, f.typ)
	}
	outer := c.inner()
	outer.axes = slices.Clone(c.axes)
	outer.axes[number].lo, outer.axes[number].hi = 0, 0
	g.open(c, number)
	if g.chance(20) {
		g.line("if %s {\n%s\n}", g.condition(c, 0), pick(g, "break", "continue"))
	}
	g.line("%s += %s\n}\n%s = %[1]s", dot, term(), out)
	for _, r := range reductions {
		outer.define(variable{dot, f.typ})
		g.update(outer, r)
	}
	g.closeBlocks(opened)
	g.markLoop(first, reductions)
}

// product multiplies two matrices, in either loop order.
func (g *generator) product(f *field) {
	n, m, inner := g.between(1, 13), g.between(1, 40), g.between(1, 19)
	left, right, transposed := "", "", g.chance(20)
	if len(g.sizes) == 2 {
		n, inner, left = g.sizes[0], g.sizes[1], f.name
	} else {
		left = g.array("left", f.typ, n, inner)
	}
	if transposed {
		right = g.array("right", f.typ, m, inner) + "[j][k]"
	} else {
		right = g.array("right", f.typ, inner, m) + "[k][j]"
	}
	g.line("for i := range %s {\n"+pick(g,
		"for j := range %[1]s[i] {\nvar dot %[4]s\nfor k := range %[2]s[i] {\ndot += %[2]s[i][k] * %[3]s\n}\n%[1]s[i][j] = dot",
		"for j := range %[1]s[i] {\nfor k := range %[2]s[i] {\n%[1]s[i][j] += %[2]s[i][k] * %[3]s\n}",
		"for k, x := range %[2]s[i] {\nfor j := range %[1]s[i] {\n%[1]s[i][j] += x * %[3]s\n}",
	)+"\n}\n}", g.array("prod", f.typ, n, m), left, right, f.typ)
}

// columns sweeps up one axis and perhaps back, as a tridiagonal solve does, with every other axis parallel.
func (g *generator) columns(f *field) {
	c, number := g.newCell(f), g.IntN(len(g.sizes))
	g.dependent = g.dependent || len(g.sizes) == 1
	c.axes[number].lo = 1
	if g.chance(35) {
		opened := g.openAll(c)
		g.line("%s += %s / 2", f.at(c.here()), f.at(c.beside(number, -1)))
		g.closeBlocks(opened)
		return
	}
	opened := g.openAll(c, number)
	g.open(c, number)
	g.line("%s = (%s - %s) / 2\n}", f.at(c.here()), g.expr(c, f.typ, 2), f.at(c.beside(number, -1)))
	if g.chance(60) {
		g.line("for %s := %s - 2; %[1]s >= 0; %[1]s-- {", loopNames[number], extent(number))
		g.line("%s -= %s / 3\n}", f.at(c.here()), f.at(c.beside(number, 1)))
	}
	g.closeBlocks(opened)
}

// history keeps every time step, along a leading axis.
func (g *generator) history(f *field) {
	if len(g.sizes) == 4 {
		g.columns(f)
		return
	}
	past, c := g.array("past", f.typ, append([]int{g.between(2, 7)}, g.sizes...)...), g.interior(f)
	g.line("for step := 1; step < len(%s); step++ {", past)
	opened := g.openAll(c)
	g.line("%s[step]%s = %s", past, subscripts(c.here()), g.neighbours(c, &field{name: past + "[step-1]", typ: f.typ}))
	g.closeBlocks(opened + 1)
}

// dependence writes a nest none of whose loops is parallel. Its sums are ordinary.
func (g *generator) dependence(f *field) {
	g.dependent = true
	c, form := g.interior(f), g.IntN(4)
	var running string
	if form < 2 {
		running = g.result("running", f.typ)
	}
	opened := g.openAll(c)
	switch here := f.at(c.here()); form {
	case 0:
		g.line("%s += %s\n%[2]s = %[1]s", running, here)
	case 1:
		g.line("%s, %s = %[2]s, %[1]s/2+%[3]s", running, here, g.expr(c, f.typ, 1))
	case 2:
		g.line("%s[%s&7] += 2", g.array("bins", "int", 8), g.convert(variable{here, f.typ}, "int"))
	default:
		g.line("%s = %s", here, g.neighbours(c, f))
	}
	g.closeBlocks(opened)
}
