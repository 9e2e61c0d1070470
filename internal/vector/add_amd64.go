//go:build !race

package vector

import (
	"golang.org/x/sys/cpu"

	"github.com/yonder-hpc/yonder/internal/view"
)

const stepBytes = 128

//go:noescape
func addFloat64s(dst, a, b []byte)

//go:noescape
func addFloat32s(dst, a, b []byte)

// Add sets dst[i] = a[i] + b[i] for as many leading elements as it can do faster
// than a Go loop, and returns how many. It is not preemptible, so dst is short.
func Add[T any](dst, a, b []T) (done int) {
	done = len(dst) &^ (stepBytes/view.SizeOf[T]() - 1)
	if !cpu.X86.HasAVX || done == 0 {
		return 0
	}
	switch d, x, y := view.AsBytes(dst[:done]), view.AsBytes(a[:done]), view.AsBytes(b[:done]); any((*T)(nil)).(type) {
	case *float64:
		addFloat64s(d, x, y)
	case *float32:
		addFloat32s(d, x, y)
	default:
		return 0
	}
	return done
}
