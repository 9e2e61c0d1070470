package randkernel

import "strings"

// kernel writes the whole function: phases before, in and after a time loop.
func (g *generator) kernel() {
	g.tables = map[int]string{}
	g.chooseGrid()
	g.u = g.newField("u", g.types[0], g.allAxes(), false)
	if g.has("scratch", 15) {
		g.v = g.scratch("v")
	} else if g.v = g.newField("v", g.types[0], g.allAxes(), false); g.chance(3) {
		g.args[1], g.same = g.args[0], map[int]int{1: 0}
		g.dependent, g.noSums = true, true
	}
	if g.chance(20) {
		g.phase(g.u)
	}
	if g.chance(60) {
		g.timeLoop()
	} else {
		g.phase(g.v)
		for g.chance(35) {
			g.phase(pick(g, g.u, g.v))
		}
	}
	if g.chance(35) {
		g.perhapsInHelper(func() { g.nest(nil, pick(g, 1, 1, 2, 3)) })
	}
	values := texts(g.results)
	if out := pick(g, "u", "v"); g.has("scratch", 15) || g.chance(50) {
		if g.has("scratch", 15) {
			out = "v" // or it might go unused
		}
		g.result("out", g.u.goType())
		values = strings.TrimPrefix(values+", "+out, ", ")
	}
	if values != "" {
		g.line("return %s", values)
	}
}

func (g *generator) perhapsInHelper(write func()) {
	if g.has("nest helpers", 20) && g.chance(60) {
		g.outline(write)
	} else {
		write()
	}
}

// sweep writes the commonest nest, which gives f new values from its neighbours in other fields.
func (g *generator) sweep(f *field) {
	written := []*field{f}
	if other := pick(g, g.fields...); other != g.u && other != f && len(other.axes) == len(g.sizes) && g.chance(50) {
		written = append(written, other)
	} else if g.chance(15) {
		written = append(written, g.anotherField())
	}
	g.nest(written, pick(g, 0, 0, 0, 1, 1, 2))
}

// phase writes a nest or two that involve f, which is u or v.
func (g *generator) phase(f *field) {
	write := pick(g, g.sweep, g.sweep, g.sweep, g.sweep, g.sweep, g.sweep, g.boundary, g.boundary, g.redBlack, g.push, g.rows,
		g.multigrid, g.lattice, g.project, g.columns, pick(g, g.product, g.history), pick(g, g.points, g.dependence), g.scatter, pick(g, g.scatter, g.search))
	if g.steps > 0 && g.chance(35) {
		write = pick(g, g.boundary, g.points)
	}
	g.perhapsInHelper(func() { write(f) })
}

// timeLoop writes steps that each depend on the one before.
func (g *generator) timeLoop() {
	steps := pick(g, g.between(0, 4), g.between(2, 6), g.between(2, 12))
	swap := pick(g, "u, v = v, u", "u, v = v, u", "u, v = v, u", "old := u\nu = v\nv = old", "u, v, w = v, w, u", "u, v, w = v, w, u", "")
	if strings.Contains(swap, "w") {
		g.newField("w", g.u.typ, g.allAxes(), false)
	}
	g.param("steps", "int", nil, func() uint64 { return uint64(steps) })
	// With no swap, the time loop could be taken for the outermost loop of a nest.
	noSums := g.noSums
	g.noSums = noSums || swap == ""
	var change string
	if g.chance(20) {
		change = g.result("change", g.u.typ)
	}
	counted := change != "" && g.chance(50)
	switch {
	case counted:
		t := g.result("taken", "int")
		g.line("for %s = 100; %s < steps && %[1]s > %[3]s; %[2]s++ {", change, t, g.tolerance())
	case g.chance(30):
		g.line("for range steps {")
	default:
		g.line("for t := 0; t < steps; t++ {")
		g.steps = max(steps, 1)
	}
	g.perhapsInHelper(func() { pick(g, g.sweep, g.sweep, g.sweep, g.sweep, g.sweep, g.push)(g.v) })
	for g.chance(45) {
		if g.steps > 0 && g.chance(15) {
			g.line("if t%%%d == 1 {", g.between(2, 3))
			g.phase(g.v)
			g.line("}")
		} else {
			g.phase(pick(g, g.v, g.v, g.u))
		}
	}
	if change != "" {
		g.residual(change)
	}
	if swap == "" {
		g.perhapsInHelper(func() { pick(g, g.sweep, g.sweep, g.rows, g.redBlack)(g.u) })
	} else {
		g.line("%s", swap)
	}
	if change != "" && !counted {
		g.line("if %s < %s {\nbreak\n}", change, g.tolerance())
	}
	if isFloat(g.u.typ) && g.chance(15) {
		clock := g.result("clock", g.u.typ)
		g.line("%s += 0.1", clock)
		g.scalars = append(g.scalars, variable{clock, g.u.typ})
		g.shared = append(g.shared, variable{clock, g.u.typ})
	}
	g.line("}")
	g.steps, g.noSums = 0, noSums
}

func (g *generator) tolerance() string {
	if isFloat(g.u.typ) {
		return pick(g, "1e-6", "0.1", "1", "10")
	}
	return pick(g, "1", "50")
}

// residual sets a variable to a norm of u - v.
func (g *generator) residual(change string) {
	g.line("%s = 0", change)
	c, first := g.newCell(), len(g.body)
	opened := g.openAll(c)
	g.line("d := %s - %s", g.u.at(c.here()), g.v.at(c.here()))
	switch {
	case g.noSums || g.chance(40):
		g.line("%s = max(%[1]s, d, -d)", change)
	case isFloat(g.u.typ):
		g.line("%s += d * d // update %[1]s", change)
		g.markLoop(first, []reduction{{variable: variable{change, g.u.typ}, kind: "sum"}})
	default:
		g.line("%s += d * d", change)
	}
	g.closeBlocks(opened)
}
