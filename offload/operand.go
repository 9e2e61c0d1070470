package offload

import (
	"fmt"
	"slices"

	"github.com/yonder-hpc/yonder/dma"
	"github.com/yonder-hpc/yonder/internal/view"
)

// An Operand is one of a stream's arrays, as the current tile of it.
type Operand[T any] struct {
	s             *Stream
	array         dma.Buffer[T]
	reads, writes bool
	ghost         []int

	slots [][]T
	data  []T
	frame frame
}

// A frame is a tile with its ghost cells, laid out densely.
type frame struct {
	low, extent, stride [dma.MaxAxes]int
	size                int
}

// Input adds an array that the stream reads. Its tiles are surrounded by ghost
// cells, corners included, of the given width on each axis, or by none. Ghost
// cells beyond the array's edges are zero.
func Input[T any](s *Stream, array dma.Buffer[T], ghost ...int) *Operand[T] {
	return attach(&Operand[T]{s: s, array: array, reads: true, ghost: slices.Clone(ghost)})
}

// Output adds an array that the stream writes. The program must set every
// element of each tile. No other operand may share its memory.
func Output[T any](s *Stream, array dma.Buffer[T]) *Operand[T] {
	return attach(&Operand[T]{s: s, array: array, writes: true})
}

// Update adds an array that the stream reads and writes back. No other operand
// may share its memory.
func Update[T any](s *Stream, array dma.Buffer[T]) *Operand[T] {
	return attach(&Operand[T]{s: s, array: array, reads: true, writes: true})
}

func attach[T any](o *Operand[T]) *Operand[T] {
	s := o.s
	if len(o.ghost) == 0 {
		o.ghost = make([]int, len(s.tiling.Shape))
	}
	if s.err == nil {
		if err := o.check(); err != nil {
			s.err = fmt.Errorf("array %d: %w", len(s.operands), err)
		}
	}
	s.operands = append(s.operands, o)
	return o
}

func (o *Operand[T]) check() error {
	if err := checkArray(o.array, o.writes); err != nil {
		return err
	}
	shape := o.s.tiling.Shape
	switch {
	case o.array.Len() != o.s.elements:
		return fmt.Errorf("it has %d elements, and the shape %v has %d", o.array.Len(), shape, o.s.elements)
	case len(o.ghost) != len(shape) || slices.Min(o.ghost) < 0:
		return fmt.Errorf("its ghost widths are %v; it needs %d, none negative", o.ghost, len(shape))
	}
	return nil
}

// checkArray returns the reason, if any, that parts of an array cannot be read or written.
func checkArray[T any](array dma.Buffer[T], written bool) error {
	none := array.Sub(0, 0)
	if err := none.Err(); err != nil || !written {
		return err
	}
	_, err := dma.NewCopy(none, dma.Buffer[T]{})
	return err
}

// Data returns the current tile and its ghost cells, dense and row-major.
func (o *Operand[T]) Data() []T { return o.data }

// Stride returns how far apart, in Data, the neighbours along an axis are.
func (o *Operand[T]) Stride(axis int) int { return o.frame.stride[:len(o.ghost)][axis] }

// Index returns the place in Data of the element that has the given indices in
// the whole array. It panics unless that is in the tile or among its ghost cells.
func (o *Operand[T]) Index(indices ...int) (index int) {
	if len(indices) != len(o.ghost) {
		o.s.w.misuse("Index", "there are %d indices for %d axes", len(indices), len(o.ghost))
	}
	for d, i := range indices {
		low := o.frame.low[d]
		if i < low || i >= low+o.frame.extent[d] {
			o.s.w.misuse("Index", "on axis %d, %d is not from %d to %d", d, i, low, low+o.frame.extent[d]-1)
		}
		index += (i - low) * o.frame.stride[d]
	}
	return index
}

func (o *Operand[T]) allocate(slots int) error {
	w, tile := o.s.w, o.s.tiling.Tile
	o.slots = o.slots[:0]
	for range slots {
		room, size := w.Available()/max(view.SizeOf[T](), 1), 1
		for d, extent := range tile {
			if o.ghost[d] > room || extent+2*o.ghost[d] > room/size {
				return fmt.Errorf("the local store's %d bytes cannot hold %d buffers of each array, for tiles of %v with ghost widths %v",
					len(w.store.memory), slots, tile, o.ghost)
			}
			size *= extent + 2*o.ghost[d]
		}
		o.slots = append(o.slots, Alloc[T](w, size))
	}
	return nil
}

func (o *Operand[T]) frameOf(t *Tile) frame {
	f := frame{size: 1}
	for d, ghost := range slices.Backward(o.ghost) {
		f.low[d], f.extent[d], f.stride[d] = t.Low[d]-ghost, t.High[d]-t.Low[d]+2*ghost, f.size
		f.size *= f.extent[d]
	}
	return f
}

// sides returns the part of a frame that is in the array, as it lies in each.
func (o *Operand[T]) sides(f *frame, data []T) (local, far dma.Buffer[T]) {
	shape := o.s.tiling.Shape
	var inFrame, inArray [dma.MaxAxes]dma.Range
	for d, extent := range shape {
		inArray[d] = dma.Range{Lower: max(f.low[d], 0), Upper: min(f.low[d]+f.extent[d], extent)}
		inFrame[d] = dma.Range{Lower: inArray[d].Lower - f.low[d], Upper: inArray[d].Upper - f.low[d]}
	}
	if len(shape) == 1 {
		return dma.Slice(data[inFrame[0].Lower:inFrame[0].Upper]), o.array.Sub(inArray[0].Lower, inArray[0].Upper)
	}
	local, far = dma.Slice(data), o.array.Section(shape, inArray[:len(shape)]...)
	if far.Len() < len(data) {
		local = local.Section(f.extent[:len(shape)], inFrame[:len(shape)]...)
	}
	return local, far
}

// fetch does nothing unless fenced says whether the operand needs a fence, as
// one does whose slot may still be being written back.
func (o *Operand[T]) fetch(t *Tile, slot int, tag dma.Tag, fenced bool) {
	if !o.reads || fenced != o.writes {
		return
	}
	f := o.frameOf(t)
	data := o.slots[slot][:f.size]
	local, far := o.sides(&f, data)
	if far.Len() < len(data) {
		clear(data)
	}
	if fenced {
		dma.CopyFenced(o.s.w.queue, local, far, tag)
	} else {
		dma.Copy(o.s.w.queue, local, far, tag)
	}
}

func (o *Operand[T]) show(t *Tile, slot int) {
	o.frame = o.frameOf(t)
	o.data = o.slots[slot][:o.frame.size:o.frame.size]
}

func (o *Operand[T]) writeBack(tag dma.Tag) {
	if o.writes {
		local, far := o.sides(&o.frame, o.data)
		dma.Copy(o.s.w.queue, far, local, tag)
	}
	o.data = nil
}
