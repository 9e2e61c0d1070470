package yonder

import (
	"reflect"
	"testing"
)

// Were a compiler to give each use of an operator its own code, reductions would stay right but slow down.
func TestOperatorsAreKnownByTheirCode(t *testing.T) {
	identify := func(op func(a, b float32) float32) inlined { return inlinedByCode[reflect.ValueOf(op).Pointer()] }
	if got, want := identify(Sum), (inlined{reflect.Float32, '+'}); got != want {
		t.Errorf("Sum is taken for %v, want %v", got, want)
	}
	if got := identify(Product); got != (inlined{}) {
		t.Errorf("Product is taken for %v", got)
	}
}
