package front

import "go/token"

// A meter bounds the analysis, whose work can grow as the cube of a kernel's size.
type meter struct {
	program          *Program
	visits, mentions int
	stopped          bool // the program is complete, and may be shared
}

func (m *meter) charge(pos token.Pos, visits int) {
	if m == nil || m.stopped {
		return
	}
	if m.visits += visits; m.visits > maxVisits {
		panic(m.program.Errorf(pos, "the kernel takes more than the limit of %d steps to analyse; nest fewer loops, or use slices for large fixed arrays", maxVisits))
	}
}

// keep counts the values that a loop, store or literal remembers that it mentions.
func (m *meter) keep(pos token.Pos, values int) {
	if m.mentions += values; m.mentions > maxMentions {
		panic(m.program.Errorf(pos, "the kernel's loops and stores mention more than the limit of %d values; use slices for large fixed arrays", maxMentions))
	}
}

// attachMeter prices each statement, and finds each function's depth. It counts
// shared parts of the tree each time that they are reached, as walks do.
func (l *lowerer) attachMeter() {
	m, nodes := l.meter, 0
	reach := func(f *Func, pos token.Pos, depth int) {
		if nodes++; nodes > maxNodes {
			l.refuse(pos, tooManyNodes, maxNodes)
		}
		if f.Depth = max(f.Depth, depth); depth > maxTreeDepth {
			l.refuse(pos, "cases or operands are chained deeper than the limit of %d levels", maxTreeDepth)
		}
	}
	var price func(f *Func, e *Expr, depth int) int
	price = func(f *Func, e *Expr, depth int) int {
		if e == nil {
			return 0
		}
		reach(f, e.Pos, depth)
		cost := 1
		if e.Kind == Local || e.Kind == Call {
			cost += e.Type.Slots
		}
		for _, arg := range e.Args {
			cost += price(f, arg, depth+1)
		}
		return cost
	}
	var attach func(f *Func, s *Stmt, depth int)
	attach = func(f *Func, s *Stmt, depth int) {
		if s == nil {
			return
		}
		reach(f, s.Pos, depth)
		s.meter, s.cost = m, 4
		for _, list := range [][]*Expr{s.Before, s.Dst, s.Src} {
			for _, e := range list {
				s.cost += price(f, e, depth+1)
			}
		}
		m.charge(s.Pos, len(s.Dst)*s.cost) // the parts of a tuple are compared in pairs
		for _, inner := range s.List {
			attach(f, inner, depth+1)
		}
		if s.Loop != nil {
			s.cost += price(f, s.Loop.Cond, depth+1)
			attach(f, s.Loop.Body, depth+1)
			attach(f, s.Loop.Post, depth+1)
		}
	}
	for _, f := range l.program.Funcs {
		attach(f, f.Body, 1)
	}
}
