package sched

import (
	"github.com/yonder-hpc/yonder/internal/box"
	"github.com/yonder-hpc/yonder/internal/dist"
)

// traffic is the cells of this rank that a fetch is sending or filling.
type traffic struct {
	touches  []touch // a ghost being filled counts as written, a cell being sent as read
	buffered bool    // some buffer is being filled too
}

func (t *traffic) add(a *Array, transfer dist.Transfer, to, me int) {
	if to == me && transfer.Owner != me {
		t.touches = append(t.touches, touch{array: a, write: true, cells: transfer.At})
	} else if to != me {
		t.touches = append(t.touches, touch{array: a, cells: transfer.Cells})
	}
}

// minOverlap is the least number of points worth running while a fetch is in flight.
const minOverlap = 1 << 12

// overlap divides each step into an interior, which can run while the fetch is in
// flight, and a shell around it.
func (q *Queue) overlap(steps []*step, fetch *dist.Exchange, inFlight traffic) (interiors, shells []*step) {
	for _, s := range steps {
		if s.reduces && s.turns == (box.Point{}) {
			s.home = s.Kernel.home(q.Team.ID(), q.Team.Size())
		}
	}
	if !fetch.Remote() || inFlight.buffered {
		return nil, steps
	}
	free := freeCells{}
	for _, t := range inFlight.touches {
		free.block(t)
	}
	inside, total := 0, 0
	for _, s := range steps {
		interior := free.points(s)
		inside, total = inside+interior.Size(), total+s.points.Size()
		if !interior.Empty() {
			interiors = append(interiors, s.restrict(interior))
		}
		for _, points := range s.points.Subtract(nil, interior) {
			shell := s.restrict(points)
			shells = append(shells, shell)
			for _, t := range shell.touches {
				free.block(t)
			}
		}
	}
	if q.options.Tile == 0 && (inside < minOverlap || 4*inside < 3*total) {
		return nil, steps
	}
	return interiors, shells
}

func (s *step) restrict(points box.Box) *step {
	im := s.image
	im.points = points
	part := newStep(im)
	part.program, part.home = s.program, s.home
	return part
}

// freeCells has, for each array, a box that an interior may read and one that it may write.
type freeCells map[*Array]*[2]box.Box

func (f freeCells) of(a *Array, write bool) *box.Box {
	if f[a] == nil {
		f[a] = &[2]box.Box{a.Window.Cells, a.Window.Cells}
	}
	if write {
		return &f[a][1]
	}
	return &f[a][0]
}

// block keeps later interiors from conflicting with a touch that is put off.
func (f freeCells) block(t touch) {
	for _, write := range []bool{true, false} {
		free := f.of(t.array, write)
		if !write && !t.write || !free.Overlaps(t.cells) {
			continue
		}
		// Only a side that faces another rank gives way. A sliver cut from any other
		// would grow with each step into a slow, thin shell.
		var largest box.Box
		stored, owned := t.array.Window.Cells, t.array.Block()
		for d := range t.array.Dims {
			below, above := *free, *free
			below.Hi[d], above.Lo[d] = t.cells.Lo[d], t.cells.Hi[d]
			if t.array.Parts(d) > 1 && stored.Hi[d] > owned.Hi[d] && below.Size() > largest.Size() {
				largest = below
			}
			if t.array.Parts(d) > 1 && stored.Lo[d] < owned.Lo[d] && above.Size() > largest.Size() {
				largest = above
			}
		}
		*free = largest
	}
}

// points returns a box of the step's points that touch only free cells.
func (f freeCells) points(s *step) box.Box {
	points := s.points
	for i := range s.Accesses {
		a, free := &s.Accesses[i], *f.of(s.arrayOf(i), s.Accesses[i].Write)
		if s.buffered[i] {
			continue
		}
		var back box.Point
		for d, by := range s.shift(i) {
			back[d] = -by
		}
		free = free.Shift(back)
		if points = a.Points(free, points); !free.Contains(a.Cells(points)) {
			return box.Box{}
		}
	}
	return points
}
