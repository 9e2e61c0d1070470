package cg

import (
	"math"
	"testing"

	"github.com/yonder-hpc/yonder/internal/testing/nested"
)

// The five-point Laplacian is exact for a cubic, so its boundary values and its
// Laplacian give it back. The iterations grow with the side, not with the area.
func TestRecoversACubic(t *testing.T) {
	const n, m = 23, 37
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
	if iterations, _ := Solve(u, f, 1e-12, n*m); iterations > 4*m {
		t.Errorf("took %d iterations, want at most %d", iterations, 4*m)
	}
	for i := range n {
		for j := range m {
			if !(math.Abs(u[i][j]-cubic(i, j)) < 1e-4) {
				t.Fatalf("cell (%d, %d) = %v, want %v", i, j, u[i][j], cubic(i, j))
			}
		}
	}
}
