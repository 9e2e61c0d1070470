// Package fdtd solves Maxwell's equations in two dimensions on Yee's staggered grid.
//
//	yonder run examples/fdtd/fdtd.go Lens ez=241x361 hx=240x361 hy=241x360 wavelength=18 steps=900 -o ez=fdtd.png
package fdtd

import "math"

// courant is the distance in cells that light travels in one step.
const courant = 0.5

// Maxwell advances the fields in a metal box of n by m cells. The electric field
// ez is at the (n+1) by (m+1) corners; hx and hy are midway between corners, so
// they are one shorter along the first and second axis. The material is given at
// the corners too, by its relative permittivity and its loss in one step.
// An antenna along the column source radiates with the given amplitude.
func Maxwell(ez, hx, hy, permittivity, loss [][]float64, source int, amplitude, wavelength float64, steps int) {
	n, m := len(hx), len(hy[0])
	phase := 0.0
	for range steps {
		for i := 0; i < n; i++ {
			for j := 0; j <= m; j++ {
				hx[i][j] -= courant * (ez[i+1][j] - ez[i][j])
			}
		}
		for i := 0; i <= n; i++ {
			for j := 0; j < m; j++ {
				hy[i][j] += courant * (ez[i][j+1] - ez[i][j])
			}
		}
		for i := 1; i < n; i++ {
			for j := 1; j < m; j++ {
				curl := (hy[i][j] - hy[i][j-1]) - (hx[i][j] - hx[i-1][j])
				ez[i][j] = (1-loss[i][j])*ez[i][j] + courant*curl/permittivity[i][j]
			}
		}
		phase += 2 * math.Pi * courant / wavelength
		for i := 1; i < n; i++ {
			ez[i][source] += amplitude * math.Sin(phase)
		}
	}
}

// Lens shines a plane wave from the left on a glass rod, which focuses it.
func Lens(ez, hx, hy, permittivity, loss [][]float64, wavelength float64, steps int) (peak float64) {
	n, m := len(hx), len(hy[0])
	lining := n / 8 // absorbs what reaches the walls
	for i := range ez {
		for j := range ez[i] {
			permittivity[i][j] = 1
			if math.Hypot(float64(i-n/2), float64(j-2*m/5)) < float64(n)/4 {
				permittivity[i][j] = 1.9
			}
			if depth := lining - min(i, n-i, j, m-j); depth > 0 {
				d := float64(depth) / float64(lining)
				loss[i][j] = 0.25 * d * d
			}
		}
	}
	Maxwell(ez, hx, hy, permittivity, loss, lining, 1, wavelength, steps)
	for _, row := range ez {
		for _, e := range row {
			peak = math.Max(peak, math.Abs(e))
		}
	}
	return peak
}
