// Package ir is the intermediate form of a kernel: the body of one rectangular
// loop nest, without branches, and the array cells that it touches.
package ir

import (
	"encoding/binary"
	"math"

	"github.com/yonder-hpc/yonder/internal/box"
	"github.com/yonder-hpc/yonder/internal/elem"
)

// A Value is the result of an instruction, named by its place in the code.
// Value 0 is no value.
type Value int32

// An Instr is one instruction.
type Instr struct {
	Op      Op
	Type    elem.Type // of the result, or of what an effect consumes
	A, B, C Value
	Imm     uint64
}

// Operands returns the instruction's three operands, some of which may be 0.
func (in Instr) Operands() [3]Value { return [3]Value{in.A, in.B, in.C} }

// Counters run from 0. The first MaxAxes are a kernel's parallel axes, and the
// others count its loops, by depth.
const (
	MaxAxes     = box.MaxDims
	MaxCounters = MaxAxes + 6
)

// A Kernel runs its code once at each point of a box, in any order or all at
// once. Its loops run in order within each point.
type Kernel struct {
	Code     []Instr
	Axes     int
	Domain   box.Box // starts at the origin
	Accesses []Access
	Loops    []Repeat
	Vars     int
}

// A Repeat describes a Loop instruction.
type Repeat struct {
	Counter int
	Count   int // at least 1
}

// An Access says which cells a Load or Store touches.
type Access struct {
	Name  string // of the variable, for messages
	Array int    // in the list of arrays that comes with the kernel
	Type  elem.Type
	Write bool
	Dims  int
	Index [box.MaxDims]Index
}

// An Index is an access's position along one axis of its array. It may be
// virtual: outside the array, it wraps around.
type Index struct {
	Affine
	// Loops and run-time offsets add between Below and Above to the index
	// that the parallel axes give.
	Below, Above int
	Dynamic      bool
}

// Axis returns the parallel axis that alone moves the index, or -1.
func (x *Index) Axis() int {
	if counter, ok := x.Sole(); ok && counter < MaxAxes && !x.Dynamic {
		return counter
	}
	return -1
}

// Fixed reports whether the index is always the same.
func (x *Index) Fixed() bool { return x.IsConst() && !x.Dynamic }

// Cells returns the smallest box that holds all that a touches from these points.
func (a *Access) Cells(points box.Box) box.Box {
	if points.Empty() {
		return box.Box{}
	}
	cells := box.Of()
	for d := range a.Dims {
		x := &a.Index[d]
		lo, hi := x.Const+x.Below, x.Const+x.Above
		for axis := range MaxAxes {
			first, last := x.Coef[axis]*points.Lo[axis], x.Coef[axis]*(points.Hi[axis]-1)
			lo, hi = lo+min(first, last), hi+max(first, last)
		}
		cells.Lo[d], cells.Hi[d] = lo, hi+1
	}
	return cells
}

// Points returns a part of domain outside which a does not touch these cells.
func (a *Access) Points(cells, domain box.Box) box.Box {
	if !a.Cells(domain).Overlaps(cells) {
		return box.Box{}
	}
	for d := range a.Dims {
		if axis := a.Index[d].Axis(); axis >= 0 {
			lo, hi := Solve(a.Index[d].Const, a.Index[d].Coef[axis], cells.Lo[d], cells.Hi[d])
			domain.Lo[axis], domain.Hi[axis] = max(domain.Lo[axis], lo), min(domain.Hi[axis], hi)
		}
	}
	return domain
}

// Regular reports whether each index is fixed or has a parallel axis to itself,
// so that the cells touched form a lattice, each touched once.
func (a *Access) Regular() bool {
	var used [MaxAxes]bool
	for d := range a.Dims {
		if x := &a.Index[d]; !x.Fixed() {
			if x.Axis() < 0 || used[x.Axis()] {
				return false
			}
			used[x.Axis()] = true
		}
	}
	return true
}

// Steps returns the spacing of a regular access's cells along each axis.
func (a *Access) Steps() box.Point {
	steps := box.Point{1, 1, 1, 1}
	for d := range a.Dims {
		if axis := a.Index[d].Axis(); axis >= 0 {
			steps[d] = max(a.Index[d].Coef[axis], -a.Index[d].Coef[axis])
		}
	}
	return steps
}

// Has reports whether the code has an instruction with this operation.
func (k *Kernel) Has(op Op) bool {
	for _, in := range k.Code {
		if in.Op == op {
			return true
		}
	}
	return false
}

// AppendCode appends a key that is the same for kernels with the same code,
// wherever they run and whichever cells they touch.
func (k *Kernel) AppendCode(key []byte) []byte {
	key = AppendInts(key, len(k.Code), len(k.Loops), len(k.Accesses))
	for _, in := range k.Code {
		key = AppendInts(append(key, byte(in.Op), byte(in.Type)), int(in.A), int(in.B), int(in.C), int(in.Imm))
	}
	for _, loop := range k.Loops {
		key = AppendInts(key, loop.Counter, loop.Count)
	}
	return key
}

// AppendKey appends a key that is the same only for equal kernels.
func (k *Kernel) AppendKey(key []byte) []byte {
	key = AppendInts(k.AppendCode(key), k.Domain.Hi[:]...)
	for i := range k.Accesses {
		a := &k.Accesses[i]
		key = AppendInts(key, a.Array, a.Dims)
		for d := range a.Dims {
			x := &a.Index[d]
			key = AppendInts(AppendInts(key, x.Const, x.Below, x.Above), x.Coef[:]...)
		}
	}
	return key
}

// AppendInts appends numbers to a cache key.
func AppendInts(key []byte, numbers ...int) []byte {
	for _, n := range numbers {
		key = binary.AppendVarint(key, int64(n))
	}
	return key
}

// Cost estimates how many instructions one point runs.
func (k *Kernel) Cost() float64 {
	const mathCost, guessedTrips = 100, 100
	total, repeats := 0.0, []float64{1}
	for _, in := range k.Code {
		times := repeats[len(repeats)-1]
		switch total += times; in.Op {
		case Math:
			total += mathCost * times
		case Loop:
			trips := k.Loops[in.Imm].Count
			if trips == math.MaxInt {
				trips = guessedTrips
			}
			repeats = append(repeats, times*float64(trips))
		case End:
			repeats = repeats[:len(repeats)-1]
		}
	}
	return total
}
