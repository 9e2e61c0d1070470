package eval

import (
	"github.com/yonder-hpc/yonder/internal/kernel/front"
	"github.com/yonder-hpc/yonder/internal/kernel/ir"
)

// exec runs a statement, and reports whether control left it other than by its end.
func (m *Machine) exec(s *front.Stmt) (left bool) {
	if m.lifter != nil {
		m.lifter.spend(s)
		if s.Update != nil && m.stack[m.base+s.Update.Var.Slot].kind == accumulating {
			m.lifter.accumulate(s.Update)
			return false
		}
	}
	calls := s.Before
	if m.resume != nil && s.Rejoins(m.resume.at) {
		calls = calls[len(calls)-1:]
	} else if m.resume != nil && s.Kind == front.If {
		return m.exec(m.resume.skip(s.List)[0])
	}
	for _, call := range calls {
		m.call(call)
	}
	switch s.Kind {
	case front.Block:
		return m.block(s)
	case front.Assign:
		if s.Site == nil || m.lifter != nil || !m.runSite(s) {
			m.assign(s)
		}
		return false
	case front.If:
		return m.ifStmt(s)
	case front.For:
		if m.lifter != nil {
			return m.lifter.loop(s)
		}
		return m.outerLoop(s)
	case front.Panic:
		m.fail(s.Pos, "the kernel panics: %q", s.Text)
		return true
	}
	return m.leave(s)
}

// leave takes a break, continue or return.
func (m *Machine) leave(jump *front.Stmt) (left bool) {
	if l := m.lifter; l == nil {
		m.jump = jump
	} else {
		l.exits = append(l.exits, exit{jump, l.snapshot()})
	}
	return true
}

// land gathers, at the end of a construct, the jumps of one kind to target that
// were taken since the mark. It returns whether control has still left.
func (m *Machine) land(since mark, left bool, kind front.StmtKind, target *front.Stmt) bool {
	if m.lifter != nil {
		return m.lifter.land(since, left, kind, target)
	}
	return left && (m.jump.Kind != kind || m.jump.Target != target)
}

func (m *Machine) block(s *front.Stmt) (left bool) {
	if m.lifter != nil && m.lifter.endsSearch(s) {
		m.lifter.find()
		return false
	}
	since := m.mark()
	list := s.List
	if m.resume != nil {
		list = m.resume.skip(list)
	}
	for _, inner := range list {
		if left = m.exec(inner); left {
			break
		}
	}
	left = m.land(since, left, front.Break, s)
	m.forget(s)
	return left
}

// forget clears the variables of a block, so that they keep no array alive.
func (m *Machine) forget(block *front.Stmt) { clear(m.frame()[block.Lo:block.Hi]) }

func (m *Machine) ifStmt(s *front.Stmt) (left bool) {
	arm := func(i int) bool { return i < len(s.List) && m.exec(s.List[i]) }
	cond := m.condition(s.Src[0])
	if cond.kind == known {
		return arm(int(1 - cond.bits))
	}
	return m.lifter.branch(cond.node, func() bool { return arm(0) }, func() bool { return arm(1) })
}

// condition evaluates something to branch on.
func (m *Machine) condition(e *front.Expr) value {
	cond := m.scalar(e)
	if m.lifter != nil {
		m.lifter.decide(cond)
	}
	return cond
}

func (m *Machine) assign(s *front.Stmt) {
	if s.Src[0].Kind == front.Make && len(s.Dst) == 1 && m.makeRows(s.Dst[0], s.Src[0]) {
		return
	}
	if len(s.Dst) > 2 {
		m.assignThrough(s, make([]place, 0, 8))
	} else {
		m.assignThrough(s, make([]place, 0, 2))
	}
}

// assignThrough uses some room on the caller's stack, so as not to allocate.
func (m *Machine) assignThrough(s *front.Stmt, places []place) {
	for _, dst := range s.Dst {
		places = append(places, place{})
		if dst != nil {
			m.locate(&places[len(places)-1], dst)
		}
	}
	top := len(m.stack)
	if s.Op != ir.Nop {
		operand := m.scalar(s.Src[0])
		dst := s.Dst[0]
		result := m.arith(ir.Instr{Op: s.Op, Type: dst.Type.Elem}, s.Pos, m.load(&places[0], 0, dst.Type, dst), operand)
		m.stack = append(m.stack, result)
	} else {
		for _, src := range s.Src {
			m.push(src)
		}
	}
	at := top
	for i, dst := range s.Dst {
		if dst != nil {
			m.storeAll(&places[i], dst, at)
		}
		at += s.Src[i].Type.Slots
	}
	m.stack = m.stack[:top]
}

// outerLoop runs a loop that is in no nest: as a nest if it can be one, and
// otherwise iteration by iteration.
func (m *Machine) outerLoop(s *front.Stmt) (left bool) {
	m.jump = nil
	if m.resume == nil && m.runSite(s) {
		left = m.jump != nil
	} else {
		left = m.timeLoop(s)
	}
	m.finishShaping(s)
	return left
}

// iterate runs a loop one iteration at a time, calling after when each has ended.
func (m *Machine) iterate(s *front.Stmt, after func()) (left bool) {
	loop := s.Loop
	for loop.Cond == nil || m.scalar(loop.Cond).bits != 0 {
		m.queue.Team.Check()
		if m.land(mark{}, m.exec(loop.Body), front.Continue, s) {
			return m.land(mark{}, true, front.Break, s)
		}
		if loop.Post != nil {
			m.exec(loop.Post)
		}
		if after != nil {
			after()
		}
	}
	return false
}
