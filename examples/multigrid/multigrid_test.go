package multigrid

import (
	"math"
	"testing"

	"github.com/yonder-hpc/yonder/internal/testing/nested"
)

// The five-point Laplacian is exact for a cubic, so its boundary values and its
// Laplacian give it back. Each cycle gains at least a digit, from a residual of 10⁶.
func TestRecoversACubic(t *testing.T) {
	const n, m = 65, 97
	cubic := func(i, j int) float64 { return float64(i*i*i - 2*i*j*j) }
	u, f := nested.Zeros[[][]float64](n, m), nested.Zeros[[][]float64](n, m)
	for i := range n {
		for j := range m {
			f[i][j] = float64(-2 * i)
			if i%(n-1) == 0 || j%(m-1) == 0 {
				u[i][j] = cubic(i, j)
			}
		}
	}
	if cycles, _ := Solve(u, f, 1e-7, 100); cycles > 13 {
		t.Errorf("took %d cycles, want at most 13", cycles)
	}
	for i := range n {
		for j := range m {
			if !(math.Abs(u[i][j]-cubic(i, j)) < 1e-4) {
				t.Fatalf("cell (%d, %d) = %v, want %v", i, j, u[i][j], cubic(i, j))
			}
		}
	}
}
