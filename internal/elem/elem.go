// Package elem names the types that arrays hold and kernels compute with.
package elem

import (
	"math"
	"reflect"
	"strconv"
)

// A Type is a scalar type. Go's int and uint are Int64 and Uint64.
//
// A value of any Type travels as a uint64, its bits: signed integers
// sign-extended, a bool as 0 or 1, and everything else zero-extended.
type Type uint8

// The types.
const (
	Invalid Type = iota
	Bool
	Int8
	Int16
	Int32
	Int64
	Uint8
	Uint16
	Uint32
	Uint64
	Float32
	Float64
)

var (
	names = [...]string{"invalid", "bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64", "float32", "float64"}
	sizes = [...]uint8{0, 1, 1, 2, 4, 8, 1, 2, 4, 8, 4, 8}
	kinds = map[reflect.Kind]Type{
		reflect.Bool: Bool, reflect.Float32: Float32, reflect.Float64: Float64,
		reflect.Int8: Int8, reflect.Int16: Int16, reflect.Int32: Int32, reflect.Int64: Int64, reflect.Int: Int64,
		reflect.Uint8: Uint8, reflect.Uint16: Uint16, reflect.Uint32: Uint32, reflect.Uint64: Uint64, reflect.Uint: Uint64,
	}
)

// OfKind returns the Type of a Go kind, or Invalid.
func OfKind(k reflect.Kind) Type { return kinds[k] }

// Of returns the Type of T, or Invalid.
func Of[T any]() Type { return kinds[reflect.TypeFor[T]().Kind()] }

func (t Type) String() string { return names[t] }

// Size returns the bytes in one element.
func (t Type) Size() int { return int(sizes[t]) }

// IsFloat reports whether t is Float32 or Float64.
func (t Type) IsFloat() bool { return t >= Float32 }

// IsInt reports whether t is an integer type, signed or not.
func (t Type) IsInt() bool { return t >= Int8 && t <= Uint64 }

// IsSigned reports whether t is a signed integer type.
func (t Type) IsSigned() bool { return t >= Int8 && t <= Int64 }

// Wrap returns the bits of the value held in the low Size bytes of raw.
func (t Type) Wrap(raw uint64) uint64 {
	spare := 64 - 8*uint(sizes[t])
	if t.IsSigned() {
		return uint64(int64(raw<<spare) >> spare)
	}
	return raw << spare >> spare
}

// Float returns the number that bits stand for, to the nearest float64.
func (t Type) Float(bits uint64) float64 {
	switch {
	case t == Float64:
		return math.Float64frombits(bits)
	case t == Float32:
		return float64(math.Float32frombits(uint32(bits)))
	case t.IsSigned():
		return float64(int64(bits))
	}
	return float64(bits)
}

// FromFloat returns the bits of x rounded to t, which is a float type.
func (t Type) FromFloat(x float64) uint64 {
	if t == Float32 {
		return uint64(math.Float32bits(float32(x)))
	}
	return math.Float64bits(x)
}

// Format returns the shortest text that reads back as the same value.
func (t Type) Format(bits uint64) string {
	switch {
	case t == Bool:
		return strconv.FormatBool(bits != 0)
	case t.IsFloat():
		return strconv.FormatFloat(t.Float(bits), 'g', -1, 8*t.Size())
	case t.IsSigned():
		return strconv.FormatInt(int64(bits), 10)
	}
	return strconv.FormatUint(bits, 10)
}
