package randkernel

import (
	"fmt"
	"strings"
)

// scatter writes a nest whose statements update neighbouring cells of two fields
// from each other. Some such nests can run in passes, and others only in order.
func (g *generator) scatter(f *field) {
	g.dependent = true
	fields := []*field{f, g.newField(g.name("r"), f.typ, g.allAxes(), false)}
	c, periodic := g.newCell(fields...), g.chance(30)
	if !periodic {
		c.axes = g.interior(f).axes
	}
	opened := g.openAll(c)
	near := func(f *field) string {
		indices := c.here()
		for number, a := range c.axes {
			if offset := g.between(-1, 1); periodic && offset != 0 {
				indices[number] = g.wrapped(a, offset)
			} else if a.lo > 0 {
				indices[number] = plus(a.index, offset)
			}
		}
		return f.at(indices)
	}
	g.line("flux := %s", g.convert(g.read(c), f.typ))
	for range g.between(2, 4) {
		to, term := pick(g, 0, 0, 1), "flux"
		if g.chance(25) {
			term = fmt.Sprintf("(flux + %s) / 2", near(fields[1-to]))
		}
		statement := fmt.Sprintf("%s %s %s", near(fields[to]), pick(g, "=", "+=", "-="), term)
		switch g.IntN(6) {
		case 0:
			g.line("if %s {\n%s\n}", g.condition(c, 1), statement)
		case 1:
			g.line("if %s {\n%s\n} else {\n%s = flux / 2\n}", g.condition(c, 1), statement, near(fields[to]))
		default:
			g.line("%s", statement)
		}
	}
	g.closeBlocks(opened)
}

// search writes a nest that leaves at the first cell that meets two conditions.
func (g *generator) search(f *field) {
	c, label, where := g.newCell(), g.name("search"), g.result("where", "int")
	g.margins(c)
	g.line("%s:", label)
	opened := g.openAll(c)
	g.line("if %s < %s && (%s) {", f.at(c.here()), g.convert(g.read(c), f.typ), g.condition(c, 1))
	if g.line("%s = 1 + %s", where, strings.Join(c.here(), " + 7*")); g.chance(30) {
		g.line("%s++", f.at(c.here()))
	}
	g.line("break %s", label)
	g.closeBlocks(opened + 1)
}
