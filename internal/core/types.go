package core

import (
	"hash/fnv"
	"reflect"
	"strconv"

	"github.com/yonder-hpc/yonder/internal/race"
)

// A Type describes an element type in terms that other processes share.
type Type struct {
	Size    int
	ID      uint64
	reflect reflect.Type
}

var (
	types     race.Map // reflect.Type to *Type
	typeNames race.Map // Type.ID to string

	// Byte is the element type of untyped calls.
	Byte = describe(reflect.TypeFor[byte]())
)

// A mismatch may have to name a type that only the other process has used.
func init() {
	for _, zero := range []any{
		false, 0, int8(0), int16(0), int32(0), int64(0), uint(0), uint16(0), uint32(0), uint64(0),
		float32(0), 0.0, complex64(0), 0i,
	} {
		describe(reflect.TypeOf(zero))
	}
}

// TypeOf describes T, or reports misuse of op if T holds pointers.
func TypeOf[T any](r *Rank, op string) *Type {
	t := reflect.TypeFor[T]()
	if last := r.e.lastType.Load(); last != nil && last.reflect == t {
		return last
	}
	return r.lookUpType(op, t)
}

func (r *Rank) lookUpType(op string, t reflect.Type) *Type {
	described, ok := types.Load(t).(*Type)
	if !ok {
		if hasPointers(t) {
			r.Misuse(op, "the element type %v holds pointers, which mean nothing on another rank", t)
		}
		described = describe(t)
	}
	race.Disable()
	r.e.lastType.Store(described)
	race.Enable()
	return described
}

// describe is out of the race detector's sight, so that sharing types orders nothing.
//
//go:norace
func describe(t reflect.Type) *Type {
	hash := fnv.New64a()
	hash.Write([]byte(t.PkgPath() + " " + t.String() + " " + strconv.Itoa(int(t.Size()))))
	described := &Type{int(t.Size()), hash.Sum64(), t}
	typeNames.Offer(described.ID, t.String())
	return types.Offer(t, described).(*Type)
}

func typeName(id uint64) string {
	if name, ok := typeNames.Load(id).(string); ok {
		return name
	}
	return "another type"
}

func hasPointers(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Array:
		return t.Len() > 0 && hasPointers(t.Elem())
	case reflect.Struct:
		for field := range t.Fields() {
			if hasPointers(field.Type) {
				return true
			}
		}
		return false
	default:
		return t.Kind() > reflect.Complex128
	}
}
