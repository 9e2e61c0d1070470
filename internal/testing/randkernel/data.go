package randkernel

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/yonder-hpc/yonder/internal/elem"
	"github.com/yonder-hpc/yonder/internal/kernel/oracle"
)

var (
	floatTypes = []string{"float32", "float64"}
	intTypes   = []string{"int", "int", "int32", "int32", "uint8", "uint8", "int8", "int16", "int64", "uint16", "uint32", "uint64", "uint"}
)

func elemOf(typ string) elem.Type {
	if typ == "int" || typ == "uint" {
		typ += "64"
	}
	t := elem.Bool
	for t.String() != typ {
		t++
	}
	return t
}

func isFloat(typ string) bool { return elemOf(typ).IsFloat() }

// A field is an array laid over some of the grid's axes.
type field struct {
	name, typ string
	axes      []int
	extra     []int // cells beyond the grid's, by position in axes
}

func (f *field) goType() string { return strings.Repeat("[]", len(f.axes)) + f.typ }

func (f *field) at(indices []string) string { return f.name + subscripts(indices) }

func subscripts(indices []string) string {
	if len(indices) == 0 {
		return ""
	}
	return "[" + strings.Join(indices, "][") + "]"
}

func (g *generator) chooseGrid() {
	dims := pick(g, 1, 1, 2, 2, 2, 2, 2, 3, 3, 3, 4)
	for cells := math.MaxInt; cells > 12000; {
		g.sizes, cells = nil, 1
		for axis := range dims {
			n := pick(g, 1, 2, 3, 4, 5, 5, 7, 7, 7, 9, 9, 11, 13, g.between(14, 40))
			if axis == dims-1 {
				n = pick(g, g.between(1, 9), g.between(8, 35), g.between(15, 70), g.between(33, 70))
			}
			if axis > 0 && axis == dims-1 && g.has("square", 15) {
				n = g.between(2, 37)
				g.sizes[axis-1] = n
				cells *= n
			}
			g.sizes, cells = append(g.sizes, n), cells*n
		}
	}
	g.types = []string{pick(g, floatTypes...)}
	if g.chance(30) {
		g.types[0] = pick(g, intTypes...)
	}
	for range pick(g, 0, 0, 1, 1, 2, 3) {
		g.types = append(g.types, pick(g, pick(g, floatTypes...), pick(g, intTypes...), pick(g, intTypes...)))
	}
}

// random returns the bits of a value of a type.
func (g *generator) random(t elem.Type) uint64 {
	switch {
	case t == elem.Bool:
		return g.Uint64N(2)
	case t.IsInt() && g.has("wide integers", 40) && g.chance(10):
		top := uint64(1) << (8*t.Size() - 1)
		return t.Wrap(pick(g, 0, 1, math.MaxUint64, top, top-1, top+1))
	case t.IsInt() && g.has("wide integers", 40):
		return t.Wrap(g.Uint64() >> pick(g, 0, 0, g.IntN(64)))
	case t.IsSigned():
		return uint64(g.between(-50, 50))
	case t.IsInt():
		return g.Uint64N(100)
	case g.has("non-finite", 8) && g.IntN(200) == 0:
		return t.FromFloat(pick(g, math.NaN(), math.Inf(1), math.Inf(-1), math.MaxFloat32, -1e308))
	case g.has("special floats", 25) && g.chance(15):
		return t.FromFloat(pick(g, 0, math.Copysign(0, -1), 1, -1, 0.5, -2.5, 1.5, 5e-324, -1e-310, 1e-45, -1e-40, 0x1p-126))
	case g.has("wide floats", 12):
		return t.FromFloat(math.Ldexp(2*g.Float64()-1, g.between(-30, 30)))
	}
	return t.FromFloat(2*g.Float64() - 1)
}

// argument adds an argument, whose elements come from next or are random.
func (g *generator) argument(typ string, shape []int, next func() uint64) {
	t, count := elemOf(typ), 1
	for _, n := range shape {
		count *= n
	}
	if next == nil {
		next = func() uint64 { return g.random(t) }
	}
	data := make([]byte, count*t.Size())
	for i := range count {
		t.Store(data[i*t.Size():], next())
	}
	g.args = append(g.args, oracle.Value{Type: t, Shape: slices.Clone(shape), Data: data})
}

// param adds a scalar or nested slice parameter.
func (g *generator) param(name, typ string, shape []int, next func() uint64) string {
	g.params = append(g.params, variable{name, strings.Repeat("[]", len(shape)) + typ})
	g.argument(typ, shape, next)
	return name
}

func (g *generator) array(prefix, typ string, shape ...int) string {
	return g.param(g.name(prefix), typ, shape, nil)
}

// indices adds an integer parameter with values in [0, limit).
func (g *generator) indices(prefix, typ string, limit int, shape ...int) string {
	return g.param(g.name(prefix), typ, shape, func() uint64 { return uint64(g.IntN(limit)) })
}

func (g *generator) allAxes() []int { return []int{0, 1, 2, 3}[:len(g.sizes)] }

// newField adds a field parameter. A staggered one may be a few cells larger than the grid.
func (g *generator) newField(name, typ string, axes []int, staggered bool) *field {
	f := &field{name, typ, axes, make([]int, len(axes))}
	var shape []int
	for d, axis := range axes {
		if staggered {
			f.extra[d] = pick(g, 0, 1, 1, 2, 3)
		}
		shape = append(shape, g.sizes[axis]+f.extra[d])
	}
	g.param(name, typ, shape, nil)
	g.fields = append(g.fields, f)
	return f
}

// anotherField adds a field over the whole grid.
func (g *generator) anotherField() *field {
	typ := pick(g, g.types...)
	if g.sometimes("masks", 25) {
		typ = "bool"
	}
	return g.newField(g.name("a"), typ, g.allAxes(), g.has("staggered", 30))
}

// scratch makes a field like u in the kernel itself.
func (g *generator) scratch(name string) *field {
	f := &field{name, g.u.typ, g.u.axes, g.u.extra}
	g.line("%s := make(%s, %s)", name, f.goType(), extent(0))
	for axis := 1; axis < len(g.sizes); axis++ {
		over := pick(g, f.at(loopNames[:axis-1]), extent(axis-1))
		g.line("for %s := range %s {", loopNames[axis-1], over)
		g.line("%s = make(%s, %s)", f.at(loopNames[:axis]), f.goType()[2*axis:], extent(axis))
	}
	g.closeBlocks(len(g.sizes) - 1)
	g.shared, g.fields = append(g.shared, variable{name, f.goType()}), append(g.fields, f)
	return f
}

// scalar returns a scalar parameter, or a leaf of a struct parameter.
func (g *generator) scalar(typ string) variable {
	switch {
	case len(g.scalars) > 0 && (len(g.scalars) > 2 || g.chance(60)):
	case g.helpers["params"] == "" && g.has("struct", 25):
		other := pick(g, g.types...)
		g.declare("params", "type %s struct {\nDt %s\nw [2]%s\non bool\n}", typ, other)
		g.params = append(g.params, variable{"p", "params"})
		for _, leaf := range []variable{{"p.Dt", typ}, {"p.w[0]", other}, {"p.w[1]", other}, {"p.on", "bool"}} {
			g.argument(leaf.typ, nil, nil)
			g.scalars = append(g.scalars, leaf)
		}
	default:
		g.scalars = append(g.scalars, variable{g.array("k", typ), typ})
	}
	return pick(g, g.scalars...)
}

// constant returns a positive constant that fits the type.
func (g *generator) constant(typ string) string {
	switch t := elemOf(typ); {
	case t.IsFloat() && g.sometimes("named constants", 15):
		return g.declare("third", "const %s = 1.0 / 3")
	case t.IsFloat():
		return pick(g, "0.5", "0.25", "2", "0.1", "0.3", "1.5", "1", "3", "0.7", "1e-3")
	case g.sometimes("wide constants", 30):
		return fmt.Sprintf("%#x", g.Uint64()>>(65-8*t.Size())|1)
	}
	return strconv.Itoa(pick(g, 1, 2, 3, 4, 5, 7, 8, 10, 16, 31, 100))
}

// constantTable declares a top-level table of n entries.
func (g *generator) constantTable(typ string, n int, entry func() string) string {
	entries := make([]string, n)
	for i := range entries {
		entries[i] = entry()
	}
	return g.declare(g.name("tab"), "var %s = [%s]%s{%s}", pick(g, strconv.Itoa(n), "...", ""), typ, strings.Join(entries, ", "))
}

func (g *generator) weights(typ string, n int) string {
	return g.constantTable(typ, n, func() string { return g.constant(typ) })
}
