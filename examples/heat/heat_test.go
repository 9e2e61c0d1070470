package heat

import (
	"math"
	"testing"

	"github.com/yonder-hpc/yonder/internal/testing/nested"
)

// A half sine wave along each axis keeps its shape, and shrinks by a known factor each step.
func TestLowestModeDecays(t *testing.T) {
	const n, m, k, steps = 21, 35, 0.2, 100
	u := nested.Zeros[[][]float64](n+1, m+1)
	for i := 1; i < n; i++ {
		for j := 1; j < m; j++ {
			u[i][j] = math.Sin(math.Pi*float64(i)/n) * math.Sin(math.Pi*float64(j)/m)
		}
	}
	_, energy := Heat(u, nested.Zeros[[][]float64](n+1, m+1), k, steps)
	factor := 1 - 2*k*(2-math.Cos(math.Pi/n)-math.Cos(math.Pi/m))
	if want := n * m / 4.0 * math.Pow(factor, 2*steps); !(math.Abs(energy/want-1) < 1e-12) {
		t.Errorf("energy = %v, want %v", energy, want)
	}
}
