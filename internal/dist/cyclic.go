package dist

import "github.com/yonder-hpc/yonder/internal/box"

// Blocked reports whether cells are stored in the order of the users' indices.
func (l *Layout) Blocked() bool { return l.Cycle == box.Point{} }

// Deal makes an axis cyclic, with size cells to a part at each turn.
func (l *Layout) Deal(axis, size int) {
	extent, parts := l.Len(axis), l.Parts(axis)
	size = min(size, extent)
	cuts := make([]int, parts+1)
	for k := 0; k < parts && size > 0; k++ {
		turns, rest := extent/size/parts, extent%(size*parts)
		cuts[k+1] = cuts[k] + turns*size + min(max(rest-k*size, 0), size)
	}
	l.Cuts[axis] = cuts
	if parts > 1 {
		l.Cycle[axis] = size
	}
}

// Global returns the users' index of a stored cell along an axis, and how many
// cells from there on are consecutive in both numberings and in one block.
func (l *Layout) Global(axis, stored int) (index, run int) {
	part, size := l.partOf(axis, stored), l.Cycle[axis]
	run = l.Cuts[axis][part+1] - stored
	if size == 0 {
		return stored, run
	}
	local := stored - l.Cuts[axis][part]
	return (local/size*l.Parts(axis)+part)*size + local%size, min(run, size-local%size)
}

// Stored is the inverse of Global, and also returns the part that has the cell.
func (l *Layout) Stored(axis, index int) (stored, run, part int) {
	size := l.Cycle[axis]
	if size == 0 {
		part = l.partOf(axis, index)
		return index, l.Cuts[axis][part+1] - index, part
	}
	turn := index / size
	part = turn % l.Parts(axis)
	stored = l.Cuts[axis][part] + turn/l.Parts(axis)*size + index%size
	return stored, min(l.Cuts[axis][part+1]-stored, size-index%size), part
}
