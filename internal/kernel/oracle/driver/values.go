package driver

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"unsafe"
)

// leaves appends the scalars and slices that the addressable v is made of.
func leaves(list []reflect.Value, v reflect.Value) []reflect.Value {
	switch v.Kind() {
	case reflect.Struct:
		for i := range v.NumField() {
			// A new view of the same address may be set even if the field is unexported.
			f := v.Field(i)
			list = leaves(list, reflect.NewAt(f.Type(), f.Addr().UnsafePointer()).Elem())
		}
	case reflect.Array:
		for i := range v.Len() {
			list = leaves(list, v.Index(i))
		}
	default:
		list = append(list, v)
	}
	return list
}

// A layout describes a leaf's type: slices of fixed arrays of a scalar.
type layout struct {
	slices int
	fixed  []int
	scalar string
}

func layoutOf(leaf reflect.Type) (layout, error) {
	var l layout
	t := leaf
	for ; t.Kind() == reflect.Slice; t = t.Elem() {
		l.slices++
	}
	for ; t.Kind() == reflect.Array; t = t.Elem() {
		l.fixed = append(l.fixed, t.Len())
	}
	switch k := t.Kind(); {
	case k == reflect.Int || k == reflect.Uint:
		l.scalar = fmt.Sprintf("%v%d", k, t.Bits())
	case k >= reflect.Bool && k <= reflect.Float64 && k != reflect.Uintptr:
		l.scalar = k.String()
	default:
		return l, fmt.Errorf("type %v is neither a number, a bool nor an array of them", leaf)
	}
	return l, nil
}

// memory returns the bytes of a scalar, or of a slice's elements. Callers
// have checked with layoutOf that these hold no pointers.
func memory(v reflect.Value) []byte {
	if v.Kind() == reflect.Slice {
		return unsafe.Slice((*byte)(v.UnsafePointer()), v.Len()*int(v.Type().Elem().Size()))
	}
	return unsafe.Slice((*byte)(v.Addr().UnsafePointer()), v.Type().Size())
}

// fill reads the value that h describes into the leaf v.
func fill(v reflect.Value, h Header, in io.Reader) error {
	l, err := layoutOf(v.Type())
	if err != nil {
		return err
	}
	if h.Type != l.scalar || len(h.Shape) < l.slices || !slices.Equal(h.Shape[l.slices:], l.fixed) {
		return fmt.Errorf("%s of shape %v does not fit type %v", h.Type, h.Shape, v.Type())
	}
	return fillRows(v, h.Shape[:l.slices], in)
}

func fillRows(v reflect.Value, shape []int, in io.Reader) error {
	if len(shape) > 0 {
		v.Set(reflect.MakeSlice(v.Type(), shape[0], shape[0]))
	}
	if len(shape) <= 1 {
		_, err := io.ReadFull(in, memory(v))
		return err
	}
	for i := range shape[0] {
		if err := fillRows(v.Index(i), shape[1:], in); err != nil {
			return err
		}
	}
	return nil
}

// describe returns the header of the leaf v. Extents below an empty slice are 0.
func describe(v reflect.Value) (Header, error) {
	l, err := layoutOf(v.Type())
	if err != nil || l.slices == 0 {
		return Header{Type: l.scalar}, err
	}
	shape := make([]int, l.slices)
	for axis := 0; axis < l.slices && v.Len() > 0; axis++ {
		shape[axis], v = v.Len(), v.Index(0)
	}
	return Header{Type: l.scalar, Shape: append(shape, l.fixed...)}, nil
}

// writeRows writes the elements of the leaf v. Write errors stay in out.
func writeRows(out *bufio.Writer, v reflect.Value, shape []int) error {
	if v.Kind() == reflect.Slice && v.Len() != shape[0] {
		return errors.New("an array's rows differ in length after the call")
	}
	if v.Kind() != reflect.Slice || v.Type().Elem().Kind() != reflect.Slice {
		_, _ = out.Write(memory(v))
		return nil
	}
	for i := range v.Len() {
		if err := writeRows(out, v.Index(i), shape[1:]); err != nil {
			return err
		}
	}
	return nil
}
