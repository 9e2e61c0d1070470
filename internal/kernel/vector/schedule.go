package vector

import (
	"slices"

	"github.com/yonder-hpc/yonder/internal/kernel/ir"
)

// A scheduler orders a pass as a processor with one adder and one multiplier
// would best run it. Real ones reorder too, but see only some 60 instructions
// ahead, and a formula as people write it is a few long chains, one after another.
type scheduler struct {
	*lowerer
	in      []instr
	waits   []int     // for how many instrs each one is still waiting
	users   [][]value // that wait for it
	unused  []int     // operands that name it and have yet to be placed
	height  []int     // cycles from it to the end
	arrives []int     // the earliest cycle at which it could start
	placed  []value   // in the new code
	free    [2]int    // the next cycle of each unit
	live    [2]int    // registers of each class
	limits  [2]int
}

const (
	adder = iota
	multiplier
)

const maxScheduled = 1000

// schedule returns the code of a pass in a better order.
func (w *lowerer) schedule(code []instr) []instr {
	if len(w.Loops) > 0 || len(code) > maxScheduled || slices.ContainsFunc(code, func(in instr) bool { return in.op == askGo }) {
		return code
	}
	n := len(code)
	s := &scheduler{
		lowerer: w, in: code, waits: make([]int, n), users: make([][]value, n), unused: make([]int, n),
		height: make([]int, n), arrives: make([]int, n), placed: make([]value, n),
	}
	s.limits = [2]int{s.target.Vectors * 3 / 5, s.target.Masks - 2}
	s.findDependences()
	var ready []value
	for v := range value(n) {
		if code[v].op != ir.Nop && !s.lazy(v) && s.waits[v] == 0 {
			ready = append(ready, v)
		}
	}
	for w.code = make([]instr, 1, n); len(ready) > 0; {
		i := s.choose(ready)
		v := ready[i]
		ready = slices.Delete(ready, i, i+1)
		done := s.occupy(v) + s.latency(v)
		s.place(v)
		for _, user := range s.users[v] {
			s.arrives[user] = max(s.arrives[user], done)
			if s.waits[user]--; s.waits[user] == 0 {
				ready = append(ready, user)
			}
		}
	}
	return w.code
}

// lazy reports whether v can wait until just before its first use.
func (s *scheduler) lazy(v value) bool { return s.in[v].invariant() || s.in[v].reloadable }

func (s *scheduler) findDependences() {
	const variables = -1
	last := map[int]value{} // the latest instr to touch each memory that changes
	follow := func(v, earlier value) {
		if earlier != 0 && !s.lazy(earlier) {
			s.users[earlier] = append(s.users[earlier], v)
			s.waits[v]++
		}
	}
	for v := range value(len(s.in)) {
		in := &s.in[v]
		for _, arg := range in.args {
			s.unused[arg]++
			follow(v, arg)
		}
		switch memory := variables; in.op {
		case ir.Load, ir.Store:
			if in.reloadable {
				continue
			}
			memory = s.sites[s.streams[in.stream].access].memory
			fallthrough
		case ir.Get, ir.Set, commitSum:
			follow(v, last[memory])
			last[memory] = v
		}
	}
	for v := value(len(s.in) - 1); v > 0; v-- {
		for _, user := range s.users[v] {
			s.height[v] = max(s.height[v], s.height[user])
		}
		s.height[v] += s.latency(v)
	}
}

func (s *scheduler) latency(v value) int {
	switch s.in[v].op {
	case ir.Div, ir.Sqrt:
		return 15
	case ir.Load, ir.Store, ir.Get, ir.Set, prefetch:
		return 0
	}
	return 3
}

// unit returns the unit on which v could start first, and when.
func (s *scheduler) unit(v value) (unit, start int) {
	at := func(unit int) int { return max(s.free[unit], s.arrives[v]) }
	switch in := &s.in[v]; {
	case in.op == ir.Mul || in.op == ir.Div || in.op == ir.Sqrt:
		unit = multiplier
	case (in.op == ir.Add || in.op == ir.Sub) && in.typ.IsFloat():
	case at(multiplier) < at(adder):
		unit = multiplier
	}
	return unit, at(unit)
}

// growth returns how many more registers of its class are in use after v.
func (s *scheduler) growth(v value) (n int) {
	in := &s.in[v]
	if in.hasResult() {
		n++
	}
	for i, arg := range in.args {
		if arg == 0 || s.lazy(arg) || slices.Contains(in.args[:i], arg) || classOf(s.in[arg].typ) != classOf(in.typ) {
			continue
		}
		if s.unused[arg] == 1 || s.unused[arg] == 2 && slices.Contains(in.args[i+1:], arg) {
			n--
		}
	}
	return n
}

// choose picks the instr that can start first, unless registers are short. Then
// it falls back on the source's order, which needs few.
func (s *scheduler) choose(ready []value) (best int) {
	limits := s.limits
	rank := func(v value) [3]int {
		class := classOf(s.in[v].typ)
		if growth := s.growth(v); growth > 0 && s.live[class]+growth > limits[class] {
			return [3]int{1, int(v)}
		}
		_, start := s.unit(v)
		return [3]int{0, start, -s.height[v]}
	}
	least := rank(ready[0])
	for i, v := range ready {
		if r := rank(v); slices.Compare(r[:], least[:]) < 0 {
			best, least = i, r
		}
	}
	return best
}

// occupy gives v a unit, and returns the cycle at which it starts.
func (s *scheduler) occupy(v value) (start int) {
	unit, start := s.unit(v)
	if s.latency(v) > 0 {
		s.free[unit] = start + 1
	}
	return start
}

func (s *scheduler) place(v value) {
	in := s.in[v]
	for i, arg := range in.args {
		if arg == 0 {
			continue
		}
		if s.placed[arg] == 0 {
			s.place(arg)
		}
		in.args[i] = s.placed[arg]
		if s.unused[arg]--; s.unused[arg] == 0 && !s.lazy(arg) {
			s.live[classOf(s.in[arg].typ)]--
		}
	}
	if s.placed[v] = s.add(in); in.hasResult() && !s.lazy(v) {
		s.live[classOf(in.typ)]++
	}
}
