package yonder

import "slices"

// An Axis is one dimension of a Cartesian topology.
type Axis struct {
	Ranks    int // along the axis; zero leaves it to NewCartesian
	Periodic bool
}

// A Cartesian arranges a team's ranks in a grid, with the last axis running fastest.
type Cartesian struct {
	r    *Rank
	axes []Axis
}

// NewCartesian arranges all of a team's ranks along the axes. Those of zero
// ranks share what the others leave, in near-equal factors with the largest
// first. It does not communicate; every rank gives the same axes.
func NewCartesian(r *Rank, axes ...Axis) *Cartesian {
	left, open := r.Size(), 0
	for _, axis := range axes {
		switch {
		case axis.Ranks == 0:
			open++
		case axis.Ranks > 0 && left%axis.Ranks == 0:
			left /= axis.Ranks
		default:
			left = 0
		}
	}
	if left == 0 || open == 0 && left != 1 {
		r.core().Misuse("NewCartesian", "the axes %+v cannot hold exactly %d ranks", slices.Clone(axes), r.Size())
	}
	c, factors := &Cartesian{r, slices.Clone(axes)}, evenFactors(left, open, left)
	for i := range c.axes {
		if c.axes[i].Ranks == 0 {
			c.axes[i].Ranks, factors = factors[0], factors[1:]
		}
	}
	return c
}

// evenFactors returns count descending factors of n, none above limit and each
// as small as those before it allow, or nil if there are none.
func evenFactors(n, count, limit int) []int {
	if n == 1 {
		return slices.Repeat([]int{1}, count)
	}
	for first := 2; count > 0 && first <= min(n, limit); first++ {
		if n%first != 0 {
			continue
		}
		if rest := evenFactors(n/first, count-1, first); rest != nil {
			return append([]int{first}, rest...)
		}
	}
	return nil
}

// Axes returns the axes, with every rank count filled in.
func (c *Cartesian) Axes() []Axis { return slices.Clone(c.axes) }

// Coords returns a rank's position along each axis.
func (c *Cartesian) Coords(rank int) []int {
	c.r.core().CheckPeer("Coords", rank)
	coords := make([]int, len(c.axes))
	for i, axis := range slices.Backward(c.axes) {
		coords[i], rank = rank%axis.Ranks, rank/axis.Ranks
	}
	return coords
}

// Rank returns the rank at a position. Coordinates wrap on periodic axes, and
// give NoRank beyond the ends of the others.
func (c *Cartesian) Rank(coords ...int) int {
	if len(coords) != len(c.axes) {
		c.r.core().Misuse("Cartesian.Rank", "%d coordinates for %d axes", len(coords), len(c.axes))
	}
	rank := 0
	for i, axis := range c.axes {
		wrapped := (coords[i]%axis.Ranks + axis.Ranks) % axis.Ranks
		if wrapped != coords[i] && !axis.Periodic {
			return NoRank
		}
		rank = rank*axis.Ranks + wrapped
	}
	return rank
}

// Shift returns the ranks that lie the given distance after and before this one
// along an axis, as SendRecvReplace takes them.
func (c *Cartesian) Shift(axis, distance int) (to, from int) {
	if axis < 0 || axis >= len(c.axes) {
		c.r.core().Misuse("Shift", "there is no axis %d among %d", axis, len(c.axes))
	}
	coords := c.Coords(c.r.ID())
	coords[axis] += distance
	to = c.Rank(coords...)
	coords[axis] -= 2 * distance
	return to, c.Rank(coords...)
}
