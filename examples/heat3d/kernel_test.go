package heat3d

import (
	"testing"

	"github.com/yonder-hpc/yonder/internal/testing/kerneltest"
	"github.com/yonder-hpc/yonder/internal/testing/nested"
)

func TestMatchesGo(t *testing.T) {
	block := func(seed uint64) [][][]float32 { return nested.Random[[][][]float32](seed, -1, 1, 17, 13, 67) }
	kerneltest.Check(t, "heat3d.go", "Heat", block(1), block(2), float32(0.15), 9)
	kerneltest.Check(t, "heat3d.go", "Quench", block(1), block(2), nested.Zeros[[][]float32](13, 67), float32(0.15), 4)
}
