package sched

import (
	"github.com/yonder-hpc/yonder/internal/box"
	"github.com/yonder-hpc/yonder/internal/kernel/engine"
	"github.com/yonder-hpc/yonder/internal/kernel/ir"
)

// Tiles cut space, whose directions are an array's long axes from the last one
// back: x, y and z. An iteration lies where its kernel's anchor cell does.
const spaceDims = 3

type position [spaceDims]int

func (p position) atLeast(q position) position {
	return position{max(p[0], q[0]), max(p[1], q[1]), max(p[2], q[2])}
}

func (p position) along(direction int) int { return p[max(direction, 0)] }

// directions returns the axis of a that runs along each direction, or -1, and
// how many there are.
func (a *Array) directions() (axes position, count int) {
	axes = position{-1, -1, -1}
	for d := a.Dims - 1; d >= 0 && count < spaceDims; d-- {
		if !a.Short(d) {
			axes[count] = d
			count++
		}
	}
	return axes, count
}

// A step is an image placed in space.
type step struct {
	image
	program engine.Program
	home    box.Box // the points that count in reductions
	dims    int
	// Along each direction, a point lies at base plus coef times its counter on
	// axis. A tile holds the points that lie skew before its own place.
	axis, coef, base, skew position
	touches                []touch
}

// A touch is all of a step's reads, or all its writes, of one array.
type touch struct {
	array *Array
	write bool
	cells box.Box
	// A cell lies between these distances from the point that touches it.
	nearest, farthest position
}

func newStep(im image) *step {
	s := &step{image: im, axis: position{-1, -1, -1}}
	if im.anchor >= 0 {
		anchor, cells, shift := &im.Accesses[im.anchor], im.cells(im.anchor), im.shift(im.anchor)
		s.dims = im.arrayOf(im.anchor).dims
		for dir, d := range im.arrayOf(im.anchor).axes[:s.dims] {
			if s.axis[dir], s.base[dir] = anchor.Index[d].Axis(), cells.Lo[d]; s.axis[dir] >= 0 {
				s.coef[dir], s.base[dir] = anchor.Index[d].Coef[s.axis[dir]], anchor.Index[d].Const+shift[d]
			}
		}
	}
	for i := range im.Accesses {
		if !im.buffered[i] {
			s.addTouch(i)
		}
	}
	return s
}

func (s *step) addTouch(access int) {
	a, shift := &s.Accesses[access], s.shift(access)
	t := touch{array: s.arrayOf(access), write: a.Write, cells: s.cells(access)}
	// The distances are the cells of an access whose indices are the differences.
	distance := ir.Access{Dims: spaceDims}
	for dir, d := range t.array.axes {
		x := &distance.Index[dir]
		if d >= 0 {
			*x = a.Index[d]
			x.Const += shift[d]
		}
		if x.Const -= s.base[dir]; s.axis[dir] >= 0 {
			x.Coef[s.axis[dir]] -= s.coef[dir]
		}
	}
	distances := distance.Cells(s.points)
	for dir := range spaceDims {
		t.nearest[dir], t.farthest[dir] = distances.Lo[dir], distances.Hi[dir]-1
	}
	for i := range s.touches {
		if other := &s.touches[i]; other.array == t.array && other.write == t.write {
			other.cells, other.farthest = other.cells.Hull(t.cells), other.farthest.atLeast(t.farthest)
			for dir := range spaceDims {
				other.nearest[dir] = min(other.nearest[dir], t.nearest[dir])
			}
			return
		}
	}
	s.touches = append(s.touches, t)
}

// extent returns the range of places, skew included, at which the step has points.
func (s *step) extent(dir int) (lo, hi int) {
	lo, hi = s.base[dir], s.base[dir]
	if axis := s.axis[dir]; axis >= 0 {
		first, last := s.coef[dir]*s.points.Lo[axis], s.coef[dir]*(s.points.Hi[axis]-1)
		lo, hi = lo+min(first, last), hi+max(first, last)
	}
	return lo + s.skew[dir], hi + s.skew[dir] + 1
}

// narrow keeps those points that belong to places lo to hi along a direction,
// and reports whether any are left.
func (s *step) narrow(points *box.Box, dir, lo, hi int) bool {
	base, axis := s.base[dir]+s.skew[dir], s.axis[dir]
	if axis < 0 {
		return lo <= base && base < hi
	}
	first, end := ir.Solve(base, s.coef[dir], lo, hi)
	points.Lo[axis], points.Hi[axis] = max(points.Lo[axis], first), min(points.Hi[axis], end)
	return points.Lo[axis] < points.Hi[axis]
}

// A skewer holds each step back far enough that no point is in an earlier tile,
// along any direction, than one that it must follow.
type skewer struct {
	dims    int
	grain   int // skews along x are multiples of this, so that tiles stay aligned
	touched map[*Array]*[2][]placedTouch
}

type placedTouch struct {
	*touch
	step *step
}

func (k *skewer) add(s *step) {
	if k.touched == nil {
		k.touched = map[*Array]*[2][]placedTouch{}
	}
	k.dims, s.skew = max(k.dims, s.dims), position{}
	for i := range s.touches {
		t := &s.touches[i]
		if k.touched[t.array] == nil {
			k.touched[t.array] = new([2][]placedTouch)
		}
		writes, reads := k.touched[t.array][0], k.touched[t.array][1]
		if s.follow(t, writes); t.write {
			s.follow(t, reads)
		}
	}
	if k.grain > 1 {
		s.skew[0] = box.CeilDiv(s.skew[0], k.grain) * k.grain
	}
	for i := range s.touches {
		t, kind := &s.touches[i], 1
		if t.write {
			kind = 0
		}
		k.touched[t.array][kind] = append(k.touched[t.array][kind], placedTouch{t, s})
	}
}

func (s *step) follow(t *touch, earlier []placedTouch) {
	for _, e := range earlier {
		if e.cells.Overlaps(t.cells) {
			for dir := range spaceDims {
				s.skew[dir] = max(s.skew[dir], e.step.skew[dir]+t.farthest[dir]-e.nearest[dir])
			}
		}
	}
}
