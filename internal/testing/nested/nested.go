// Package nested makes the nested slices that tests and benchmarks give to kernels.
package nested

import (
	"iter"
	"math/rand/v2"
	"reflect"
)

// Zeros returns an A, such as [][]float32, of the given shape.
func Zeros[A any](shape ...int) A {
	return zeros(reflect.TypeFor[A](), shape).Interface().(A)
}

func zeros(t reflect.Type, shape []int) reflect.Value {
	a := reflect.New(t).Elem()
	if t.Kind() == reflect.Slice {
		a.Set(reflect.MakeSlice(t, shape[0], shape[0]))
		for i := 0; i < shape[0] && t.Elem().Kind() == reflect.Slice; i++ {
			a.Index(i).Set(zeros(t.Elem(), shape[1:]))
		}
	}
	return a
}

// Random is like Zeros, with cells drawn evenly from lo to hi. Integers are
// truncated, and a bool is true from 1 up.
func Random[A any](seed uint64, lo, hi float64, shape ...int) A {
	return Of(reflect.TypeFor[A](), seed, lo, hi, shape...).(A)
}

// Of is Random for a type that is known only at run time, and may be a scalar's.
func Of(t reflect.Type, seed uint64, lo, hi float64, shape ...int) any {
	a, random := zeros(t, shape), rand.New(rand.NewPCG(seed, 0))
	walk(a, func(cell reflect.Value) bool {
		switch v := lo + (hi-lo)*random.Float64(); {
		case cell.CanFloat():
			cell.SetFloat(v)
		case cell.CanInt():
			cell.SetInt(int64(v))
		case cell.CanUint():
			cell.SetUint(uint64(v))
		default:
			cell.SetBool(v >= 1)
		}
		return true
	})
	return a.Interface()
}

// Cells yields the cells of a nested slice in row-major order, or a itself if it is no slice.
func Cells(a any) iter.Seq[reflect.Value] {
	return func(yield func(reflect.Value) bool) { walk(reflect.ValueOf(a), yield) }
}

func walk(a reflect.Value, yield func(reflect.Value) bool) bool {
	if a.Kind() != reflect.Slice && a.Kind() != reflect.Array {
		return yield(a)
	}
	for i := range a.Len() {
		if !walk(a.Index(i), yield) {
			return false
		}
	}
	return true
}
