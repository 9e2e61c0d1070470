package eval

import (
	"fmt"

	"github.com/yonder-hpc/yonder/internal/kernel/ir"
	"github.com/yonder-hpc/yonder/internal/kernel/sched"
)

// mayBeZero reports whether offset plus a multiple of spacing, within s, can be
// 0, or any multiple of period if that is not 0.
func mayBeZero(s span, offset, spacing, period int) bool {
	for k := -2; k <= 2; k++ {
		target := k * period
		if s.lo <= target && target <= s.hi && (spacing == 0 || (target-offset)%spacing == 0) {
			return true
		}
	}
	return false
}

func periodOf(a, b *cell, d int) int {
	if a.at[d].wraps || b.at[d].wraps {
		return a.array.Len(d)
	}
	return 0
}

// mayCoincide reports whether a and b can be one cell in one iteration.
func mayCoincide(a, b *cell, counts *ir.Counts) bool {
	if a.array != b.array {
		return false
	}
	for d := range a.array.Dims {
		difference := a.at[d].Plus(-1, &b.at[d].Affine)
		lo, hi := difference.Range(counts)
		if a.at[d].dynamic|b.at[d].dynamic == 0 && !mayBeZero(span{lo, hi}, difference.Const, gcdOf(&difference), periodOf(a, b, d)) {
			return false
		}
	}
	return true
}

// conflict reports whether any iterations of a and b can touch one cell, with
// at least one writing it.
func conflict(a, b *access) bool {
	if a.array != b.array || !a.write && !b.write {
		return false
	}
	for d := range a.array.Dims {
		x, y := &a.at[d], &b.at[d]
		if x.dynamic|y.dynamic != 0 {
			continue
		}
		xLo, xHi := x.Range(&a.counts)
		yLo, yHi := y.Range(&b.counts)
		if !mayBeZero(span{xLo - yHi, xHi - yLo}, x.Const-y.Const, gcd(gcdOf(&x.Affine), gcdOf(&y.Affine)), periodOf(&a.cell, &b.cell, d)) {
			return false
		}
	}
	return true
}

// sameIteration reports whether a and b can meet only with equal values of a
// counter, given that those marked as equal are.
func sameIteration(a, b *access, counter int, equal *[ir.MaxCounters]bool) bool {
	for d := range a.array.Dims {
		x, y := a.at[d], b.at[d]
		stride := max(x.Coef[counter], -x.Coef[counter])
		if stride == 0 || x.Coef[counter] != y.Coef[counter] || periodOf(&a.cell, &b.cell, d) != 0 && x.Affine != y.Affine {
			continue
		}
		x.Coef[counter], y.Coef[counter] = 0, 0
		for c := range equal {
			if equal[c] && x.Coef[c] == y.Coef[c] {
				x.Coef[c], y.Coef[c] = 0, 0
			}
		}
		xLo, xHi := x.Range(&a.counts)
		yLo, yHi := y.Range(&b.counts)
		if xLo-yHi > -stride && xHi-yLo < stride {
			return true
		}
	}
	return false
}

// checkDependences demotes a loop unless running the pieces one after another,
// each in any order, keeps every conflict in Go's order.
func (l *lifter) checkDependences() {
	type placed struct {
		*access
		piece *piece
	}
	byArray := map[*sched.Array][]placed{}
	for _, p := range l.pieces {
		for _, a := range p.accesses {
			byArray[a.array] = append(byArray[a.array], placed{a, p})
		}
	}
	for _, p := range l.pieces {
		for _, a := range p.accesses {
			if !a.write {
				continue
			}
			for _, b := range byArray[a.array] {
				if conflict(a, b.access) {
					l.checkOrder(a, b.access, p, b.piece)
				}
			}
		}
	}
}

// interleaves reports whether two parts of a loop take turns, so that for equal
// values of their counter Go runs p first just if pFirst.
func (p *part) interleaves(q *part, pFirst bool) bool {
	return p.rises && p.counter >= 0 && q.counter >= 0 && p.stride == q.stride && p.first < q.first == pFirst
}

// checkOrder examines one write and an access that conflicts with it.
func (l *lifter) checkOrder(write, other *access, writer, toucher *piece) {
	reason := func() string {
		verb := "reads"
		if other.write {
			verb = "writes"
		}
		return fmt.Sprintf("an iteration %s a cell of %s (line %d) that another may write (line %d)",
			verb, other.name, l.m.program.Position(other.pos).Line, l.m.program.Position(write.pos).Line)
	}
	var equal [ir.MaxCounters]bool
	repeated := false
	for depth := range min(len(write.parts), len(other.parts)) {
		p, q := write.parts[depth], other.parts[depth]
		if p != q {
			if p.parallel && p.instance == q.instance && (!p.interleaves(q, writer.serial < toucher.serial) || !sameIteration(write, other, p.counter, &equal)) {
				l.tryPasses(p)
				l.demote(p.loop, reason())
			}
			break
		}
		switch {
		case p.counter < 0:
		case !p.parallel:
			repeated = true
		case sameIteration(write, other, p.counter, &equal):
			equal[p.counter] = true
		default:
			l.tryPasses(p)
			l.demote(p.loop, reason())
		}
	}
	if writer == toucher {
		return
	}
	// A later piece loads again what it uses from before it began, and each piece
	// has its own copy of an ordered loop around them.
	if repeated && !write.parts[0].parallel && !l.allowsSerial() {
		l.giveUp("") // a time loop around several nests
	}
	if writer.serial < toucher.serial && (repeated || other.node < write.node) {
		l.demote(writer.closer, reason())
	} else if repeated {
		l.demote(toucher.closer, reason())
	}
}
