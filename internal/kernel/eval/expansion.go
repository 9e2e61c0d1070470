package eval

import (
	"slices"

	"github.com/yonder-hpc/yonder/internal/box"
	"github.com/yonder-hpc/yonder/internal/elem"
	"github.com/yonder-hpc/yonder/internal/kernel/front"
	"github.com/yonder-hpc/yonder/internal/kernel/ir"
	"github.com/yonder-hpc/yonder/internal/kernel/sched"
)

// Limits on the arrays of copies: how many a call makes, and how many times
// larger than its largest array each is.
const maxExpansions, maxGrowth = 16, 8

// An expansion gives each iteration of some parallel loops its own copy of a 1-D
// array, so that scratch space does not tie them together. Either each iteration
// makes the array, or each writes the cells that it reads.
type expansion struct {
	original *sched.Array // only a name, if each iteration makes it
	copies   *sched.Array // indexed as the original, then by the loops' variables
	depth    int          // how many loops those are
	scope    *front.Stmt  // the innermost of them, unless each iteration makes it
}

// copiesFor returns an array with a column for each iteration of some loops.
func (l *lifter) copiesFor(t elem.Type, length int, parts []*part) *sched.Array {
	shape, cells := []int{length}, float64(length)
	for _, p := range parts {
		if !p.parallel || !p.rises || p.values.lo < 0 {
			l.giveUp("it makes a long slice inside a loop that runs in order")
		}
		shape, cells = append(shape, p.values.hi+1), cells*float64(p.values.hi+1)
	}
	m := l.m
	for _, a := range m.copies {
		if a.Type == t && a.Dims == len(shape) && a.Whole().Contains(box.Of(shape...)) && !slices.ContainsFunc(l.expansions, func(x expansion) bool { return x.copies == a }) {
			return a
		}
	}
	if len(shape) > box.MaxDims || len(m.copies) == maxExpansions || cells > maxGrowth*float64(max(m.queue.LargestArray(), 1<<16)) {
		l.giveUp("it makes a long slice in each iteration")
	}
	m.copies = append(m.copies, m.queue.Make(t, shape))
	return m.copies[len(m.copies)-1]
}

// tryAsScratch starts again with copies of an array that all iterations of a loop
// write, unless one has plainly read what another left.
func (l *lifter) tryAsScratch(a *sched.Array, loop *front.Stmt) {
	if a.Dims == 1 && !l.keepShared && !slices.Contains(l.read, a) {
		l.scratch[a] = loop
		panic(restart{})
	}
}

// abandonScratch starts afresh with every array shared, if some are not.
func (l *lifter) abandonScratch() {
	if len(l.scratch) > 0 {
		l.scratch, l.notes, l.keepShared = nil, nil, true
		clear(l.modes)
		clear(l.alwaysSerial)
		panic(restart{})
	}
}

// ownCell returns the array and index of the current iteration's copy of a cell.
func (l *lifter) ownCell(a *sched.Array, index [box.MaxDims]value) (*sched.Array, [box.MaxDims]value) {
	scope := l.scratch[a]
	depth := 1 + slices.IndexFunc(l.parts, func(p *part) bool { return p.loop == scope })
	i := slices.IndexFunc(l.expansions, func(x expansion) bool { return x.original == a })
	switch {
	case scope == nil && i < 0:
		return a, index
	case scope != nil && (depth == 0 || i >= 0 && depth != l.expansions[i].depth):
		l.abandonScratch()
	case i < 0:
		i, l.expansions = len(l.expansions), append(l.expansions, expansion{a, l.copiesFor(a.Type, a.Len(0), l.parts[:depth]), depth, scope})
	}
	x := l.expansions[i]
	for d, p := range l.parts[:x.depth] {
		if index[d+1] = p.variable; !p.parallel || !p.rises || !p.values.within(span{0, x.copies.Len(d+1) - 1}) {
			l.abandonScratch()
		}
	}
	l.written[x.copies] = true
	return x.copies, index
}

// finishExpansions has made copies zeroed before the nest, and shared originals
// left as the last iteration leaves them.
func (l *lifter) finishExpansions() {
	for _, x := range l.expansions {
		if l.expands = l.m.calls; x.scope == nil {
			l.zeroed = append(l.zeroed, x.copies)
		} else {
			l.kernels = append(l.kernels, x.copyBack(l.checkScratch(x)))
		}
	}
}

// checkScratch makes sure that every iteration writes the same run of cells, and
// each before reading it. It returns those of the last iteration.
func (l *lifter) checkScratch(x expansion) (last box.Box) {
	accesses := slices.DeleteFunc(slices.Clone(l.accesses), func(a *access) bool { return a.array != x.copies })
	for first := true; len(accesses) > 0; first = false {
		own := leading(accesses, func(a *access) *part { return a.parts[x.depth-1] })
		written := make([]bool, x.original.Len(0))
		for rest := own; len(rest) > 0; {
			inLoop := leading(rest, func(a *access) *part { return a.parts[len(a.parts)-1] })
			if rest = rest[len(inLoop):]; !writesFirst(inLoop, x.depth, written) {
				l.abandonScratch()
			}
		}
		cells := own[0].lastCells(written)
		if slices.Contains(written[cells.Hi[0]:], true) || !first && (cells.Lo[0] != last.Lo[0] || cells.Hi[0] != last.Hi[0]) {
			l.abandonScratch()
		}
		if first || slices.Compare(cells.Lo[:], last.Lo[:]) > 0 {
			last = cells
		}
		accesses = accesses[len(own):]
	}
	return last
}

// leading returns the accesses up to the first whose part differs.
func leading(accesses []*access, partOf func(*access) *part) []*access {
	if end := slices.IndexFunc(accesses, func(a *access) bool { return partOf(a) != partOf(accesses[0]) }); end >= 0 {
		return accesses[:end]
	}
	return accesses
}

// writesFirst plays the accesses of one loop's body along their first axis, and
// reports whether each load finds its cell written.
func writesFirst(accesses []*access, depth int, written []bool) bool {
	inner, counter, count := accesses[0].parts[depth:], 0, 1
	if len(inner) == 1 && inner[0].counter >= 0 {
		counter, count = inner[0].counter, inner[0].count
	}
	for n := range count {
		for _, a := range accesses {
			x := a.at[0]
			cell := x.Const + n*x.Coef[counter]
			if count > 1 {
				x.Coef[counter] = 0
			}
			if len(inner) > 1 || !x.IsConst() || x.wraps || x.dynamic != 0 || !a.write && !written[cell] {
				return false
			}
			written[cell] = true
		}
	}
	return true
}

// lastCells returns the first run of written cells, in the copy of the last
// iteration that makes this access.
func (a *access) lastCells(written []bool) box.Box {
	cells := box.Of()
	cells.Lo[0] = slices.Index(written, true)
	cells.Hi[0] = cells.Lo[0] + slices.Index(append(written[cells.Lo[0]:], false), false)
	for d := 1; d < a.array.Dims; d++ {
		cells.Lo[d] = a.at[d].Const
		for counter, coef := range a.at[d].Coef {
			cells.Lo[d] += coef * (a.counts[counter] - 1)
		}
	}
	return cells
}

// copyBack returns the kernel that copies cells of one copy to the original.
func (x expansion) copyBack(cells box.Box) kernel {
	t := x.original.Type
	store, load := ir.Access{Type: t, Write: true, Dims: 1}, ir.Access{Array: 1, Type: t, Dims: x.copies.Dims}
	for d := range load.Dims {
		load.Index[d].Const = cells.Lo[d]
	}
	load.Index[0].Coef[0] = 1
	store.Index[0] = load.Index[0]
	code := []ir.Instr{{}, {Op: ir.Load, Type: t, Imm: 1}, {Op: ir.Store, Type: t, B: 1}}
	return kernel{
		ir:     &ir.Kernel{Code: code, Axes: 1, Domain: box.Of(cells.Len(0)), Accesses: []ir.Access{store, load}},
		arrays: []*sched.Array{x.original, x.copies},
	}
}
