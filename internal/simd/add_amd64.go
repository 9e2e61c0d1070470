//go:build !race

package simd

import (
	"golang.org/x/sys/cpu"

	"github.com/yonder-hpc/yonder/internal/view"
)

const stepBytes = 128

//go:noescape
func addFloat64s(dst, echo, a, b []byte)

//go:noescape
func addFloat32s(dst, echo, a, b []byte)

// Add sets dst[i] and echo[i] to a[i] + b[i] for as many leading elements as it
// can do faster than a Go loop, and returns how many. It is not preemptible, so
// callers keep the slices short.
func Add[T any](dst, echo, a, b []T) (done int) {
	done = len(dst) &^ (stepBytes/view.SizeOf[T]() - 1)
	if !cpu.X86.HasAVX || done == 0 {
		return 0
	}
	d, e, x, y := view.AsBytes(dst[:done]), view.AsBytes(echo[:done]), view.AsBytes(a[:done]), view.AsBytes(b[:done])
	switch any((*T)(nil)).(type) {
	case *float64:
		addFloat64s(d, e, x, y)
	case *float32:
		addFloat32s(d, e, x, y)
	default:
		return 0
	}
	return done
}
