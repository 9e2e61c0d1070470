// Package engine defines what runs a kernel over a box, and has the portable one.
package engine

import (
	"slices"

	"github.com/yonder-hpc/yonder/internal/box"
	"github.com/yonder-hpc/yonder/internal/device"
	"github.com/yonder-hpc/yonder/internal/kernel/ir"
)

// An Engine prepares kernels to run. It is safe for concurrent use.
type Engine interface {
	Name() string
	// Bind returns the program for a kernel whose accesses find their cells
	// through operands, and whose Reduce instructions feed these reductions.
	Bind(k *ir.Kernel, operands []Operand, reductions []ir.Reduction) (Program, error)
}

// A Fuser is an Engine that gains from running short kernels as one, since the
// arithmetic of each then hides the other's waits for memory.
type Fuser interface {
	// Streams returns how many arrays one kernel can sweep at full speed.
	Streams() int
}

// An Operand is the view of memory behind one access.
type Operand struct {
	Memory  *[]byte             // read when the program runs
	Twin    **device.Memory     // the same, on a device
	Offset  int                 // in bytes, when every counter is 0
	Steps   [ir.MaxCounters]int // in bytes, for each counter
	Strides box.Point           // in bytes, for each axis of the array
	Padded  bool                // as in dist.Window
}

// A Program is a kernel ready to run. It is safe for concurrent use.
type Program interface {
	// Run runs the kernel at some points of its domain. The caller has checked
	// that all they touch lies within the operands' memory.
	Run(w *Worker, points box.Box)
	// Thickness is how many planes, or rows if there are none, it is best given at once.
	Thickness() int
	// Describe says how the program runs, for people.
	Describe() string
}

// A Worker is one goroutine's state for running programs.
type Worker struct {
	Args         []uint64
	Accumulators []ir.Accumulator
	Ahead        Prefetch
	// Check is called now and then during a long run, and may panic to end it.
	Check   func()
	Scratch []uint64
	Panels  []byte
}

// A Foresight is a way of asking for memory before it is needed.
type Foresight uint8

// The ways.
const (
	InCache   Foresight = iota // none
	AlongRows                  // what the program itself will soon reach
	FromRuns                   // Prefetch.Runs, bit by bit
	Foresights
)

// A Prefetch says what programs may ask for as they run.
type Prefetch struct {
	Foresight
	Runs     [][]byte
	PerPoint float64 // bytes, to spread it over the points to come
	// Bounds is an engine's own record of the runs that are left, once it has
	// taken them from Runs.
	Bounds []uint64
	Next   int
}

// A Traversal is the order in which an engine visits a box.
type Traversal struct {
	// Order lists the axes from outermost to innermost. The last runs along the
	// lanes of a vector; it is an axis with a single point if no other suits.
	Order [ir.MaxAxes]int
}

// Lane returns the axis that runs along the lanes.
func (t Traversal) Lane() int { return t.Order[ir.MaxAxes-1] }

// Row returns the axis just outside the lanes.
func (t Traversal) Row() int { return t.Order[ir.MaxAxes-2] }

// Plane returns the axis just outside the rows.
func (t Traversal) Plane() int { return t.Order[ir.MaxAxes-3] }

// Traverse orders a kernel's axes to follow memory. Lanes that are far apart
// cost a load each, which pays only where there is much to compute.
func Traverse(k *ir.Kernel, operands []Operand) Traversal {
	var cost [ir.MaxAxes]int
	for axis := range k.Axes {
		for i, a := range k.Accesses {
			step := operands[i].Steps[axis]
			weight := min(max(step, -step)/a.Type.Size(), 1<<20)
			if a.Write {
				weight *= 2
			}
			cost[axis] += weight
		}
		if k.Domain.Len(axis) < 4 {
			cost[axis] += 1 << 10
		}
	}
	var t Traversal
	for i := range t.Order {
		t.Order[i] = (i + k.Axes) % ir.MaxAxes // unused axes first
	}
	used := t.Order[ir.MaxAxes-k.Axes:]
	slices.SortStableFunc(used, func(a, b int) int { return cost[b] - cost[a] })
	if k.Axes > 0 && k.Axes < ir.MaxAxes && len(k.Loops) == 0 && len(k.Code) < 8*len(k.Accesses) && scattered(k, operands, t.Lane()) {
		t.Order = [ir.MaxAxes]int(append(t.Order[1:], t.Order[0]))
	}
	return t
}

// scattered reports whether no access finds neighbouring lanes' cells close together.
func scattered(k *ir.Kernel, operands []Operand, axis int) bool {
	for i, a := range k.Accesses {
		if step := operands[i].Steps[axis]; step == a.Type.Size() || step == 2*a.Type.Size() {
			return false
		}
	}
	return true
}
