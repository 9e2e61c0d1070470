package offload

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/yonder-hpc/yonder/dma"
)

// A Tiling cuts row-major arrays of one shape into tiles.
type Tiling struct {
	Shape []int // of the arrays, with 1 to dma.MaxAxes axes
	Tile  []int // the extents of a whole tile; those at the far edges may be smaller
	// Low and High, if not nil, confine the tiles to the indices from Low up to
	// but not including High.
	Low, High []int
	// Buffers is how many tiles of each array the local store holds. Zero means 2.
	Buffers int
	// Alone gives every tile to this worker. Otherwise the group's workers, which
	// must all run the same stream, each take their [Worker.Share] of the tiles.
	Alone bool
}

// Chunks returns the tiling of n elements into chunks of the given size.
func Chunks(n, size int) Tiling { return Tiling{Shape: []int{n}, Tile: []int{size}} }

// A Tile is the indices from Low up to but not including High on each axis.
type Tile struct {
	Index     int // among all the tiles, in row-major order
	Low, High []int
}

// A Stream takes tiles of some arrays through a worker's local store, fetching
// and writing back some while the worker computes on another. Name its arrays
// with [Input], [Output] and [Update], and then call [Stream.Run].
type Stream struct {
	w        *Worker
	tiling   Tiling
	elements int   // in an array
	counts   []int // of tiles along each axis
	operands []operand
	err      error // the first mistake in setting it up
}

// An operand is an [Operand] of any type.
type operand interface {
	allocate(slots int) error
	fetch(t *Tile, slot int, tag dma.Tag, fenced bool)
	show(t *Tile, slot int)
	writeBack(tag dma.Tag)
}

// NewStream makes a stream with no arrays yet. Run reports a tiling that makes no sense.
func NewStream(w *Worker, tiling Tiling) *Stream {
	s := &Stream{w: w, tiling: tiling}
	s.err = s.settle()
	return s
}

// settle checks the tiling, fills in its defaults and counts its tiles.
func (s *Stream) settle() error {
	t, axes := &s.tiling, len(s.tiling.Shape)
	t.Shape, t.Tile, t.Low, t.High = slices.Clone(t.Shape), slices.Clone(t.Tile), slices.Clone(t.Low), slices.Clone(t.High)
	if t.Low == nil {
		t.Low = make([]int, axes)
	}
	if t.High == nil {
		t.High = t.Shape
	}
	switch t.Buffers = cmp.Or(t.Buffers, 2); {
	case axes < 1 || axes > dma.MaxAxes:
		return fmt.Errorf("the Shape has %d axes; it needs 1 to %d", axes, dma.MaxAxes)
	case len(t.Tile) != axes || len(t.Low) != axes || len(t.High) != axes:
		return fmt.Errorf("the Shape has %d axes, but Tile, Low and High have %d, %d and %d", axes, len(t.Tile), len(t.Low), len(t.High))
	case t.Buffers < 1 || t.Buffers > dma.MaxTags:
		return fmt.Errorf("the number of Buffers, %d, is not from 1 to %d", t.Buffers, dma.MaxTags)
	}
	s.elements = 1
	for d, extent := range t.Shape {
		switch {
		case extent < 0 || extent > math.MaxInt/4/max(s.elements, 1):
			return fmt.Errorf("on axis %d, the Shape's extent %d is negative or overflows", d, extent)
		case t.Tile[d] < 1:
			return fmt.Errorf("on axis %d, the Tile's extent %d is not positive", d, t.Tile[d])
		case t.Low[d] < 0 || t.High[d] < t.Low[d] || t.High[d] > extent:
			return fmt.Errorf("on axis %d, Low %d and High %d are out of range for the extent %d", d, t.Low[d], t.High[d], extent)
		}
		length := t.High[d] - t.Low[d]
		t.Tile[d] = min(t.Tile[d], max(length, 1))
		s.counts = append(s.counts, (length+t.Tile[d]-1)/t.Tile[d])
		s.elements *= extent
	}
	return nil
}

// locate makes t the tile with the given index.
func (s *Stream) locate(t *Tile, index int) {
	t.Index = index
	for d, count := range slices.Backward(s.counts) {
		t.Low[d] = s.tiling.Low[d] + index%count*s.tiling.Tile[d]
		t.High[d] = min(t.Low[d]+s.tiling.Tile[d], s.tiling.High[d])
		index /= count
	}
}

func (s *Stream) newTile() *Tile {
	return &Tile{Low: make([]int, len(s.counts)), High: make([]int, len(s.counts))}
}

// Run calls compute on each of the worker's tiles in turn, and blocks until the
// outputs have arrived. During a call the operands hold that tile; neither they
// nor the Tile's slices may be kept or used after it. Run stops at the first
// error, from compute or a transfer, and leaves no command of its own pending.
//
// It takes Buffers tags, and its space in the local store, and gives them back.
// A stream can be run again.
func (s *Stream) Run(compute func(Tile) error) error {
	if s.err != nil {
		return fmt.Errorf("offload: Stream: %w", s.err)
	}
	q := s.w.queue
	defer s.w.Release(s.w.Mark())
	for i, o := range s.operands {
		if err := o.allocate(s.tiling.Buffers); err != nil {
			return fmt.Errorf("offload: Stream: array %d: %w", i, err)
		}
	}
	tags := make([]dma.Tag, s.tiling.Buffers)
	for slot := range tags {
		tag, ok := q.Reserve()
		if !ok {
			return fmt.Errorf("offload: Stream: %d buffers need as many tags, and only %d are free", len(tags), slot)
		}
		defer q.Release(tag)
		tags[slot] = tag
	}
	err := s.pipeline(tags, compute)
	if late := q.Wait(tags...); late != nil {
		return errors.Join(err, late)
	}
	return err
}

// pipeline gives each slot of the buffers a tag. So the wait for a tile's inputs
// also covers the outputs that were last written from its slot.
func (s *Stream) pipeline(tags []dma.Tag, compute func(Tile) error) error {
	first, end := 0, 1
	for _, count := range s.counts {
		end *= count
	}
	if !s.tiling.Alone {
		first, end = s.w.Share(end)
	}
	tile, shown := s.newTile(), s.newTile()
	for index, fetched := first, first; index < end; index++ {
		for ; fetched < min(index+len(tags), end); fetched++ {
			s.locate(tile, fetched)
			slot := fetched % len(tags)
			for _, fenced := range [...]bool{true, false} { // so that the fenced do not wait for the rest
				for _, o := range s.operands {
					o.fetch(tile, slot, tags[slot], fenced)
				}
			}
		}
		slot := index % len(tags)
		if err := s.w.queue.Wait(tags[slot]); err != nil {
			return err
		}
		s.locate(tile, index)
		s.locate(shown, index) // compute's copy, which it could change
		for _, o := range s.operands {
			o.show(tile, slot)
		}
		if err := compute(*shown); err != nil {
			return err
		}
		for _, o := range s.operands {
			o.writeBack(tags[slot])
		}
	}
	return nil
}
