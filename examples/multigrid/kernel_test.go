package multigrid

import (
	"testing"

	"github.com/yonder-hpc/yonder/internal/testing/kerneltest"
	"github.com/yonder-hpc/yonder/internal/testing/nested"
)

func TestMatchesGo(t *testing.T) {
	field := func(seed uint64) [][]float64 { return nested.Random[[][]float64](seed, -1, 1, 33, 49) }
	kerneltest.Check(t, "multigrid.go", "Solve", field(1), field(2), 1e-3, 10)
	kerneltest.Check(t, "multigrid.go", "Charges", field(1), field(2), 0.1)
}
