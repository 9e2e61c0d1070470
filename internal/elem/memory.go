package elem

import (
	"encoding/binary"
	"reflect"
)

// Load returns the bits of the element at the start of b.
func (t Type) Load(b []byte) uint64 {
	switch t.Size() {
	case 1:
		return t.Wrap(uint64(b[0]))
	case 2:
		return t.Wrap(uint64(binary.NativeEndian.Uint16(b)))
	case 4:
		return t.Wrap(uint64(binary.NativeEndian.Uint32(b)))
	}
	return binary.NativeEndian.Uint64(b)
}

// Store writes the element with these bits at the start of b.
func (t Type) Store(b []byte, bits uint64) {
	switch t.Size() {
	case 1:
		b[0] = byte(bits)
	case 2:
		binary.NativeEndian.PutUint16(b, uint16(bits))
	case 4:
		binary.NativeEndian.PutUint32(b, uint32(bits))
	default:
		binary.NativeEndian.PutUint64(b, bits)
	}
}

// Bits returns the bits of v, whose kind is t's.
func (t Type) Bits(v reflect.Value) uint64 {
	switch {
	case t == Bool && v.Bool():
		return 1
	case t == Bool:
		return 0
	case t.IsFloat():
		return t.FromFloat(v.Float())
	case t.IsSigned():
		return uint64(v.Int())
	}
	return v.Uint()
}

// Set gives v, whose kind is t's, the value with these bits.
func (t Type) Set(v reflect.Value, bits uint64) {
	switch {
	case t == Bool:
		v.SetBool(bits != 0)
	case t.IsFloat():
		v.SetFloat(t.Float(bits))
	case t.IsSigned():
		v.SetInt(int64(bits))
	default:
		v.SetUint(bits)
	}
}
