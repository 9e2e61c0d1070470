package view

import "reflect"

// Cut returns the start of v from the given byte on, counted in index order: as
// much as one view can select, and at most limit bytes, which is positive.
// Successive cuts cover any range in a few pieces for each axis.
func (v *View) Cut(from, limit int) View {
	piece := *v
	var index [MaxDims]int
	inside, rest := from%v.Elem, from/v.Elem
	for d := v.Dims - 1; d >= 0; d-- {
		index[d], rest = rest%v.Shape[d], rest/v.Shape[d]
		piece.Offset += index[d] * v.Strides[d]
	}
	if inside > 0 || limit < v.Elem {
		piece.Offset, piece.Elem, piece.Dims = piece.Offset+inside, min(v.Elem-inside, limit), 0
		return piece
	}
	size, whole := v.Elem, true
	for d := v.Dims - 1; d >= 0; d-- {
		piece.Shape[d] = 1
		if whole {
			piece.Shape[d] = min(v.Shape[d]-index[d], limit/size)
			size *= piece.Shape[d]
			whole = piece.Shape[d] == v.Shape[d]
		}
	}
	return piece
}

// Run returns the size of the ascending runs of bytes of which v consists.
func (v *View) Run() int {
	run := v.Elem
	for d := v.Dims - 1; d >= 0 && (v.Shape[d] == 1 || v.Strides[d] == run); d-- {
		run *= v.Shape[d]
	}
	return run
}

// Span returns the offset of v's lowest byte, and of the one after its highest.
// The view is not empty.
func (v *View) Span() (low, high int) {
	low, high = v.Offset, v.Offset+v.Elem
	for d, n := range v.Shape[:v.Dims] {
		reach := (n - 1) * v.Strides[d]
		low, high = low+min(reach, 0), high+max(reach, 0)
	}
	return low, high
}

// Address returns where b lies, for judging its alignment.
func Address(b []byte) int { return int(reflect.ValueOf(b).Pointer()) }
