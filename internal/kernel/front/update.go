package front

import (
	"go/token"
	"slices"

	"github.com/yonder-hpc/yonder/internal/kernel/ir"
)

// equal reports whether two expressions are written alike.
func equal(a, b *Expr) bool {
	return a.Kind == b.Kind && a.Op == b.Op && a.Swapped == b.Swapped && a.Bits == b.Bits && a.Func == b.Func &&
		a.Type.Elem == b.Type.Elem && a.Type.Slots == b.Type.Slots && (a.Slot == b.Slot || a.Kind == Call) &&
		slices.EqualFunc(a.Args, b.Args, equal)
}

// asUpdate returns s as a step of a reduction, or nil.
func asUpdate(s *Stmt) *Update {
	var u *Update
	switch {
	case s.Kind == If:
		u = asComparingUpdate(s)
	case isScalarAssign(s):
		u = asFold(s)
	}
	if u == nil {
		return nil
	}
	var variable slotSet
	variable.add(u.Var)
	for _, term := range u.Terms {
		if variable.in(term) || term.some(hasSideEffect) {
			return nil
		}
	}
	return u
}

func isScalarAssign(s *Stmt) bool {
	return s.Kind == Assign && len(s.Dst) == 1 && s.Dst[0] != nil && s.Dst[0].Kind == Local && s.Dst[0].Type.Kind == Scalar
}

func asFold(s *Stmt) *Update {
	v, src := s.Dst[0], s.Src[0]
	if s.Op != ir.Nop {
		src = arith(s.Op, v.Type, s.Pos, v, src)
	}
	u := &Update{Kind: Fold, Op: foldOp(src), Var: v}
	switch {
	case src.Kind == Const:
		return &Update{Kind: Flag, Var: v, Terms: []*Expr{src}}
	case src.Kind == Call && u.Op == ir.Nop:
		return asOwnExtreme(v, src)
	case src.Op == ir.Convert:
		return asNarrowedExtreme(v, src)
	case src.Kind == Call:
		u.Kind = MathFold
	case u.Op == ir.Mul && v.Type.Elem.IsFloat():
		return nil
	}
	if u.Op == ir.Nop || !u.gather(src) {
		return nil
	}
	return u
}

// foldOp returns the associative operation that e applies, or Nop.
func foldOp(e *Expr) ir.Op {
	switch e.Kind {
	case AndAlso:
		return ir.And
	case OrElse:
		return ir.Or
	case Call:
		return map[string]ir.Op{"math.Min": ir.Min, "math.Max": ir.Max}[e.Func.Name]
	case Arith:
		switch e.Op {
		case ir.Sub:
			return ir.Add
		case ir.Add, ir.Mul, ir.Min, ir.Max, ir.And, ir.Or, ir.Xor:
			return e.Op
		}
	}
	return ir.Nop
}

// gather collects the terms that e folds into the variable, and reports whether
// it found the variable.
func (u *Update) gather(e *Expr) bool {
	if equal(e, u.Var) {
		return true
	}
	if foldOp(e) != u.Op || (e.Kind == Call) != (u.Kind == MathFold) {
		return false
	}
	for i := range 2 {
		if (i == 0 || e.Op != ir.Sub) && u.gather(e.Args[i]) {
			u.Terms, u.Negated = append(u.Terms, e.Args[1-i]), append(u.Negated, e.Op == ir.Sub)
			return true
		}
	}
	return false
}

// asComparingUpdate recognises "if x > m { m = x }" and its mirror images.
func asComparingUpdate(s *Stmt) *Update {
	if len(s.List) != 1 || len(s.List[0].List) != 1 || s.List[0].Kind != Block {
		return nil
	}
	set := s.List[0].List[0]
	if !isScalarAssign(set) || set.Op != ir.Nop {
		return nil
	}
	return comparing(s.Src[0], set.Dst[0], set.Src[0])
}

// comparing returns the update "if cond { v = term }" if cond compares the two.
func comparing(cond, v, term *Expr) *Update {
	if cond.Kind != Arith || cond.Op != ir.Lt && cond.Op != ir.Le {
		return nil
	}
	u := &Update{Kind: IfBeyond, Var: v, Terms: []*Expr{term}}
	if cond.Op == ir.Le {
		u.Kind = IfAtLeast
	}
	lesser, greater := cond.Args[0], cond.Args[1]
	if cond.Swapped {
		lesser, greater = greater, lesser
	}
	switch {
	case equal(lesser, v) && equal(greater, term):
		u.Op = ir.Max
	case equal(greater, v) && equal(lesser, term):
		u.Op = ir.Min
	default:
		return nil
	}
	return u
}

// like reports whether two updates can feed one accumulator.
func (u *Update) like(v *Update) bool {
	return u.Kind == v.Kind && u.Op == v.Op && u.TakesNaN == v.TakesNaN && (u.Kind != Flag || u.Terms[0].Bits == v.Terms[0].Bits)
}

// reductionsIn returns an update for each variable that a loop mentions only in
// updates of one kind.
func reductionsIn(loop *Stmt) []*Update {
	var found []*Update
	var others slotSet
	bySlot := map[int]*Update{}
	mention := func(e *Expr) {
		if e.Kind == Local {
			others.add(e)
		}
	}
	loop.walkFrame(func(s *Stmt) bool {
		u := s.Update
		if u == nil {
			s.eachExpr(mention)
			return true
		}
		if earlier := bySlot[u.Var.Slot]; earlier == nil {
			first := *u
			first.Steps, found, bySlot[u.Var.Slot] = []token.Pos{s.Pos}, append(found, &first), &first
		} else if earlier.Steps = append(earlier.Steps, s.Pos); !earlier.like(u) {
			others.add(u.Var)
		}
		for _, term := range u.Terms {
			term.walk(mention)
		}
		return false
	})
	return slices.DeleteFunc(found, func(u *Update) bool { return others.has[u.Var.Slot] })
}
