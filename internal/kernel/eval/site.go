package eval

import (
	"maps"
	"slices"

	"github.com/yonder-hpc/yonder/internal/kernel/front"
	"github.com/yonder-hpc/yonder/internal/kernel/ir"
	"github.com/yonder-hpc/yonder/internal/kernel/sched"
)

const (
	maxNestsPerSite = 1 << 13
	// An innermost loop that must be interpreted costs microseconds a cell.
	maxInterpretedCells = 1 << 16
)

// A nest is a lifted statement.
type nest struct {
	interpreted bool   // the statement is no nest after all
	reason      string // why not, unless it is plainly a time loop
	serial      bool
	uncacheable bool
	pinned      rootSet
	refusal     *front.Error

	uniforms []uniform
	computed []ir.Value // the uniforms that are needed
	values   []uint64
	tables   []table
	kernels  []kernel
	zeroed   []*sched.Array // before it runs
	expands  int            // the call whose arrays of copies it uses, if any

	accumulators []ir.Reduction
	reductions   []reduction
	outputs      []output
	faults       []*front.Error
	faulted      int // the accumulator of faults, or -1
	found        int // that of a search's variable where it ends, or -1
}

// An output is a variable's value after a nest, or a jump that it may take.
type output struct {
	slot        int
	value       value
	jump        *front.Stmt
	accumulator int // holds the value's bits, or whether to jump, unless -1
}

// A siteCache keeps a statement's nests, by the inputs that shaped them.
type siteCache struct {
	pinned rootSet
	nests  map[string]*nest
}

// forgetObsoleteNests drops the nests of freed arrays, whose plans hold those arrays' memory.
// One without kernels does not know its arrays, and goes too.
func (m *Machine) forgetObsoleteNests() {
	for i := range m.sites {
		maps.DeleteFunc(m.sites[i].nests, func(_ string, n *nest) bool {
			return len(n.kernels) == 0 || slices.ContainsFunc(n.kernels, func(k kernel) bool { return k.queued.Obsolete() })
		})
	}
}

// runSite queues a statement as a nest, and reports whether it is one.
func (m *Machine) runSite(s *front.Stmt) bool {
	if s.Loop != nil && !s.Loop.Indexes && !m.isLongCalculation(s.Loop) {
		return false
	}
	m.settleFor(s.Site)
	cache := &m.sites[s.Site.ID]
	n := cache.nests[string(m.keyOf(s, cache.pinned))]
	if n == nil || !m.refresh(n) {
		n = m.liftAndKeep(s, cache)
	}
	switch {
	case n.refusal != nil:
		panic(n.refusal)
	case n.interpreted && n.reason == changesLiteral:
		return false
	case n.interpreted && s.Loop == nil:
		m.refuse(s.Pos, "this store cannot be compiled: %s", n.reason)
	case n.interpreted:
		m.checkInterpretable(s, n.reason)
		return false
	}
	m.run(n, s)
	return true
}

// isLongCalculation reports whether a loop that touches no array is worth
// compiling, which stops the queue.
func (m *Machine) isLongCalculation(loop *front.Loop) bool {
	if !loop.ScalarsOnly {
		return false
	}
	count := m.tripCount(loop)
	return count >= 1024 || count >= 32 && loop.Nested
}

func (m *Machine) liftAndKeep(s *front.Stmt, cache *siteCache) *nest {
	n := m.lift(s)
	if n.refusal != nil {
		return n
	}
	for i := range n.kernels {
		k := &n.kernels[i]
		k.queued = m.queue.Prepare(k.ir, k.arrays, n.accumulators, s.Pos)
		k.ir, k.arrays = nil, nil
	}
	n.pruneUniforms()
	m.refresh(n)
	if n.pinned&^cache.pinned != 0 || cache.nests == nil || len(cache.nests) == maxNestsPerSite {
		cache.pinned, cache.nests = cache.pinned|n.pinned, map[string]*nest{}
	}
	if !n.uncacheable {
		cache.nests[string(m.keyOf(s, cache.pinned))] = n
	}
	return n
}

func (m *Machine) checkInterpretable(s *front.Stmt, reason string) {
	if reason == "" || s.Loop.ScalarsOnly {
		return
	}
	if !s.Loop.Nested && m.tripCount(s.Loop) > maxInterpretedCells {
		m.refuse(s.Pos, "this loop cannot be compiled, because %s, and it is too long to interpret; the limit is %d iterations", reason, maxInterpretedCells)
	}
	if !s.Loop.Nested || !s.Loop.Overwrites {
		m.note(Note{Pos: s.Pos, Text: reason})
	}
}

// keyOf returns a key for all that a statement's nest may depend on.
func (m *Machine) keyOf(s *front.Stmt, pinned rootSet) []byte {
	key := m.key[:0]
	for i, use := range s.Site.Uses {
		v := &m.stack[m.base+use.Slot]
		if key = append(key, byte(v.kind)); v.kind == sliced || v.kind == known && pinned&rootOf(i) != 0 {
			key = appendValue(key, v)
		}
	}
	m.key = key
	return key
}

func appendValue(key []byte, v *value) []byte {
	s := v.slice
	if s == nil {
		return ir.AppendInts(key, 0, int(v.bits))
	}
	key = ir.AppendInts(key, 1+len(s.outer), int(s.offset.bits), s.length)
	for i := range s.outer {
		key = ir.AppendInts(key, int(s.outer[i].bits))
	}
	items := s.list
	switch {
	case items == nil && s.array.rows != nil && len(s.outer) == 0:
		items = s.array.rows
	case items == nil && s.array.data == nil:
		return ir.AppendInts(ir.AppendInts(key, -1, s.array.known), s.array.shape[:]...)
	case items == nil && s.array.maker != nil:
		return ir.AppendInts(key, -2, s.array.data.ID)
	case items == nil:
		return ir.AppendInts(key, -3, s.array.data.ID)
	}
	key = ir.AppendInts(key, len(items.items))
	for i := range items.items {
		key = appendValue(key, &items.items[i])
	}
	return key
}

// run queues a nest's kernels, and waits for them if what follows depends on their results.
func (m *Machine) run(n *nest, s *front.Stmt) {
	if len(n.accumulators) > 0 {
		m.settle()
	}
	for _, a := range n.zeroed {
		m.queue.Clear(a)
	}
	for i := range n.kernels {
		k := &n.kernels[i]
		m.args = m.args[:0]
		for _, arg := range k.args {
			m.args = append(m.args, n.values[arg])
		}
		m.queue.Add(k.queued, m.args)
	}
	switch {
	case len(n.accumulators) == 0:
	case m.canOwe(n):
		m.owe(n, s.Pos)
	default:
		m.accumulators = m.queue.Reduce(n.accumulators)
		if n.faulted >= 0 && m.accumulators[n.faulted].Bits < uint64(len(n.faults)) {
			panic(n.faults[m.accumulators[n.faulted].Bits])
		}
		for _, r := range n.reductions {
			m.finish(r, m.base, s.Pos)
		}
	}
	for _, out := range n.outputs {
		switch {
		case out.jump != nil && m.accumulators[out.accumulator].Bits != 0:
			m.jump = out.jump
		case out.jump != nil:
		case out.accumulator >= 0:
			m.frame()[out.slot] = constant(out.value.typ, m.accumulators[out.accumulator].Bits)
		default:
			m.frame()[out.slot] = out.value
		}
	}
	if n.found >= 0 {
		m.endSearch(s, m.accumulators[n.found])
	}
}
