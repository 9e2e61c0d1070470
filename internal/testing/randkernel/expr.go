package randkernel

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/yonder-hpc/yonder/internal/elem"
)

// No expression made here is constant, so none can overflow at compile time.

func plus(x string, offset int) string {
	if offset == 0 {
		return x
	}
	return fmt.Sprintf("%s%+d", x, offset)
}

// wrapped returns the index at an offset along a periodic axis.
func (g *generator) wrapped(a axis, offset int) string {
	switch {
	case g.sometimes("index helpers", 30):
		name := g.declare("wrap", pick(g, "func %s(i, n int) int { return (i%%n + n) %% n }",
			"func %s(i, n int) int {\nif i < 0 {\nreturn i + n\n} else if i >= n {\nreturn i - n\n}\nreturn i\n}"))
		return fmt.Sprintf("%s(%s, %s)", name, plus(a.index, offset), a.extent)
	case offset < 0:
		return fmt.Sprintf("(%s+%s) %% %[2]s", plus(a.index, offset), a.extent)
	}
	return fmt.Sprintf("(%s) %% %s", plus(a.index, offset), a.extent)
}

// reach returns an offset that is not 0 and wraps at most once.
func (g *generator) reach(a axis) int { return min(a.size, pick(g, 1, 1, 1, 2, 3, 5)) * pick(g, -1, 1) }

// index returns an index along an axis of the grid that has extra cells more.
func (g *generator) index(c *cell, number, extra int) string {
	switch a := c.axes[number]; {
	case !a.open:
		return a.index
	case g.sometimes("periodic", 25):
		return g.wrapped(a, g.reach(a))
	case g.sometimes("clamped", 20):
		r := pick(g, 1, 1, 2, 4)
		return pick(g, fmt.Sprintf("max(%s-%d, 0)", a.index, r), fmt.Sprintf("min(%s+%d, %s-1)", a.index, r, a.extent),
			fmt.Sprintf("min(max(%s, 0), %s-1)", plus(a.index, g.reach(a)), a.extent))
	case g.sometimes("reversed", 7):
		return a.extent + "-1-" + a.index
	case g.sometimes("halved", 4):
		return a.index + pick(g, "/2", ">>1")
	case g.sometimes("fixed indices", 8):
		return g.position(number)
	case g.sometimes("index tables", 6):
		if g.tables[number] == "" {
			g.tables[number] = g.indices("at", pick(g, "int", "int32", "uint8"), a.size, a.size)
		}
		return g.tables[number] + "[" + a.index + "]"
	case g.steps > 0 && g.sometimes("moving", 4):
		return fmt.Sprintf("(%s+t) %% %s", a.index, a.extent)
	case g.chance(40):
		return a.index
	default:
		return plus(a.index, g.between(-a.lo, a.hi+extra))
	}
}

// position returns an index along an axis that is the same for every cell.
func (g *generator) position(number int) string {
	if g.chance(20) {
		return g.indices("x", "int", g.sizes[number])
	}
	return pick(g, "0", extent(number)+"-1", extent(number)+"/2", strconv.Itoa(g.IntN(g.sizes[number])))
}

// source returns a field over the whole grid that the nest does not write.
func (g *generator) source(c *cell) *field {
	free := slices.DeleteFunc(slices.Clone(g.fields), func(f *field) bool {
		return slices.Contains(c.written, f) || len(f.axes) < len(g.sizes)
	})
	if len(free) == 0 || len(g.fields) < 5 && g.chance(12) {
		return g.anotherField()
	}
	return pick(g, free[0], pick(g, free...))
}

// read returns an element that no other iteration of the nest writes.
func (g *generator) read(c *cell) variable {
	f := g.source(c)
	if other := pick(g, g.fields...); len(other.axes) < len(g.sizes) {
		f = other
	} else if len(g.sizes) > 1 && len(g.fields) < 6 && g.has("coefficients", 30) && g.chance(15) {
		axes := g.Perm(len(g.sizes))[:pick(g, 1, 1, len(g.sizes)-1)]
		slices.Sort(axes)
		f = g.newField(g.name("c"), pick(g, g.types...), axes, false)
	}
	indices := make([]string, len(f.axes))
	for d, number := range f.axes {
		indices[d] = g.index(c, number, f.extra[d])
	}
	if d := len(indices) - 1; d > 0 && g.sizes[f.axes[d]] == g.sizes[f.axes[d-1]] && f.extra[d] == f.extra[d-1] && g.sometimes("square", 15) {
		indices[d], indices[d-1] = indices[d-1], indices[d]
	}
	return variable{f.at(indices), f.typ}
}

func (g *generator) leaf(c *cell, typ string) variable {
	switch a := pick(g, c.axes...); {
	case len(c.locals) > 0 && g.chance(25):
		return pick(g, c.locals...)
	case g.chance(12):
		return g.scalar(typ)
	case a.open && g.has("indices as values", 25) && g.chance(20):
		return variable{a.index, "int"}
	case g.steps > 0 && g.chance(3):
		return variable{"t", "int"}
	case g.has("look-ups", 15) && g.chance(15):
		return g.lookUp(c, typ)
	case g.has("array helpers", 15) && g.chance(20):
		return g.arrayHelper(c)
	}
	return g.read(c)
}

// lookUp indexes a table with data.
func (g *generator) lookUp(c *cell, typ string) variable {
	key := g.read(c)
	switch g.IntN(4) {
	case 0:
		return variable{fmt.Sprintf("%s[%s]", g.array("lut", typ, 256), g.convert(key, "uint8")), typ}
	case 1:
		return variable{fmt.Sprintf("%s[%s&3]", g.weights(typ, 4), g.convert(key, "int")), typ}
	case 2:
		n := g.between(2, 40)
		return variable{fmt.Sprintf("%s[%s%s]", g.array("lut", typ, n), g.indices("kind", pick(g, intTypes...), n, g.sizes...), subscripts(c.here())), typ}
	}
	table := g.array("lut", typ, g.between(1, 40))
	return variable{fmt.Sprintf("%s[min(max(%s, 0), len(%[1]s)-1)]", table, g.convert(key, "int")), typ}
}

// arrayHelper calls a function that reads u's kind of array around a cell.
func (g *generator) arrayHelper(c *cell) variable {
	f, number := g.source(c), g.IntN(len(g.sizes))
	names := loopNames[:len(g.sizes)]
	moved := slices.Clone(names)
	moved[number] += "-1"
	outside := "a" + subscripts(names)
	if f.typ != "bool" {
		outside = pick(g, outside, "0")
	}
	name := g.declare("before"+strings.ToUpper(names[number])+f.typ, "func %s(a %s, %s int) %s {\nif %s < 1 {\nreturn %s\n}\nreturn a%s\n}",
		f.goType(), strings.Join(names, ", "), f.typ, names[number], outside, subscripts(moved))
	return variable{fmt.Sprintf("%s(%s, %s)", name, f.name, strings.Join(c.here(), ", ")), f.typ}
}

// convert returns x as another type. Floats reach integers only through a check of their range.
func (g *generator) convert(x variable, typ string) string {
	switch to := elemOf(typ); {
	case x.typ == typ:
		return x.text
	case to == elem.Bool:
		return fmt.Sprintf("(%s > %s)", x.text, pick(g, "0", g.constant(x.typ)))
	case x.typ == "bool":
		return fmt.Sprintf("%s(%s(%s))", typ, g.declare("count", "func %s(b bool) int {\nif b {\nreturn 1\n}\nreturn 0\n}"), x.text)
	case isFloat(x.typ) && to.IsInt():
		limit := fmt.Sprintf("0x1p%d", 8*to.Size())
		low, scaled := "x >= 0", "x * "+pick(g, "100", "100", limit)
		if to.IsSigned() {
			limit = fmt.Sprintf("0x1p%d", 8*to.Size()-1)
			low = "x >= -" + limit
		}
		name := g.declare(typ+"Of"+x.typ[5:], "func %s(x %s) %s {\nif x = %s; %s && x < %s {\nreturn %[3]s(x)\n}\nreturn 1\n}", x.typ, typ, scaled, low, limit)
		return name + "(" + x.text + ")"
	}
	return typ + "(" + x.text + ")"
}

// expr returns an operand of a type, with operators nested up to depth.
func (g *generator) expr(c *cell, typ string, depth int) string {
	if typ == "bool" {
		return "(" + g.condition(c, min(depth, 1)) + ")"
	}
	if depth <= 0 || g.chance(10) {
		return g.convert(g.leaf(c, typ), typ)
	}
	operand := func() string { return g.expr(c, typ, depth-g.between(1, 2)) }
	either := func() string {
		if g.chance(30) {
			return g.constant(typ)
		}
		return operand()
	}
	switch other := pick(g, g.types...); {
	case other != typ && g.chance(25):
		return g.convert(variable{g.expr(c, other, depth-1), other}, typ)
	case g.has("min and max", 40) && g.chance(20):
		args := operand() + ", " + either()
		if g.chance(20) {
			args += ", " + operand()
		}
		return pick(g, "min(", "max(") + args + ")"
	case g.has("scalar helpers", 20) && g.chance(20):
		return fmt.Sprintf("%s(%s, %s)", g.scalarHelper(typ), operand(), either())
	case g.chance(5):
		return "(-" + operand() + ")"
	case isFloat(typ) && g.has("math", 40) && g.chance(30):
		return g.convert(variable{g.mathCall(func() string { return g.convert(variable{operand(), typ}, "float64") }), "float64"}, typ)
	case isFloat(typ) && g.chance(12):
		divisor := operand()
		return fmt.Sprintf("(%s / %s)", operand(), pick(g, divisor, g.constant(typ), fmt.Sprintf("(1 + %s*%[1]s)", g.expr(c, typ, 0))))
	case !isFloat(typ) && g.chance(45):
		return g.integerOperation(c, typ, operand(), either)
	case g.chance(20):
		return fmt.Sprintf("(%s %s %s)", g.constant(typ), pick(g, "*", "*", "-"), operand())
	}
	return fmt.Sprintf("(%s %s %s)", operand(), pick(g, "+", "+", "-", "*"), either())
}

func (g *generator) integerOperation(c *cell, typ, x string, operand func() string) string {
	switch bits := 8 * elemOf(typ).Size(); g.IntN(8) {
	case 0:
		return fmt.Sprintf("(%s %s %d)", x, pick(g, "<<", ">>", ">>"), pick(g, 1, 2, 3, g.IntN(bits)))
	case 1:
		return fmt.Sprintf("(%s %s (%s & %d))", x, pick(g, "<<", ">>"), g.expr(c, pick(g, typ, typ, "uint8"), 0), pick(g, 3, 7, bits-1, 2*bits-1))
	case 2:
		sign := ""
		if elemOf(typ).IsSigned() && g.chance(20) {
			sign = "-"
		}
		return fmt.Sprintf("(%s %s %s%s)", x, pick(g, "/", "%"), sign, g.constant(typ))
	case 3:
		return fmt.Sprintf("(%s %s (%s | 1))", x, pick(g, "/", "%"), g.expr(c, typ, 0))
	case 4:
		return "(^" + x + ")"
	}
	return fmt.Sprintf("(%s %s %s)", x, pick(g, "&", "|", "^", "^", "&^"), operand())
}

// mathCall never lets the sign of a NaN through, as Copysign or Signbit on data would.
func (g *generator) mathCall(operand func() string) string {
	form := pick(g, "Abs(#)", "Abs(#)", "Sqrt(math.Abs(#))", "Sqrt(math.Abs(#))", "Sqrt(# + 1)", "Floor(#)", "Ceil(#)", "Trunc(4 * #)",
		"Round(4 * #)", "RoundToEven(#)", "Max(#, #)", "Min(#, #)", "Copysign(#, -1)", "FMA(#, #, #)")
	if g.has("inexact math", 50) && g.chance(60) {
		form = pick(g, "Sin(#)", "Cos(math.Pi * #)", "Tan(#)", "Exp(-math.Abs(#))", "Exp2(min(#, 3))", "Log(1 + math.Abs(#))", "Log1p(math.Abs(#))",
			"Log10(2 + math.Abs(#))", "Tanh(#)", "Atan(#)", "Atan2(#, #)", "Hypot(#, #)", "Pow(#, 2)", "Pow(math.Abs(#), 0.7)", "Cbrt(#)", "Erf(#)", "Mod(#, 0.3)")
	}
	parts := strings.Split(form, "#")
	for i := range len(parts) - 1 {
		parts[i] += operand()
	}
	return "math." + strings.Join(parts, "")
}

func (g *generator) scalarHelper(typ string) string {
	bodies := [][2]string{
		{"mix", "return a + (b-a)/4"},
		{"distance", "if a < b {\na, b = b, a\n}\nreturn a - b"},
		{"minmod", "switch {\ncase a*b <= 0:\nreturn 0\ncase a*a < b*b:\nreturn a\n}\nreturn b"},
		{"settle", "for range 4 {\nif a < b {\nreturn a\n}\na /= 2\n}\nreturn a - b"},
	}
	body := pick(g, bodies...)
	return g.declare(body[0]+strings.ToUpper(typ[:1])+typ[1:], "func %s(a, b %s) %[2]s {\n%s\n}", typ, body[1])
}

func (g *generator) condition(c *cell, depth int) string {
	a, b, typ := pick(g, c.axes...), pick(g, c.axes...), pick(g, g.types...)
	relation := pick(g, "<", "<", ">", ">", "<=", ">=", "==", "!=")
	switch {
	case depth > 0 && g.chance(35):
		return fmt.Sprintf(pick(g, "%s && %s", "%s || %s", "!(%s) && %s", "(%s) != (%s)"), g.condition(c, depth-1), g.condition(c, depth-1))
	case a.open && g.chance(30):
		return pick(g, a.index+" > 0", a.index+" == "+a.extent+"-1", fmt.Sprintf("%s %s %s/2", a.index, relation, a.extent),
			a.index+"%2 == 0", a.index+"%3 != 1", fmt.Sprintf("(%s+%s)&1 == 1", a.index, b.index), fmt.Sprintf("%s %s %s+1", a.index, relation, b.index))
	case a.open && g.chance(15):
		guard, x := g.guardedRead(c)
		return guard + " && " + g.convert(x, "bool")
	case isFloat(typ) && g.sometimes("non-finite", 8):
		return fmt.Sprintf(pick(g, "!math.IsNaN(float64(%s))", "math.IsInf(float64(%s), 0)"), g.expr(c, typ, 0))
	case g.chance(35):
		return g.convert(g.read(c), "bool")
	}
	return fmt.Sprintf("%s %s %s", g.expr(c, typ, depth), relation, g.expr(c, typ, 0))
}

// guardedRead returns an element that is in range only where the guard holds.
func (g *generator) guardedRead(c *cell) (guard string, x variable) {
	f, indices, number := g.source(c), c.here(), g.IntN(len(c.axes))
	a := c.axes[number]
	if !a.open {
		return a.extent + " > 0", variable{f.at(indices), f.typ}
	}
	r := g.reach(a)
	indices[number] = plus(a.index, r)
	if r < 0 {
		guard = pick(g, indices[number]+" >= 0", fmt.Sprintf("%s > %d", a.index, -r-1))
	} else {
		guard = pick(g, indices[number]+" < "+a.extent, a.index+" < "+plus(a.extent, -r))
	}
	return guard, variable{f.at(indices), f.typ}
}

// deep returns an expression that holds many values at once, in any order of evaluation that follows the text.
func (g *generator) deep(c *cell, typ string) string {
	text := g.expr(c, typ, 0)
	for range g.between(14, 40) {
		text = fmt.Sprintf("(%s*%s %s %s)", g.expr(c, typ, 0), g.constant(typ), pick(g, "+", "-"), text)
	}
	return text
}

// value returns an expression that uses every pending variable of the cell.
func (g *generator) value(c *cell, typ string) string {
	var parts []string
	for _, x := range c.pending {
		parts = append(parts, g.convert(x, typ))
	}
	c.pending = nil
	switch {
	case typ == "bool":
		return bare(strings.Join(append(parts, g.expr(c, typ, 1)), " != "))
	case g.sometimes("deep", 8):
		parts = append(parts, g.deep(c, typ))
	case g.chance(30):
		for range g.between(2, 6) {
			parts = append(parts, g.convert(g.read(c), typ))
		}
	default:
		parts = append(parts, g.expr(c, typ, g.between(1, 4)))
	}
	text := parts[0]
	for _, part := range parts[1:] {
		text += pick(g, " + ", " + ", " - ") + part
	}
	if isFloat(typ) && len(parts) > 2 {
		return pick(g, "0.25", "0.2", "0.1") + "*(" + text + ")"
	}
	return bare(text)
}

// bare removes parentheses that enclose a whole expression.
func bare(text string) string {
	depth := 0
	for i, r := range text {
		switch r {
		case '(':
			depth++
		case ')':
			depth--
		}
		if depth == 0 && i > 0 && i == len(text)-1 {
			return text[1:i]
		} else if depth == 0 {
			break
		}
	}
	return text
}
