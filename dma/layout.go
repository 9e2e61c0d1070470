package dma

import (
	"fmt"

	"github.com/yonder-hpc/yonder/internal/view"
)

// MaxAxes is the most axes that a strided buffer has.
const MaxAxes = view.MaxDims

// An Axis is one loop of a strided buffer.
type Axis struct {
	Count  int
	Stride int // in elements; it may be negative or zero
}

// Strided selects the elements at offset + i*axes[0].Stride + j*axes[1].Stride
// + ..., with the last axis running fastest. A destination that selects an
// element twice keeps the later value.
func (b Buffer[T]) Strided(offset int, axes ...Axis) Buffer[T] {
	if b.selection != nil {
		return b.selectedTwice("Strided")
	}
	if len(axes) > MaxAxes {
		return refused[T]("Strided: there are %d axes; the limit is %d", len(axes), MaxAxes)
	}
	if bad := checkAxes(b.Len(), view.SizeOf[T](), offset, 1, axes); bad.reason != "" {
		if bad.axis < 0 {
			return refused[T]("Strided: offset %d %s", offset, bad.reason)
		}
		return refused[T]("Strided: axis %d, with Count %d and Stride %d, %s", bad.axis, axes[bad.axis].Count, axes[bad.axis].Stride, bad.reason)
	}
	return b.lay(offset, 1, axes)
}

// A flaw says why an axis, or with a negative axis the offset, is refused.
type flaw struct {
	axis   int
	reason string
}

// checkAxes checks a layout of runs of width elements against a buffer's length.
func checkAxes(length, elem, offset, width int, axes []Axis) flaw {
	empty := false
	for d, a := range axes {
		if a.Count < 0 {
			return flaw{d, "has a negative count"}
		}
		empty = empty || a.Count == 0
	}
	if empty {
		return flaw{}
	}
	if offset < 0 || offset > length-width {
		return flaw{-1, fmt.Sprintf("is outside the buffer's %d elements", length)}
	}
	most := mostBytes / elem
	low, high, count := offset, offset+width-1, width
	for d := len(axes) - 1; d >= 0; d-- {
		a := axes[d]
		if a.Count == 1 {
			continue
		}
		if limit := most / (a.Count - 1); a.Count > most/count || a.Stride > limit || a.Stride < -limit {
			return flaw{d, "overflows"}
		}
		reach := (a.Count - 1) * a.Stride
		low, high, count = low+min(reach, 0), high+max(reach, 0), count*a.Count
		if low < 0 {
			return flaw{d, fmt.Sprintf("reaches element %d, before the buffer's start", low)}
		}
		if high >= length {
			return flaw{d, fmt.Sprintf("reaches element %d of the buffer's %d", high, length)}
		}
	}
	return flaw{}
}

// lay gives b a layout that checkAxes has passed.
func (b Buffer[T]) lay(offset, width int, axes []Axis) Buffer[T] {
	elem := view.SizeOf[T]()
	layout := view.View{Offset: b.offset + offset*elem, Elem: width * elem, Dims: len(axes)}
	for d, a := range axes {
		if a.Count == 0 {
			return Buffer[T]{b.part(0, 0)}
		}
		layout.Shape[d] = a.Count
		if a.Count > 1 {
			layout.Strides[d] = a.Stride * elem
		}
	}
	b.selection, b.size = &selection{layout: layout}, layout.Size()
	return b
}

// A Range selects indices along one axis of an array: Low, Low+Step, and so
// on up to but not including High. A zero Step means 1, and a negative one
// counts down.
type Range struct{ Low, High, Step int }

// Section treats b as a row-major array of the given shape, and selects one
// range on each axis.
func (b Buffer[T]) Section(shape []int, ranges ...Range) Buffer[T] {
	if b.selection != nil {
		return b.selectedTwice("Section")
	}
	if len(shape) != len(ranges) || len(shape) > MaxAxes {
		return refused[T]("Section: the shape has %d axes and there are %d ranges; want as many of each, at most %d", len(shape), len(ranges), MaxAxes)
	}
	var axes [MaxAxes]Axis
	offset, pitch := 0, 1
	for d := len(shape) - 1; d >= 0; d-- {
		if shape[d] < 0 || shape[d] > mostBytes/max(pitch, 1) {
			return refused[T]("Section: the shape's extent %d on axis %d is negative or overflows", shape[d], d)
		}
		count, err := ranges[d].count(shape[d])
		if err != nil {
			return refused[T]("Section: on axis %d, %w", d, err)
		}
		axes[d].Count = count
		if count > 1 {
			axes[d].Stride = ranges[d].step() * pitch
		}
		offset += ranges[d].Low * pitch
		pitch *= shape[d]
	}
	if pitch > b.Len() {
		return refused[T]("Section: the shape has %d elements and the buffer %d", pitch, b.Len())
	}
	return b.lay(offset, 1, axes[:len(shape)])
}

func (r Range) step() int {
	if r.Step == 0 {
		return 1
	}
	return r.Step
}

// count returns how many indices r selects along an axis of the given extent.
func (r Range) count(extent int) (int, error) {
	step := r.step()
	least, most := 0, extent
	if step < 0 {
		least, most = -1, extent-1
	}
	switch {
	case r.Low < least || r.Low > most:
		return 0, fmt.Errorf("the range's Low, %d, is outside the extent %d", r.Low, extent)
	case r.High < least || r.High > most:
		return 0, fmt.Errorf("the range's High, %d, is outside the extent %d", r.High, extent)
	case step > 0 && r.High > r.Low:
		return (r.High-r.Low-1)/step + 1, nil
	case step < 0 && r.High < r.Low:
		return (r.High-r.Low+1)/step + 1, nil
	}
	return 0, nil
}

// Increments is one side of an Epiphany descriptor. After each unit of Width
// bytes the address grows by InnerStride, but after a row's last unit by
// OuterStride instead. Every field but the counts is in bytes, and must be a
// whole number of elements.
type Increments struct {
	Offset, Width            int
	InnerCount, OuterCount   int
	InnerStride, OuterStride int
}

// Increments selects the elements that an Epiphany descriptor would.
func (b Buffer[T]) Increments(inc Increments) Buffer[T] {
	if b.selection != nil {
		return b.selectedTwice("Increments")
	}
	elem := max(view.SizeOf[T](), 1)
	for _, field := range [...]struct {
		name               string
		value, least, unit int
	}{
		{"Offset", inc.Offset, 0, elem}, {"Width", inc.Width, 1, elem},
		{"InnerCount", inc.InnerCount, 1, 1}, {"OuterCount", inc.OuterCount, 1, 1},
		{"InnerStride", inc.InnerStride, -mostBytes, elem}, {"OuterStride", inc.OuterStride, -mostBytes, elem},
	} {
		switch {
		case field.value > mostBytes || field.value < -mostBytes:
			return refused[T]("Increments: %s %d overflows", field.name, field.value)
		case field.value < field.least:
			return refused[T]("Increments: %s %d is less than %d", field.name, field.value, field.least)
		case field.value%field.unit != 0:
			return refused[T]("Increments: %s %d is not a whole number of %d-byte elements", field.name, field.value, elem)
		}
	}
	// If the pitch overflows then so does the inner axis, which is checked first.
	pitch := (inc.InnerCount-1)*inc.InnerStride + inc.OuterStride
	axes := []Axis{{inc.OuterCount, pitch / elem}, {inc.InnerCount, inc.InnerStride / elem}}
	switch bad := checkAxes(b.Len(), elem, inc.Offset/elem, inc.Width/elem, axes); {
	case bad.reason == "":
		return b.lay(inc.Offset/elem, inc.Width/elem, axes)
	case bad.axis == 0:
		return refused[T]("Increments: OuterCount %d with OuterStride %d %s", inc.OuterCount, inc.OuterStride, bad.reason)
	case bad.axis == 1:
		return refused[T]("Increments: InnerCount %d with InnerStride %d %s", inc.InnerCount, inc.InnerStride, bad.reason)
	default:
		return refused[T]("Increments: Offset %d with Width %d %s", inc.Offset, inc.Width, bad.reason)
	}
}
