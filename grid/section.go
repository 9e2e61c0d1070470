package grid

import (
	"fmt"
	"slices"

	"github.com/yonder-hpc/yonder/internal/box"
	"github.com/yonder-hpc/yonder/internal/dist"
	"github.com/yonder-hpc/yonder/internal/elem"
	"github.com/yonder-hpc/yonder/internal/view"
)

// A Range selects indices along one axis.
type Range struct {
	low, high, step int
	whole           bool
}

// All selects a whole axis.
func All() Range { return Range{step: 1, whole: true} }

// Span selects the indices from low up to, but not including, high.
func Span(low, high int) Range { return Range{low: low, high: high, step: 1} }

// Index selects one index.
func Index(i int) Range { return Span(i, i+1) }

// By selects r's first index and those a multiple of step, which is positive, after it.
func (r Range) By(step int) Range {
	r.step = step
	return r
}

// A Section is a rectangular selection of an array's cells, on whichever ranks they are.
//
// Get, Put and Accumulate are not collective, and the owners take no part.
// They are ordered as transfers on a yonder.Region are, so a Barrier is the
// usual way to separate them from the owners' own reads and writes.
type Section[T Element] struct {
	array *Array[T]
	cells dist.Section
}

// Section selects a range along each axis. Trailing axes left out are whole.
func (a *Array[T]) Section(ranges ...Range) Section[T] {
	const op = "Section"
	d := a.live(op)
	if len(ranges) > d.Dims {
		misuse(d.Team, op, "there are %d ranges for the shape %v", len(ranges), d.Shape())
	}
	cells := dist.SectionOf(d.Whole())
	for axis, r := range ranges {
		if r.whole {
			r.high = d.Len(axis)
		}
		if r.low < 0 || r.high < r.low || r.high > d.Len(axis) {
			misuse(d.Team, op, "the range [%d:%d] on axis %d is outside the shape %v", r.low, r.high, axis, d.Shape())
		}
		if r.step < 1 {
			misuse(d.Team, op, "the step on axis %d is %d; want at least 1", axis, r.step)
		}
		step := max(min(r.step, r.high-r.low), 1)
		cells.First[axis], cells.Count[axis], cells.Step[axis] = r.low, box.CeilDiv(r.high-r.low, step), step
	}
	return Section[T]{a, cells}
}

// Shape returns how many cells the section has along each axis of its array.
func (s Section[T]) Shape() []int { return s.cells.Count[:s.array.live("Shape").Dims] }

// Len returns how many cells the section has.
func (s Section[T]) Len() int { return s.cells.Size() }

// Get copies the section to dst, which has its length, and returns when dst is filled.
func (s Section[T]) Get(dst []T) {
	d, buf := s.beside("Get", dst)
	d.Get(buf, s.cells)
}

// Put copies src, which has the section's length, to the section. It returns
// when src may be reused; the cells have arrived after a Flush or Barrier.
func (s Section[T]) Put(src []T) {
	d, buf := s.beside("Put", src)
	d.Put(s.cells, buf)
}

// Accumulate adds src, which has the section's length, to the section, and
// returns when the sums have arrived. Ranks may accumulate into the same cells
// at once; a floating-point result then depends on the order in which they do.
func (s Section[T]) Accumulate(src []T) {
	const op = "Accumulate"
	d, buf := s.beside(op, src)
	if d.Type == elem.Bool {
		misuse(d.Team, op, "the cells of a bool array cannot be added")
	}
	d.Accumulate(s.cells, buf)
}

func (s Section[T]) beside(op string, flat []T) (*dist.Array, dist.Buffer) {
	d := s.array.onHost(op)
	if len(flat) != s.Len() {
		misuse(d.Team, op, "the slice has length %d, but the section of shape %v has %d cells", len(flat), s.Shape(), s.Len())
	}
	return d, s.cells.RowMajor(view.AsBytes(flat), d.Type.Size())
}

// Assign copies one section to another, whatever their arrays' distributions.
// Their shapes must be equal but for axes of one cell, so a row can become a
// column. They may overlap. It is collective and blocks.
func Assign[T Element](dst, src Section[T]) {
	const op = "Assign"
	to := dst.array.live(op)
	from := src.array.liveBeside(to, op)
	// Pair the long axes in order, and then the rest.
	var axes box.Point
	dstAxes, srcAxes := longFirst(dst.cells.Count), longFirst(src.cells.Count)
	for k, d := range dstAxes {
		if axes[d] = srcAxes[k]; dst.cells.Count[d] != src.cells.Count[axes[d]] {
			misuse(to.Team, op, "a section of shape %v cannot be assigned to one of shape %v", src.Shape(), dst.Shape())
		}
	}
	to.Team.Same("grid."+op, fmt.Sprintf("%+v of %s from %+v of %s", dst.cells, describe(to), src.cells, describe(from)))
	assign(to, dst.cells, from, src.cells, axes)
}

func longFirst(counts box.Point) []int {
	var long, single []int
	for d, n := range counts {
		if n == 1 {
			single = append(single, d)
		} else {
			long = append(long, d)
		}
	}
	return append(long, single...)
}

// Transpose sets dst to src with its axes permuted: axis d of dst is axis
// axes[d] of src. With no axes their order is reversed. The arrays may have any
// distributions, or be the same. It is collective and blocks.
func Transpose[T Element](dst, src *Array[T], axes ...int) {
	const op = "Transpose"
	to := dst.live(op)
	from := src.liveBeside(to, op)
	order := box.Point{0, 1, 2, 3}
	identity := order[:from.Dims]
	if len(axes) == 0 {
		axes = slices.Clone(identity)
		slices.Reverse(axes)
	}
	if !slices.Equal(slices.Sorted(slices.Values(axes)), identity) {
		misuse(to.Team, op, "the axes %v are not a permutation of %v", axes, identity)
	}
	shape := make([]int, len(axes))
	for d, e := range axes {
		order[d], shape[d] = e, from.Len(e)
	}
	if !slices.Equal(shape, to.Shape()) {
		misuse(to.Team, op, "dst has shape %v, but the transpose of %v has shape %v", to.Shape(), from.Shape(), shape)
	}
	to.Team.Same("grid."+op, fmt.Sprintf("axes %v from %s", axes, describe(from)))
	assign(to, dist.SectionOf(to.Whole()), from, dist.SectionOf(from.Whole()), order)
}
