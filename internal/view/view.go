// Package view describes strided memory and copies it.
package view

import (
	"errors"
	"fmt"
	"math"
	"math/bits"
)

// MaxDims is the most axes that a view has.
const MaxDims = 8

// A Space is a kind of memory.
type Space uint8

// The spaces.
const (
	Host    Space = iota // View.Bytes, in this process
	Segment              // a transport's segment, on any rank
	File
	Device
)

// A View selects elements of Elem bytes. The one at index (i, j, ...) starts at
// byte Offset + i*Strides[0] + j*Strides[1] + ..., and the last axis runs
// fastest. With no axes, a view is one run of Elem bytes.
type View struct {
	Space   Space
	Bytes   []byte // the memory, in Host space
	Handle  uint64 // names the memory in any other space
	Offset  int
	Elem    int
	Dims    int
	Shape   [MaxDims]int
	Strides [MaxDims]int // in bytes, of either sign
}

// Of returns the view of all of b.
func Of(b []byte) View { return View{Bytes: b, Elem: len(b)} }

// Strided returns a view of b, which is nil if the memory is named later.
// It panics unless shape and strides have one length, at most MaxDims.
func Strided(b []byte, offset, elem int, shape, strides []int) View {
	if len(shape) != len(strides) || len(shape) > MaxDims {
		panic(fmt.Sprintf("view: %d extents and %d strides; want as many of each, at most %d", len(shape), len(strides), MaxDims))
	}
	v := View{Bytes: b, Offset: offset, Elem: elem, Dims: len(shape)}
	copy(v.Shape[:], shape)
	copy(v.Strides[:], strides)
	return v
}

// Size returns how many bytes v selects.
func (v *View) Size() int {
	size := v.Elem
	for _, n := range v.Shape[:v.Dims] {
		size *= n
	}
	return size
}

// Contiguous reports whether v selects one ascending run of bytes.
func (v *View) Contiguous() bool {
	run := v.Elem
	for d := v.Dims - 1; d >= 0; d-- {
		if v.Shape[d] != 1 && v.Strides[d] != run {
			return false
		}
		run *= v.Shape[d]
	}
	return true
}

var errOverflow = errors.New("the view's extents and strides overflow")

// Check returns an error unless v is well formed and lies in the first limit
// bytes of its memory. An empty view lies anywhere.
func (v *View) Check(limit int) error {
	if v.Dims < 0 || v.Dims > MaxDims {
		return fmt.Errorf("the view has %d axes; the limit is %d", v.Dims, MaxDims)
	}
	if v.Elem < 0 {
		return fmt.Errorf("the view's element size is %d", v.Elem)
	}
	empty := v.Elem == 0
	for d, n := range v.Shape[:v.Dims] {
		if n < 0 {
			return fmt.Errorf("the view's extent on axis %d is %d", d, n)
		}
		empty = empty || n == 0
	}
	if empty {
		return nil
	}
	// Terms are kept so small that no sum of them overflows.
	const most = math.MaxInt / (2 * MaxDims)
	if v.Elem > most || v.Offset > most || v.Offset < -most {
		return errOverflow
	}
	low, high, size := v.Offset, v.Offset+v.Elem, uint(v.Elem)
	for d, n := range v.Shape[:v.Dims] {
		stride := v.Strides[d]
		reachCarry, reach := bits.Mul(uint(n-1), uint(max(stride, -stride)))
		sizeCarry, grown := bits.Mul(size, uint(n))
		if reachCarry|sizeCarry != 0 || reach > most || grown > most {
			return errOverflow
		}
		size = grown
		if stride < 0 {
			low -= int(reach)
		} else {
			high += int(reach)
		}
	}
	if low < 0 || high > limit {
		return fmt.Errorf("the view spans bytes %d to %d of %d", low, high, limit)
	}
	return nil
}
