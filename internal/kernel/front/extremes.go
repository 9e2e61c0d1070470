package front

import (
	"slices"

	"github.com/yonder-hpc/yonder/internal/elem"
	"github.com/yonder-hpc/yonder/internal/kernel/ir"
)

// Package math has no float32 functions, so people write their own min and max,
// or convert. This file sees those as reductions too.

// asOwnExtreme recognises "v = f(v, x)" and "v = f(x, v)" where f gives the
// greater or the lesser of its parameters.
func asOwnExtreme(v, call *Expr) *Update {
	f := call.Func
	side := slices.IndexFunc(call.Args, func(arg *Expr) bool { return equal(arg, v) })
	if len(call.Args) != 2 || side < 0 || f.Literal || call.Args[1-side].Type.Kind != Scalar || call.Args[1-side].Type.Elem != v.Type.Elem {
		return nil
	}
	term := call.Args[1-side]
	own, other := &Expr{Kind: Local, Type: v.Type, Slot: side}, &Expr{Kind: Local, Type: v.Type, Slot: 1 - side}
	cond, ifSo := follow(f, true)
	_, ifNot := follow(f, false)
	var u *Update
	switch {
	case ifSo == nil || ifNot == nil:
	case cond == nil && (ifSo.Kind != Call || foldOp(ifSo) != ir.Nop):
		u = asFold(assign(own, ifSo))
	case cond == nil:
	case equal(ifSo, other) && equal(ifNot, own):
		u = comparing(cond, own, other)
	case equal(ifSo, own) && equal(ifNot, other):
		if u = comparing(cond, other, own); u != nil {
			// It keeps the variable if that is beyond the term: the opposite test, but for NaN.
			u.Kind, u.Terms[0], u.TakesNaN = IfBeyond+IfAtLeast-u.Kind, other, v.Type.Elem.IsFloat()
		}
	}
	if u == nil || u.Op != ir.Min && u.Op != ir.Max || len(u.Terms) != 1 || !equal(u.Terms[0], other) {
		return nil
	}
	u.Var, u.Terms = v, []*Expr{term}
	return u
}

// follow runs a function that only copies variables and tests at most one
// condition, as if that held or not. It returns the condition and the result in
// terms of the parameters, or a nil result.
func follow(f *Func, holds bool) (cond, result *Expr) {
	values := map[int]*Expr{}
	var run func(s *Stmt) (goesOn bool)
	run = func(s *Stmt) bool {
		switch {
		case s.Kind == Block:
			return !slices.ContainsFunc(s.List, func(inner *Stmt) bool { return !run(inner) })
		case s.Kind == Return:
			result = values[f.Results[0].Slot]
		case s.Kind == If && cond == nil && values[0] == nil && values[1] == nil:
			if cond = s.Src[0]; holds {
				return run(s.List[0])
			}
			return len(s.List) == 1 || run(s.List[1])
		case isScalarAssign(s) && s.Op == ir.Nop && len(s.Before) == 0:
			src := s.Src[0]
			if src.Kind == Local && values[src.Slot] != nil {
				src = values[src.Slot]
			} else if src.Kind > Local && (values[0] != nil || values[1] != nil || s.Dst[0].Slot != f.Results[0].Slot) {
				return false
			}
			// An overwritten value is dropped, so it must be one that cannot fail.
			old := values[s.Dst[0].Slot]
			values[s.Dst[0].Slot] = src
			return old == nil || old.Kind <= Local
		}
		return false
	}
	run(f.Body)
	return cond, result
}

// asNarrowedExtreme recognises "v = float32(math.Max(float64(v), x))" where x
// cannot overflow a float32.
func asNarrowedExtreme(v, src *Expr) *Update {
	call := src.Args[0]
	if call.Kind != Call || foldOp(call) == ir.Nop || v.Type.Elem != elem.Float32 {
		return nil
	}
	for side, arg := range call.Args {
		if arg.Op != ir.Convert || !equal(arg.Args[0], v) {
			continue
		}
		term := call.Args[1-side]
		inner := term
		for inner.Op == ir.Abs || inner.Op == ir.Sqrt {
			inner = inner.Args[0]
		}
		if inner.Op != ir.Convert || inner.Args[0].Type.Elem != elem.Float32 {
			return nil
		}
		if term == inner {
			term = inner.Args[0]
		} else {
			term = arith(ir.Convert, v.Type, src.Pos, term)
		}
		return &Update{Kind: MathFold, Op: foldOp(call), Var: v, Terms: []*Expr{term}, Negated: []bool{false}}
	}
	return nil
}
