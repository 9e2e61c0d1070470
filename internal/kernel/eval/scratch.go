package eval

import (
	"go/token"
	"slices"

	"github.com/yonder-hpc/yonder/internal/box"
	"github.com/yonder-hpc/yonder/internal/dist"
	"github.com/yonder-hpc/yonder/internal/elem"
	"github.com/yonder-hpc/yonder/internal/kernel/front"
	"github.com/yonder-hpc/yonder/internal/kernel/sched"
	"github.com/yonder-hpc/yonder/internal/sysmem"
)

// maxList is the most separate arrays that one made slice can hold.
const maxList = 64

const usualLoop = "make an array's rows in one loop, as in: for i := range a { a[i] = make([]float64, m) }"

func (m *Machine) makeArray(e *front.Expr) value {
	if m.lifter != nil {
		return m.lifter.makePrivate(e)
	}
	a := &array{typ: e.Type}
	m.frame()[e.Slot] = sliceOf(a)
	m.extend(a, m.makeLength(e), e)
	return m.frame()[e.Slot]
}

func (m *Machine) makeLength(e *front.Expr) int {
	n := m.convert(elem.Int64, m.scalar(e.Args[0]))
	if n.kind != known {
		m.lifter.giveUp("it makes slices of different lengths")
	}
	if m.pin(n); int(n.bits) < 0 {
		m.refuse(e.Pos, "make is given the length %d", int(n.bits))
	}
	return int(n.bits)
}

// extend gives an array its next extent, and its memory once all are known.
func (m *Machine) extend(a *array, extent int, e *front.Expr) {
	a.shape[a.known] = extent
	a.known++
	t := e.Type.Of
	for ; t.Kind == front.Fixed; t = t.Of {
		a.shape[a.known] = t.Len
		a.known++
	}
	if err := dist.CheckShape(a.shape[:a.known]); err != nil {
		m.refuse(e.Pos, "%v", err)
	}
	if m.checkMemory(e.Pos, t, a.shape[:a.known]); t.Kind == front.Scalar {
		a.data = m.allocate(t.Elem, a.shape[:a.known])
	}
}

// checkMemory refuses cells or rows of type t that the host cannot hold, at which
// Go would die. In a job, each host's ranks check for themselves as they allocate.
func (m *Machine) checkMemory(pos token.Pos, t *front.Type, shape []int) {
	if m.queue.Team.Rank != nil {
		return
	}
	const sliceBytes = 24 // a caller gets one for each row of a result, even if it has no cells
	bytes := box.Of(shape...).Size() * sliceBytes
	if t.Kind == front.Scalar {
		_, bytes = dist.NewWindow(box.Of(shape...), len(shape), t.Elem.Size(), 0)
	}
	if err := sysmem.Check(bytes, 0); err != nil {
		m.refuse(pos, "%v", err)
	}
}

// makeRows runs "dst = make(...)" if it makes the rows of an array, and reports
// whether it does. The loop around it is lifted, and so makes them all at once.
func (m *Machine) makeRows(dst, src *front.Expr) bool {
	if dst == nil || dst.Kind != front.Index || dst.Args[0].Type.Kind != front.Slice {
		return false
	}
	var p place
	if m.locate(&p, dst); p.kind == nowhere {
		return true
	}
	if p.kind == inArray {
		a := p.array
		switch {
		case a.makes[p.depth] == src && m.makeLength(src) == a.shape[p.depth]:
			return true
		case m.lifter != nil && a.known == p.depth && m.lifter.coversRows(&p):
			m.lifter.uncacheable = true
			if a.makes[p.depth] = src; a.maker == nil {
				a.maker, m.shaping = m.lifter.site, append(m.shaping, a)
			}
			m.extend(a, m.makeLength(src), src)
			return true
		}
	}
	m.storeSlice(&p, 0, m.scalar(src), dst)
	return true
}

// finishShaping closes the arrays whose rows a loop has now made.
func (m *Machine) finishShaping(s *front.Stmt) {
	m.shaping = slices.DeleteFunc(m.shaping, func(a *array) bool {
		if a.maker != s {
			return false
		}
		clear(a.makes[:])
		a.maker = nil
		return true
	})
}

// storeSlice stores v in a slice of slices, which only a short list allows.
func (m *Machine) storeSlice(p *place, offset int, v value, dst *front.Expr) {
	if m.lifter != nil {
		m.lifter.giveUp("it stores a slice")
	}
	if p.kind == inArray {
		a := p.array
		short := a.typ != nil && p.depth == 1 && a.shape[0] <= maxList
		if a.data != nil && !short {
			m.refuse(dst.Pos, "kernels cannot replace or swap the rows of an array, unless they made it and it has at most %d; copy their cells instead", maxList)
		}
		if a.data == nil && (a.known > 1 || !short) {
			m.refuse(dst.Pos, usualLoop)
		}
		if a.rows == nil {
			a.rows = &list{items: slices.Repeat([]value{{kind: sliced}}, a.shape[0]), length: a.shape[0]}
			for i := 0; i < a.shape[0] && a.data != nil; i++ {
				a.rows.items[i].slice = &slice{array: a, outer: []value{integer(i)}, offset: integer(0), length: whole}
			}
		}
		p.list, p.at = a.rows, int(p.index[0].bits)
	}
	p.list.items[p.at+offset] = v
}

// allocate returns a zeroed array. It reuses one that the program can no longer
// reach if there is one, so that a time step finds its nests lifted and planned.
func (m *Machine) allocate(t elem.Type, shape []int) *sched.Array {
	m.collect()
	if i := slices.IndexFunc(m.spare, func(a *sched.Array) bool { return a.Type == t && slices.Equal(a.Shape(), shape) }); i >= 0 {
		a := m.spare[i]
		m.spare, m.made = slices.Delete(m.spare, i, i+1), append(m.made, a)
		m.queue.Clear(a)
		return a
	}
	for len(m.spare) > 4*maxList || cellsIn(m.spare) > 4*max(m.queue.LargestArray(), cellsIn(m.made)) {
		m.queue.Free(m.spare[0])
		m.spare = slices.Delete(m.spare, 0, 1)
	}
	a := m.queue.Make(t, shape)
	m.made = append(m.made, a)
	return a
}

func cellsIn(arrays []*sched.Array) (cells int) {
	for _, a := range arrays {
		cells += a.Whole().Size()
	}
	return cells
}

// collect sets aside the made arrays that no variable reaches. Every rank holds
// the same variables, so all set aside the same arrays.
func (m *Machine) collect() {
	reached, seen := map[*sched.Array]bool{}, map[*list]bool{}
	var reach func(values []value)
	reach = func(values []value) {
		for i := range values {
			var p place
			if values[i].slice.open(&p); p.kind == inArray {
				reached[p.array.data] = true
			} else if p.kind == inList && !seen[p.list] {
				seen[p.list] = true
				reach(p.list.items)
			}
		}
	}
	reach(m.stack)
	m.made = slices.DeleteFunc(m.made, func(a *sched.Array) bool {
		if !reached[a] {
			m.spare = append(m.spare, a)
		}
		return !reached[a]
	})
}

func (m *Machine) releaseScratch() {
	for _, a := range slices.Concat(m.made, m.spare, m.copies) {
		m.queue.Free(a)
	}
	m.made, m.spare, m.copies = nil, nil, nil
}

// wholeArray returns a result as an array: its own, or else a copy.
func (m *Machine) wholeArray(s *slice, t *front.Type) *sched.Array {
	var p place
	offset, length := s.open(&p)
	if p.kind == inArray && p.array.data != nil && p.depth == 0 && length == p.array.shape[0] {
		return p.array.data
	}
	shape := m.shapeOf(s, t)
	out := m.allocate(t.Elem, shape)
	m.stack = append(m.stack, sliceOf(arrayOf(out))) // keeps it from reuse
	m.copyInto(out, nil, &p, int(offset.bits), t)
	return out
}

func (m *Machine) shapeOf(s *slice, t *front.Type) []int {
	var p place
	offset, length := s.open(&p)
	shape := make([]int, t.Dims)
	switch {
	case p.kind == inArray:
		copy(shape, p.array.shape[p.depth:])
	case length > 0 && t.Of.Kind == front.Slice:
		rows := p.list.items[offset.bits:][:length]
		copy(shape[1:], m.shapeOf(rows[0].slice, t.Of))
		for _, row := range rows[1:] {
			if !slices.Equal(m.shapeOf(row.slice, t.Of), shape[1:]) {
				m.refuse(m.program.Entry.Pos, "a result has rows of different lengths")
			}
		}
	default:
		for d, inner := 1, t.Of; inner.Kind == front.Fixed; d, inner = d+1, inner.Of {
			shape[d] = inner.Len
		}
	}
	shape[0] = length
	return shape
}

// copyInto copies the elements from offset on of an opened slice into the part
// of out that the outer indices select.
func (m *Machine) copyInto(out *sched.Array, outer []int, p *place, offset int, t *front.Type) {
	switch {
	case out.Whole().Empty():
	case p.kind == inArray:
		from := knownCell(p.index)
		from[p.depth] = offset
		m.queue.Copy(out, outer, p.array.data, from)
	case t.Of.Kind == front.Slice:
		for i, row := range p.list.items[offset:][:out.Len(len(outer))] {
			var inner place
			start, _ := row.slice.open(&inner)
			m.copyInto(out, append(outer, i), &inner, int(start.bits), t.Of)
		}
	default:
		cells := place{array: arrayOf(out), depth: len(outer)}
		for i, item := range p.list.items[offset*t.Of.Slots:][:out.Len(len(outer))*t.Of.Slots] {
			cell := knownCell(cells.cell(i))
			copy(cell[:], outer)
			m.queue.Write(out, cell, item.bits)
		}
	}
}
