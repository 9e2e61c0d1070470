package eval

import (
	"github.com/yonder-hpc/yonder/internal/kernel/front"
	"github.com/yonder-hpc/yonder/internal/kernel/ir"
)

// An induction is an integer that each iteration of a parallel loop moves by the
// same step, as k++ does. The step is guessed, and checked at the end of the body.
type induction struct {
	variable *front.Expr
	start    ir.Affine
	*guess
}

type guess struct{ step, failures int }

type loopVariable struct {
	loop *front.Stmt
	slot int
}

func (l *lifter) inductionsOf(s *front.Stmt) (found []induction) {
	for _, v := range s.Loop.Steps {
		key, held := loopVariable{s, v.Slot}, l.m.frame()[v.Slot]
		if l.guesses[key] == nil {
			l.guesses[key] = &guess{step: 1}
		}
		if l.guesses[key].failures > 1 || held.kind != known && held.kind != varying || !l.assigns(v) {
			continue
		}
		if start, ok := l.affineOf(held); ok {
			found = append(found, induction{v, start, l.guesses[key]})
		}
	}
	return found
}

// setInductions gives them their values after some iterations.
func (l *lifter) setInductions(all []induction, done ir.Affine) {
	for _, x := range all {
		v, ok := l.linear(x.variable.Type.Elem, x.start.Plus(x.step, &done))
		if l.m.frame()[x.variable.Slot] = v; !ok {
			x.failures = 2
			panic(restart{})
		}
	}
}

// checkInductions starts again unless an iteration has moved each by its step.
func (l *lifter) checkInductions(all []induction, done ir.Affine) {
	for _, x := range all {
		before, end := x.start.Plus(x.step, &done), l.m.frame()[x.variable.Slot]
		var after ir.Affine
		ok := end.kind == known || end.kind == varying
		if ok {
			after, ok = l.affineOf(end)
		}
		step := after.Plus(-1, &before)
		if ok = ok && step.IsConst() && max(step.Const, -step.Const) < 1<<30; ok && step.Const == x.step {
			continue
		}
		if x.step, x.failures = step.Const, x.failures+1; !ok {
			x.failures = 2
		}
		panic(restart{})
	}
}

// done returns how many of a loop's iterations Go has run before a part's current one.
func (p *part) done(total int) (n ir.Affine) {
	if n.Const = p.first; p.counter >= 0 {
		n.Coef[p.counter] = p.stride
	}
	if !p.rises {
		return ir.Affine{Const: total - 1}.Plus(-1, &n)
	}
	return n
}
