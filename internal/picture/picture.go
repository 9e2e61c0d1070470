// Package picture draws distributed arrays, and writes them for ParaView.
//
// Every writer is collective, returns the same error on every rank, and fills
// an output that the caller commits.
package picture

import (
	"bufio"
	"fmt"
	"image"
	"image/png"
	"io"

	"github.com/yonder-hpc/yonder/internal/box"
	"github.com/yonder-hpc/yonder/internal/dist"
	"github.com/yonder-hpc/yonder/internal/output"
)

// The most pixels along a side. A larger array shows every k-th row and column.
const (
	longestPNGSide = 4096
	longestGIFSide = 512
)

// CheckImage returns an error unless an array of this shape can be drawn.
func CheckImage(shape []int) error {
	if len(shape) != 2 || box.Of(shape...).Empty() {
		return fmt.Errorf("a picture needs a 2-D array with some cells, not one of shape %v", shape)
	}
	return nil
}

// PNG draws a 2-D array, a pixel for a cell, with row 0 at the top.
func PNG(out *output.File, a *dist.Array) error {
	if err := CheckImage(a.Shape()); err != nil {
		return out.Errorf("%w", err)
	}
	var img *image.Paletted
	sampleOnRankZero(a, longestPNGSide, func(s sample) {
		colours := newScale(s.span())
		img = image.NewPaletted(s.bounds(), colours.palette)
		s.each(func(pixel int, v float64) { img.Pix[pixel] = colours.index(v) })
	})
	return encodeOnRankZero(out, a.Team, func(w io.Writer) error { return png.Encode(w, img) })
}

func encodeOnRankZero(out *output.File, team dist.Team, encode func(io.Writer) error) error {
	var err error
	if team.ID() == 0 {
		w := bufio.NewWriter(io.NewOffsetWriter(out, 0))
		if err = encode(w); err == nil {
			err = w.Flush()
		}
	}
	return team.Agree(err)
}

// A sample is the cells of an array that a picture shows.
type sample struct {
	array               *dist.Array
	step, height, width int
}

// sampleOnRankZero calls use there, while the other ranks leave the array alone.
func sampleOnRankZero(a *dist.Array, longestSide int, use func(sample)) {
	a.Team.Barrier()
	if a.Team.ID() == 0 {
		step := box.CeilDiv(max(a.Len(0), a.Len(1)), longestSide)
		use(sample{a, step, box.CeilDiv(a.Len(0), step), box.CeilDiv(a.Len(1), step)})
	}
	a.Team.Barrier()
}

func (s sample) bounds() image.Rectangle { return image.Rect(0, 0, s.width, s.height) }

// each visits the pixels in order, fetching a few rows at a time.
func (s sample) each(visit func(pixel int, v float64)) {
	const rows = 16
	t := s.array.Type
	mem := make([]byte, rows*s.width*t.Size())
	for y := 0; y < s.height; y += rows {
		strip := dist.Section{
			First: box.Point{y * s.step},
			Count: box.Point{min(rows, s.height-y), s.width, 1, 1},
			Step:  box.Point{s.step, s.step, 1, 1},
		}
		s.array.Get(strip.RowMajor(mem, t.Size()), strip)
		for i := range strip.Size() {
			visit(y*s.width+i, t.Float(t.Load(mem[i*t.Size():])))
		}
	}
}

func (s sample) span() span {
	values := emptySpan()
	s.each(func(_ int, v float64) { values.include(v) })
	return values
}
