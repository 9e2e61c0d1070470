package eval

import (
	"go/token"
	"slices"

	"github.com/yonder-hpc/yonder/internal/box"
	"github.com/yonder-hpc/yonder/internal/kernel/front"
	"github.com/yonder-hpc/yonder/internal/kernel/ir"
)

// A loopMode is how a loop of a nest is lifted. Each is tried after the last.
type loopMode uint8

const (
	anyOrder loopMode = iota // parallel, or unrolled if that is better
	inOrder                  // unrolled if it is short, and otherwise ordered
	ordered                  // a Loop instruction, run within each lane
)

const (
	maxUnroll      = 32   // iterations, unless there is no other way
	maxUndecided   = 25   // iterations whose condition varies
	maxUnrollTotal = 1024 // of loops inside each other
)

// A part is a range of a loop's iterations that is lifted as one.
type part struct {
	loop *front.Stmt
	stretch
	variable value
	values   span // that the variable takes in all parts
	rises    bool // Go runs its iterations in the counter's order
	instance int  // the same for all parts of one run of a loop
	parallel bool
	counter  int      // -1 if it has one iteration
	marker   ir.Value // the Loop instruction of an ordered part
}

// A trip is the values that a counted loop gives its variable.
type trip struct {
	first       ir.Affine
	step, count int
	// If ragged, those are all that any outer iteration needs, and each runs only
	// the ones from start on that meet the loop's condition.
	ragged   bool
	start    value
	reversed bool // Go runs them last first
}

// loop lifts a loop inside a nest.
func (l *lifter) loop(s *front.Stmt) (left bool) {
	loop := s.Loop
	t, counted := l.tripOf(loop)
	mode := l.modes[s]
	changesSlice := slices.ContainsFunc(loop.Assigns, func(v *front.Expr) bool { return l.m.frame()[v.Slot].kind == sliced && l.assigns(v) })
	short := !counted || !t.ragged && t.count <= maxUnroll && t.count*l.unrolled <= maxUnrollTotal
	top := s == l.site
	switch {
	case counted && t.count == 0:
		return false
	case changesSlice && (top || mode == ordered):
		l.giveUp("")
	case changesSlice:
		return l.unroll(s, t.count)
	case mode == anyOrder && counted && !l.mayEndEarly(loop) && l.axes < ir.MaxAxes:
		if top || !short || !l.betterUnrolled(loop, t.count) {
			l.parallel(s, t)
			return false
		}
	case top && mode == anyOrder:
		l.demote(s, "it can end early, or its trip count is not known when it starts")
	}
	if short && mode != ordered && !top {
		if mode == inOrder && l.axes == 0 && t.count > 8 && !l.alwaysSerial[s] {
			l.noteSerialLoop(s)
		}
		return l.unroll(s, t.count)
	}
	return l.ordered(s, t, counted)
}

// betterUnrolled reports whether a short loop looks like one over components
// or neighbours, rather than along the grid.
func (l *lifter) betterUnrolled(loop *front.Loop, count int) bool {
	if l.axes == 0 || loop.Makes || loop.IndexesRows && count > 4 {
		return false
	}
	return count <= 4 && !loop.IndexesRows || 4*count <= l.counts[l.axes-1]
}

// tripOf returns a loop's iterations, if they are known when it starts.
func (l *lifter) tripOf(loop *front.Loop) (t trip, ok bool) {
	c := loop.Counted
	if c == nil {
		return t, false
	}
	t.start = l.m.scalar(c.Var)
	var forms [3]ir.Affine
	for i, v := range []value{t.start, l.m.scalar(c.Limit), l.m.scalar(c.Step)} {
		if hint := v.hint(); hint != nil && hint.modulus <= maxUnroll {
			l.follow(hint)
		}
		if forms[i], ok = l.affineOf(v); !ok {
			return t, false
		}
	}
	first, limit := forms[0], forms[1]
	if t.step = forms[2].Const; c.Subtracts {
		t.step = -t.step
	}
	if t.step == 0 || !forms[2].IsConst() {
		return t, false
	}
	sign := t.step / max(t.step, -t.step)
	switch {
	case c.Compare == token.LEQ && sign > 0, c.Compare == token.GEQ && sign < 0:
		limit.Const += sign
	case c.Compare == token.LSS && sign > 0, c.Compare == token.GTR && sign < 0:
	case c.Compare != token.NEQ || t.step != sign || !first.IsConst() || !limit.IsConst() || (limit.Const-first.Const)*sign < 0:
		return t, false
	}
	if distance := limit.Plus(-1, &first); !distance.IsConst() {
		if hint := l.singles(&distance, 8); hint != nil && hint.counter < ir.MaxAxes {
			l.follow(hint)
		}
		if t.step != sign {
			return t, false
		}
		from, to := l.rangeOf(&first), l.rangeOf(&limit)
		first, limit, t.ragged = ir.Affine{Const: from.lo}, ir.Affine{Const: to.hi}, true
		if sign < 0 {
			first.Const, limit.Const = from.hi, to.lo
		}
	}
	t.first, t.count = first, max(box.CeilDiv(limit.Const-first.Const, t.step), 0)
	first.Const += t.count * t.step
	_, ok = l.linear(t.start.typ, first)
	return t, ok
}

// unroll lifts a loop's body once for each iteration.
func (l *lifter) unroll(s *front.Stmt, expected int) (left bool) {
	m, loop := l.m, s.Loop
	since, outer, undecided := m.mark(), l.unrolled, 0
	for count := 1; !left; count++ {
		if loop.Cond != nil {
			cond := m.condition(loop.Cond)
			if cond.kind == varying {
				// A few iterations that may each be the last keep their known indices.
				if undecided++; undecided > maxUndecided || !loop.PicksElements {
					l.restartWith(s, ordered)
				}
				l.branch(cond.node, func() bool { return false }, func() bool { return m.leave(&front.Stmt{Kind: front.Break, Target: s}) })
			} else if cond.bits == 0 {
				break
			}
		}
		if l.unrolled = outer * max(count, expected); count > maxList || l.unrolled > 4*maxUnrollTotal {
			l.restartWith(s, ordered)
		}
		left = l.iteration(s)
		if !left && loop.Post != nil {
			m.exec(loop.Post)
		}
	}
	l.unrolled = outer
	left = l.land(since, left, front.Break, s)
	m.forget(loop.Body)
	return left
}

// iteration lifts a loop's body, up to where continue goes.
func (l *lifter) iteration(s *front.Stmt) (left bool) {
	since := l.m.mark()
	left = l.land(since, l.m.exec(s.Loop.Body), front.Continue, s)
	l.m.forget(s.Loop.Body)
	return left
}

// countedIteration is iteration with the loop's variable set from a counter.
func (l *lifter) countedIteration(s *front.Stmt, t trip, variable value) (left bool) {
	m := l.m
	m.frame()[s.Loop.Counted.Var.Slot] = variable
	if !t.ragged {
		return l.iteration(s)
	}
	begun := m.apply(ir.Le, t.start, variable)
	if t.step < 0 {
		begun = m.apply(ir.Le, variable, t.start)
	}
	runs := l.and(l.node(begun), l.node(m.scalar(s.Loop.Cond)))
	return l.branch(runs, func() bool { return l.iteration(s) }, func() bool { return false })
}

// finishTrip gives a counted loop's variable the value that it ends with.
func (l *lifter) finishTrip(s *front.Stmt, t trip) {
	t.first.Const += t.count * t.step
	last, _ := l.linear(t.start.typ, t.first)
	if t.ragged {
		last = l.m.apply(ir.Max, t.start, l.m.scalar(s.Loop.Counted.Limit))
		if s.Loop.Counted.Compare != token.LSS {
			last = l.poison(s)
		}
	}
	l.m.frame()[s.Loop.Counted.Var.Slot] = last
}

func (l *lifter) poison(s *front.Stmt) value {
	l.poisoners[s.Loop.ID] = s
	return value{kind: poisoned, bits: uint64(s.Loop.ID)}
}

// parallel lifts a loop whose iterations are taken to be independent. Variables
// that it assigns are poisoned, so an iteration that reads another's demotes it.
func (l *lifter) parallel(s *front.Stmt, t trip) {
	frame, inductions := l.m.frame(), l.inductionsOf(s)
	for _, v := range s.Loop.Assigns {
		if kind := frame[v.Slot].kind; kind != unset && kind != accumulating && l.assigns(v) {
			frame[v.Slot] = l.poison(s)
		}
	}
	l.closePiece(s)
	before := l.snapshot()
	upwards := t
	if t.step < 0 {
		upwards.first.Const += (t.count - 1) * t.step
		upwards.step, upwards.reversed = -t.step, true
	}
	l.eachPart(s, upwards, true, func(variable value) {
		l.openPiece()
		done := l.parts[len(l.parts)-1].done(t.count)
		if l.setInductions(inductions, done); l.countedIteration(s, t, variable) {
			l.stores = nil
		}
		l.checkInductions(inductions, done)
		l.mask = before.mask
		l.closePiece(s)
		l.resume(before)
	})
	l.openPiece()
	l.setInductions(inductions, ir.Affine{Const: t.count})
	l.finishTrip(s, t)
}

// A stretch is the iterations first, first+stride, ... of a loop.
type stretch struct{ first, stride, count int }

// eachPart lifts a loop's body for each of the parts that it asks to be split into.
func (l *lifter) eachPart(s *front.Stmt, t trip, parallel bool, lift func(variable value)) {
	l.instances++
	instance, outer, axes, depth := l.instances, slices.Clip(l.parts), l.axes, l.depth
	counter := axes
	if !parallel {
		if counter = ir.MaxAxes + depth; counter == ir.MaxCounters {
			l.giveUp("it has too many ordered loops inside each other")
		}
	}
	for todo := []stretch{{0, 1, t.count}}; len(todo) > 0; {
		r := todo[0]
		p := &part{loop: s, stretch: r, rises: !t.reversed, instance: instance, parallel: parallel, counter: -1}
		first := t.first
		first.Const += r.first * t.step
		l.axes, l.depth = axes, depth
		if r.count > 1 {
			p.counter, l.counts[counter] = counter, r.count
			first.Coef[counter] = r.stride * t.step
			if parallel {
				l.axes++
			}
		}
		if !parallel {
			l.counts[counter] = r.count
			l.depth++
		}
		l.parts = append(outer, p)
		p.variable, _ = l.linear(t.start.typ, first)
		if p.values = l.rangeOf(&t.first); parallel {
			p.values.hi += (t.count - 1) * t.step
		}
		cut := l.attempt(p, func() { lift(p.variable) })
		switch {
		case cut == nil:
			todo = todo[1:]
		case cut.modulus == 0:
			todo = slices.Replace(todo, 0, 1, stretch{r.first, r.stride, cut.at}, stretch{r.first + cut.at*r.stride, r.stride, r.count - cut.at})
		case !parallel && r.count > cut.modulus:
			l.giveUp("an ordered loop in it indexes by a remainder")
		default:
			var residues []stretch
			for k := range min(cut.modulus, r.count) {
				residues = append(residues, stretch{r.first + k*r.stride, r.stride * cut.modulus, box.CeilDiv(r.count-k, cut.modulus)})
			}
			todo = slices.Replace(todo, 0, 1, residues...)
		}
	}
	l.parts, l.axes, l.depth = outer, axes, depth
}

// attempt lifts one part. If that asks for the part to be split, attempt undoes
// all that it did and returns the split.
func (l *lifter) attempt(p *part, lift func()) (cut *split) {
	l.countPart()
	m := l.m
	saved, state := l.progress, l.snapshot()
	first, top, base, end, function, depth := l.next(), len(m.stack), m.base, m.end, m.function, m.depth
	defer func() {
		failure := recover()
		if request, ok := failure.(*split); ok && request.counter == p.counter {
			l.truncate(first)
			l.progress, cut = saved, request
			m.stack, m.base, m.end, m.function, m.depth = m.stack[:top], base, end, function, depth
			l.resume(state)
		} else if failure != nil {
			panic(failure)
		}
		clear(l.loads)
		for node := range l.linearNodes {
			if node >= first {
				delete(l.linearNodes, node)
			}
		}
	}()
	clear(l.loads)
	lift()
	l.closeScope(first)
	l.privates = saved.privates
	return nil
}
