package driver

import (
	"fmt"
	"reflect"

	"github.com/yonder-hpc/yonder/internal/elem"
	"github.com/yonder-hpc/yonder/internal/kernel/eval"
	"github.com/yonder-hpc/yonder/internal/kernel/front"
	"github.com/yonder-hpc/yonder/internal/kernel/ir"
)

// Flatten matches Go values with a function's parameters. It returns the scalar
// leaves converted, and for each slice leaf whatever stands in its place.
func Flatten(f *front.Func, args []any) (values []eval.Value, arrays map[int]reflect.Value, err error) {
	if len(args) != len(f.Params) {
		return nil, nil, fmt.Errorf("%s takes %d arguments, not %d", f.Name, len(f.Params), len(args))
	}
	arrays = map[int]reflect.Value{}
	var add func(v reflect.Value, t *front.Type) bool
	add = func(v reflect.Value, t *front.Type) (ok bool) {
		switch {
		case !v.IsValid():
			return false
		case t.Kind == front.Slice:
			arrays[len(values)], values = v, append(values, eval.Value{})
			return true
		case t.Kind == front.Scalar:
			bits, ok := convert(t.Elem, v)
			values = append(values, eval.Value{Bits: bits})
			return ok
		case t.Kind == front.Fixed:
			ok = v.Kind() == reflect.Array && v.Len() == t.Len
			for i := 0; ok && i < t.Len; i++ {
				ok = add(v.Index(i), t.Of)
			}
			return ok
		}
		ok = v.Kind() == reflect.Struct && v.NumField() == len(t.Fields)
		for _, field := range t.Fields {
			ok = ok && add(v.FieldByName(field.Name), field.Type)
		}
		return ok
	}
	for i, param := range f.Params {
		if !add(reflect.ValueOf(args[i]), param.Type) {
			return nil, nil, fmt.Errorf("argument %d of %s is the %T %.40v, but %s is a %s", i+1, f.Name, args[i], args[i], param.Name, param.Type.Name)
		}
	}
	return values, arrays, nil
}

// convert converts a number as Go would a constant: to any float type, or an
// integer to a type that holds it.
func convert(t elem.Type, v reflect.Value) (bits uint64, ok bool) {
	from := elem.OfKind(v.Kind())
	if from == elem.Invalid || (from == elem.Bool) != (t == elem.Bool) || from.IsFloat() && !t.IsFloat() {
		return 0, false
	}
	given := from.Bits(v)
	bits = ir.Eval(&ir.Instr{Op: ir.Convert, Type: t}, from, given, 0, 0)
	return bits, !t.IsInt() || bits == given && (t.IsSigned() == from.IsSigned() || int64(given) >= 0)
}

var scalarTypes = map[reflect.Kind]reflect.Type{}

func init() {
	for _, zero := range []any{false, 0, int8(0), int16(0), int32(0), int64(0), uint(0), uint8(0), uint16(0), uint32(0), uint64(0), float32(0), 0.0} {
		scalarTypes[reflect.TypeOf(zero).Kind()] = reflect.TypeOf(zero)
	}
}

// GoType returns the unnamed Go type of a leaf.
func GoType(t *front.Type) reflect.Type {
	switch t.Kind {
	case front.Slice:
		return reflect.SliceOf(GoType(t.Of))
	case front.Fixed:
		return reflect.ArrayOf(t.Len, GoType(t.Of))
	}
	return scalarTypes[t.Basic]
}

// Scalar returns the Go value of a scalar leaf.
func Scalar(t *front.Type, bits uint64) any {
	v := reflect.New(GoType(t)).Elem()
	t.Elem.Set(v, bits)
	return v.Interface()
}
