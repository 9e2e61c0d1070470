package eval

import (
	"fmt"
	"go/token"
	"slices"

	"github.com/yonder-hpc/yonder/internal/dist"
	"github.com/yonder-hpc/yonder/internal/kernel/front"
	"github.com/yonder-hpc/yonder/internal/kernel/ir"
	"github.com/yonder-hpc/yonder/internal/kernel/sched"
)

// Limits on the calls in progress.
const (
	maxCallDepth = 1000
	// A call counts once more for each so many levels of its function, which the evaluator's own stack holds.
	levelsPerCall  = 100
	maxStackValues = 1 << 20
)

// A Machine runs one program on one rank, any number of times.
type Machine struct {
	program *front.Program
	queue   *sched.Queue
	hooks   Hooks

	stack     []value // the package's frame, then one for each call
	base, end int     // of the current frame
	function  *front.Func
	depth     int
	callers   []activation // outside a nest
	jump      *front.Stmt  // being taken, outside a nest
	lifter    *lifter      // nil outside a nest

	initialising bool // the package's variables

	sites        []siteCache
	calls        int
	timeLoops    int // how many loops over nests are running
	resume       *resumption
	made, spare  []*sched.Array
	shaping      []*array
	volatile     map[*sched.Array]bool // written too often to be read as tables
	copies       []*sched.Array        // for expansions
	key          []byte
	args         []uint64
	accumulators []ir.Accumulator
	debt         debt
}

// Hooks let a caller watch a run. Any may be nil, but alike on every rank for
// Step, which may make collective calls.
type Hooks struct {
	// Progress hears how many iterations an outermost loop over nests has
	// queued, and of how many, or 0 if that is not known.
	Progress func(done, total int)
	// Step is called after each iteration of such a loop.
	Step func(*Step) error
	// Note hears how a loop will run.
	Note func(Note)
}

// A Note says how a loop will run.
type Note struct {
	Pos token.Pos
	// Text, if not empty, says why the loop's iterations run in order.
	Text   string
	Serial bool // and that nothing in the nest runs in parallel
	// Sum, if not nil, is a variable that the loop sums exactly.
	Sum *front.Update
}

// A Value is a scalar's bits or an array. A parameter or result is one Value
// for each scalar and slice in it.
type Value struct {
	Bits  uint64
	Array *dist.Array
}

// New returns a machine that sends its nests to queue.
func New(program *front.Program, queue *sched.Queue) *Machine {
	return &Machine{
		program: program, queue: queue, sites: make([]siteCache, program.Sites),
		volatile: map[*sched.Array]bool{},
	}
}

// Call runs the entry function, or the rest of it if from is not nil, and
// completes all its nests. It is collective, and gives every rank the same error.
func (m *Machine) Call(args []Value, hooks Hooks, from *State) (results []Value, err error) {
	m.hooks, m.resume, m.callers = hooks, nil, m.callers[:0]
	m.stack, m.depth, m.timeLoops, m.lifter, m.shaping = m.stack[:0], 0, 0, nil, nil
	m.calls++
	clear(m.volatile)
	if m.queue.Begin() {
		m.forgetObsoleteNests()
	}
	defer func() {
		switch failure := recover().(type) {
		case nil:
		case *front.Error:
			err = failure
		case hookFailure:
			err = failure.error
		default:
			panic(failure)
		}
		m.debt.nest = nil
		m.queue.Abandon()
		m.queue.Flush()
		m.releaseScratch()
	}()

	m.enter(m.program.Init, 0)
	m.initialising = true
	m.exec(m.program.Init.Body)
	m.initialising = false
	entry := m.program.Entry
	m.enter(entry, len(m.stack))
	for _, param := range entry.Params {
		param.Type.EachSlot(m.base+param.Slot, func(slot int, leaf *front.Type) {
			m.stack[slot] = m.importValue(args[slot-m.base], leaf)
		})
	}
	if from != nil {
		m.resume = &resumption{State: from}
		m.restore(entry)
	}
	m.exec(entry.Body)
	for _, result := range entry.Results {
		result.Type.EachSlot(m.base+result.Slot, func(slot int, leaf *front.Type) {
			results = append(results, m.exportValue(m.read(slot, result.Name, entry.Pos), leaf))
		})
	}
	for _, result := range results {
		m.made = slices.DeleteFunc(m.made, func(a *sched.Array) bool { return a.Array == result.Array })
	}
	return results, nil
}

type hookFailure struct{ error }

func (m *Machine) importValue(v Value, leaf *front.Type) value {
	if leaf.Kind == front.Scalar {
		return constant(leaf.Elem, v.Bits)
	}
	return sliceOf(arrayOf(m.queue.Adopt(v.Array)))
}

func (m *Machine) exportValue(v value, leaf *front.Type) Value {
	if v.kind != sliced {
		return Value{Bits: v.bits}
	}
	return Value{Array: m.wholeArray(v.slice, leaf).Array}
}

// enter makes the frame of f, whose arguments are on the stack from base on.
func (m *Machine) enter(f *front.Func, base int) {
	filled := len(m.stack)
	m.stack = slices.Grow(m.stack, base+f.Slots-filled)[:base+f.Slots]
	clear(m.stack[filled:])
	m.base, m.end, m.function = base, base+f.Slots, f
}

func (m *Machine) frame() []value { return m.stack[m.base:m.end] }

// refuse ends the run: the kernel cannot be given Go's meaning.
func (m *Machine) refuse(pos token.Pos, format string, args ...any) {
	panic(m.program.Errorf(pos, format, args...))
}

// fail does what a panic in Go would: it ends the run if it is reached.
func (m *Machine) fail(pos token.Pos, format string, args ...any) {
	if m.lifter == nil {
		m.refuse(pos, format, args...)
	}
	m.lifter.fault(m.lifter.always, pos, fmt.Sprintf(format, args...))
}

func (m *Machine) note(n Note) {
	if m.hooks.Note != nil {
		m.hooks.Note(n)
	}
}
