package view

import "fmt"

// Copy copies the bytes that src selects to those that dst selects, each in
// index order. Both are in Host space and of one size; their shapes may differ.
// They may overlap only if both are contiguous. Copy does not allocate, and
// panics rather than leave either memory.
func Copy(dst, src *View) {
	size := src.Size()
	if dst.Size() != size {
		panic(fmt.Sprintf("view: copy of %d bytes into %d", size, dst.Size()))
	}
	if size == 0 {
		return
	}
	var p plan
	switch {
	case dst.Elem == src.Elem && dst.Dims == src.Dims && dst.Shape == src.Shape:
		p.build(src, &dst.Strides, &src.Strides)
	case dst.Contiguous():
		packed := packedStrides(src)
		p.build(src, &packed, &src.Strides)
	case src.Contiguous():
		packed := packedStrides(dst)
		p.build(dst, &dst.Strides, &packed)
	default:
		copyReshaped(dst, src, size)
		return
	}
	p.run(dst.Bytes, dst.Offset, src.Bytes, src.Offset)
}

// Go's copy bypasses the cache from a megabyte on, which halves its speed
// on data that would have fitted. Below cachedBytes, pieces keep it from that.
const pieceBytes, cachedBytes = 512 << 10, 8 << 20

// Move copies all of src to the start of dst, which it may overlap.
func Move(dst, src []byte) {
	if len(src) <= pieceBytes {
		copy(dst, src)
	} else {
		moveLong(dst, src)
	}
}

// moveLong stays out of line so that Move inlines.
//
//go:noinline
func moveLong(dst, src []byte) {
	if dst = dst[:len(src)]; len(src) >= cachedBytes || Overlap(dst, src) {
		copy(dst, src)
		return
	}
	for at := 0; at < len(src); at += pieceBytes {
		copy(dst[at:min(at+pieceBytes, len(dst))], src[at:])
	}
}

func packedStrides(v *View) (strides [MaxDims]int) {
	run := v.Elem
	for d := v.Dims - 1; d >= 0; d-- {
		strides[d] = run
		run *= v.Shape[d]
	}
	return strides
}

// An axis is one loop of a copy: a count and the step on each side.
type axis struct{ n, dst, src int }

// A plan is a copy in the fewest loops around the longest rows.
type plan struct {
	row  int // bytes
	dims int
	axes [MaxDims]axis // innermost first
}

func (p *plan) build(shape *View, dst, src *[MaxDims]int) {
	p.row = shape.Elem
	for d := shape.Dims - 1; d >= 0; d-- {
		a := axis{shape.Shape[d], dst[d], src[d]}
		inner := &p.axes[max(p.dims-1, 0)]
		switch {
		case a.n == 1:
		case p.dims == 0 && a.dst == p.row && a.src == p.row:
			p.row *= a.n
		case p.dims > 0 && a.dst == inner.n*inner.dst && a.src == inner.n*inner.src:
			inner.n *= a.n
		default:
			p.axes[p.dims] = a
			p.dims++
		}
	}
}

func (p *plan) run(dst []byte, to int, src []byte, from int) {
	if p.dims == 0 {
		Move(dst[to:][:p.row], src[from:][:p.row])
		return
	}
	var index [MaxDims]int
	for {
		copyRows(dst, to, src, from, p.row, p.axes[0])
		d := 1
		for ; d < p.dims; d++ {
			a := p.axes[d]
			to, from = to+a.dst, from+a.src
			if index[d]++; index[d] < a.n {
				break
			}
			index[d] = 0
			to, from = to-a.n*a.dst, from-a.n*a.src
		}
		if d == p.dims {
			return
		}
	}
}

// A cursor walks the bytes of a view in index order.
type cursor struct {
	index [MaxDims]int
	start int // of the current element
	used  int // of its bytes
}

func (c *cursor) advance(v *View, bytes int) {
	if c.used += bytes; c.used < v.Elem {
		return
	}
	c.used = 0
	for d := v.Dims - 1; d >= 0; d-- {
		c.start += v.Strides[d]
		if c.index[d]++; c.index[d] < v.Shape[d] {
			return
		}
		c.index[d] = 0
		c.start -= v.Shape[d] * v.Strides[d]
	}
}

func copyReshaped(dst, src *View, size int) {
	to, from := cursor{start: dst.Offset}, cursor{start: src.Offset}
	for size > 0 {
		n := copy(dst.Bytes[to.start+to.used:to.start+dst.Elem], src.Bytes[from.start+from.used:from.start+src.Elem])
		to.advance(dst, n)
		from.advance(src, n)
		size -= n
	}
}
