package picture

import (
	"image/color"
	"math"

	"gonum.org/v1/plot/palette/moreland"
)

// A span is the least and the greatest of some finite values.
type span struct{ lo, hi float64 }

func emptySpan() span { return span{math.Inf(1), math.Inf(-1)} }

func (s *span) include(v float64) {
	if v-v == 0 { // finite
		s.lo, s.hi = min(s.lo, v), max(s.hi, v)
	}
}

// fraction places v, which is not NaN, from 0 to 1. A lone value lies in the middle.
func (s span) fraction(v float64) float64 {
	width := s.hi - s.lo
	switch {
	case math.IsInf(v, 0):
		return min(max(v, 0), 1)
	case width <= 0:
		return 0.5
	case math.IsInf(width, 1):
		return (v/2 - s.lo/2) / (s.hi/2 - s.lo/2)
	}
	return min(max((v-s.lo)/width, 0), 1)
}

// A palette has this many shades, and then the colour of NaN.
const shades = 255

// nanColour is in neither colour map.
var nanColour = color.RGBA{G: 0xc8, A: 0xff}

// A scale gives values their colours.
type scale struct {
	span
	palette color.Palette
}

// newScale runs from black through red to white; but values that swing both
// ways, as waves do, run from blue to red with zero in the middle.
func newScale(values span) scale {
	colours := moreland.ExtendedBlackBody()
	if reach := max(-values.lo, values.hi); reach > 0 && 4*min(-values.lo, values.hi) >= reach {
		colours, values = moreland.SmoothBlueRed(), span{-reach, reach}
	}
	s := scale{span: values}
	for _, c := range colours.Palette(shades).Colors() {
		s.palette = append(s.palette, color.RGBAModel.Convert(c))
	}
	s.palette = append(s.palette, nanColour)
	return s
}

func (s scale) index(v float64) uint8 {
	if math.IsNaN(v) {
		return shades
	}
	return uint8(s.fraction(v)*(shades-1) + 0.5)
}
