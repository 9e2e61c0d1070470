package eval

import (
	"fmt"
	"go/token"
	"slices"

	"github.com/yonder-hpc/yonder/internal/box"
	"github.com/yonder-hpc/yonder/internal/elem"
	"github.com/yonder-hpc/yonder/internal/kernel/front"
	"github.com/yonder-hpc/yonder/internal/kernel/ir"
)

type placeKind uint8

const (
	nowhere placeKind = iota // after an index out of range: loads give zero, stores do nothing
	inStack
	inList
	inArray
)

// A place is somewhere that a value can be loaded from or stored to.
type place struct {
	kind placeKind
	// In the stack or a list, the value starts at slot at. If its index varies,
	// it starts further on by the offset of the choice whose mask holds.
	at      int
	list    *list
	choices []choice
	// In an array, the first depth indices are given.
	array *array
	depth int
	index [box.MaxDims]value
}

type choice struct {
	mask   ir.Value
	offset int
}

// locate finds the place of an expression, evaluating it if it has none.
func (m *Machine) locate(p *place, e *front.Expr) {
	switch e.Kind {
	case front.Global:
		p.kind, p.at = inStack, e.Slot
		return
	case front.Field:
		m.locate(p, e.Args[0])
		p.at += e.Slot
		return
	case front.Index:
		m.locateElement(p, e)
		return
	case front.Call:
		m.call(e)
	case front.Composite:
		top := len(m.stack)
		m.fill(e, e.Type, 1)
		copy(m.frame()[e.Slot:], m.stack[top:])
		m.stack = m.stack[:top]
	}
	p.kind, p.at = inStack, m.base+e.Slot
}

// open points p at the elements of a slice or fixed array.
func (m *Machine) open(p *place, e *front.Expr) (offset value, length int) {
	if e.Type.Kind == front.Fixed {
		m.locate(p, e)
		return integer(0), e.Type.Len
	}
	var v value
	if e.Kind == front.Index {
		if m.locateElement(p, e); p.kind == inArray {
			return integer(0), p.array.shape[p.depth]
		}
		v = m.load(p, 0, e.Type, e)
	} else {
		v = m.scalar(e)
	}
	return v.slice.open(p)
}

func (s *slice) open(p *place) (offset value, length int) {
	*p = place{}
	switch {
	case s == nil:
		return integer(0), 0
	case s.list != nil:
		p.kind, p.list, length = inList, s.list, s.list.length
	case s.array.rows != nil && len(s.outer) == 0:
		p.kind, p.list, length = inList, s.array.rows, s.array.rows.length
	default:
		p.kind, p.array, p.depth = inArray, s.array, copy(p.index[:], s.outer)
		length = s.array.shape[p.depth]
	}
	if s.length != whole {
		length = s.length
	}
	return s.offset, length
}

// slice returns the slice at which an opened place points.
func (p *place) slice(offset value, length int) value {
	if p.kind == nowhere {
		return value{kind: sliced}
	}
	return value{kind: sliced, slice: &slice{p.array, slices.Clone(p.index[:p.depth]), p.list, offset, length}}
}

// level is slice for one of a few rows, such as the time levels that each step picks from.
func (p *place) level() value {
	a, i := p.array, p.index[0].bits
	if a.levels == nil {
		a.levels = make([]value, a.shape[0])
	}
	if a.levels[i].slice == nil {
		a.levels[i] = p.slice(integer(0), whole)
	}
	return a.levels[i]
}

func (m *Machine) locateElement(p *place, e *front.Expr) {
	offset, length := m.open(p, e.Args[0])
	i := m.convert(elem.Int64, m.scalar(e.Args[1]))
	if m.lifter != nil && i.kind == varying {
		i = m.lifter.settleIndex(p, i, length, e)
	}
	if i.kind == known && i.bits >= uint64(length) {
		m.pin(i)
		m.failOutOfRange(e, int(i.bits), length)
		p.kind = nowhere
	} else if i.kind == known && m.lifter != nil {
		m.lifter.guard(i, length)
	}
	if offset.kind != known || offset.bits != 0 || offset.node != 0 {
		i = m.apply(ir.Add, i, offset)
	}
	switch {
	case p.kind == nowhere:
	case p.kind == inArray:
		p.index[p.depth] = i
		p.depth++
	case i.kind == known:
		m.pin(i)
		p.at += int(i.bits) * e.Type.Slots
	default:
		m.lifter.choose(p, i, length, e)
	}
}

func (m *Machine) failOutOfRange(e *front.Expr, index, length int) {
	m.fail(e.Pos, "index %d is out of range for %s", index, describeLength(e, length))
}

func describeLength(e *front.Expr, length int) string {
	if e.Name == "" {
		return fmt.Sprintf("length %d", length)
	}
	return fmt.Sprintf("%s, whose length there is %d", e.Name, length)
}

// load returns the scalar or slice that lies offset slots into a place.
func (m *Machine) load(p *place, offset int, leaf *front.Type, e *front.Expr) value {
	switch {
	case p.kind == nowhere:
		return zeroOf(leaf)
	case p.kind == inArray && leaf.Kind == front.Slice && m.lifter == nil && p.depth == 1 && p.array.shape[0] <= maxList:
		return p.level()
	case p.kind == inArray && leaf.Kind == front.Slice:
		return p.slice(integer(0), whole)
	case p.kind == inArray && m.lifter != nil:
		return m.lifter.loadCell(p.array.data, p.cell(offset), e)
	case p.kind == inArray:
		return constant(leaf.Elem, m.queue.Read(p.array.data, knownCell(p.cell(offset))))
	case p.choices == nil:
		return m.loadSlot(p, p.at+offset, e)
	}
	v := m.loadSlot(p, p.at+p.choices[0].offset+offset, e)
	for _, c := range p.choices[1:] {
		v = m.lifter.merge(c.mask, m.loadSlot(p, p.at+c.offset+offset, e), v)
	}
	if v.kind == poisoned {
		m.lifter.giveUp("it chooses between slices by a value that varies")
	}
	return v
}

func (m *Machine) loadSlot(p *place, slot int, e *front.Expr) value {
	if p.kind == inList {
		return p.list.items[slot]
	}
	return m.read(slot, e.Name, e.Pos)
}

// cell returns the indices of the scalar that lies offset slots into a place in
// an array, whose last axes may be fixed arrays.
func (p *place) cell(offset int) [box.MaxDims]value {
	index := p.index
	for d := box.MaxDims - 1; d >= p.depth; d-- {
		extent := max(p.array.shape[d], 1)
		index[d] = integer(offset % extent)
		offset /= extent
	}
	return index
}

func knownCell(index [box.MaxDims]value) (cell box.Point) {
	for d := range cell {
		cell[d] = int(index[d].bits)
	}
	return cell
}

// storeAll stores to the place of dst the values on the stack from slot from on.
func (m *Machine) storeAll(p *place, dst *front.Expr, from int) {
	for offset := range dst.Type.Slots {
		v := m.stack[from+offset]
		switch {
		case p.kind == nowhere:
		case p.kind == inStack && p.choices == nil:
			m.stack[p.at+offset] = v
		case p.kind == inStack:
			m.lifter.storeChosen(m.stack[p.at+offset:], p.choices, v)
		case v.kind == sliced:
			m.storeSlice(p, offset, v, dst)
		case p.kind == inList:
			m.storeItem(p, p.at+offset, v, dst)
		case m.lifter == nil:
			m.refuse(dst.Pos, "assign to an array and to a slice literal in separate statements")
		default:
			m.lifter.storeCell(p.array.data, p.cell(offset), v, dst)
		}
	}
}

// changesLiteral is why a store is left to the interpreter.
const changesLiteral = "it changes a slice literal"

func (m *Machine) storeItem(p *place, slot int, v value, dst *front.Expr) {
	switch {
	case p.list.private != nil:
		m.lifter.storePrivate(p, slot, v)
	case p.list.global:
		m.refuse(dst.Pos, "kernels cannot change what a package variable holds; make it a parameter")
	case m.lifter != nil:
		m.lifter.giveUp(changesLiteral)
	default:
		p.list.items[slot] = v
	}
}

func (m *Machine) subslice(e *front.Expr) value {
	var p place
	offset, length := m.open(&p, e.Args[0])
	lo, hi := m.convert(elem.Int64, m.scalar(e.Args[1])), integer(length)
	if len(e.Args) > 2 {
		hi = m.convert(elem.Int64, m.scalar(e.Args[2]))
	}
	size := m.apply(ir.Sub, hi, lo)
	if m.lifter != nil {
		m.lifter.settleBounds(lo, size)
	}
	tooLow, tooHigh := m.compareWithZero(ir.Lt, lo), m.apply(ir.Lt, integer(length), hi)
	for _, outside := range []value{tooLow, tooHigh, m.compareWithZero(ir.Lt, size)} {
		if m.lifter != nil {
			m.lifter.insist(outside)
		}
		if outside.bits != 0 {
			m.fail(e.Pos, "the slice bounds are out of range for %s", describeLength(e, length))
			return value{kind: sliced}
		}
	}
	return p.slice(m.apply(ir.Add, offset, lo), int(size.bits))
}

// ahead reports whether a may overlap b and starts later.
func (m *Machine) ahead(a, b *slice, pos token.Pos) bool {
	if a == nil || b == nil || a.list != b.list || a.list == nil && a.array.data != b.array.data {
		return false
	}
	later := m.arith(ir.Instr{Op: ir.Lt, Type: elem.Bool}, pos, b.offset, a.offset)
	if m.lifter != nil {
		m.lifter.insist(later)
	}
	return later.bits != 0
}
