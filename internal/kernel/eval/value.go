package eval

import (
	"github.com/yonder-hpc/yonder/internal/box"
	"github.com/yonder-hpc/yonder/internal/elem"
	"github.com/yonder-hpc/yonder/internal/kernel/front"
	"github.com/yonder-hpc/yonder/internal/kernel/ir"
	"github.com/yonder-hpc/yonder/internal/kernel/sched"
)

type valueKind uint8

const (
	unset        valueKind = iota // out of scope
	known                         // a scalar with these bits in every iteration
	varying                       // a scalar that differs between iterations
	sliced                        // a slice
	poisoned                      // last assigned by an unknown iteration of loop number bits
	accumulating                  // being reduced into; bits is its place in nest.reductions
	owed                          // reduced into by a nest that may not have run: see debt
)

// A value is what one slot holds.
type value struct {
	kind valueKind
	typ  elem.Type
	// node is the instruction that gives a varying value, unless it is linear.
	// For a known one it is the uniform that gives it when a nest is run again,
	// unless it is a constant.
	node  ir.Value
	bits  uint64
	roots rootSet // the nest's inputs that a known value came from
	form  *form
	slice *slice // nil for a nil slice
}

// A form is what is known of a varying integer or condition.
type form struct {
	ir.Affine
	linear  bool   // the value is Affine
	modulus int    // if not 0, the value is Affine plus some multiple of this
	split   *split // would bring the value closer to being linear or known
}

func constant(t elem.Type, bits uint64) value { return value{kind: known, typ: t, bits: bits} }

func integer(n int) value { return constant(elem.Int64, uint64(n)) }

func boolean(b bool) value {
	if b {
		return constant(elem.Bool, 1)
	}
	return constant(elem.Bool, 0)
}

func zeroOf(leaf *front.Type) value {
	if leaf.Kind == front.Slice {
		return value{kind: sliced}
	}
	return constant(leaf.Elem, 0)
}

// opaque reports whether v varies in a way that no split can remove.
func (v *value) opaque() bool {
	return v.kind == varying && (v.form == nil || !v.form.linear && v.form.split == nil)
}

func (v *value) hint() *split {
	if v.form == nil {
		return nil
	}
	return v.form.split
}

// A slice is part of an array or of a list.
type slice struct {
	array *array
	outer []value // the indices that lead to it, if it is a row
	list  *list
	// A subslice covers length elements from offset; otherwise length is whole.
	offset value
	length int
}

const whole = -1

func sliceOf(a *array) value {
	return value{kind: sliced, slice: &slice{array: a, offset: integer(0), length: whole}}
}

// A list is a slice that every rank holds in full: a literal, or a few arrays
// of different shapes.
type list struct {
	items   []value
	length  int
	global  bool     // a package variable holds it
	private *private // if a nest may change it
}

// An array is a distributed array, or one whose rows have yet to be made.
type array struct {
	data   *sched.Array // nil until every extent is known
	typ    *front.Type
	shape  box.Point
	known  int     // how many extents are
	rows   *list   // if its rows turned out to be separate arrays
	levels []value // those of a few rows that have been taken as slices
	// While the loop that makes its rows runs, these are its make calls by axis.
	makes [box.MaxDims]*front.Expr
	maker *front.Stmt
}

func arrayOf(data *sched.Array) *array {
	return &array{data: data, shape: data.Whole().Hi, known: data.Dims}
}
