package elem

import (
	"encoding/binary"
	"fmt"
	"math"
	"reflect"
	"slices"
	"testing"
)

func TestTypesAgreeWithGo(t *testing.T) {
	for _, value := range []any{
		false, true, int8(math.MinInt8), int16(-2), int32(math.MinInt32), int64(math.MinInt64), int64(7),
		uint8(math.MaxUint8), uint16(math.MaxUint16), uint32(math.MaxUint32), uint64(math.MaxUint64),
		float32(0.1), float32(math.SmallestNonzeroFloat32), -0.1, math.Inf(1), math.Copysign(0, -1),
	} {
		v := reflect.ValueOf(value)
		typ := OfKind(v.Kind())
		if typ.String() != v.Type().String() || typ.Size() != int(v.Type().Size()) ||
			typ.IsFloat() != v.CanFloat() || typ.IsSigned() != v.CanInt() || typ.IsInt() != (v.CanInt() || v.CanUint()) {
			t.Errorf("%T is described as %s", value, typ)
		}
		bits := typ.Bits(v)
		if got := typ.Format(bits); got != fmt.Sprint(value) {
			t.Errorf("%T %v is formatted as %s", value, value, got)
		}
		if typ != Bool && typ.Float(bits) != v.Convert(reflect.TypeFor[float64]()).Float() {
			t.Errorf("%T %v is the float %v", value, value, typ.Float(bits))
		}

		want, _ := binary.Append(nil, binary.NativeEndian, value)
		want = append(want, 0xaa)
		got := slices.Repeat([]byte{0xaa}, len(want))
		if typ.Store(got, bits); !slices.Equal(got, want) || typ.Load(want) != bits {
			t.Errorf("%T %v is stored as %x and loaded as %x", value, value, got, typ.Load(want))
		}
		back := reflect.New(v.Type()).Elem()
		if typ.Set(back, bits); !back.Equal(v) {
			t.Errorf("%T %v is set as %v", value, value, back)
		}
	}
}

func TestOf(t *testing.T) {
	type celsius float32
	got := []Type{Of[int](), Of[uint](), Of[celsius](), Of[string](), Of[complex64]()}
	if want := []Type{Int64, Uint64, Float32, Invalid, Invalid}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestWrap(t *testing.T) {
	if got := [...]uint64{Int8.Wrap(0x180), Uint8.Wrap(0x180), Int32.Wrap(1 << 32)}; got != [...]uint64{1<<64 - 128, 128, 0} {
		t.Errorf("got %x", got)
	}
}
