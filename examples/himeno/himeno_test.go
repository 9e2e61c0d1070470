package himeno

import (
	"math"
	"testing"

	"github.com/yonder-hpc/yonder/internal/testing/nested"
)

// The benchmark's C program prints this residual after its three rehearsal
// sweeps at size S. It adds in float32 in order, as compiled Go does.
func TestPublishedResidual(t *testing.T) {
	const want = 3.288628e-03
	field := func() [][][]float32 { return nested.Zeros[[][][]float32](64, 64, 128) }
	fields := func(n int) [][][][]float32 { return nested.Zeros[[][][][]float32](n, 64, 64, 128) }
	gosa := Benchmark(fields(4), fields(3), fields(3), field(), field(), field(), field(), 3)
	if !(math.Abs(float64(gosa)/want-1) < 2e-5) {
		t.Errorf("gosa = %e, want %e", gosa, want)
	}
}
