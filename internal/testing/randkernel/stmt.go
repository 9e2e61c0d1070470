package randkernel

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// temporary writes statements that compute a value for one cell, and leaves it pending.
func (g *generator) temporary(c *cell) {
	typ, x := pick(g, g.types...), g.name("x")
	small := func() string { return bare(g.expr(c, typ, 1)) }
	switch {
	case g.sometimes("guards", 25):
		guard, neighbour := g.guardedRead(c)
		g.line("var %s %s\nif %s {\n%[1]s = %[4]s\n}", x, typ, guard, g.convert(neighbour, typ))
	case g.sometimes("index temporaries", 30):
		g.indexTemporary(c)
		return
	case g.sometimes("branches", 35):
		g.line("%s := %s", x, small())
		g.branch(c, func(c *cell) { g.line("%s %s %s", x, pick(g, "=", "+=", "-=", "*="), bare(g.expr(c, typ, 1))) })
	case g.sometimes("windows", 20):
		g.window(c, x, typ)
	case g.sometimes("while", 12):
		n := g.name("it")
		g.line("%s, %s := %s, 0", x, n, small())
		if step := fmt.Sprintf("%s = %[1]s*%[1]s + %s", x, g.expr(c, typ, 0)); g.chance(50) {
			g.line("for %s < %d && %s*%[3]s < 100 {\n%s\n%[1]s++\n}", n, g.between(2, 20), x, step)
		} else {
			g.line("for {\nif %s++; %[1]s > %d || %s > 4 {\nbreak\n}\n%s\n}", n, g.between(2, 20), x, step)
		}
		c.define(variable{n, "int"})
	case g.sometimes("fixed arrays", 15):
		n := g.between(2, 5)
		if g.chance(50) {
			g.line("%s := [%d]%s{%s, %s}", x, n, typ, small(), small())
		} else {
			g.line("var %s [%d]%s\nfor q := range %[1]s {\n%[1]s[q] = %[4]s * %[3]s(q+1)\n}", x, n, typ, g.expr(c, typ, 1))
		}
		if g.chance(40) {
			g.line("if %s[0] > %[1]s[1] {\n%[1]s[0], %[1]s[1] = %[1]s[1], %[1]s[0]\n}", x)
		}
		c.define(variable{fmt.Sprintf("%s[%s]", x, pick(g, "0", strconv.Itoa(n-1), fmt.Sprintf("(%s)%%%d", pick(g, c.axes...).index, n))), typ})
		x += "[1]"
	case g.sometimes("tuples", 20):
		y := g.name("y")
		if g.chance(50) {
			g.line("%s, %s := %s, %s\n%[1]s, %[2]s = %[2]s, %[1]s-%[2]s", x, y, small(), small())
		} else {
			name := g.declare("butterfly"+strings.ToUpper(typ[:1])+typ[1:], "func %s(a, b %s) (sum, difference %[2]s) {\nsum, difference = a+b, a-b\nreturn\n}", typ)
			g.line("%s, %s := %s(%s, %s)", x, y, name, small(), small())
		}
		c.define(variable{y, typ})
	case !isFloat(typ) && g.chance(25):
		g.line("%s := %s\nif d := %s; d != 0 {\n%[1]s %[4]s d\n}", x, small(), g.expr(c, typ, 0)+" & 7", pick(g, "/=", "%=", "<<=", ">>="))
	case g.sometimes("many temporaries", 6):
		g.manyTemporaries(c, x, typ)
	case g.has("C style", 12):
		g.hoisted = append(g.hoisted, variable{x, typ})
		g.line("%s = %s", x, bare(g.expr(c, typ, 2)))
	default:
		g.line("%s := %s", x, bare(g.expr(c, typ, 2)))
	}
	c.define(variable{x, typ})
}

// manyTemporaries needs each of its values before and after their total, so that all are live at once.
func (g *generator) manyTemporaries(c *cell, x, typ string) {
	var names, values, terms []string
	for range g.between(14, 36) {
		name := g.name("z")
		names, values = append(names, name), append(values, g.expr(c, typ, 0)+" + "+g.constant(typ))
		terms = append(terms, fmt.Sprintf("min(%s, %s*%s)", name, x, g.constant(typ)))
	}
	g.line("%s := %s", strings.Join(names, ", "), strings.Join(values, ", "))
	g.line("%s := (%s) / 32\n%[1]s = (%[3]s) / 32", x, strings.Join(names, " + "), strings.Join(terms, " - "))
}

// indexTemporary reads a neighbour through an index held in a variable.
func (g *generator) indexTemporary(c *cell) {
	number := g.IntN(len(c.axes))
	a, f, indices := c.axes[number], g.source(c), c.here()
	x := g.name(loopNames[number])
	switch form := g.IntN(4); {
	case !a.open || form == 0:
		g.line("%s := %s", x, g.index(c, number, 0))
	case form == 1:
		g.line("%s := %s - 1\nif %[1]s < 0 {\n%[1]s %[3]s\n}", x, a.index, pick(g, "= "+a.extent+" - 1", "+= "+a.extent, "= 0", "= min(1, "+a.extent+"-1)"))
	case form == 2:
		g.line("%s := %s + 1\nif %[1]s %[3]s %[4]s {\n%[1]s %[5]s\n}", x, a.index, pick(g, "==", ">="), a.extent, pick(g, "= 0", "-= "+a.extent, "= "+a.index))
	default:
		g.line("%s := %s", x, g.wrapped(a, g.reach(a)))
	}
	indices[number] = x
	c.pending = append(c.pending, variable{f.at(indices), f.typ})
}

// window accumulates x over the cell's neighbours along one or two axes.
func (g *generator) window(c *cell, x, typ string) {
	f, indices, weight := g.source(c), c.here(), ""
	g.line("var %s %s", x, typ)
	numbers := g.Perm(len(c.axes))[:g.between(1, min(2, len(c.axes)))]
	slices.Sort(numbers)
	for _, number := range numbers {
		a, d := c.axes[number], "d"+loopNames[number]
		lo, hi, form := a.lo, a.hi, g.IntN(4)
		indices[number] = a.index + "+" + d
		if !a.open || lo+hi == 0 || form == 3 {
			lo, hi = min(a.size, g.between(1, 2)), 1
			switch form {
			case 0:
				indices[number] = fmt.Sprintf("(%s+%s) %% %[2]s", indices[number], a.extent)
			case 1:
				indices[number] = fmt.Sprintf("min(max(%s, 0), %s-1)", indices[number], a.extent)
			default:
				form = -1
			}
		}
		g.line("for %s := %d; %[1]s <= %[3]d; %[1]s++ {", d, -lo, hi)
		if form == -1 {
			g.line("if %s < 0 || %[1]s >= %s {\ncontinue\n}", indices[number], a.extent)
		}
		if g.chance(50) {
			weight += fmt.Sprintf("%s[%s] * ", g.weights(typ, lo+hi+1), plus(d, lo))
		}
	}
	if g.chance(20) {
		g.line("if %s > %s {\nbreak\n}", x, g.constant(typ))
	}
	term := weight + g.convert(variable{f.at(indices), f.typ}, typ)
	g.line(pick(g, "%s += %s", "%s += %s", "%s = max(%[1]s, %s)"), x, term)
	g.closeBlocks(len(numbers))
}

// branch writes an if or a switch, each of whose arms comes from arm.
func (g *generator) branch(c *cell, arm func(*cell)) {
	var heads []string
	switch g.IntN(7) {
	case 0, 1:
		heads = []string{"if " + g.condition(c, 1) + " {"}
	case 2:
		heads = []string{"if " + g.condition(c, 2) + " {", "} else {"}
	case 3:
		heads = []string{"if " + g.condition(c, 1) + " {", "} else if " + g.condition(c, 0) + " {", "} else {"}
	case 4:
		x := variable{g.name("x"), pick(g, g.types...)}
		heads = []string{fmt.Sprintf("if %s := %s; %[1]s > %[3]s {", x.text, bare(g.expr(c, x.typ, 1)), g.expr(c, x.typ, 0)), "} else {"}
		c = c.inner()
		c.locals = append(c.locals, x)
	case 5:
		heads = []string{"switch {\ncase " + g.condition(c, 1) + ":", "case " + g.condition(c, 0) + ":", "default:"}
	default:
		heads = []string{"switch " + g.expr(c, "int", 0) + " & 3 {\ncase 0:", pick(g, "", "", "fallthrough\n") + "case 1, 3:", "default:"}
	}
	if len(heads) == 3 && g.chance(40) {
		heads = heads[:2]
	}
	for _, head := range heads {
		g.line("%s", head)
		arm(c.inner())
	}
	g.line("}")
}

// store writes to the cell's own element of f.
func (g *generator) store(c *cell, f *field) {
	target, op := f.at(c.here()), "="
	switch {
	case f.typ == "bool" || g.chance(65):
	case isFloat(f.typ):
		op = pick(g, "+=", "+=", "-=", "*=")
	default:
		op = pick(g, "+=", "-=", "*=", "^=", "|=", "&=", "&^=")
	}
	g.line("%s %s %s", target, op, g.value(c, f.typ))
}

// A reduction is a result of the kernel that one nest updates.
type reduction struct {
	variable
	kind  string
	where string // the result that says where an extreme is
}

// newReduction writes what comes before the nest. Only a reduction that is alone
// may say where its extreme is, since that makes the order of iterations matter.
func (g *generator) newReduction(alone bool) reduction {
	r := reduction{kind: pick(g, "sum", "sum", "sum", "sum", "count", "extreme", "extreme", "compare", "compare", "flag", "bits")}
	r.typ = pick(g, g.types...)
	switch {
	case r.kind == "count":
		r.typ = pick(g, "int", "int", r.typ)
	case r.kind == "flag":
		r.typ = "bool"
	case r.kind == "bits" && isFloat(r.typ):
		r.kind = "sum"
	case r.kind == "sum" && g.chance(25):
		r.typ = "float64"
	}
	if r.isExact() && g.noSums {
		r.kind = "extreme"
	}
	r.text = g.result("s", r.typ)
	if r.kind == "compare" && alone && g.chance(15) {
		r.where, g.dependent = g.result("where", "int"), true
	}
	if r.kind == "flag" && g.chance(50) {
		g.line("%s = true", r.text)
	} else if r.kind != "flag" && g.chance(40) {
		g.line("%s = %s", r.text, pick(g, "0", g.constant(r.typ)))
	}
	return r
}

func (r reduction) isExact() bool { return isFloat(r.typ) && (r.kind == "sum" || r.kind == "count") }

// update writes one cell's contribution to a reduction.
func (g *generator) update(c *cell, r reduction) {
	mark := ""
	if r.isExact() {
		mark = " // update " + r.text
	}
	x := g.value(c, r.typ)
	switch s := r.text; r.kind {
	case "sum":
		add := func(c *cell, x string) {
			g.line("%s%s", pick(g, s+" += "+x, s+" += "+x, s+" -= "+x, s+" = "+s+" + ("+x+")", s+" = ("+x+") + "+s,
				fmt.Sprintf("%s = %[1]s + (%s) - %s", s, x, g.expr(c.inner(), r.typ, 0))), mark)
		}
		if g.chance(25) {
			g.branch(c, func(c *cell) { add(c, x) })
		} else {
			add(c, x)
		}
	case "count":
		g.line("if %s > %s {\n%s%s%s\n}", x, g.expr(c, r.typ, 0), s, pick(g, "++", "++", "--", " += 2"), mark)
	case "extreme":
		if r.typ == "float64" && g.chance(30) {
			g.line("%s = math.%s(%[1]s, %[3]s)", s, pick(g, "Max", "Min"), x)
		} else {
			g.line(pick(g, "%s = %s(%[1]s, %[3]s)", "%s = %s(%s, %[1]s)"), s, pick(g, "max", "min"), x)
		}
	case "compare":
		g.line("if y := %s; %s {\n%s = y", x, pick(g, "y > "+s, "y > "+s, "y < "+s, s+" < y", "y >= "+s), s)
		if r.where != "" {
			g.line("%s = %s", r.where, pick(g, c.axes...).index)
		}
		g.line("}")
	case "flag":
		g.line(pick(g, "if %[2]s {\n%[1]s = true\n}", "%s = %[1]s || (%s)", "%s = %[1]s && (%s)"), s, x)
	default:
		g.line("%s %s %s", s, pick(g, "^=", "|=", "&=", "*="), x)
	}
}
