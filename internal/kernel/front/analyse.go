package front

import (
	"go/token"
	"slices"

	"github.com/yonder-hpc/yonder/internal/kernel/ir"
)

// effects are what a piece of code may do, itself or through calls.
type effects struct {
	indexes bool // indexes a slice
	stores  bool // changes what a slice holds
	loops   bool
	changes bool // assigns variables of the function around it
}

func (e *effects) include(other effects) {
	e.indexes, e.stores = e.indexes || other.indexes, e.stores || other.stores
	e.loops, e.changes = e.loops || other.loops, e.changes || other.changes
}

func effectsOf(s *Stmt) effects {
	var all effects
	s.walk(func(s *Stmt) bool {
		all.loops = all.loops || s.Kind == For
		all.stores = all.stores || slices.ContainsFunc(s.Dst, isCell)
		s.eachExpr(func(e *Expr) {
			all.indexes = all.indexes || indexesSlice(e)
			if e.Kind == Call {
				all.include(e.Func.effects)
			}
		})
		return true
	})
	return all
}

func indexesSlice(e *Expr) bool { return e.Kind == Index && e.Args[0].Type.Kind == Slice }

func hasSideEffect(e *Expr) bool { return e.Kind == Call && (e.Func.stores || e.Func.changes) }

// analyse fills in what the evaluator needs to know about loops and stores.
func analyse(program *Program) {
	funcs := program.Funcs
	for _, f := range funcs {
		f.changes = f.Literal && slices.ContainsFunc(assignedIn(f.Body).list, func(v *Expr) bool { return v.Slot < f.Base })
	}
	for settled := false; !settled; {
		settled = true
		for _, f := range slices.Backward(funcs) {
			before := f.effects
			f.include(effectsOf(f.Body))
			f.changes = before.changes // a callee's variables are not the caller's
			settled = settled && f.effects == before
		}
	}
	for _, pass := range []func(*Stmt){
		splitTuple,
		func(s *Stmt) { s.Update = asUpdate(s) },
		hoistCalls,
		func(s *Stmt) { analyseStmt(program, s) },
	} {
		seen := map[*Stmt]bool{} // fallthrough shares statements
		for _, f := range funcs {
			f.Body.walk(func(s *Stmt) bool {
				if seen[s] {
					return false
				}
				seen[s] = true
				pass(s)
				return true
			})
		}
	}
}

// hoistCalls moves a statement's calls ahead of its loads, as the Go compiler
// does, where the order can matter. It also keeps a call that holds nests out
// of the nest that a store becomes.
func hoistCalls(s *Stmt) {
	wanted := false
	s.eachExpr(func(e *Expr) {
		wanted = wanted || hasSideEffect(e) || e.Kind == Call && e.Func.loops && slices.ContainsFunc(s.Dst, isCell)
	})
	if !wanted || s.Kind == For {
		return
	}
	s.Update = nil
	var hoist func(e *Expr)
	hoist = func(e *Expr) {
		if e == nil {
			return
		}
		for i, arg := range e.Args {
			if i == 0 || e.Kind != AndAlso && e.Kind != OrElse {
				hoist(arg)
			}
		}
		if e.Kind == Call {
			call := *e
			s.Before = append(s.Before, &call)
			*e = Expr{Kind: Local, Type: e.Type, Pos: e.Pos, Slot: e.Slot}
		}
	}
	tuple := s.Before
	s.Before = nil
	for _, e := range slices.Concat(s.Dst, tuple, s.Src) {
		hoist(e)
	}
}

// Rejoins reports whether the last of s.Before is a call at pos, and what is left
// of s after it needs no result of the others.
func (s *Stmt) Rejoins(pos token.Pos) bool {
	last := len(s.Before) - 1
	if last < 0 || s.Before[last].Pos != pos || s.Before[last].Func.Literal {
		return false
	}
	var earlier slotSet
	for _, call := range s.Before[:last] {
		earlier.add(&Expr{Kind: Local, Type: call.Type, Slot: call.Slot})
	}
	return !slices.ContainsFunc(slices.Concat(s.Dst, s.Src), earlier.in)
}

func analyseStmt(program *Program, s *Stmt) {
	if s.Kind == For {
		analyseLoop(s)
	}
	if s.Kind == For || slices.ContainsFunc(s.Dst, isCell) {
		var uses slotSet
		s.walkFrame(func(s *Stmt) bool {
			s.eachExpr(func(e *Expr) {
				if e.Kind == Local {
					uses.add(e)
				}
			})
			return true
		})
		s.Site = &Site{ID: program.Sites, Uses: uses.list, Reductions: reductionsIn(s)}
		program.Sites++
	}
	if s.Kind == For {
		s.Site.Exit = searchExit(s)
	}
}

func analyseLoop(s *Stmt) {
	loop := s.Loop
	assigns := assignedIn(s)
	loop.Assigns = assigns.list
	loop.Nested, loop.ScalarsOnly = effectsOf(loop.Body).loops, !effectsOf(s).indexes
	inside := map[*Stmt]bool{}
	loop.Body.walk(func(inner *Stmt) bool {
		inside[inner] = true
		loop.Makes = loop.Makes || len(inner.Src) == 1 && inner.Src[0].Kind == Make && len(inner.Dst) == 1 && assigned(inner.Dst[0]) == nil
		if inner.Kind == Return || inner.Target != nil && !inside[inner.Target] && inner.Target != s {
			loop.Escapes = append(loop.Escapes, inner)
		}
		loop.Breaks = loop.Breaks || inner.Kind == Break && inner.Target == s
		return true
	})
	loop.Counted = asCounted(loop, assigns)
	loop.SumsInside = sumsInside(loop.Body)
	moving := assignedIn(loop.Post)
	if loop.Post == nil {
		moving = assigns
	}
	followCounter(loop, moving)
}

// asCounted recognises "i < limit; i += step" and its relatives.
func asCounted(loop *Loop, assigns *slotSet) *Counted {
	post, cond := loop.Post, loop.Cond
	if post == nil || cond == nil || post.Kind != Assign || len(post.Dst) != 1 || len(post.Before) > 0 {
		return nil
	}
	v, op, step := post.Dst[0], post.Op, post.Src[0]
	if v == nil || v.Kind != Local || v.Type.Kind != Scalar || !v.Type.Elem.IsInt() || assignedIn(loop.Body).has[v.Slot] {
		return nil
	}
	if op == ir.Nop && step.Kind == Arith && len(step.Args) == 2 && equal(step.Args[0], v) {
		op, step = step.Op, step.Args[1]
	}
	if op != ir.Add && op != ir.Sub || cond.Kind != Arith || !cond.Op.IsComparison() || cond.Op == ir.Eq {
		return nil
	}
	invariant := func(e *Expr) bool {
		return !assigns.in(e) && !e.some(func(e *Expr) bool { return hasSideEffect(e) || callsLiteral(e) })
	}
	side, limit, above := cond.Args[0], cond.Args[1], cond.Swapped
	if invariant(side) {
		side, limit, above = limit, side, !above
	}
	if side.Kind == Arith && side.Op == ir.Add && side.Type.Basic == intType.Basic && side.Args[1].Kind == Const {
		side, limit = side.Args[0], arith(ir.Sub, side.Type, side.Pos, limit, side.Args[1])
	}
	if !equal(side, v) || !invariant(limit) || !invariant(step) {
		return nil
	}
	compare := map[ir.Op][2]token.Token{ir.Lt: {token.LSS, token.GTR}, ir.Le: {token.LEQ, token.GEQ}, ir.Ne: {token.NEQ, token.NEQ}}[cond.Op]
	counted := &Counted{Var: v, Limit: limit, Step: step, Subtracts: op == ir.Sub, Compare: compare[0]}
	if above {
		counted.Compare = compare[1]
	}
	return counted
}

// followCounter finds which indices depend on the variables that a loop moves.
func followCounter(loop *Loop, moving *slotSet) {
	for known := -1; known != len(moving.list); {
		known = len(moving.list)
		loop.Body.walkFrame(func(s *Stmt) bool {
			s.eachExpr(func(e *Expr) {
				if e.Kind == Call && (e.Func.Literal || slices.ContainsFunc(e.Args, moving.in)) {
					moving.add(&Expr{Kind: Local, Type: e.Type, Slot: e.Slot})
				}
			})
			for i, dst := range s.Dst {
				if variable := assigned(dst); variable != nil && moving.in(s.Src[i]) {
					moving.add(variable)
				}
			}
			return true
		})
	}
	visit := func(e *Expr) {
		switch {
		case indexesSlice(e) || e.Kind == Subslice:
			moves := slices.ContainsFunc(e.Args[1:], moving.in)
			loop.Indexes = loop.Indexes || moves
			loop.IndexesRows = loop.IndexesRows || moves && e.Type.Kind == Scalar
		case e.Kind == Call:
			moves := e.Func.Literal || slices.ContainsFunc(e.Args, moving.in)
			loop.Indexes = loop.Indexes || moves && e.Func.indexes
			loop.Overwrites = loop.Overwrites || !moves && e.Func.stores
		}
	}
	loop.Cond.walk(visit)
	loop.PicksElements = loop.Cond.some(func(e *Expr) bool { return e.Kind == Index && moving.in(e.Args[1]) })
	loop.Body.walk(func(s *Stmt) bool {
		s.eachExpr(visit)
		for _, dst := range s.Dst {
			loop.Overwrites = loop.Overwrites || isCell(dst) && !moving.in(dst)
		}
		return true
	})
}

// sumsInside reports whether a loop in body, or in a function that it calls,
// adds to a float that does not outlive body.
func sumsInside(body *Stmt) bool {
	found, seen := false, map[*Func]bool{}
	var search func(s *Stmt, local func(slot int) bool)
	search = func(s *Stmt, local func(slot int) bool) {
		s.walk(func(s *Stmt) bool {
			s.eachExpr(func(e *Expr) {
				if e.Kind == Call && !seen[e.Func] {
					seen[e.Func] = true
					search(e.Func.Body, func(int) bool { return true })
				}
			})
			found = found || s.Kind == For && slices.ContainsFunc(reductionsIn(s), func(u *Update) bool {
				return u.Op == ir.Add && u.Var.Type.Elem.IsFloat() && local(u.Var.Slot) && (u.Var.Slot < s.Loop.Body.Lo || u.Var.Slot >= s.Loop.Body.Hi)
			})
			return !found
		})
	}
	search(body, func(slot int) bool { return slot >= body.Lo && slot < body.Hi })
	return found
}
