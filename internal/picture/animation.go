package picture

import (
	"fmt"
	"image"
	"image/gif"
	"io"
	"math"
	"slices"

	"github.com/yonder-hpc/yonder/internal/dist"
	"github.com/yonder-hpc/yonder/internal/output"
)

// An Animation collects the frames of a GIF. Its colour scale spans all of
// them, so rank 0 keeps them, at two bytes a pixel. The zero value has no frames.
type Animation struct {
	team   dist.Team
	shape  []int
	bounds image.Rectangle
	frames []frame
}

// A frame holds each pixel as a level within the frame's own span.
type frame struct {
	span
	levels []uint16
}

// The levels above topLevel stand for the values in nonFinite.
const topLevel = math.MaxUint16 - 3

var nonFinite = [...]float64{math.NaN(), math.Inf(-1), math.Inf(1)}

func (f *frame) level(v float64) uint16 {
	switch {
	case math.IsNaN(v):
		return topLevel + 1
	case math.IsInf(v, -1):
		return topLevel + 2
	case math.IsInf(v, 1):
		return topLevel + 3
	}
	return uint16(f.fraction(v)*topLevel + 0.5)
}

func (f *frame) value(level uint16) float64 {
	if level > topLevel {
		return nonFinite[level-topLevel-1]
	}
	t := float64(level) / topLevel
	return min(max(f.lo*(1-t)+f.hi*t, f.lo), f.hi)
}

// Add appends a 2-D array as it is now. It is collective.
func (m *Animation) Add(a *dist.Array) error {
	if err := CheckImage(a.Shape()); err != nil {
		return err
	}
	if m.shape != nil && !slices.Equal(m.shape, a.Shape()) {
		return fmt.Errorf("a frame of shape %v cannot follow one of shape %v", a.Shape(), m.shape)
	}
	m.team, m.shape = a.Team, a.Shape()
	sampleOnRankZero(a, longestGIFSide, func(s sample) {
		f := frame{s.span(), make([]uint16, s.width*s.height)}
		s.each(func(pixel int, v float64) { f.levels[pixel] = f.level(v) })
		m.frames, m.bounds = append(m.frames, f), s.bounds()
	})
	return nil
}

// GIF writes the frames so far, to loop for ever.
func (m *Animation) GIF(out *output.File) error {
	if m.shape == nil {
		return out.Errorf("the animation has no frames")
	}
	return encodeOnRankZero(out, m.team, func(w io.Writer) error {
		const centisecondsPerFrame = 8
		values := emptySpan()
		for _, f := range m.frames {
			values.include(f.lo)
			values.include(f.hi)
		}
		colours := newScale(values)
		film := gif.GIF{Config: image.Config{ColorModel: colours.palette, Width: m.bounds.Dx(), Height: m.bounds.Dy()}}
		for _, f := range m.frames {
			img := image.NewPaletted(m.bounds, colours.palette)
			for pixel, level := range f.levels {
				img.Pix[pixel] = colours.index(f.value(level))
			}
			film.Image, film.Delay = append(film.Image, img), append(film.Delay, centisecondsPerFrame)
		}
		return gif.EncodeAll(w, &film)
	})
}
