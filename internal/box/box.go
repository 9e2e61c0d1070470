// Package box does set arithmetic on rectangular ranges of indices.
package box

import (
	"fmt"
	"iter"
	"strings"
)

// MaxDims is the most axes that an array has.
const MaxDims = 4

// A Point has one number for each axis.
type Point [MaxDims]int

// A Box holds the points from Lo up to, but not including, Hi. An axis that is
// not in use runs from 0 to 1, so the zero Box is empty.
type Box struct{ Lo, Hi Point }

// Of returns the box of all indices of an array of this shape.
func Of(shape ...int) Box {
	b := Box{Hi: Point{1, 1, 1, 1}}
	copy(b.Hi[:], shape)
	return b
}

// Empty reports whether b holds no point.
func (b Box) Empty() bool {
	return b.Lo[0] >= b.Hi[0] || b.Lo[1] >= b.Hi[1] || b.Lo[2] >= b.Hi[2] || b.Lo[3] >= b.Hi[3]
}

// Len returns b's extent along an axis.
func (b Box) Len(axis int) int { return max(b.Hi[axis]-b.Lo[axis], 0) }

// Size returns how many points b holds.
func (b Box) Size() int { return b.Len(0) * b.Len(1) * b.Len(2) * b.Len(3) }

// Intersect returns the points in both boxes.
func (b Box) Intersect(c Box) Box {
	for d := range MaxDims {
		b.Lo[d], b.Hi[d] = max(b.Lo[d], c.Lo[d]), min(b.Hi[d], c.Hi[d])
	}
	return b
}

// Overlaps reports whether some point is in both boxes.
func (b Box) Overlaps(c Box) bool { return !b.Intersect(c).Empty() }

// Contains reports whether every point of c is in b.
func (b Box) Contains(c Box) bool { return c.Empty() || b.Intersect(c) == c }

// Hull returns the smallest box that contains both.
func (b Box) Hull(c Box) Box {
	if b.Empty() {
		return c
	}
	if c.Empty() {
		return b
	}
	for d := range MaxDims {
		b.Lo[d], b.Hi[d] = min(b.Lo[d], c.Lo[d]), max(b.Hi[d], c.Hi[d])
	}
	return b
}

// Shift returns b moved by an offset.
func (b Box) Shift(by Point) Box {
	for d := range MaxDims {
		b.Lo[d] += by[d]
		b.Hi[d] += by[d]
	}
	return b
}

// Subtract appends to dst disjoint boxes that cover b less c. Slow axes are
// cut first, which keeps rows whole.
func (b Box) Subtract(dst []Box, c Box) []Box {
	if b.Empty() {
		return dst
	}
	if !b.Overlaps(c) {
		return append(dst, b)
	}
	for d := range MaxDims {
		if b.Lo[d] < c.Lo[d] {
			below := b
			below.Hi[d], b.Lo[d] = c.Lo[d], c.Lo[d]
			dst = append(dst, below)
		}
		if b.Hi[d] > c.Hi[d] {
			above := b
			above.Lo[d], b.Hi[d] = c.Hi[d], c.Hi[d]
			dst = append(dst, above)
		}
	}
	return dst
}

// Format describes the first dims axes in Go's slice notation.
func (b Box) Format(dims int) string {
	var s strings.Builder
	for d := range dims {
		fmt.Fprintf(&s, "[%d:%d]", b.Lo[d], b.Hi[d])
	}
	return s.String()
}

// FloorDiv returns a/b rounded down.
func FloorDiv(a, b int) int {
	q := a / b
	if a%b != 0 && (a < 0) != (b < 0) {
		q--
	}
	return q
}

// CeilDiv returns a/b rounded up.
func CeilDiv(a, b int) int { return -FloorDiv(-a, b) }

// All visits the points of b in row-major order.
func (b Box) All() iter.Seq[Point] {
	return func(yield func(Point) bool) {
		for p, more := b.Lo, !b.Empty(); more && yield(p); {
			d := MaxDims - 1
			for ; d >= 0 && p[d]+1 == b.Hi[d]; d-- {
				p[d] = b.Lo[d]
			}
			if more = d >= 0; more {
				p[d]++
			}
		}
	}
}

// Share returns one of some even parts of n items. The first n mod parts are one longer.
func Share(n, part, parts int) (low, high int) {
	each, extra := n/parts, n%parts
	return part*each + min(part, extra), (part+1)*each + min(part+1, extra)
}
