package sched

import (
	"slices"

	"github.com/yonder-hpc/yonder/internal/box"
	"github.com/yonder-hpc/yonder/internal/kernel/ir"
)

// A part is one rank's share of a chain.
type part struct {
	rank, ranks int
	uses        []*use
	images      []image // last first, until the part is complete
}

// A use is what a part does with one array.
type use struct {
	*Array
	need    box.Box // must be up to date at the point that the analysis has reached
	stored  box.Box // is touched at all
	written bool
}

// An image is a box of a kernel's iterations, moved some turns around periodic
// axes. One that is moved computes ghosts beyond the ends of the arrays.
type image struct {
	*Kernel
	entry  int // in the chain
	fused  int // how many entries before it run as part of it
	turns  box.Point
	points box.Box
}

// shift returns how far the image moves the cells of an access.
func (im *image) shift(access int) (by box.Point) {
	for d, e := range im.ties[access] {
		if e >= 0 {
			by[d] = im.turns[e] * im.arrayOf(access).Len(d)
		}
	}
	return by
}

func (im *image) cells(access int) box.Box {
	cells := im.Accesses[access].Cells(im.points)
	if im.turns == (box.Point{}) {
		return cells
	}
	return cells.Shift(im.shift(access))
}

func newPart(rank, ranks int) *part { return &part{rank: rank, ranks: ranks} }

func (p *part) use(a *Array) *use {
	for _, u := range p.uses {
		if u.Array == a {
			return u
		}
	}
	owned := a.Owned(p.rank)
	p.uses = append(p.uses, &use{Array: a, need: owned, stored: owned})
	return p.uses[len(p.uses)-1]
}

// partOf returns a rank's share of a chain, or nil if the chain must be shorter.
func partOf(chain []entry, rank, ranks int) *part {
	p := newPart(rank, ranks)
	for i, e := range slices.Backward(chain) {
		if !p.prepend(e.Kernel, i) {
			return nil
		}
	}
	slices.Reverse(p.images)
	return p
}

// prepend adds the iterations of an earlier kernel that produce what is needed
// after it, and what they need in turn. It reports whether the rank can run them.
func (p *part) prepend(k *Kernel, entry int) bool {
	first := len(p.images)
	if k.reduces || !k.inPlace {
		p.cover(first, image{Kernel: k, entry: entry, points: k.home(p.rank, p.ranks)})
	}
	for i := range k.Accesses {
		if k.Accesses[i].Write && !k.buffered[i] && !p.coverWrite(k, entry, i, first) {
			return false
		}
	}
	for i := range k.Accesses {
		u := p.use(k.arrayOf(i))
		u.written = u.written || k.Accesses[i].Write
		for j := first; j < len(p.images) && !k.buffered[i]; j++ {
			cells := p.images[j].cells(i)
			if u.stored = u.stored.Hull(cells); !k.Accesses[i].Write {
				u.need = u.need.Hull(cells)
			}
		}
	}
	return true
}

func (p *part) coverWrite(k *Kernel, entry, write, first int) bool {
	access, u := &k.Accesses[write], p.use(k.arrayOf(write))
	written := access.Cells(k.Domain)
	if !k.inPlace {
		return !slices.ContainsFunc(box.Set{u.need}.Minus(u.Owned(p.rank)), func(ghosts box.Box) bool { return wrapsOnto(u.Array, written, ghosts) })
	}
	for turns := range turnsBetween(u.Array, written, u.need).All() {
		im := image{Kernel: k, entry: entry}
		var back box.Point
		for d, turn := range turns {
			if turn != 0 {
				if !k.canTurn(k.ties[write][d]) {
					return false
				}
				im.turns[k.ties[write][d]], back[d] = turn, -turn*u.Len(d)
			}
		}
		im.points = access.Points(u.need.Shift(back), k.Domain)
		p.cover(first, im)
	}
	return true
}

// canTurn reports whether all that a kernel does to the arrays it writes moves
// together around one of the anchor's axes.
func (k *Kernel) canTurn(axis int) bool {
	for i := range k.Accesses {
		tied := 0
		for _, e := range k.ties[i] {
			if e == axis {
				tied++
			}
		}
		if axis < 0 || tied > 1 || tied == 0 && k.writes(k.arrayOf(i)) {
			return false
		}
	}
	return true
}

// cover adds an image to those of the same kernel, which start at first.
func (p *part) cover(first int, im image) {
	if im.points.Empty() {
		return
	}
	for j := first; j < len(p.images); j++ {
		if p.images[j].turns == im.turns {
			p.images[j].points = p.images[j].points.Hull(im.points)
			return
		}
	}
	p.images = append(p.images, im)
}

// wanted returns the ghosts of an array that the part reads before it has
// written them, and that the rank does not hold already.
func (p *part) wanted(u *use) (wanted box.Set) {
	stale := box.Set{u.need}.Minus(u.Owned(p.rank)).Minus(u.ghostsOn(p.rank)...)
	for j := 0; j < len(p.images) && len(stale) > 0 && !u.need.Empty(); j++ {
		im := &p.images[j]
		for i := range im.Accesses {
			if a := &im.Accesses[i]; !a.Write && !im.buffered[i] && im.arrayOf(i) == u.Array {
				cells := im.cells(i)
				for _, b := range stale {
					wanted = wanted.With(b.Intersect(cells))
				}
				stale = stale.Minus(cells)
			}
		}
		for i := range im.Accesses {
			if a := &im.Accesses[i]; a.Write && !im.buffered[i] && im.arrayOf(i) == u.Array && dense(a) {
				stale = stale.Minus(im.cells(i))
			}
		}
	}
	return consolidate(wanted, u.need, u.Owned(p.rank))
}

func dense(a *ir.Access) bool { return a.Regular() && a.Steps() == box.Point{1, 1, 1, 1} }

// consolidate replaces the slivers on one side of a block by their hull, where
// that adds few cells: one large copy beats several strided ones.
func consolidate(wanted box.Set, need, owned box.Box) (out box.Set) {
	for _, side := range need.Subtract(nil, owned) {
		var hull box.Box
		var inside box.Set
		cost := 0
		for _, b := range wanted {
			if b = b.Intersect(side); !b.Empty() {
				const cellsPerCopy = 256
				hull, inside, cost = hull.Hull(b), append(inside, b), cost+b.Size()+cellsPerCopy
			}
		}
		if len(inside) > 1 && hull.Size() <= cost+cost/8 {
			inside = box.Set{hull}
		}
		out = append(out, inside...)
	}
	return out
}
