package eval

import (
	"slices"

	"github.com/yonder-hpc/yonder/internal/kernel/ir"
	"github.com/yonder-hpc/yonder/internal/kernel/sched"
)

// Iterations that scatter to their neighbours, as in r[i] -= f; r[i+1] += f,
// depend on each other, and yet each store by itself is parallel. Such a nest
// runs as several passes, each with some of its stores and all that they need,
// in an order that keeps Go's at every cell.

const maxStrands, maxPasses = 2048, 64

// A strand is one effect of a piece.
type strand struct {
	piece  *piece
	effect ir.Value
	pass   int
}

// A precedence puts one strand at least gap passes after another.
type precedence struct{ first, then, gap int }

// tryPasses starts again in passes, if that might save a long loop from running in order.
func (l *lifter) tryPasses(p *part) {
	stores := 0
	for _, a := range l.accesses {
		if a.write {
			stores++
		}
	}
	if !l.triedPasses && len(l.scratch) == 0 && stores > 1 && (p.loop == l.site || p.values.hi-p.values.lo >= maxUnroll) {
		l.inPasses, l.triedPasses = true, true
		panic(restart{})
	}
}

func (l *lifter) abandonPasses() {
	if l.inPasses {
		l.inPasses = false
		panic(restart{})
	}
}

// makePasses gives the nest its kernels, or abandons passes.
func (l *lifter) makePasses() {
	var strands []strand
	for _, p := range l.pieces {
		for _, v := range p.live {
			if op := l.code[v].Op; op == ir.Loop || len(strands) == maxStrands {
				l.abandonPasses()
			} else if op.IsEffect() {
				strands = append(strands, strand{piece: p, effect: v})
			}
		}
	}
	rules := l.precedences(strands)
	for settled := false; !settled; {
		settled = true
		for _, rule := range rules {
			if pass := strands[rule.first].pass + rule.gap; pass > maxPasses {
				l.abandonPasses()
			} else if pass > strands[rule.then].pass {
				strands[rule.then].pass, settled = pass, false
			}
		}
	}
	slices.SortStableFunc(strands, func(a, b strand) int { return a.pass - b.pass })
	for len(strands) > 0 {
		first := strands[0]
		var effects []ir.Value
		for ; len(strands) > 0 && strands[0].pass == first.pass && strands[0].piece == first.piece; strands = strands[1:] {
			effects = append(effects, strands[0].effect)
		}
		l.parts, l.counts = first.piece.parts, first.piece.counts
		for _, group := range l.separate(l.liveCode(effects)) {
			l.kernels = append(l.kernels, l.extract(group))
		}
	}
}

func (l *lifter) precedences(strands []strand) (rules []precedence) {
	type owned struct {
		*access
		strand int
	}
	var all []owned
	byArray := map[*sched.Array][]owned{}
	for i, s := range strands {
		for _, v := range l.liveCode([]ir.Value{s.effect}) {
			if in := l.code[v]; in.Op == ir.Load || in.Op == ir.Store {
				a := owned{l.accesses[in.Imm], i}
				all, byArray[a.array] = append(all, a), append(byArray[a.array], a)
			}
		}
	}
	for _, a := range all {
		for i := 0; a.write && i < len(byArray[a.array]); i++ {
			b := byArray[a.array][i]
			if !conflict(a.access, b.access) {
				continue
			}
			before, after, together := order(a.access, b.access)
			gap := 1
			if together && strands[a.strand].piece == strands[b.strand].piece {
				gap = 0
			}
			if before {
				rules = append(rules, precedence{a.strand, b.strand, gap})
			}
			if after {
				rules = append(rules, precedence{b.strand, a.strand, gap})
			}
		}
	}
	return rules
}

// order reports whether Go may make access a before b, and after it, at a cell
// that both touch; and whether they meet only within one iteration of the same loops.
func order(a, b *access) (before, after, together bool) {
	depth := 0
	for ; depth < min(len(a.parts), len(b.parts)) && a.parts[depth].instance == b.parts[depth].instance; depth++ {
		lead := distance(a, b, a.parts[depth], b.parts[depth])
		if !a.parts[depth].rises {
			lead = span{-lead.hi, -lead.lo}
		}
		if before, after = before || lead.hi > 0, after || lead.lo < 0; lead.lo > 0 || lead.hi < 0 {
			return before, after, false
		}
	}
	together = !before && !after && depth == len(a.parts) && depth == len(b.parts)
	return before || a.node < b.node, after || a.node > b.node, together
}

// distance bounds how many iterations of a loop after a's, in its part p, comes
// one in which b, in part q, touches the same cell.
func distance(a, b *access, p, q *part) span {
	ofA, ofB := p.iterations(), q.iterations()
	for d := range a.array.Dims {
		x, y := &a.at[d], &b.at[d]
		stepA, stepB := p.stepOf(x), q.stepOf(y)
		switch gap := x.Const - y.Const; {
		case x.wraps || y.wraps || x.dynamic|y.dynamic != 0:
		case stepA != 0 && stepA*q.stride == stepB*p.stride && gap*p.stride%stepA == 0:
			n := gap*p.stride/stepA + q.first - p.first
			return span{n, n}
		case stepA != 0 && y.IsConst():
			n := p.first - gap/stepA*p.stride
			ofA = span{n, n}
		case stepB != 0 && x.IsConst():
			n := q.first + gap/stepB*q.stride
			ofB = span{n, n}
		}
	}
	return span{ofB.lo - ofA.hi, ofB.hi - ofA.lo}
}

func (p *part) iterations() span { return span{p.first, p.first + (p.count-1)*p.stride} }

// stepOf returns how far p's counter moves an index, or 0 unless it alone does.
func (p *part) stepOf(x *coordinate) int {
	if counter, ok := x.Sole(); ok && counter == p.counter {
		return x.Coef[counter]
	}
	return 0
}
