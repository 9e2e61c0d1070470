package front

import (
	"go/token"
	"slices"

	"github.com/yonder-hpc/yonder/internal/kernel/ir"
)

// stepsInteger reports whether s adds to an integer variable.
func stepsInteger(s *Stmt) bool {
	return s.Update != nil && s.Update.Kind == Fold && s.Update.Op == ir.Add && s.Update.Var.Type.Elem.IsInt()
}

// onlyStepped returns the integers that a loop's body adds to, and never sets.
func onlyStepped(body *Stmt) []*Expr {
	var stepped, set slotSet
	body.walk(func(s *Stmt) bool {
		for _, dst := range s.Dst {
			if v := assigned(dst); stepsInteger(s) {
				stepped.add(v)
			} else if v != nil {
				set.add(v)
			}
		}
		return true
	})
	return slices.DeleteFunc(stepped.list, set.in)
}

// singleOutPost leaves in a loop's Post just the step of the variable that its
// condition tests, taking that from the end of the body, or putting the other
// steps there. It can only if nothing continues the loop.
func singleOutPost(s *Stmt) {
	loop, continues := s.Loop, false
	if s.Kind != For || loop.Cond == nil || loop.Post != nil && loop.Post.Kind != Block {
		return
	}
	loop.Body.walk(func(inner *Stmt) bool {
		continues = continues || inner.Kind == Continue && inner.Target == s
		return !continues
	})
	list := loop.Body.List
	if loop.Post != nil {
		list = slices.Concat(list, loop.Post.List)
	}
	var later slotSet // what the steps after a candidate mention
	for i := len(list) - 1; i >= 0 && stepsInteger(list[i]) && !continues; i-- {
		var variable slotSet
		variable.add(list[i].Update.Var)
		local := func(v *Expr) bool { return v.Slot >= loop.Body.Lo && v.Slot < loop.Body.Hi }
		if uses := usedIn(list[i]); variable.in(loop.Cond) && !slices.ContainsFunc(uses, later.in) && !slices.ContainsFunc(uses, local) {
			loop.Post, loop.Body.List = list[i], slices.Delete(slices.Clone(list), i, i+1)
			return
		}
		for _, v := range usedIn(list[i]) {
			later.add(v)
		}
	}
}

// asCounted recognises "i < limit; i += step" and its relatives.
func asCounted(loop *Loop, assigns *slotSet) *Counted {
	post := loop.Post
	if post == nil || loop.Cond == nil || post.Kind != Assign || len(post.Dst) != 1 || len(post.Before) > 0 {
		return nil
	}
	v, op, step := post.Dst[0], post.Op, post.Src[0]
	if v == nil || v.Kind != Local || v.Type.Kind != Scalar || !v.Type.Elem.IsInt() || assignedIn(loop.Body).has[v.Slot] {
		return nil
	}
	if op == ir.Nop && step.Kind == Arith && len(step.Args) == 2 && equal(step.Args[0], v) {
		op, step = step.Op, step.Args[1]
	}
	invariant := func(e *Expr) bool { return !assigns.in(e) && !e.some(hasSideEffect) }
	limit, compare := limitOf(v, loop.Cond, invariant)
	if op != ir.Add && op != ir.Sub || limit == nil || !invariant(step) {
		return nil
	}
	return &Counted{Var: v, Limit: limit, Step: step, Subtracts: op == ir.Sub, Compare: compare}
}

// limitOf returns what a condition compares v with, and how, or else nil.
func limitOf(v, cond *Expr, invariant func(*Expr) bool) (*Expr, token.Token) {
	if cond.Kind == AndAlso {
		first, how := limitOf(v, cond.Args[0], invariant)
		second, likewise := limitOf(v, cond.Args[1], invariant)
		if first == nil || second == nil || how != likewise || how != token.LSS && how != token.LEQ || second.some(mayFail) {
			return nil, 0
		}
		return arith(ir.Min, first.Type, cond.Pos, first, second), how
	}
	if cond.Kind != Arith || !cond.Op.IsComparison() || cond.Op == ir.Eq {
		return nil, 0
	}
	side, limit, above := cond.Args[0], cond.Args[1], cond.Swapped
	if invariant(side) {
		side, limit, above = limit, side, !above
	}
	if side.Kind == Arith && side.Op == ir.Add && side.Type.Basic == intType.Basic && side.Args[1].Kind == Const {
		side, limit = side.Args[0], arith(ir.Sub, side.Type, side.Pos, limit, side.Args[1])
	}
	if !equal(side, v) || !invariant(limit) {
		return nil, 0
	}
	compare := map[ir.Op][2]token.Token{ir.Lt: {token.LSS, token.GTR}, ir.Le: {token.LEQ, token.GEQ}, ir.Ne: {token.NEQ, token.NEQ}}[cond.Op]
	if above {
		return limit, compare[1]
	}
	return limit, compare[0]
}

func mayFail(e *Expr) bool {
	return e.Kind == Index || e.Kind == Subslice || e.Kind == Call || slices.Contains([]ir.Op{ir.Div, ir.Rem, ir.Shl, ir.Shr}, e.Op)
}
