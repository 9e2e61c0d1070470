package front

import "slices"

// walk visits s and the statements in it, skipping those inside one for which
// visit returns false.
func (s *Stmt) walk(visit func(*Stmt) bool) {
	if s == nil {
		return
	}
	if s.meter.charge(s.Pos, s.cost); !visit(s) {
		return
	}
	for _, inner := range s.List {
		inner.walk(visit)
	}
	if s.Loop != nil {
		s.Loop.Body.walk(visit)
		s.Loop.Post.walk(visit)
	}
}

// walk visits e and the expressions in it.
func (e *Expr) walk(visit func(*Expr)) {
	if e == nil {
		return
	}
	visit(e)
	for _, arg := range e.Args {
		arg.walk(visit)
	}
}

// eachExpr visits the expressions of s itself, not of statements in it.
func (s *Stmt) eachExpr(visit func(*Expr)) {
	for _, list := range [][]*Expr{s.Before, s.Dst, s.Src} {
		for _, e := range list {
			e.walk(visit)
		}
	}
	if s.Loop != nil {
		s.Loop.Cond.walk(visit)
	}
}

// walkFrame is walk that also enters, once each, the function literals that s
// calls, since they work on the same frame.
func (s *Stmt) walkFrame(visit func(*Stmt) bool) {
	seen := map[*Func]bool{}
	var enter func(*Stmt) bool
	enter = func(s *Stmt) bool {
		s.eachExpr(func(e *Expr) {
			if e.Kind == Call && e.Func.Literal && !seen[e.Func] {
				seen[e.Func] = true
				e.Func.Body.walk(enter)
			}
		})
		return visit(s)
	}
	s.walk(enter)
}

// some reports whether test holds for e or an expression in it.
func (e *Expr) some(test func(*Expr) bool) bool {
	found := false
	e.walk(func(e *Expr) { found = found || test(e) })
	return found
}

// A slotSet lists variables of one slot each, in the order first added.
type slotSet struct {
	list []*Expr
	has  map[int]bool
}

func (set *slotSet) add(variable *Expr) {
	if set.has == nil {
		set.has = map[int]bool{}
	}
	variable.Type.EachSlot(variable.Slot, func(slot int, leaf *Type) {
		if !set.has[slot] {
			set.has[slot] = true
			set.list = append(set.list, part(variable, slot-variable.Slot, leaf))
		}
	})
}

// in reports whether e mentions a variable of the set.
func (set *slotSet) in(e *Expr) bool {
	return e.some(func(e *Expr) bool {
		if e.Kind != Local && e.Kind != Call {
			return false
		}
		for slot := range e.Type.Slots {
			if set.has[e.Slot+slot] {
				return true
			}
		}
		return e.Kind == Call && slices.ContainsFunc(e.Func.captures, set.in)
	})
}

// assigned returns the variable that an assignment to dst changes, or nil if it
// changes what a slice holds.
func assigned(dst *Expr) *Expr {
	for dst != nil && (dst.Kind == Index || dst.Kind == Field) && dst.Args[0].Type.Kind != Slice {
		dst = dst.Args[0]
	}
	if dst == nil || dst.Kind != Local {
		return nil
	}
	return dst
}

func assignedIn(s *Stmt) *slotSet {
	set := &slotSet{}
	s.walkFrame(func(s *Stmt) bool {
		for _, dst := range s.Dst {
			if variable := assigned(dst); variable != nil {
				set.add(variable)
			}
		}
		return true
	})
	return set
}

// Contains reports whether inner is s or lies inside it.
func (s *Stmt) Contains(inner *Stmt) (found bool) {
	s.walk(func(s *Stmt) bool {
		found = found || s == inner
		return !found
	})
	return found
}

// usedIn returns the variables that s mentions.
func usedIn(s *Stmt) []*Expr {
	var uses slotSet
	s.walkFrame(func(s *Stmt) bool {
		s.eachExpr(func(e *Expr) {
			if e.Kind == Local {
				uses.add(e)
			}
		})
		return true
	})
	return uses.list
}
