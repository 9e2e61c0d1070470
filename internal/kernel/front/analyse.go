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
func analyse(program *Program, meter *meter) {
	funcs := program.Funcs
	for _, f := range funcs {
		if inside := func(v *Expr) bool { return v.Slot >= f.Base }; f.Literal {
			f.changes = len(slices.DeleteFunc(assignedIn(f.Body).list, inside)) > 0
			f.captures = slices.DeleteFunc(usedIn(f.Body), inside)
			meter.keep(f.Pos, len(f.captures))
		}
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
		singleOutPost,
		func(s *Stmt) { analyseStmt(program, s, meter) },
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
	for _, f := range funcs {
		findKept(f)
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

func analyseStmt(program *Program, s *Stmt, meter *meter) {
	if s.Kind == For {
		analyseLoop(s)
	}
	if s.Kind == For || slices.ContainsFunc(s.Dst, isCell) {
		s.Site = &Site{ID: program.Sites, Uses: usedIn(s), Reductions: reductionsIn(s)}
		program.Sites++
		meter.keep(s.Pos, len(s.Site.Uses))
	}
	if s.Kind == For {
		s.Site.Exits = searchExits(s)
	}
}

func analyseLoop(s *Stmt) {
	loop := s.Loop
	assigns := assignedIn(s)
	loop.Assigns = assigns.list
	loop.Nested, loop.Stores, loop.ScalarsOnly = effectsOf(loop.Body).loops, effectsOf(s).stores, !effectsOf(s).indexes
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
	loop.Counted, loop.Steps = asCounted(loop, assigns), onlyStepped(loop.Body)
	loop.SumsInside = sumsInside(loop.Body)
	moving := assignedIn(loop.Post)
	if loop.Post == nil {
		moving = assigns
	}
	for _, v := range loop.Steps {
		moving.add(v)
	}
	followCounter(loop, moving)
}

// followCounter finds which indices depend on the variables that a loop moves.
func followCounter(loop *Loop, moving *slotSet) {
	for known := -1; known != len(moving.list); {
		known = len(moving.list)
		loop.Body.walkFrame(func(s *Stmt) bool {
			s.eachExpr(func(e *Expr) {
				if e.Kind == Call && moving.in(e) {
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
			moves := moving.in(e)
			loop.Indexes = loop.Indexes || moves && e.Func.indexes
			loop.Overwrites = loop.Overwrites || !moves && e.Func.stores
		}
	}
	loop.Cond.walk(visit)
	loop.PicksElements = loop.Cond.some(func(e *Expr) bool { return e.Kind == Index && moving.in(e.Args[1]) })
	changing, inLoops := assignedIn(loop.Body), map[*Stmt]bool{}
	loop.Body.walk(func(s *Stmt) bool {
		s.eachExpr(visit)
		for _, inner := range s.List {
			inLoops[inner] = inLoops[s]
		}
		if s.Loop != nil {
			inLoops[s.Loop.Body] = true
		}
		for _, dst := range s.Dst {
			loop.Overwrites = loop.Overwrites || isCell(dst) && !moving.in(dst) && (!inLoops[s] || changing.in(dst))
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
