package view

import (
	"runtime"
	"unsafe"
)

// AsBytes returns the memory of s. T must hold no pointers.
func AsBytes[T any](s []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), len(s)*SizeOf[T]())
}

// As returns the whole elements in b, which must be aligned for T.
// T must hold no pointers and have a size.
func As[T any](b []byte) []T {
	if len(b) < SizeOf[T]() {
		return nil
	}
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(b))), len(b)/SizeOf[T]())
}

// At returns the T at the given offset of b, which must be aligned for it.
// T must hold no pointers and have a size.
func At[T any](b []byte, offset int) *T {
	var elem T
	_ = &b[offset+int(unsafe.Sizeof(elem))-1]
	return (*T)(unsafe.Pointer(&b[offset]))
}

// BytesOf returns the memory of *p. T must hold no pointers.
func BytesOf[T any](p *T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(p)), unsafe.Sizeof(*p))
}

// SizeOf returns the size of T in bytes.
func SizeOf[T any]() int {
	var elem T
	return int(unsafe.Sizeof(elem))
}

// Align returns the part of b from its first address that is a multiple of
// boundary, a power of two. The garbage collector does not move heap memory.
func Align(b []byte, boundary int) []byte {
	return b[-uintptr(unsafe.Pointer(unsafe.SliceData(b)))&uintptr(boundary-1):]
}

// Overlap reports whether two slices, neither empty, share memory.
func Overlap(a, b []byte) bool {
	x, y := uintptr(unsafe.Pointer(unsafe.SliceData(a))), uintptr(unsafe.Pointer(unsafe.SliceData(b)))
	return y-x < uintptr(len(a)) || x-y < uintptr(len(b))
}

// copyRows copies a.n rows of the given size. Checking the first and the last
// row on each side covers those between, so the loops need no checks.
func copyRows(dst []byte, to int, src []byte, from, row int, a axis) {
	lastTo, lastFrom := to+(a.n-1)*a.dst, from+(a.n-1)*a.src
	_, _ = &dst[min(to, lastTo)], &dst[max(to, lastTo)+row-1]
	_, _ = &src[min(from, lastFrom)], &src[max(from, lastFrom)+row-1]
	d, s := unsafe.Pointer(&dst[to]), unsafe.Pointer(&src[from])
	switch {
	case row == 1:
		moveRows[[1]byte](d, s, a)
	case row == 2:
		moveRows[[2]byte](d, s, a)
	case row == 4:
		moveRows[[4]byte](d, s, a)
	case row == 8:
		moveRows[[8]byte](d, s, a)
	case row == 16:
		moveRows[[16]byte](d, s, a)
	case row < 4:
		moveRowEnds[[2]byte](d, s, row, a)
	case row < 8:
		moveRowEnds[[4]byte](d, s, row, a)
	case row < 16:
		moveRowEnds[[8]byte](d, s, row, a)
	case row <= 32:
		moveRowEnds[[16]byte](d, s, row, a)
	case row <= 64:
		moveRowQuarters(d, s, row, a)
	default:
		for i := range a.n {
			copy(unsafe.Slice((*byte)(unsafe.Add(d, i*a.dst)), row), unsafe.Slice((*byte)(unsafe.Add(s, i*a.src)), row))
		}
	}
}

type chunk interface {
	[1]byte | [2]byte | [4]byte | [8]byte | [16]byte
}

func moveRows[C chunk](dst, src unsafe.Pointer, a axis) {
	for n, to, from := a.n, 0, 0; n > 0; n, to, from = n-1, to+a.dst, from+a.src {
		*(*C)(unsafe.Add(dst, to)) = *(*C)(unsafe.Add(src, from))
	}
}

// moveRowEnds copies rows of one to two chunks as a first and a last chunk.
func moveRowEnds[C chunk](dst, src unsafe.Pointer, row int, a axis) {
	tail := row - SizeOf[C]()
	for n, to, from := a.n, 0, 0; n > 0; n, to, from = n-1, to+a.dst, from+a.src {
		*(*C)(unsafe.Add(dst, to)) = *(*C)(unsafe.Add(src, from))
		*(*C)(unsafe.Add(dst, to+tail)) = *(*C)(unsafe.Add(src, from+tail))
	}
}

// moveRowQuarters copies rows of 32 to 64 bytes as two chunks at each end. Go
// would make a call of a longer chunk, in case it overlaps its copy.
func moveRowQuarters(dst, src unsafe.Pointer, row int, a axis) {
	type half [2][16]byte
	for n, to, from := a.n, 0, 0; n > 0; n, to, from = n-1, to+a.dst, from+a.src {
		head, srcHead := (*half)(unsafe.Add(dst, to)), (*half)(unsafe.Add(src, from))
		tail, srcTail := (*half)(unsafe.Add(dst, to+row-32)), (*half)(unsafe.Add(src, from+row-32))
		head[0] = srcHead[0]
		head[1] = srcHead[1]
		tail[0] = srcTail[0]
		tail[1] = srcTail[1]
	}
}

// Cast returns the To with the bits of v. Both are of one size and hold no pointers.
func Cast[To, From any](v From) To { return *(*To)(unsafe.Pointer(&v)) }

// mostOnStack is the size of the largest variable that the compiler keeps on a stack.
const mostOnStack = 128 << 10

// OffStack returns the view of b if b is too long to be on a stack, and so
// cannot move. Unlike with Of, keeping the view does not make b escape.
func OffStack(b []byte) (v View, ok bool) {
	if len(b) <= mostOnStack {
		return View{}, false
	}
	address := uintptr(unsafe.Pointer(unsafe.SliceData(b)))
	v = Of(unsafe.Slice(*(**byte)(unsafe.Pointer(&address)), len(b)))
	runtime.KeepAlive(b)
	return v, true
}
