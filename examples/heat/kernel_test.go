package heat

import (
	"testing"

	"github.com/yonder-hpc/yonder/internal/testing/kerneltest"
	"github.com/yonder-hpc/yonder/internal/testing/nested"
)

func TestMatchesGo(t *testing.T) {
	plate := func(seed uint64) [][]float64 { return nested.Random[[][]float64](seed, -1, 1, 37, 53) }
	kerneltest.Check(t, "heat.go", "Heat", plate(1), plate(2), 0.2, 11)
	kerneltest.Check(t, "heat.go", "Burners", plate(1), plate(2), 0.2, 6)
}
