package dist

import (
	"github.com/yonder-hpc/yonder/internal/box"
	"github.com/yonder-hpc/yonder/internal/view"
)

// A Section selects, along each axis, Count cells that are Step apart from
// First, in the users' indices. Steps are positive. An unused axis has one cell.
type Section struct{ First, Count, Step box.Point }

// SectionOf returns the section of all the cells in a box.
func SectionOf(b box.Box) Section {
	return Section{b.Lo, box.Point{b.Len(0), b.Len(1), b.Len(2), b.Len(3)}, box.Point{1, 1, 1, 1}}
}

// Size returns how many cells s selects.
func (s Section) Size() int { return box.Box{Hi: s.Count}.Size() }

// A Buffer is local memory with a place for each cell of a section.
type Buffer struct {
	Bytes   []byte
	Offset  int
	Strides box.Point // in bytes
}

// RowMajor returns the buffer that packs s's cells into mem, last axis fastest.
func (s Section) RowMajor(mem []byte, elem int) Buffer {
	b := Buffer{Bytes: mem}
	for d := box.MaxDims - 1; d >= 0; d-- {
		b.Strides[d] = elem
		elem *= s.Count[d]
	}
	return b
}

// A stretch is some of a section's cells along one axis, all in one part:
// repeats groups of n consecutive positions.
type stretch struct {
	part, n, repeats     int
	at, atPeriod         int // the first position in the section, and from group to group
	stored, storedPeriod int // the same in stored indices
}

// stretches cuts a section along one axis. On a cyclic axis the pattern of
// owners repeats, so their number does not grow with the section's length.
func (l *Layout) stretches(s Section, axis int) []stretch {
	first, count, step := s.First[axis], s.Count[axis], s.Step[axis]
	period, storedPeriod := count, 0
	if size := l.Cycle[axis]; size > 0 {
		round := size * l.Parts(axis)
		common := gcd(step, round)
		period, storedPeriod = round/common, step/common*size
	}
	var all []stretch
	cut := func(at, end, repeats int) {
		for at < end && repeats > 0 {
			stored, run, part := l.Stored(axis, first+at*step)
			n := min(box.CeilDiv(run, step), end-at)
			all = append(all, stretch{part, n, repeats, at, period, stored, storedPeriod})
			at += n
		}
	}
	cut(0, period, count/period)
	cut(count-count%period, count, 1)
	return all
}

func gcd(a, b int) int {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

// transfers calls move with each share of s: its view in buf, and in its owner's memory.
func (a *Array) transfers(s Section, buf Buffer, move func(owner int, here, there *view.View)) {
	if s.Size() == 0 {
		return
	}
	var along [box.MaxDims][]stretch
	for d := range along {
		along[d] = a.stretches(s, d)
	}
	for share := range combinations(along) {
		var place box.Point
		for d, t := range share {
			place[d] = t.part
		}
		owner := a.rankAt(place)
		w := a.WindowOf(owner)
		here := view.View{Bytes: buf.Bytes, Offset: buf.Offset, Elem: w.Elem}
		there := view.View{Offset: w.Origin, Elem: w.Elem}
		addAxis := func(n, hereStride, thereStride int) {
			if d := here.Dims; n > 1 {
				here.Shape[d], here.Strides[d], here.Dims = n, hereStride, d+1
				there.Shape[d], there.Strides[d], there.Dims = n, thereStride, d+1
			}
		}
		for d, t := range share[:a.Dims] {
			here.Offset += t.at * buf.Strides[d]
			there.Offset += t.stored * w.Strides[d]
			addAxis(t.repeats, t.atPeriod*buf.Strides[d], t.storedPeriod*w.Strides[d])
			addAxis(t.n, buf.Strides[d], s.Step[d]*w.Strides[d])
		}
		move(owner, &here, &there)
	}
}

// Get copies a section from its owners, who take no part, and returns when dst is filled.
func (a *Array) Get(dst Buffer, s Section) {
	a.transfers(s, dst, func(owner int, here, there *view.View) {
		if a.Memory.Region != nil {
			a.Memory.Region.GetView(here, owner, there)
			return
		}
		there.Bytes = a.Memory.Local
		view.Copy(here, there)
	})
}

// Put copies src to a section's owners, who take no part, and returns when src may be reused.
func (a *Array) Put(s Section, src Buffer) {
	a.transfers(s, src, func(owner int, here, there *view.View) {
		if a.Memory.Region != nil {
			a.Memory.Region.PutView(owner, there, here, nil)
			return
		}
		there.Bytes = a.Memory.Local
		view.Copy(there, here)
	})
}
