package offload

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/yonder-hpc/yonder/dma"
)

// A Tiling cuts row-major arrays of one shape into tiles.
type Tiling struct {
	Shape []int // of the arrays, with 1 to dma.MaxAxes axes
	// Tile is the extents of a whole tile; those at the far edges may be smaller.
	// On a file, tiles of whole rows take by far the fewest reads and writes.
	Tile []int
	// Low and High, if not nil, confine the tiles to the indices from Low up to
	// but not including High.
	Low, High []int
	// Buffers is how many tiles of each array the local store holds. Zero means 2.
	Buffers int
	Edge    Edge    // what ghost cells beyond the arrays hold
	Among   Sharing // who takes the tiles
}

// A Sharing says who takes a tiling's tiles. All of them must run the same pipeline.
type Sharing uint8

// The ways to share.
const (
	Workers Sharing = iota // each of the group's workers takes its [Worker.Share]
	Ranks                  // each rank takes its share, which its workers then share
	Alone                  // this worker takes them all
)

// Chunks returns the tiling of n elements into chunks of the given size.
func Chunks(n, size int) Tiling { return Tiling{Shape: []int{n}, Tile: []int{size}} }

// A Tile is the indices from Low up to but not including High on each axis.
type Tile struct {
	Index     int // among all the tiling's tiles, in row-major order
	Low, High []int
}

// A Pipeline takes tiles of some arrays through a worker's local store, fetching
// and writing back some while the worker computes on another. Name its arrays
// with [Input], [Output] and [Update], and then call [Pipeline.Run].
type Pipeline struct {
	w        *Worker
	tiling   Tiling
	elements int   // in an array
	counts   []int // of tiles along each axis
	operands []operand
	err      error // the first mistake in setting it up
}

// An operand is an [Operand] of any type.
type operand interface {
	memory() (bytes dma.Buffer[byte], written bool)
	slotBytes() float64
	allocate(slots int)
	fetch(t *Tile, slot int, tag dma.Tag, fenced bool)
	show(t *Tile, slot int)
	writeBack(tag dma.Tag)
}

// NewPipeline makes a pipeline with no arrays yet. Run reports a tiling that makes no sense.
func NewPipeline(w *Worker, tiling Tiling) *Pipeline {
	p := &Pipeline{w: w, tiling: tiling}
	p.err = p.settle()
	return p
}

// settle checks the tiling, fills in its defaults and counts its tiles.
func (p *Pipeline) settle() error {
	t, axes := &p.tiling, len(p.tiling.Shape)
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
	case t.Edge > Wrap || t.Among > Alone:
		return fmt.Errorf("the Edge is %d and Among is %d; each must be one of its type's constants", t.Edge, t.Among)
	}
	p.elements = 1
	for d, extent := range t.Shape {
		switch {
		case extent < 0 || extent > math.MaxInt/4/max(p.elements, 1):
			return fmt.Errorf("on axis %d, the Shape's extent %d is negative or overflows", d, extent)
		case t.Tile[d] < 1:
			return fmt.Errorf("on axis %d, the Tile's extent %d is not positive", d, t.Tile[d])
		case t.Low[d] < 0 || t.High[d] < t.Low[d] || t.High[d] > extent:
			return fmt.Errorf("on axis %d, Low %d and High %d are out of range for the extent %d", d, t.Low[d], t.High[d], extent)
		}
		length := t.High[d] - t.Low[d]
		t.Tile[d] = min(t.Tile[d], max(length, 1))
		p.counts = append(p.counts, (length+t.Tile[d]-1)/t.Tile[d])
		p.elements *= extent
	}
	return nil
}

// locate makes t the tile with the given index.
func (p *Pipeline) locate(t *Tile, index int) {
	t.Index = index
	for d, count := range slices.Backward(p.counts) {
		t.Low[d] = p.tiling.Low[d] + index%count*p.tiling.Tile[d]
		t.High[d] = min(t.Low[d]+p.tiling.Tile[d], p.tiling.High[d])
		index /= count
	}
}

func (p *Pipeline) newTile() *Tile {
	return &Tile{Low: make([]int, len(p.counts)), High: make([]int, len(p.counts))}
}

// Run calls compute on each of the worker's tiles in turn, and blocks until the
// outputs have arrived. During a call the operands hold that tile; neither they
// nor the Tile's slices may be kept or used after it. Run stops at the first
// error, from compute or a transfer, and leaves no command of its own pending.
//
// It takes Buffers tags, and its space in the local store, and gives them back.
// A pipeline can be run again.
func (p *Pipeline) Run(compute func(Tile) error) error {
	if p.err != nil {
		return fmt.Errorf("offload: Pipeline: %w", p.err)
	}
	q := p.w.queue
	defer p.w.Release(p.w.Mark())
	if need, room := p.storeBytes(), p.w.Available(); need > float64(room) {
		return fmt.Errorf("offload: Pipeline: %d buffers of each array's tiles of %v, with their ghost cells, need %.0f bytes, "+
			"and the local store has %d free; raise Options.Store or shrink Tiling.Tile", p.tiling.Buffers, p.tiling.Tile, need, room)
	}
	for _, o := range p.operands {
		o.allocate(p.tiling.Buffers)
	}
	tags := make([]dma.Tag, p.tiling.Buffers)
	for slot := range tags {
		tag, ok := q.Reserve()
		if !ok {
			return fmt.Errorf("offload: Pipeline: %d buffers need as many tags, and only %d are free", len(tags), slot)
		}
		defer q.Release(tag)
		tags[slot] = tag
	}
	err := p.runTiles(tags, compute)
	return cmp.Or(err, q.Wait(tags...)) // later tiles' errors would only repeat the first
}

// storeBytes returns how much of the local store Run takes. Only the last buffer needs no padding.
func (p *Pipeline) storeBytes() (total float64) {
	for _, o := range p.operands {
		for range p.tiling.Buffers {
			total = math.Ceil(total/Alignment)*Alignment + o.slotBytes()
		}
	}
	return total
}

// share returns the indices of the worker's tiles.
func (p *Pipeline) share() (first, end int) {
	end = cellsIn(p.counts)
	if p.tiling.Among == Ranks {
		first, end = p.w.rank.Share(end)
	}
	if p.tiling.Among == Alone {
		return first, end
	}
	low, high := p.w.Share(end - first)
	return first + low, first + high
}

// runTiles gives each slot of the buffers a tag. So the wait for a tile's inputs
// also covers the outputs that were last written from its slot.
func (p *Pipeline) runTiles(tags []dma.Tag, compute func(Tile) error) error {
	first, end := p.share()
	tile, shown := p.newTile(), p.newTile()
	for index, fetched := first, first; index < end; index++ {
		for ; fetched < min(index+len(tags), end); fetched++ {
			p.locate(tile, fetched)
			slot := fetched % len(tags)
			for _, fenced := range [...]bool{true, false} { // so that the fenced do not wait for the rest
				for _, o := range p.operands {
					o.fetch(tile, slot, tags[slot], fenced)
				}
			}
		}
		slot := index % len(tags)
		if err := p.w.queue.Wait(tags[slot]); err != nil {
			return err
		}
		p.locate(tile, index)
		p.locate(shown, index) // compute's copy, which it could change
		for _, o := range p.operands {
			o.show(tile, slot)
		}
		if err := compute(*shown); err != nil {
			return err
		}
		for _, o := range p.operands {
			o.writeBack(tags[slot])
		}
	}
	return nil
}
