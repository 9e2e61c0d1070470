package dist

import (
	"slices"

	"github.com/yonder-hpc/yonder/internal/box"
	"github.com/yonder-hpc/yonder/internal/view"
)

// Assign copies a section of src to a section of dst, whatever their layouts.
// Axis d of to runs along axis axes[d] of from, and has the same count. It is
// collective: every rank fetches the cells that it owns. The sections may overlap.
func Assign(dst *Array, to Section, src *Array, from Section, axes box.Point) {
	type landing struct{ cells, fetched view.View }
	var held []landing // while other ranks may still be reading the cells
	size := dst.Type.Size()
	dst.Team.Barrier()
	for piece := range combinations(dst.ownProgressions(to)) {
		var counts box.Point
		for d, p := range piece {
			counts[d] = p.n
		}
		for tile := range tiles(box.Box{Hi: counts}, tileSize(counts, axes, src.Dims-1)) {
			wanted, buf := from, Buffer{Bytes: dst.Memory.Local, Offset: dst.Window.Origin}
			for d, p := range piece {
				e := axes[d]
				wanted.First[e] += (p.at + tile.Lo[d]*p.atStep) * from.Step[e]
				wanted.Count[e], wanted.Step[e] = tile.Len(d), p.atStep*from.Step[e]
				buf.Strides[e] = p.storedStep * dst.Window.Strides[d]
				buf.Offset += p.stored*dst.Window.Strides[d] + tile.Lo[d]*buf.Strides[e]
			}
			if dst == src {
				cells := view.Strided(buf.Bytes, buf.Offset, size, wanted.Count[:], buf.Strides[:])
				buf = wanted.RowMajor(make([]byte, cells.Size()), size)
				held = append(held, landing{cells, view.Of(buf.Bytes)})
			}
			src.Get(buf, wanted)
		}
	}
	dst.Team.Barrier()
	if dst == src {
		for i := range held {
			view.Copy(&held[i].cells, &held[i].fetched)
		}
		dst.Team.Barrier()
	}
}

// A progression is n evenly spaced positions of a section, and where they are stored.
type progression struct{ n, at, atStep, stored, storedStep int }

// ownProgressions returns this rank's share of a section along each axis.
func (a *Array) ownProgressions(s Section) (along [box.MaxDims][]progression) {
	const longGroup = 64 // cells enough to repay a transfer of their own
	block := a.Block()
	if s.Size() == 0 {
		return along
	}
	for d := range along {
		for _, t := range a.stretches(s, d) {
			switch {
			case t.stored < block.Lo[d] || t.stored >= block.Hi[d]:
			case t.n >= min(t.repeats, longGroup):
				for k := range t.repeats {
					along[d] = append(along[d], progression{t.n, t.at + k*t.atPeriod, 1, t.stored + k*t.storedPeriod, s.Step[d]})
				}
			default:
				for k := range t.n {
					along[d] = append(along[d], progression{t.repeats, t.at + k, t.atPeriod, t.stored + k*s.Step[d], t.storedPeriod})
				}
			}
		}
	}
	return along
}

// tileSize cuts a transposing copy so that the lines that it writes a cell at
// a time stay in cache until they are full. The copy runs in the source's order,
// whose last axis is fastest.
func tileSize(counts, axes box.Point, fastest int) box.Point {
	const mostLines = 256
	inner := box.MaxDims - 1 // the destination's fastest axis
	for inner > 0 && counts[inner] == 1 {
		inner--
	}
	lines := mostLines
	for e := fastest; e > axes[inner]; e-- {
		d := slices.Index(axes[:], e)
		counts[d] = min(counts[d], lines)
		lines /= counts[d]
	}
	return counts
}
