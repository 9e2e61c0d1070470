package himeno

import (
	"testing"

	"github.com/yonder-hpc/yonder/internal/testing/kerneltest"
	"github.com/yonder-hpc/yonder/internal/testing/nested"
)

func TestMatchesGo(t *testing.T) {
	field := func(seed uint64) [][][]float32 { return nested.Random[[][][]float32](seed, 0, 1, 15, 9, 37) }
	fields := func(seed uint64, n int) [][][][]float32 {
		return nested.Random[[][][][]float32](seed, 0, 0.5, n, 15, 9, 37)
	}
	kerneltest.Check(t, "himeno.go", "Jacobi", fields(1, 4), fields(2, 3), fields(3, 3), field(4), field(5), field(6), field(7), float32(0.5), 30)
	kerneltest.Check(t, "himeno.go", "Benchmark", fields(1, 4), fields(2, 3), fields(3, 3), field(4), field(5), field(6), field(7), 3)
}
