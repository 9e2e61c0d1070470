package heat3d

import (
	"math"
	"testing"

	"github.com/yonder-hpc/yonder/internal/testing/nested"
)

// Heat from a point is conserved, and spreads with a variance of 2k a step along each axis.
func TestPointSpreads(t *testing.T) {
	const n, k, steps = 23, 0.15, 10
	u := nested.Zeros[[][][]float32](n, n, n)
	u[n/2][n/2][n/2] = 1
	var total, variance float64
	for z, plane := range Heat(u, nested.Zeros[[][][]float32](n, n, n), k, steps) {
		for y, row := range plane {
			for x, v := range row {
				total += float64(v)
				variance += float64(v) * float64((z-n/2)*(z-n/2)+(y-n/2)*(y-n/2)+(x-n/2)*(x-n/2))
			}
		}
	}
	if want := 3 * 2 * k * steps; !(math.Abs(total-1) < 1e-5 && math.Abs(variance-want) < 1e-4) {
		t.Errorf("total = %v and variance = %v, want 1 and %v", total, variance, want)
	}
}
