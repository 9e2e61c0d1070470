package dist

import "github.com/yonder-hpc/yonder/internal/box"

// A Transfer is one owner's share of a box that some rank needs.
type Transfer struct {
	Owner int
	Cells box.Box // as the owner numbers them
	At    box.Box // the same cells as they were asked for, perhaps virtual
}

// Plan returns the transfers that supply need, less what is held already, from
// whichever ranks own the cells. Every rank gets the same list in the same order.
func (l *Layout) Plan(need box.Box, held ...box.Box) []Transfer {
	if need.Empty() || l.Whole().Empty() {
		return nil
	}
	var transfers []Transfer
	for _, missing := range (box.Set{need}).Minus(held...) {
		transfers = l.divide(transfers, Transfer{Cells: missing, At: missing}, box.Point{}, 0)
	}
	return transfers
}

// divide cuts t at the block edges of an axis and of those after it.
func (l *Layout) divide(transfers []Transfer, t Transfer, place box.Point, axis int) []Transfer {
	if axis == box.MaxDims {
		t.Owner = l.rankAt(place)
		return append(transfers, t)
	}
	for at := t.At.Lo[axis]; at < t.At.Hi[axis]; {
		cell := at - box.FloorDiv(at, l.Len(axis))*l.Len(axis)
		part := l.partOf(axis, cell)
		n := min(t.At.Hi[axis]-at, l.Cuts[axis][part+1]-cell)
		share := t
		place[axis] = part
		share.At.Lo[axis], share.At.Hi[axis] = at, at+n
		share.Cells.Lo[axis], share.Cells.Hi[axis] = cell, cell+n
		transfers = l.divide(transfers, share, place, axis+1)
		at += n
	}
	return transfers
}
