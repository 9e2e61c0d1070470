package driver

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"unsafe"

	"github.com/yonder-hpc/yonder/internal/box"
	"github.com/yonder-hpc/yonder/internal/dist"
	"github.com/yonder-hpc/yonder/internal/elem"
	"github.com/yonder-hpc/yonder/internal/kernel/native"
	"github.com/yonder-hpc/yonder/internal/view"
)

// Rows are the memory of a nested Go slice.
type Rows struct {
	Type  elem.Type
	Shape []int
	outer int      // axes that lead to a row; a row may span fixed arrays
	rows  [][]byte // with their capacity
}

// RowsOf returns the rows of v, a slice of slices or fixed arrays down to a scalar.
func RowsOf(v reflect.Value) (*Rows, error) {
	r := &Rows{outer: -1}
	t, first := v.Type(), v
	for ; t.Kind() == reflect.Slice && len(r.Shape) == r.outer+1 || t.Kind() == reflect.Array; t = t.Elem() {
		switch {
		case t.Kind() == reflect.Array:
			r.Shape = append(r.Shape, t.Len())
		case first.IsValid() && first.Len() > 0:
			r.Shape, r.outer, first = append(r.Shape, first.Len()), r.outer+1, first.Index(0)
		default:
			r.Shape, r.outer, first = append(r.Shape, 0), r.outer+1, reflect.Value{}
		}
	}
	if r.Type = elem.OfKind(t.Kind()); r.Type == elem.Invalid || r.outer < 0 || len(r.Shape) > box.MaxDims {
		return nil, fmt.Errorf("a %s is not a slice of numbers or bools in 1 to 4 dimensions", v.Type())
	}
	return r, r.collect(v, 0)
}

func (r *Rows) collect(v reflect.Value, axis int) error {
	if v.Len() != r.Shape[axis] {
		return fmt.Errorf("its rows differ in length, from %d to %d", r.Shape[axis], v.Len())
	}
	if axis == r.outer {
		// The bytes are those of the slice's own backing array, which holds no pointers.
		size := int(v.Type().Elem().Size())
		r.rows = append(r.rows, unsafe.Slice((*byte)(v.UnsafePointer()), v.Cap()*size)[:v.Len()*size])
		return nil
	}
	for i := range v.Len() {
		if err := r.collect(v.Index(i), axis+1); err != nil {
			return err
		}
	}
	return nil
}

func address(row []byte) int { return int(native.Address(row)) }

// Same reports whether two slices have the same cells.
func (r *Rows) Same(other *Rows) bool {
	return r.Type == other.Type && slices.Equal(r.Shape, other.Shape) &&
		slices.EqualFunc(r.rows, other.rows, func(a, b []byte) bool { return address(a) == address(b) })
}

// CheckApart returns an error if any two rows of the slices overlap.
func CheckApart(all []*Rows) error {
	var rows [][]byte
	for _, r := range all {
		rows = append(rows, r.rows...)
	}
	rows = slices.DeleteFunc(rows, func(row []byte) bool { return len(row) == 0 })
	slices.SortFunc(rows, func(a, b []byte) int { return cmp.Compare(address(a), address(b)) })
	for i := 1; i < len(rows); i++ {
		if address(rows[i-1])+len(rows[i-1]) > address(rows[i]) {
			return errors.New("rows of the arguments overlap; arrays must be separate or the same")
		}
	}
	return nil
}

// Window returns the rows' own memory, if they lie at even strides within the
// first one's capacity.
func (r *Rows) Window() (memory []byte, w dist.Window, ok bool) {
	w = dist.Window{Cells: box.Of(r.Shape...), Dims: len(r.Shape), Elem: r.Type.Size()}
	size, rowsApart := w.Elem, 1
	for d := w.Dims - 1; d >= 0; d-- {
		w.Strides[d] = size
		size *= r.Shape[d]
	}
	for d := r.outer - 1; d >= 0 && size > 0; d-- {
		if r.Shape[d] > 1 {
			w.Strides[d] = address(r.rows[rowsApart]) - address(r.rows[0])
		}
		rowsApart *= r.Shape[d]
	}
	even, end := size > 0, 0
	r.each(func(row []byte, cells box.Box) {
		at := address(row) - address(r.rows[0])
		even, end = even && at == w.Offset(cells.Lo) && at >= end, at+len(row)
	})
	if even && end <= cap(r.rows[0]) {
		return r.rows[0][:end], w, true
	}
	return nil, dist.Window{}, false
}

// Packed returns a copy of the cells in row-major order.
func (r *Rows) Packed() []byte { return slices.Concat(r.rows...) }

func (r *Rows) each(visit func(row []byte, cells box.Box)) {
	cells, i := box.Of(r.Shape...), 0
	for start := range box.Of(r.Shape[:r.outer]...).All() {
		for d := range r.outer {
			cells.Lo[d], cells.Hi[d] = start[d], start[d]+1
		}
		visit(r.rows[i], cells)
		i++
	}
}

// Fill copies the cells of an array outside any job into the rows.
func (r *Rows) Fill(a *dist.Array) {
	r.each(func(row []byte, cells box.Box) {
		dst, src := view.Of(row), a.View(cells)
		view.Copy(&dst, &src)
	})
}

// CopyTo copies the rows into an array outside any job.
func (r *Rows) CopyTo(a *dist.Array) {
	r.each(func(row []byte, cells box.Box) {
		dst, src := a.View(cells), view.Of(row)
		view.Copy(&dst, &src)
	})
}

// NewSlice returns a zeroed nested slice of a shape.
func NewSlice(t reflect.Type, shape []int) reflect.Value {
	v := reflect.MakeSlice(t, shape[0], shape[0])
	for i := 0; i < shape[0] && t.Elem().Kind() == reflect.Slice; i++ {
		v.Index(i).Set(NewSlice(t.Elem(), shape[1:]))
	}
	return v
}
