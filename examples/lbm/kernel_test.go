package lbm

import (
	"testing"

	"github.com/yonder-hpc/yonder/internal/testing/kerneltest"
	"github.com/yonder-hpc/yonder/internal/testing/nested"
)

func TestMatchesGo(t *testing.T) {
	const ny, nx = 25, 43
	f := func(seed uint64) [][][]float32 { return nested.Random[[][][]float32](seed, 0.1, 0.12, 9, ny, nx) }
	solid := func() [][]bool { return nested.Random[[][]bool](3, 0, 1.1, ny, nx) }
	kerneltest.Check(t, "lbm.go", "Flow", f(1), f(2), solid(), float32(1.25), 7)
	kerneltest.Check(t, "lbm.go", "Cylinder", f(1), f(2), solid(), nested.Zeros[[][]float32](ny, nx), float32(0.1), float32(20), 4)
}
