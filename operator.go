package yonder

import (
	"reflect"

	"github.com/yonder-hpc/yonder/internal/simd"
	"github.com/yonder-hpc/yonder/internal/view"
)

// An Integer is an element type that the bitwise operators accept.
type Integer interface {
	IntegerWord | ~int8 | ~uint8 | ~int16 | ~uint16
}

// A Real is an element type that Min and Max accept.
type Real interface {
	Integer | ~float32 | ~float64
}

// A Number is an element type that Sum and Product accept.
type Number interface {
	Real | ~complex64 | ~complex128
}

// Sum is the operator a + b.
func Sum[T Number](a, b T) T { return a + b }

// Product is the operator a * b.
func Product[T Number](a, b T) T { return a * b }

// Min is Go's min as an operator: a NaN wins.
func Min[T Real](a, b T) T { return min(a, b) }

// Max is Go's max as an operator: a NaN wins.
func Max[T Real](a, b T) T { return max(a, b) }

// And is the operator a & b.
func And[T Integer](a, b T) T { return a & b }

// Or is the operator a | b.
func Or[T Integer](a, b T) T { return a | b }

// Xor is the operator a ^ b.
func Xor[T Integer](a, b T) T { return a ^ b }

// A Located is a value and where it was found, such as a rank or a global index.
type Located[T Real] struct {
	Value T
	Index int
}

// MinLoc is the operator that keeps the lesser value. A NaN wins, and a tie
// goes to the lower index.
func MinLoc[T Real](a, b Located[T]) Located[T] { return choose(a, b, min(a.Value, b.Value)) }

// MaxLoc is MinLoc for the greater value.
func MaxLoc[T Real](a, b Located[T]) Located[T] { return choose(a, b, max(a.Value, b.Value)) }

func choose[T Real](a, b Located[T], best T) Located[T] {
	wins := func(v T) bool { return v == best || v != v }
	if wins(b.Value) && (!wins(a.Value) || b.Index < a.Index) {
		return b
	}
	return a
}

// fold is a core.Fold on data.
func fold[T any](data []T, offset int, theirs []byte, lower, answer bool, op func(a, b T) T) {
	left := view.As[T](theirs)
	dst := data[offset/view.SizeOf[T]():][:len(left)]
	right, echo := dst, dst
	if answer {
		echo = left
	}
	if !lower {
		left, right = right, left
	}
	if len(dst) >= 16 && foldInline(operands{view.AsBytes(dst), view.AsBytes(echo), view.AsBytes(left), view.AsBytes(right)}, reflect.ValueOf(op).Pointer()) {
		return
	}
	for i := range dst {
		dst[i] = op(left[i], right[i])
		echo[i] = dst[i]
	}
}

// operands are the memory of a fold. Its results go to both dst and echo.
type operands struct{ dst, echo, left, right []byte }

// An inlined is a predefined operator on a common type. Knowing it by its code
// lets a long reduction run without a call for each element.
type inlined struct {
	kind reflect.Kind
	op   byte
}

var inlinedByCode = func() map[uintptr]inlined {
	known := map[uintptr]inlined{}
	for op, instances := range map[byte][]any{
		'+': {Sum[float64], Sum[float32], Sum[int], Sum[int64], Sum[int32]},
		'<': {Min[float64], Min[float32], Min[int], Min[int64], Min[int32]},
		'>': {Max[float64], Max[float32], Max[int], Max[int64], Max[int32]},
	} {
		for _, instance := range instances {
			f := reflect.ValueOf(instance)
			known[f.Pointer()] = inlined{f.Type().In(0).Kind(), op}
		}
	}
	return known
}()

func foldInline(o operands, code uintptr) bool {
	switch known := inlinedByCode[code]; known.kind {
	case reflect.Float64:
		foldReals[float64](o, known.op)
	case reflect.Float32:
		foldReals[float32](o, known.op)
	case reflect.Int:
		foldReals[int](o, known.op)
	case reflect.Int64:
		foldReals[int64](o, known.op)
	case reflect.Int32:
		foldReals[int32](o, known.op)
	default:
		return false
	}
	return true
}

func foldReals[T Real](o operands, op byte) {
	dst := view.As[T](o.dst)
	echo, a, b := view.As[T](o.echo)[:len(dst)], view.As[T](o.left)[:len(dst)], view.As[T](o.right)[:len(dst)]
	switch op {
	case '+':
		for i := simd.Add(dst, echo, a, b); i < len(dst); i++ {
			v := a[i] + b[i]
			dst[i], echo[i] = v, v
		}
	case '<':
		for i := range dst {
			v := min(a[i], b[i])
			dst[i], echo[i] = v, v
		}
	case '>':
		for i := range dst {
			v := max(a[i], b[i])
			dst[i], echo[i] = v, v
		}
	}
}
