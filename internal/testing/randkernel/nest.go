package randkernel

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

var loopNames = []string{"i", "j", "k", "l"}

// An axis is where a cell stands along one axis of the grid.
type axis struct {
	index, extent string
	size          int
	open          bool // whether index is a loop's variable
	lo, hi        int  // cells that the loop leaves out at each end
}

// A cell is the scope of a statement in a nest.
type cell struct {
	axes    []axis
	written []*field
	locals  []variable
	pending []variable // not yet used, which Go forbids
}

func (g *generator) newCell(written ...*field) *cell {
	c := &cell{written: written}
	for number, size := range g.sizes {
		c.axes = append(c.axes, axis{index: "0", extent: extent(number), size: size})
	}
	return c
}

func (c *cell) inner() *cell {
	return &cell{axes: c.axes, written: c.written, locals: slices.Clone(c.locals)}
}

func (c *cell) define(x variable) { c.locals, c.pending = append(c.locals, x), append(c.pending, x) }

// here returns the cell's own indices.
func (c *cell) here() (indices []string) {
	for _, a := range c.axes {
		indices = append(indices, a.index)
	}
	return indices
}

// beside returns the indices of the cell at an offset along one axis.
func (c *cell) beside(number, offset int) []string {
	indices := c.here()
	indices[number] = plus(indices[number], offset)
	return indices
}

// margins gives the cell's loops random ends that leave at least one iteration.
func (g *generator) margins(c *cell) {
	radius := pick(g, 0, 0, 1, 1, 1, 1, 2, 2, 3, 4, g.between(1, 20))
	for number := range c.axes {
		a := &c.axes[number]
		a.lo = min(radius, (a.size-1)/2, max(1, a.size/3))
		a.hi = a.lo
		if g.chance(20) {
			a.lo, a.hi = g.IntN(a.lo+1), g.IntN(a.hi+1)
		}
	}
}

// open writes the head of the loop over one axis, in any of the usual ways.
func (g *generator) open(c *cell, number int) {
	a := &c.axes[number]
	a.index, a.open = loopNames[number], true
	i, n, assign := a.index, a.extent, ":="
	if g.has("C style", 12) {
		assign = "="
	}
	if g.chance(15) {
		n = "len(" + g.u.at(c.here()[:number]) + ")"
	}
	switch {
	case a.lo+a.hi == 0 && assign == ":=" && g.chance(60):
		g.line("for %s := range %s {", i, pick(g, n, n, g.u.at(c.here()[:number])))
	case g.sometimes("downward", 10):
		g.line("for %s %s %s; %[1]s >= %[4]d; %[1]s-- {", i, assign, plus(n, -a.hi-1), a.lo)
	case g.sometimes("strides", 12):
		g.line("for %s %s %d; %[1]s < %[4]s; %[1]s += %[5]d {", i, assign, a.lo, plus(n, -a.hi), pick(g, 2, 2, 3))
	case number > 0 && c.axes[number-1].open && g.sometimes("triangles", 5):
		g.line("for %s %s max(%d, %s); %[1]s < %[5]s; %[1]s++ {", i, assign, a.lo, c.axes[number-1].index, plus(n, -a.hi))
	default:
		g.line("for %s %s %d; %s; %[1]s++ {", i, assign, a.lo, pick(g, i+" < "+plus(n, -a.hi), i+" < "+plus(n, -a.hi), i+" <= "+plus(n, -a.hi-1)))
	}
}

// openAll opens a loop over each axis but the ones named, and returns how many that is.
func (g *generator) openAll(c *cell, but ...int) (opened int) {
	for number := range c.axes {
		if !slices.Contains(but, number) {
			g.open(c, number)
			opened++
		}
	}
	return opened
}

func (g *generator) closeBlocks(n int) {
	for range n {
		g.line("}")
	}
}

// markLoop records that the loop on a line of the body bounds these reductions' exact sums.
func (g *generator) markLoop(line int, reductions []reduction) {
	var names []string
	for _, r := range reductions {
		if r.isExact() {
			names = append(names, r.text)
		}
	}
	if len(names) > 0 {
		g.body[line] += " // loop " + strings.Join(names, " ")
	}
}

// nest writes a nest of independent iterations, which writes each cell's own
// element of some fields and updates a number of reductions.
func (g *generator) nest(written []*field, reductionCount int) {
	var reductions []reduction
	for range reductionCount {
		reductions = append(reductions, g.newReduction(reductionCount == 1))
	}
	c, first := g.newCell(written...), len(g.body)
	g.margins(c)
	order, last := g.allAxes(), len(g.sizes)-1
	if g.sometimes("loop order", 12) {
		order = g.Perm(len(order))
	}
	inOrder := slices.IsSorted(order)
	for _, number := range order[:last] {
		g.open(c, number)
		if g.sometimes("imperfect", 25) {
			g.temporary(c)
		}
	}
	if inOrder {
		g.openRow(c, last > 0 && g.has("row aliases", 20))
	} else {
		g.open(c, order[last])
	}
	g.cellBody(c, reductions)
	g.line("}")
	if inOrder && last > 0 && len(written) > 0 && g.sizes[last] > 1 && g.sometimes("imperfect", 25) {
		row := written[0].at(c.here()[:last])
		g.line("%s[0] = %[1]s[%s]", row, pick(g, "1", extent(last)+"-2"))
	}
	g.closeBlocks(last)
	g.markLoop(first, reductions)
	if counter := loopNames[order[0]]; strings.HasPrefix(g.body[first], "for "+counter+" = ") && g.chance(25) {
		g.line("%s = %s", g.result("end", "int"), counter)
	}
}

// openRow opens the last axis, perhaps over a row held in a variable or by a range with values.
func (g *generator) openRow(c *cell, alias bool) {
	last := len(c.axes) - 1
	a, f := &c.axes[last], g.source(c)
	var indices []string
	for number := range last {
		indices = append(indices, g.index(c, number, f.extra[number]))
	}
	row := f.at(indices)
	if alias {
		name := g.name("row")
		g.line("%s := %s", name, row)
		row = name
	}
	if f.extra[last] == 0 && g.has("range values", 20) {
		x := g.name("x")
		a.index, a.open, a.lo, a.hi = loopNames[last], true, 0, 0
		g.line("for %s, %s := range %s {", a.index, x, row)
		c.define(variable{x, f.typ})
		return
	}
	g.open(c, last)
	if alias {
		c.pending = append(c.pending, variable{row + "[" + g.index(c, last, f.extra[last]) + "]", f.typ})
	}
}

func (g *generator) cellBody(c *cell, reductions []reduction) {
	if g.sometimes("continue", 20) {
		g.line("if %s {\ncontinue\n}", g.condition(c, 1))
	}
	for _, f := range c.written {
		c.locals = append(c.locals, variable{f.at(c.here()), f.typ})
	}
	for range pick(g, 0, 0, 1, 1, 1, 2, 3) {
		g.temporary(c)
	}
	switch w := c.written; {
	case len(w) == 2 && g.has("tuples", 20):
		g.line("%s, %s = %s, %s", w[0].at(c.here()), w[1].at(c.here()), g.value(c, w[0].typ), g.value(c, w[1].typ))
	case len(w) == 0:
		f := g.source(c)
		c.pending = append(c.pending, variable{f.at(c.here()), f.typ})
	default:
		for _, f := range w {
			if !g.sometimes("branches", 35) {
				g.store(c, f)
				continue
			}
			pending := c.pending
			c.pending = nil
			g.branch(c, func(c *cell) {
				c.pending, pending = pending, nil
				g.store(c, f)
			})
		}
	}
	for _, r := range reductions {
		g.update(c, r)
	}
}

// boundary sets the faces at the ends of one axis, from the cells within or from elsewhere.
func (g *generator) boundary(f *field) {
	c, number := g.newCell(f), g.IntN(len(g.sizes))
	opened, n := g.openAll(c, number), extent(number)
	face := func(index string) string {
		c.axes[number].index = index
		return f.at(c.here())
	}
	switch form := g.IntN(3); {
	case g.sizes[number] < 2 || form == 0:
		g.line("%s = %s", face(pick(g, "0", n+"-1")), g.value(c, f.typ))
	case form == 1:
		g.line("%s = %s\n%s = %s", face("0"), face("1"), face(n+"-1"), face(n+"-2"))
	default:
		g.line("%s, %s = %s, %s", face("0"), face(n+"-1"), face(n+"-2"), face("1"))
	}
	g.closeBlocks(opened)
}

func (g *generator) point(f *field) string {
	var indices []string
	for number := range g.sizes {
		indices = append(indices, g.position(number))
	}
	return f.at(indices)
}

// points writes sources and receivers.
func (g *generator) points(f *field) {
	switch last := len(g.sizes) - 1; {
	case g.chance(25):
		n := g.between(1, 6)
		var indices []string
		for _, size := range g.sizes {
			indices = append(indices, g.indices("at", "int", size, n)+"[r]")
		}
		heard := g.array("heard", f.typ, n)
		g.line("for r := range %s {\n%[1]s[r] += %s\n}", heard, f.at(indices))
	case g.steps == 0:
		g.line("%s += %s", g.point(f), g.convert(g.scalar(f.typ), f.typ))
		g.line("%s = %s", g.result("probe", f.typ), g.point(f))
	case g.chance(30):
		c := g.newCell()
		for number := range last {
			c.axes[number].index = g.position(number)
		}
		g.open(c, last)
		g.line("%s[t][%s] = %s\n}", g.array("gather", f.typ, g.steps, g.sizes[last]), loopNames[last], f.at(c.here()))
	default:
		g.line("%s += %s[t]", g.point(f), g.array("wavelet", f.typ, g.steps))
		if g.chance(60) {
			g.line("%s[t] = %s", g.array("trace", f.typ, g.steps), g.point(f))
		}
	}
}

// neighbours returns the mean of the cells of f that share a face with c, where the margins allow.
func (g *generator) neighbours(c *cell, f *field) string {
	terms := []string{f.at(c.here())}
	for number, a := range c.axes {
		if a.lo > 0 {
			terms = append(terms, f.at(c.beside(number, -1)), f.at(c.beside(number, 1)))
		}
	}
	return fmt.Sprintf("(%s + %s) / %d", strings.Join(terms, " + "), g.expr(c, f.typ, 1), len(terms)+1)
}

func (g *generator) interior(f *field) *cell {
	c := g.newCell(f)
	for number, size := range g.sizes {
		if size > 2 {
			c.axes[number].lo, c.axes[number].hi = 1, 1
		}
	}
	return c
}

func (g *generator) redBlack(f *field) {
	c, last := g.interior(f), len(g.sizes)-1
	g.line("%s", pick(g, "for colour := range 2 {", "for colour := 0; colour < 2; colour++ {"))
	blocks := g.openAll(c, last) + 2
	parity := strings.Join(append(c.here()[:last], "colour"), "+")
	if a := &c.axes[last]; g.chance(50) {
		a.index, a.open = loopNames[last], true
		g.line("for %s := %d + (%s)%s; %[1]s < %[5]s; %[1]s += 2 {", a.index, a.lo, parity, pick(g, "%2", "&1"), plus(a.extent, -a.hi))
	} else if g.open(c, last); g.chance(50) {
		g.line("if (%s)%s == colour {", strings.Join(c.here(), "+"), pick(g, "%2", "&1"))
		blocks++
	} else {
		g.line("if (%s+%s)%%2 != 0 {\ncontinue\n}", a.index, parity)
	}
	g.line("%s = %s", f.at(c.here()), g.neighbours(c, f))
	g.closeBlocks(blocks)
}

// push writes each cell's value to another cell: across a periodic axis, or at its mirror image.
func (g *generator) push(f *field) {
	c := g.newCell(f)
	opened := g.openAll(c)
	indices := c.here()
	for number, a := range c.axes {
		if g.has("reversed", 7) {
			indices[number] = pick(g, a.index, a.extent+"-1-"+a.index)
		} else if g.chance(70) {
			indices[number] = g.wrapped(a, g.reach(a))
		}
	}
	g.line("%s %s %s", f.at(indices), pick(g, "=", "=", "+="), g.value(c, f.typ))
	g.closeBlocks(opened)
}

// rows copies or clears whole rows of f, or parts of them.
func (g *generator) rows(f *field) {
	c, last := g.newCell(f), len(g.sizes)-1
	from, opened := g.u, 0
	if f == g.u {
		from = g.v
	}
	all := g.chance(60)
	var indices []string
	for number := range last {
		if all {
			g.open(c, number)
			opened++
			indices = append(indices, g.index(c, number, 0))
		} else {
			c.axes[number].index = g.position(number)
			indices = append(indices, g.position(number))
		}
	}
	part := func() string { return pick(g, "", "", "", "[1:]", "[:"+extent(last)+"/2]") }
	switch row := f.at(c.here()[:last]); {
	case g.chance(25):
		g.line("clear(%s%s)", row, part())
	case !all && last > 0 && g.chance(50):
		g.line("copy(%s, %s)", row, f.at(indices))
	default:
		g.line("copy(%s%s, %s%s)", row, part(), from.at(indices), part())
	}
	g.closeBlocks(opened)
}

// multigrid restricts u to a grid of half the resolution, and prolongs that into f.
func (g *generator) multigrid(f *field) {
	var shape []int
	var even, odd, half, next []string
	for number, size := range g.sizes {
		i := loopNames[number]
		shape = append(shape, (size+1)/2)
		even, half, next = append(even, "2*"+i), append(half, i+"/2"), append(next, fmt.Sprintf("min(%s+1, %s-1)/2", i, extent(number)))
		if size%2 == 0 {
			odd = append(odd, "2*"+i+"+1")
		} else {
			odd = append(odd, pick(g, "2*"+i, fmt.Sprintf("max(2*%s-1, 0)", i)))
			next[number] = "(" + i + "+1)/2"
		}
	}
	coarse, names := &field{name: g.array("coarse", f.typ, shape...)}, loopNames[:len(shape)]
	openCoarse := func() {
		for number, i := range names {
			g.line("for %s := range %s {", i, coarse.at(names[:number]))
		}
	}
	openCoarse()
	g.line("%s = (%s + %s*%s) / 2", coarse.at(names), g.u.at(even), g.constant(f.typ), g.u.at(odd))
	g.closeBlocks(len(names))
	if g.chance(40) {
		openCoarse()
		g.line("%s += %s\n%s -= %[2]s / 2", f.at(even), coarse.at(names), f.at(odd))
		g.dependent = g.dependent || strings.Contains(f.at(odd), "max")
	} else {
		g.openAll(g.newCell(f))
		g.line("%s += (%s + %s) / 2", f.at(names), coarse.at(half), coarse.at(next))
	}
	g.closeBlocks(len(names))
}

// lattice streams populations along a short axis, which leads or trails, and sums them into f.
func (g *generator) lattice(f *field) {
	n, layout := pick(g, 2, 3, 3, 5, 9), g.IntN(3)
	if len(g.sizes) == 4 {
		g.nest([]*field{f}, 0)
		return
	}
	populations := func() func(q string, indices []string) string {
		if layout == 0 {
			name := g.array("f", f.typ, append([]int{n}, g.sizes...)...)
			return func(q string, indices []string) string { return name + "[" + q + "]" + subscripts(indices) }
		}
		name := g.array("f", f.typ, append(slices.Clone(g.sizes), n)...)
		if layout == 2 {
			g.params[len(g.params)-1].typ = fmt.Sprintf("%s[%d]%s", strings.Repeat("[]", len(g.sizes)), n, f.typ)
		}
		return func(q string, indices []string) string { return name + subscripts(indices) + "[" + q + "]" }
	}
	from, to, c := populations(), populations(), g.newCell(f)
	var moved []string
	for number := range g.sizes {
		steps := g.constantTable("int", n, func() string { return strconv.Itoa(g.between(-1, 1)) })
		moved = append(moved, fmt.Sprintf("(%s%s%s[q]+%s) %% %[4]s", loopNames[number], pick(g, "+", "-"), steps, extent(number)))
	}
	w := g.weights(f.typ, n)
	if g.chance(25) {
		g.line("for q := range %d {", n)
		opened := g.openAll(c)
		g.line("%s = %s[q] * %s", to("q", c.here()), w, from("q", moved))
		g.closeBlocks(opened + 1)
		return
	}
	opened := g.openAll(c)
	g.line("var rho %s\nfor q, weight := range %s {\nrho += weight * %s\n}", f.typ, w, from("q", c.here()))
	write, read := c.here(), moved
	if g.chance(50) {
		write, read = read, write
	}
	source := "q"
	if g.chance(40) {
		source = g.constantTable("int", n, func() string { return strconv.Itoa(g.IntN(n)) }) + "[q]"
	}
	g.line("for q := 0; q < %d; q++ {\n%s = %s + %s[q]*rho\n}", n, to("q", write), from(source, read), w)
	c.define(variable{"rho", f.typ})
	c.define(variable{from(strconv.Itoa(g.IntN(n)), c.here()), f.typ})
	g.store(c, f)
	g.closeBlocks(opened)
}
