package lbm

import (
	"math"
	"testing"

	"github.com/yonder-hpc/yonder/internal/testing/nested"
)

// A shear wave of wavenumber k decays as exp(-viscosity k² t), until sound arrives from the ends.
func TestViscosity(t *testing.T) {
	const ny, nx, omega, amplitude, steps = 32, 161, 1.25, 0.01, 70
	const k, viscosity = 2 * math.Pi / ny, (1/omega - 0.5) / 3
	shear := func() [][][]float32 {
		f := nested.Zeros[[][][]float32](9, ny, nx)
		for q := range f {
			for y := range ny {
				for x := range nx {
					f[q][y][x] = equilibrium(q, 1, float32(amplitude*math.Sin(k*float64(y))), 0)
				}
			}
		}
		return f
	}
	f := Flow(shear(), shear(), nested.Zeros[[][]bool](ny, nx), omega, steps)
	var cell [9]float32
	for q := range cell {
		cell[q] = f[q][ny/4][nx/2]
	}
	_, ux, _ := moments(cell)
	if want := amplitude * math.Exp(-viscosity*k*k*steps); !(math.Abs(float64(ux)/want-1) < 0.01) {
		t.Errorf("the crest moves at %v, want %v", ux, want)
	}
}
