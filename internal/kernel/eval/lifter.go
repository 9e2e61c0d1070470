package eval

import (
	"slices"

	"github.com/yonder-hpc/yonder/internal/kernel/front"
	"github.com/yonder-hpc/yonder/internal/kernel/ir"
	"github.com/yonder-hpc/yonder/internal/kernel/sched"
)

// Limits on lifting one nest.
const (
	maxParts = 4096
	maxWork  = 1 << 22 // statements and instructions, over all attempts
)

// A thrift says which splits a nest with too many parts goes without.
type thrift uint8

const (
	splitFreely thrift = iota
	notForGuards
	onlyForBounds
)

// choices are what failed attempts at a nest have taught.
type choices struct {
	modes                 map[*front.Stmt]loopMode
	written               map[*sched.Array]bool
	alwaysSerial          map[*front.Stmt]bool         // loops that would be no better as nests of their own
	scratch               map[*sched.Array]*front.Stmt // with the loop whose iterations each have a copy
	neighbours            map[*sched.Array]bool        // whether each table of indices is read as progressions
	guesses               map[loopVariable]*guess
	keepShared            bool // copies have failed
	inPasses, triedPasses bool
	thrift                thrift
	consulted             rootSet // the inputs whose values shaped the attempts
	work                  int
	notes                 []Note
}

// progress is the part of a lifter that a split rolls back. Its lists only grow.
type progress struct {
	effects    []ir.Value // of the current piece
	pieceStart ir.Value
	pieceParts []*part
	pieces     []*piece
	closers    []*front.Stmt // of every piece so far, empty ones too
	accesses   []*access
	exits      []exit
	parts      []*part
	counts     ir.Counts
	axes       int // parallel counters in use
	depth      int // ordered ones
	unrolled   int // copies being made of the current statement
	running    []variable
	expansions []expansion
	privates   []*private
	certain    *front.Error // a fault that no mask hides
}

// A lifter makes one attempt at turning a statement into a nest.
type lifter struct {
	m    *Machine
	site *front.Stmt
	*choices
	builder
	progress
	*nest

	mask        ir.Value
	stores      []store
	loads       map[cell]ir.Value
	linearNodes map[ir.Value]value
	uniformIDs  map[uniform]ir.Value
	poisoners   map[int]*front.Stmt
	repeats     []ir.Repeat
	varPieces   []int   // the piece in which each variable starts
	base        int     // of the site's frame
	inputs      []value // that frame, as the nest finds it
	read        []*sched.Array
	instances   int
	partsMade   int

	touchesArrays, hasSerialLoop, hasSerialSweep bool
}

// A restart abandons an attempt, after the choices have been changed.
type restart struct{}

// An abandon says that the statement cannot be a nest, and why, if that is worth saying.
type abandon struct{ reason string }

func (l *lifter) giveUp(reason string) {
	l.abandonPasses()
	l.abandonScratch()
	panic(abandon{reason})
}

func (l *lifter) restartWith(s *front.Stmt, mode loopMode) {
	if l.modes[s] >= mode {
		l.giveUp("a loop in it can be neither unrolled nor kept")
	}
	l.modes[s] = mode
	panic(restart{})
}

// demote starts again with a loop's iterations in order.
func (l *lifter) demote(s *front.Stmt, reason string) {
	if s == l.site {
		l.abandonPasses()
		l.abandonScratch()
	}
	l.notes = append(l.notes, Note{Pos: s.Pos, Text: reason})
	l.restartWith(s, inOrder)
}

// demoteCarrier demotes the loop that poisoned v, if it is one of this nest.
func (l *lifter) demoteCarrier(v value, name string) {
	if v.bits == conflicting {
		l.giveUp("it chooses between slices by a value that varies")
	}
	if s := l.poisoners[int(v.bits)]; s != nil && v.typ == 0 {
		l.alwaysSerial[s] = !slices.ContainsFunc(s.Site.Reductions, func(u *front.Update) bool { return u.Var.Name == name })
		l.demote(s, name+" passes from one iteration to the next")
	}
}

func (l *lifter) spend(s *front.Stmt) {
	if l.work++; l.work > maxWork/16 && l.site.Loop != nil && l.site.Loop.ScalarsOnly {
		l.giveUp("")
	} else if l.work > maxWork {
		l.m.refuse(l.site.Pos, "this loop is too large to compile once its calls and inner loops (line %d) are expanded; the limit is %d statements and instructions",
			l.m.program.Position(s.Pos).Line, maxWork)
	}
}

func (l *lifter) countPart() {
	if l.partsMade++; l.partsMade > maxParts && l.thrift < onlyForBounds {
		l.thrift++
		panic(restart{})
	}
}

// allowsSerial reports whether the nest may be one lane's work throughout. A
// time loop is better left to the interpreter, which finds the nests inside it,
// but so would a sum over a cell's neighbours be, and become exact.
func (l *lifter) allowsSerial() bool {
	loop := l.site.Loop
	return loop == nil || !loop.Nested || loop.ScalarsOnly || !loop.Overwrites && !l.hasSerialSweep && (loop.SumsInside || !l.hasSerialLoop)
}

// noteSerialLoop notes an ordered inner loop with no parallel one around it.
func (l *lifter) noteSerialLoop(s *front.Stmt) {
	l.hasSerialSweep = l.hasSerialSweep || s.Loop.Stores
	if l.hasSerialLoop = true; l.site.Loop != nil && l.modes[l.site] != anyOrder && !l.allowsSerial() {
		l.giveUp("")
	}
}

// lift returns the nest that does what s does, or one marked as interpreted.
func (m *Machine) lift(s *front.Stmt) *nest {
	c := &choices{
		modes: map[*front.Stmt]loopMode{}, alwaysSerial: map[*front.Stmt]bool{}, guesses: map[loopVariable]*guess{},
		written: map[*sched.Array]bool{}, scratch: map[*sched.Array]*front.Stmt{}, neighbours: map[*sched.Array]bool{},
	}
	if s.Loop != nil && s.Loop.ScalarsOnly && slices.ContainsFunc(s.Site.Reductions, func(u *front.Update) bool { return u.Op == ir.Add && u.Var.Type.Elem.IsFloat() }) {
		c.modes[s] = inOrder // its sums are ordinary Go
	}
	frame := slices.Clone(m.frame())
	top, base, end, function, depth := len(m.stack), m.base, m.end, m.function, m.depth
	for {
		l := &lifter{
			m: m, site: s, base: base, inputs: frame, choices: c, builder: newBuilder(), progress: progress{unrolled: 1},
			nest:  &nest{uniforms: make([]uniform, 1), faulted: -1, found: -1},
			loads: map[cell]ir.Value{}, linearNodes: map[ir.Value]value{}, uniformIDs: map[uniform]ir.Value{}, poisoners: map[int]*front.Stmt{},
		}
		m.lifter = l
		done := l.try()
		m.lifter = nil
		m.stack, m.base, m.end, m.function, m.depth = m.stack[:top], base, end, function, depth
		copy(m.frame(), frame)
		if done {
			l.pinned = c.consulted
			l.report()
			return l.nest
		}
	}
}

// try makes the attempt, and reports whether it is the last.
func (l *lifter) try() (done bool) {
	defer func() {
		switch failure := recover().(type) {
		case nil:
		case restart:
			done = false
		case abandon:
			*l.nest, done = nest{interpreted: true, reason: failure.reason, uncacheable: l.uncacheable}, true
		default:
			panic(failure)
		}
	}()
	l.mask = l.always
	l.takeInputs()
	left := false
	if l.site.Loop == nil {
		l.m.assign(l.site)
	} else {
		if t, ok := l.tripOf(l.site.Loop); ok && t.count == 1 && l.site.Loop.Nested && l.site.Loop.Overwrites {
			l.giveUp("")
		} else if ok && t.count == 0 {
			return true
		}
		left = l.loop(l.site)
		l.giveOutputs(left)
	}
	l.closePiece(l.site)
	if l.refusal = l.certain; l.refusal == nil && l.inPasses {
		l.makePasses()
	} else if l.refusal == nil {
		l.checkDependences()
	}
	for _, p := range l.pieces {
		l.kernels = append(l.kernels, p.kernels...)
	}
	l.finishExpansions()
	l.serial = l.modes[l.site] != anyOrder && slices.ContainsFunc(l.kernels, func(k kernel) bool { return k.ir.Axes == 0 })
	if l.refusal == nil && l.site.Loop != nil && !l.touchesArrays && !l.site.Loop.ScalarsOnly || l.serial && !l.allowsSerial() {
		l.giveUp("")
	}
	return true
}

// takeInputs turns the variables that the statement uses into uniforms.
func (l *lifter) takeInputs() {
	frame := l.m.frame()
	for i, use := range l.site.Site.Uses {
		switch v := &frame[use.Slot]; v.kind {
		case known:
			v.node, v.roots = l.uniform(uniform{Instr: ir.Instr{Op: ir.Arg, Type: v.typ, Imm: uint64(use.Slot)}}), rootOf(i)
		case poisoned:
			v.typ = use.Type.Elem // tells it from the poison of this nest's loops
		}
	}
	if l.modes[l.site] != anyOrder || l.searching() {
		return
	}
	for _, u := range l.site.Site.Reductions {
		if frame[u.Var.Slot].kind != unset && (u.Kind != front.Flag || frame[u.Var.Slot].kind == known) {
			frame[u.Var.Slot] = value{kind: accumulating, bits: uint64(len(l.reductions))}
			l.reductions = append(l.reductions, reduction{u, -1, -1})
		}
	}
}

// giveOutputs arranges for the variables that the loop assigned, and any jump
// out of it, to reach the interpreter.
func (l *lifter) giveOutputs(left bool) {
	for _, e := range l.exits {
		out := output{jump: e.jump, accumulator: -1}
		mask := l.mask
		l.mask = l.always
		l.gather(&out.accumulator, ir.Or, e.mask)
		l.mask = mask
		l.outputs = append(l.outputs, out)
		l.arrive(e.path, left)
		left = false
	}
	l.mask = l.always
	for _, variable := range l.site.Loop.Assigns {
		out := output{slot: variable.Slot, value: l.m.frame()[variable.Slot], accumulator: -1}
		if l.searching() && variable.Slot != l.site.Loop.Counted.Var.Slot {
			continue
		}
		switch out.value.kind {
		case unset, accumulating:
			continue
		case poisoned:
			if l.modes[l.site] == anyOrder && slices.Contains(l.site.Loop.Keeps, variable) {
				l.demote(l.site, variable.Name+" is wanted from the last iteration that assigns it")
			}
		case known:
			l.m.pin(out.value)
			out.value = constant(out.value.typ, out.value.bits)
		case varying:
			l.gather(&out.accumulator, ir.Or, l.node(out.value))
			out.value = constant(out.value.typ, 0)
		}
		l.outputs = append(l.outputs, out)
	}
}

// report passes on why loops of the nest run in order.
func (l *lifter) report() {
	if l.interpreted {
		return
	}
	for _, n := range l.notes {
		n.Serial = l.serial && n.Pos == l.site.Pos
		l.m.note(n)
	}
	for _, r := range l.reductions {
		if r.main >= 0 && l.accumulators[r.main].Exact() {
			l.m.note(Note{Pos: l.site.Pos, Sum: r.Update})
		}
	}
}
