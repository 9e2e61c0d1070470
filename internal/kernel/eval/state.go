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
	Iterations int           `json:"iterations"`
	Frames     []SavedFrame  `json:"frames"` // the entry function's first
	Lists      [][]Saved     `json:"lists,omitempty"`
	Arrays     []*dist.Array `json:"-"`
	lists      []*list
}

// A SavedFrame is a function that is running.
type SavedFrame struct {
	At        int             `json:"at"` // the byte offset of the call that it is making, or of the time loop
	Variables []SavedVariable `json:"variables"`
}

// A SavedVariable has a value for each scalar and slice in a variable.
type SavedVariable struct {
	Name   string  `json:"name"`
	Offset int     `json:"offset"` // of its declaration
	Values []Saved `json:"values"`
}

// A Saved is a scalar's bits, part of an array or of a list, or a nil slice.
type Saved struct {
	Bits    uint64 `json:"bits,omitempty,string"`
	Unknown bool   `json:"unknown,omitempty"` // last assigned in a parallel loop
	Array   int    `json:"array,omitempty"`   // in State.Arrays, from 1
	List    int    `json:"list,omitempty"`    // in State.Lists, from 1
	Outer   []int  `json:"outer,omitempty"`
	Start   int    `json:"start,omitempty"`
	Length  int    `json:"length,omitempty"`
}

// Save completes the queued nests and returns the state. Its arrays are live,
// and start with those of the call's arguments. It is collective.
func (s *Step) Save(args []Value) *State {
	m := s.m
	m.settleIn(m.stack)
	m.queue.Flush()
	state := &State{Iterations: s.Count}
	for _, arg := range args {
		if arg.Array != nil {
			state.Arrays = append(state.Arrays, arg.Array)
		}
	}
	for _, a := range s.activations() {
		if !leadsTo(a.function.Body, a.at) {
			m.refuse(a.at, "a checkpoint cannot be resumed from here; the function that has the time loop must be called in a statement of its own, and take no pointer or function")
		}
		frame := SavedFrame{At: m.program.Position(a.at).Offset}
		for _, v := range a.function.Variables {
			if values := m.stack[a.base+v.Slot:][:v.Type.Slots]; len(values) > 0 && values[0].kind != unset {
				frame.Variables = append(frame.Variables, SavedVariable{v.Name, m.program.Position(v.Pos).Offset, state.save(m, values)})
			}
		}
		state.Frames = append(state.Frames, frame)
	}
	for _, a := range state.Arrays {
		a.Refresh()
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
			if out.List = number(&state.lists, p.list) + 1; out.List > len(state.Lists) {
				state.Lists = append(state.Lists, nil)
				items := state.save(m, p.list.items)
				state.Lists[out.List-1] = items
			}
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
	entered int       // frames
	at      token.Pos // where the current one goes on
}

// restore gives the function just entered its saved variables.
func (m *Machine) restore(f *front.Func) {
	r := m.resume
	checkState(r.entered < len(r.Frames))
	frame := r.Frames[r.entered]
	r.entered, r.at = r.entered+1, f.Pos+token.Pos(frame.At-m.program.Position(f.Pos).Offset)
	checkState(leadsTo(f.Body, r.at))
	for _, saved := range frame.Variables {
		i := slices.IndexFunc(f.Variables, func(v front.Variable) bool {
			return v.Name == saved.Name && m.program.Position(v.Pos).Offset == saved.Offset
		})
		checkState(i >= 0)
		copy(m.frame()[f.Variables[i].Slot:], r.load(m, saved.Values, f.Variables[i].Type, 1))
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
	case s.Array == 0 && s.List == 0:
		return value{kind: sliced}
	}
	part := &slice{offset: integer(s.Start), length: s.Length}
	var extent int
	if s.List != 0 {
		part.list = state.loadList(m, s.List-1, leaf.Of)
		extent = part.list.length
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

func (state *State) loadList(m *Machine, i int, element *front.Type) *list {
	checkState(i >= 0 && i < len(state.Lists))
	if state.lists == nil {
		state.lists = make([]*list, len(state.Lists))
	}
	length := len(state.Lists[i]) / max(element.Slots, 1)
	items := state.load(m, state.Lists[i], element, length) // checks the type at each use
	if state.lists[i] == nil {
		state.lists[i] = &list{items: items, length: length}
	}
	return state.lists[i]
}

// leadsTo reports whether running can go on in s from the loop or call at pos,
// given only the variables.
func leadsTo(s *front.Stmt, pos token.Pos) bool {
	if s.Kind == front.For {
		return s.Pos == pos
	}
	return s.Rejoins(pos) || slices.ContainsFunc(s.List, func(inner *front.Stmt) bool { return leadsTo(inner, pos) })
}

// skip drops the statements of a list that come before the place being resumed.
func (r *resumption) skip(list []*front.Stmt) []*front.Stmt {
	return list[slices.IndexFunc(list, func(s *front.Stmt) bool { return leadsTo(s, r.at) }):]
}
