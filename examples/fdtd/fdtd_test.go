package fdtd

import (
	"math"
	"testing"

	"github.com/yonder-hpc/yonder/internal/testing/nested"
)

// A cavity's lowest mode rings at the frequency of the Yee scheme's dispersion relation.
func TestCavityResonance(t *testing.T) {
	const n, m, glass, steps = 20, 30, 2.25, 200
	ez := nested.Zeros[[][]float64](n+1, m+1)
	for i := 1; i < n; i++ {
		for j := 1; j < m; j++ {
			ez[i][j] = math.Sin(math.Pi*float64(i)/n) * math.Sin(math.Pi*float64(j)/m)
		}
	}
	hx, hy := nested.Zeros[[][]float64](n, m+1), nested.Zeros[[][]float64](n+1, m)
	Maxwell(ez, hx, hy, nested.Random[[][]float64](0, glass, glass, n+1, m+1), nested.Zeros[[][]float64](n+1, m+1), 1, 0, 1, steps)
	w := 2 * math.Asin(courant/math.Sqrt(glass)*math.Hypot(math.Sin(math.Pi/2/n), math.Sin(math.Pi/2/m)))
	// The magnetic field starts at zero half a step early.
	if got, want := ez[n/2][m/2], math.Cos(w*(steps+0.5))/math.Cos(w/2); !(math.Abs(got-want) < 1e-10) {
		t.Errorf("ez at the centre = %v, want %v", got, want)
	}
}
