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
	if (!s.Loop.Nested || s.Loop.ScalarsOnly) && m.resume == nil {
		return m.iterate(s, nil)
	}
	m.timeLoops++
	defer func() { m.timeLoops-- }()
	if m.resume == nil && (m.timeLoops > 1 || m.hooks.Progress == nil && m.hooks.Step == nil) {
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
	return m.iterate(s, func() {
		step.Count++
		if m.hooks.Progress != nil {
			m.hooks.Progress(step.Count, total)
		}
		if m.hooks.Step != nil {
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

// A Step is the moment after an iteration of an outermost loop over nests.
type Step struct {
	Count int // of this loop's iterations so far
	m     *Machine
	loop  *front.Stmt
}

// An activation is a function that is running, and the call or loop that it is at.
type activation struct {
	function *front.Func
	base     int
	at       token.Pos
}

func (s *Step) activations() []activation {
	return append(slices.Clip(s.m.callers), activation{s.m.function, s.m.base, s.loop.Pos})
}

// Array completes the queued nests, and returns the array that a variable holds
// now, or nil. The innermost function with such a variable counts. It is collective.
func (s *Step) Array(name string) *dist.Array {
	s.m.queue.Flush()
	for _, a := range slices.Backward(s.activations()) {
		for _, v := range slices.Backward(a.function.Variables) {
			if v.Name != name || !v.Type.IsArray() {
				continue
			}
			if held := s.m.stack[a.base+v.Slot].slice; held != nil && held.array != nil && held.array.data != nil && held.array.rows == nil && len(held.outer) == 0 {
				held.array.data.Refresh()
				return held.array.data.Array
			}
		}
	}
	return nil
}
