package fdtd

import (
	"testing"

	"github.com/yonder-hpc/yonder/internal/testing/kerneltest"
	"github.com/yonder-hpc/yonder/internal/testing/nested"
)

func TestMatchesGo(t *testing.T) {
	const n, m = 27, 41
	field := func(seed uint64, n, m int) [][]float64 { return nested.Random[[][]float64](seed, -1, 1, n, m) }
	permittivity := func() [][]float64 { return nested.Random[[][]float64](4, 1, 3, n+1, m+1) }
	loss := func() [][]float64 { return nested.Random[[][]float64](5, 0, 0.1, n+1, m+1) }
	kerneltest.Check(t, "fdtd.go", "Maxwell", field(1, n+1, m+1), field(2, n, m+1), field(3, n+1, m), permittivity(), loss(), 5, 1.0, 12.0, 9)
	kerneltest.Check(t, "fdtd.go", "Lens", field(1, n+1, m+1), field(2, n, m+1), field(3, n+1, m), permittivity(), loss(), 12.0, 6)
}
