package oracle

import (
	"bytes"
	"fmt"
	"math"
	"slices"

	"github.com/yonder-hpc/yonder/internal/elem"
)

// A Value is a scalar or an array, in row-major order and native byte order.
type Value struct {
	Type  elem.Type
	Shape []int // empty for a scalar
	Data  []byte
}

// size returns the bytes that v's type and shape call for.
func (v Value) size() int {
	size := v.Type.Size()
	for _, n := range v.Shape {
		size *= n
	}
	return size
}

func (v Value) check() error {
	if v.Type == elem.Invalid || slices.ContainsFunc(v.Shape, func(n int) bool { return n < 0 }) || len(v.Data) != v.size() {
		return fmt.Errorf("%d bytes are not %v of shape %v", len(v.Data), v.Type, v.Shape)
	}
	return nil
}

// Diff returns "" if got and want have the same type, shape and bits, with any
// NaN equal to any other. Otherwise it describes the first difference.
func Diff(got, want Value) string {
	if got.Type != want.Type || !slices.Equal(got.Shape, want.Shape) {
		return fmt.Sprintf("got %v of shape %v, want %v of shape %v", got.Type, got.Shape, want.Type, want.Shape)
	}
	for _, v := range []Value{got, want} {
		if err := v.check(); err != nil {
			return err.Error()
		}
	}
	if bytes.Equal(got.Data, want.Data) {
		return ""
	}
	t := got.Type
	for at := 0; at < len(got.Data); at += t.Size() {
		g, w := t.Load(got.Data[at:]), t.Load(want.Data[at:])
		if g == w || math.IsNaN(t.Float(g)) && math.IsNaN(t.Float(w)) {
			continue
		}
		text := fmt.Sprintf("got %s, want %s", t.Format(g), t.Format(w))
		if t == elem.Bool && g != 0 && w != 0 {
			text = fmt.Sprintf("got a bool stored as %d, want %d", g, w)
		}
		if len(got.Shape) == 0 {
			return text
		}
		return fmt.Sprintf("at %s: %s", subscripts(at/t.Size(), got.Shape), text)
	}
	return ""
}

func subscripts(flat int, shape []int) (text string) {
	for _, n := range slices.Backward(shape) {
		text = fmt.Sprintf("[%d]%s", flat%n, text)
		flat /= n
	}
	return text
}
