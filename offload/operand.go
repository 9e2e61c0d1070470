package offload

import (
	"fmt"
	"slices"

	"github.com/yonder-hpc/yonder/dma"
	"github.com/yonder-hpc/yonder/internal/view"
)

// An Operand is one of a pipeline's arrays, as the current tile of it.
type Operand[T any] struct {
	p             *Pipeline
	array         dma.Buffer[T]
	reads, writes bool
	ghost         []int

	slots [][]T
	data  []T
	frame frame

	stretches [dma.MaxAxes][]stretch // scratch space for eachPart
}

// A frame is a tile with its ghost cells, laid out densely.
type frame struct {
	low, extent, stride [dma.MaxAxes]int
	size                int
}

// Input adds an array that the pipeline reads. Its tiles are surrounded by ghost
// cells, corners included: of one width, of a width for each axis, or none. They
// come from the whole array, and beyond it follow the tiling's Edge.
func Input[T any](p *Pipeline, array dma.Buffer[T], ghost ...int) *Operand[T] {
	return attach(&Operand[T]{p: p, array: array, reads: true, ghost: slices.Clone(ghost)})
}

// Output adds an array that the pipeline writes. The program must set every
// element of each tile. Run refuses another operand that shares its memory.
func Output[T any](p *Pipeline, array dma.Buffer[T]) *Operand[T] {
	return attach(&Operand[T]{p: p, array: array, writes: true})
}

// Update adds an array that the pipeline reads and writes back. Run
// refuses another operand that shares its memory.
func Update[T any](p *Pipeline, array dma.Buffer[T]) *Operand[T] {
	return attach(&Operand[T]{p: p, array: array, reads: true, writes: true})
}

func attach[T any](o *Operand[T]) *Operand[T] {
	p := o.p
	if len(o.ghost) < 2 {
		o.ghost = slices.Repeat(append(o.ghost, 0)[:1], len(p.tiling.Shape))
	}
	if p.err == nil {
		if err := o.check(); err != nil {
			p.err = fmt.Errorf("array %d: %w", len(p.operands), err)
		}
	}
	p.operands = append(p.operands, o)
	return o
}

func (o *Operand[T]) check() error {
	if err := checkArray(o.array, o.writes); err != nil {
		return err
	}
	shape := o.p.tiling.Shape
	switch {
	case o.array.Len() != o.p.elements:
		return fmt.Errorf("it has %d elements, and the shape %v has %d", o.array.Len(), shape, o.p.elements)
	case len(o.ghost) != len(shape) || slices.Min(o.ghost) < 0:
		return fmt.Errorf("its ghost widths are %v; it needs 1 or %d, none negative", o.ghost, len(shape))
	}
	for i, other := range o.p.operands {
		if memory, written := other.memory(); (o.writes || written) && memory.Overlaps(o.array.Bytes()) {
			return fmt.Errorf("it shares memory with array %d, and one of them is written; use another array, or Update", i)
		}
	}
	return nil
}

func (o *Operand[T]) memory() (bytes dma.Buffer[byte], written bool) {
	return o.array.Bytes(), o.writes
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

// Data returns the current tile and its ghost cells, dense and row-major. Like
// the other methods, it panics outside the function given to [Pipeline.Run].
func (o *Operand[T]) Data() []T {
	o.checkShown("Data")
	return o.data
}

func (o *Operand[T]) checkShown(op string) {
	if o.data == nil {
		o.p.w.misuse(op, "an operand has a tile only while its pipeline's Run is computing one")
	}
}

// Stride returns how far apart, in Data, the neighbours along an axis are. It is
// less in the smaller tiles at the far edges.
func (o *Operand[T]) Stride(axis int) int {
	o.checkShown("Stride")
	return o.frame.stride[:len(o.ghost)][axis]
}

// Row returns the element that Index finds, and those after it along the last
// axis, ghost cells included.
func (o *Operand[T]) Row(indices ...int) []T {
	at, last := o.Index(indices...), len(indices)-1
	end := at + o.frame.low[last] + o.frame.extent[last] - indices[last]
	return o.data[at:end:end]
}

// Index returns the place in Data of the element that has the given indices in
// the whole array. It panics unless that is in the tile or among its ghost cells.
func (o *Operand[T]) Index(indices ...int) (index int) {
	o.checkShown("Index")
	if len(indices) != len(o.ghost) {
		o.p.w.misuse("Index", "there are %d indices for %d axes", len(indices), len(o.ghost))
	}
	for d, i := range indices {
		low := o.frame.low[d]
		if i < low || i >= low+o.frame.extent[d] {
			o.p.w.misuse("Index", "on axis %d, %d is not from %d to %d", d, i, low, low+o.frame.extent[d]-1)
		}
		index += (i - low) * o.frame.stride[d]
	}
	return index
}

// slotBytes is a float because absurd ghost widths would overflow an int.
func (o *Operand[T]) slotBytes() float64 {
	bytes := float64(view.SizeOf[T]())
	for d, extent := range o.p.tiling.Tile {
		bytes *= float64(extent) + 2*float64(o.ghost[d])
	}
	return bytes
}

func (o *Operand[T]) allocate(slots int) {
	o.slots = o.slots[:0]
	for range slots {
		o.slots = append(o.slots, Alloc[T](o.p.w, int(o.slotBytes())/view.SizeOf[T]()))
	}
}

func (o *Operand[T]) frameOf(t *Tile) frame {
	f := frame{size: 1}
	for d, ghost := range slices.Backward(o.ghost) {
		f.low[d], f.extent[d], f.stride[d] = t.Low[d]-ghost, t.High[d]-t.Low[d]+2*ghost, f.size
		f.size *= f.extent[d]
	}
	return f
}

// eachPart visits the parts of a frame that the array fills, as they lie in each.
func (o *Operand[T]) eachPart(f *frame, data []T, visit func(local, far dma.Buffer[T])) {
	var (
		tiling           = &o.p.tiling
		axes, parts      = len(tiling.Shape), 1
		inFrame, inArray [dma.MaxAxes]dma.Axis
	)
	for d, extent := range tiling.Shape {
		o.stretches[d] = tiling.Edge.stretches(o.stretches[d][:0], f.low[d], f.extent[d], extent)
		parts *= len(o.stretches[d])
	}
	for part := range parts {
		at, index, count, pitch := 0, 0, 1, 1
		for d, along := range slices.Backward(o.stretches[:axes]) {
			s := along[part%len(along)]
			inFrame[d], inArray[d] = dma.Axis{Count: s.count, Stride: f.stride[d]}, dma.Axis{Count: s.count, Stride: s.step * pitch}
			at, index, count = at+s.at*f.stride[d], index+s.index*pitch, count*s.count
			part, pitch = part/len(along), pitch*tiling.Shape[d]
		}
		switch local := dma.Slice(data); {
		case axes == 1 && inArray[0].Stride == 1:
			visit(dma.Slice(data[at:][:count]), o.array.Sub(index, index+count))
		case count == len(data):
			visit(local, o.array.Strided(index, inArray[:axes]...))
		default:
			visit(local.Strided(at, inFrame[:axes]...), o.array.Strided(index, inArray[:axes]...))
		}
	}
}

// fetch does nothing unless fenced says whether the operand needs a fence, as
// one does whose slot may still be being written back.
func (o *Operand[T]) fetch(t *Tile, slot int, tag dma.Tag, fenced bool) {
	if !o.reads || fenced != o.writes {
		return
	}
	f := o.frameOf(t)
	data := o.slots[slot][:f.size]
	o.eachPart(&f, data, func(local, far dma.Buffer[T]) {
		if o.p.tiling.Edge == Zero && far.Len() < len(data) { // there is then no other part
			clear(data)
		}
		if fenced {
			dma.CopyFenced(o.p.w.queue, local, far, tag)
		} else {
			dma.Copy(o.p.w.queue, local, far, tag)
		}
	})
}

func (o *Operand[T]) show(t *Tile, slot int) {
	o.frame = o.frameOf(t)
	o.data = o.slots[slot][:o.frame.size:o.frame.size]
}

func (o *Operand[T]) writeBack(tag dma.Tag) {
	if o.writes {
		o.eachPart(&o.frame, o.data, func(local, far dma.Buffer[T]) { dma.Copy(o.p.w.queue, far, local, tag) })
	}
	o.data = nil
}
