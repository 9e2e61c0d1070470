package eval

import (
	"go/token"
	"slices"

	"github.com/yonder-hpc/yonder/internal/box"
	"github.com/yonder-hpc/yonder/internal/dist"
	"github.com/yonder-hpc/yonder/internal/kernel/front"
)

// timeLoop interprets a loop that has nests inside.
func (m *Machine) timeLoop(s *front.Stmt) (left bool) {
	m.timeLoops++
	defer func() { m.timeLoops-- }()
	if m.timeLoops > 1 || !s.Loop.Nested || m.hooks.Progress == nil && m.hooks.Step == nil && m.resume == nil {
		return m.iterate(s, nil)
	}
	step := Step{m: m, loop: s}
	if m.resume != nil {
		step.Count, m.resume = m.resume.Iterations, nil
	}
	total := m.tripCount(s.Loop)
	if total > 0 {
		total += step.Count
	}
	resumable := m.hooks.Step != nil && m.depth == 0 && leadsTo(m.program.Entry.Body, s.Pos)
	return m.iterate(s, func() {
		step.Count++
		if m.hooks.Progress != nil {
			m.hooks.Progress(step.Count, total)
		}
		if resumable {
			if err := m.hooks.Step(&step); err != nil {
				panic(hookFailure{err})
			}
		}
	})
}

// tripCount returns how many iterations a loop has left at most, or 0 if that is not known.
func (m *Machine) tripCount(loop *front.Loop) int {
	c := loop.Counted
	if c == nil {
		return 0
	}
	distance, step := int(m.scalar(c.Limit).bits-m.scalar(c.Var).bits), int(m.scalar(c.Step).bits)
	if c.Subtracts {
		step = -step
	}
	switch c.Compare {
	case token.LEQ:
		distance++
	case token.GEQ:
		distance--
	}
	if step == 0 {
		return 0
	}
	return max(box.CeilDiv(distance, step), 0)
}

// leadsTo reports whether s is the loop at pos, or blocks alone lead to it.
func leadsTo(s *front.Stmt, pos token.Pos) bool {
	if s.Kind == front.For {
		return s.Pos == pos
	}
	return s.Kind == front.Block && slices.ContainsFunc(s.List, func(inner *front.Stmt) bool { return leadsTo(inner, pos) })
}

// A Step is the moment after an iteration of one of the entry function's time loops.
type Step struct {
	Count int // iterations so far
	m     *Machine
	loop  *front.Stmt
}

// Array completes the queued nests, and returns the array that a variable of the
// entry function holds now, or nil. It is collective.
func (s *Step) Array(name string) *dist.Array {
	s.m.queue.Flush()
	for _, v := range slices.Backward(s.m.program.Entry.Variables) {
		if held := s.m.frame()[v.Slot].slice; v.Name == name && v.Type.IsArray() && held != nil && held.array != nil && held.array.data != nil && len(held.outer) == 0 {
			return held.array.data.Array
		}
	}
	return nil
}
