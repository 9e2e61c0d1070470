package front

import (
	"go/token"
	"go/types"
	"reflect"
	"slices"

	"github.com/yonder-hpc/yonder/internal/box"
	"github.com/yonder-hpc/yonder/internal/elem"
)

// A TypeKind is the outer form of a Type.
type TypeKind uint8

// The kinds of type.
const (
	Scalar TypeKind = iota
	Slice
	Fixed // a Go array
	Struct
)

// A Type is a Go type that kernels can use.
type Type struct {
	Kind   TypeKind
	Name   string       // as Go writes it
	Basic  reflect.Kind // of a Scalar
	Of     *Type        // the element of a Slice or Fixed
	Len    int          // of a Fixed
	Fields []Variable   // of a Struct
	Slots  int
	// Elem and Dims describe a scalar inside any number of slices and fixed
	// arrays. Elem is Invalid if a struct is there instead.
	Elem elem.Type
	Dims int
}

// IsArray reports whether a value of t can be a distributed array.
func (t *Type) IsArray() bool {
	if t.Kind != Slice || t.Elem == elem.Invalid || t.Dims > box.MaxDims {
		return false
	}
	for t.Kind == Slice {
		t = t.Of
	}
	return !t.HasSlices()
}

// HasSlices reports whether a value of t is or contains a slice.
func (t *Type) HasSlices() bool {
	if t.Kind == Fixed {
		return t.Len > 0 && t.Of.HasSlices()
	}
	return t.Kind == Slice || slices.ContainsFunc(t.Fields, func(field Variable) bool { return field.Type.HasSlices() })
}

// EachSlot visits the scalars and slices in a value of t that starts at slot.
func (t *Type) EachSlot(slot int, visit func(slot int, leaf *Type)) {
	switch t.Kind {
	case Fixed:
		for i := 0; i < t.Len && t.Of.Slots > 0; i++ {
			t.Of.EachSlot(slot+i*t.Of.Slots, visit)
		}
	case Struct:
		for _, field := range t.Fields {
			field.Type.EachSlot(slot+field.Slot, visit)
		}
	default:
		visit(slot, t)
	}
}

var basicKinds = map[types.BasicKind]reflect.Kind{
	types.Bool: reflect.Bool, types.Float32: reflect.Float32, types.Float64: reflect.Float64,
	types.Int: reflect.Int, types.Int8: reflect.Int8, types.Int16: reflect.Int16, types.Int32: reflect.Int32, types.Int64: reflect.Int64,
	types.Uint: reflect.Uint, types.Uint8: reflect.Uint8, types.Uint16: reflect.Uint16, types.Uint32: reflect.Uint32, types.Uint64: reflect.Uint64,
}

func scalarType(name string, kind reflect.Kind) *Type {
	return &Type{Kind: Scalar, Name: name, Basic: kind, Elem: elem.OfKind(kind), Slots: 1}
}

var (
	intType  = scalarType("int", reflect.Int)
	boolType = scalarType("bool", reflect.Bool)
)

// typeOf translates a Go type used at pos, or refuses it.
func (l *lowerer) typeOf(t types.Type, pos token.Pos) *Type {
	if parameter, ok := types.Unalias(t).(*types.TypeParam); ok {
		return l.typeArgs[parameter]
	}
	t = types.Default(t)
	if known, ok := l.types[t]; ok {
		if known == nil {
			l.refuse(pos, "the type %s contains itself, which kernels cannot use", t)
		}
		return known
	}
	l.types[t] = nil
	out := &Type{Name: types.TypeString(t, func(*types.Package) string { return "" })}
	switch u := t.Underlying().(type) {
	case *types.Basic:
		kind, ok := basicKinds[u.Kind()]
		if !ok {
			l.refuseType(pos, out)
		}
		out = scalarType(out.Name, kind)
	case *types.Slice:
		out.Kind, out.Of, out.Slots = Slice, l.typeOf(u.Elem(), pos), 1
	case *types.Array:
		out.Kind, out.Of, out.Len = Fixed, l.typeOf(u.Elem(), pos), int(min(u.Len(), maxSlots+1))
		out.Slots = out.Len * max(out.Of.Slots, 1)
	case *types.Struct:
		out.Kind = Struct
		for field := range u.Fields() {
			ft := l.typeOf(field.Type(), pos)
			out.Fields = append(out.Fields, Variable{Name: field.Name(), Type: ft, Slot: out.Slots})
			out.Slots += ft.Slots
		}
	case *types.Pointer:
		l.refuse(pos, pointerRule)
	case *types.Signature:
		l.refuse(pos, "kernels can use a function value only as a helper's parameter, or as a variable that is set once")
	default:
		l.refuseType(pos, out)
	}
	if out.Slots > maxSlots {
		l.refuse(pos, "the type %s holds more than the limit of %d values; use a slice", out.Name, maxSlots)
	}
	if out.Of != nil {
		out.Elem, out.Dims = out.Of.Elem, out.Of.Dims+1
	}
	l.types[t] = out
	return out
}

func (l *lowerer) refuseType(pos token.Pos, t *Type) {
	l.refuse(pos, "kernels cannot use the type %s; they have floats, integers, bool, slices, fixed arrays and structs", t.Name)
}
