package acoustic

import (
	"math"
	"slices"
	"testing"

	"github.com/yonder-hpc/yonder/internal/testing/nested"
)

// An eighth-order Laplacian is exact for z² + y² + x², so from rest the pressure
// there gains 6 vel (1 + 2 + ... + steps), until news arrives from the rim.
func TestWaveAccelerates(t *testing.T) {
	const steps, vel = 3, 0.125
	const n = 2*radius*steps + 1
	bowl := func() [][][]float32 {
		a := nested.Zeros[[][][]float32](n, n, n)
		for z := range n {
			for y := range n {
				for x := range n {
					a[z][y][x] = float32((z-n/2)*(z-n/2) + (y-n/2)*(y-n/2) + (x-n/2)*(x-n/2))
				}
			}
		}
		return a
	}
	out := Wave(bowl(), bowl(), bowl(), nested.Random[[][][]float32](0, vel, vel, n, n, n), steps)
	if got, want := out[n/2][n/2][n/2], 6*vel*steps*(steps+1)/2; !(math.Abs(float64(got)-want) < 1e-4) {
		t.Errorf("the pressure at the centre = %v, want %v", got, want)
	}
}

func TestShotTravelsAtTheSpeedOfSound(t *testing.T) {
	const nz, nx, steps, speed, near, far = 101, 131, 200, 0.5, 60, 100
	traces := nested.Zeros[[][]float32](steps, nx)
	Shot(nested.Zeros[[][]float32](nz, nx), nested.Zeros[[][]float32](nz, nx),
		nested.Random[[][]float32](0, speed*speed, speed*speed, nz, nx), traces,
		slices.Repeat([]float32{1}, nz), slices.Repeat([]float32{1}, nx),
		Geometry{SourceZ: nz / 2, SourceX: 40, ReceiverZ: nz / 2, Period: 30})
	arrival := func(x int) (loudest int) {
		for step := range traces {
			if traces[step][x] > traces[loudest][x] {
				loudest = step
			}
		}
		return loudest
	}
	if got, want := arrival(far)-arrival(near), (far-near)/speed; math.Abs(float64(got)-want) > 1 {
		t.Errorf("the peak took %d steps between two receivers, want %v", got, want)
	}
}
