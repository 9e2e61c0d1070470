package eval

import (
	"errors"
	"go/token"
	"slices"

	"github.com/yonder-hpc/yonder/internal/dist"
	"github.com/yonder-hpc/yonder/internal/kernel/front"
)

// A State is all that is needed to go on from a Step, on any number of ranks.
// Users keep it in checkpoints, so it speaks only of the kernel's source.
type State struct {
	Loop       int             `json:"loop"` // the byte offset of the time loop
	Iterations int             `json:"iterations"`
	Variables  []SavedVariable `json:"variables"`
	Arrays     []*dist.Array   `json:"-"`
}

// A SavedVariable has a value for each scalar and slice in a variable.
type SavedVariable struct {
	Name   string  `json:"name"`
	Offset int     `json:"offset"` // of its declaration
	Values []Saved `json:"values"`
}

// A Saved is a scalar's bits, part of an array or of a list, or a nil slice.
type Saved struct {
	Bits    uint64  `json:"bits,omitempty,string"`
	Unknown bool    `json:"unknown,omitempty"` // last assigned in a parallel loop
	Array   int     `json:"array,omitempty"`   // in State.Arrays, from 1
	Outer   []int   `json:"outer,omitempty"`
	Items   []Saved `json:"items,omitempty"`
	Start   int     `json:"start,omitempty"`
	Length  int     `json:"length,omitempty"`
}

// Save completes the queued nests and returns the state. Its arrays are live,
// and start with those of the call's arguments. It is collective.
func (s *Step) Save(args []Value) *State {
	m := s.m
	m.queue.Flush()
	state := &State{Loop: m.program.Position(s.loop.Pos).Offset, Iterations: s.Count}
	for _, arg := range args {
		if arg.Array != nil {
			state.Arrays = append(state.Arrays, arg.Array)
		}
	}
	for _, v := range m.program.Entry.Variables {
		if values := m.frame()[v.Slot:][:v.Type.Slots]; len(values) > 0 && values[0].kind != unset {
			state.Variables = append(state.Variables, SavedVariable{v.Name, m.program.Position(v.Pos).Offset, state.save(m, values)})
		}
	}
	return state
}

func (state *State) save(m *Machine, values []value) []Saved {
	saved := make([]Saved, len(values))
	for i, v := range values {
		var p place
		start, length := v.slice.open(&p)
		out := &saved[i]
		out.Start, out.Length = int(start.bits), length
		switch {
		case v.kind == poisoned:
			out.Unknown = true
		case p.kind == nowhere:
			out.Bits = v.bits
		case p.kind == inList:
			out.Items = state.save(m, p.list.items)
		case p.array.data == nil:
			m.refuse(m.program.Entry.Pos, "the state cannot be saved while an array's rows are not all made")
		default:
			out.Array = number(&state.Arrays, p.array.data.Array) + 1
			for _, index := range v.slice.outer {
				out.Outer = append(out.Outer, int(index.bits))
			}
		}
	}
	return saved
}

// A resumption is a call on its way to the loop that a state was saved in.
type resumption struct {
	*State
	loop token.Pos
}

func (m *Machine) restore(state *State) {
	entry := m.program.Entry
	m.resume = &resumption{state, entry.Pos + token.Pos(state.Loop-m.program.Position(entry.Pos).Offset)}
	checkState(leadsTo(entry.Body, m.resume.loop))
	for _, saved := range state.Variables {
		i := slices.IndexFunc(entry.Variables, func(v front.Variable) bool {
			return v.Name == saved.Name && m.program.Position(v.Pos).Offset == saved.Offset
		})
		checkState(i >= 0)
		copy(m.frame()[entry.Variables[i].Slot:], state.load(m, saved.Values, entry.Variables[i].Type, 1))
	}
}

func checkState(fits bool) {
	if !fits {
		panic(hookFailure{errors.New("the saved state is damaged, or is not this kernel's")})
	}
}

// load returns the slots of count values of type t.
func (state *State) load(m *Machine, saved []Saved, t *front.Type, count int) (values []value) {
	checkState(len(saved) == count*t.Slots)
	for range count {
		t.EachSlot(0, func(_ int, leaf *front.Type) { values = append(values, state.loadOne(m, saved[len(values)], leaf)) })
	}
	return values
}

func (state *State) loadOne(m *Machine, s Saved, leaf *front.Type) value {
	switch {
	case s.Unknown:
		return value{kind: poisoned}
	case leaf.Kind == front.Scalar:
		return constant(leaf.Elem, leaf.Elem.Wrap(s.Bits))
	case s.Array == 0 && s.Items == nil:
		return value{kind: sliced}
	}
	part := &slice{offset: integer(s.Start), length: s.Length}
	extent := len(s.Items) / max(leaf.Of.Slots, 1)
	if s.Items != nil {
		part.list = &list{state.load(m, s.Items, leaf.Of, extent), extent}
	} else {
		checkState(s.Array > 0 && s.Array <= len(state.Arrays))
		a := state.Arrays[s.Array-1]
		checkState(a.Type == leaf.Elem && a.Dims == len(s.Outer)+leaf.Dims)
		part.array, extent = arrayOf(m.queue.Adopt(a)), a.Len(len(s.Outer))
		for d, index := range s.Outer {
			checkState(index >= 0 && index < a.Len(d))
			part.outer = append(part.outer, integer(index))
		}
	}
	checkState(s.Start >= 0 && s.Length >= 0 && s.Length <= extent-s.Start)
	return value{kind: sliced, slice: part}
}

// skip drops the statements of a block that come before the loop being resumed.
func (r *resumption) skip(list []*front.Stmt) []*front.Stmt {
	return list[slices.IndexFunc(list, func(s *front.Stmt) bool { return leadsTo(s, r.loop) }):]
}
