// Package multigrid solves Poisson's equation by V-cycles with red-black smoothing.
//
//	yonder run examples/multigrid/multigrid.go Charges u=257x385 tolerance=1e-9 -o u=multigrid.png
package multigrid

import "math"

// Solve runs V-cycles on u until 4u less its four neighbours is within tolerance
// of f at every interior point. The edges of u are the boundary values. The grid
// is halved while both extents are odd, so one more than a multiple of a large
// power of two converges fastest.
func Solve(u, f [][]float64, tolerance float64, limit int) (cycles int, worst float64) {
	r := newGrid(len(u), len(u[0]))
	for {
		residual(r, u, f)
		worst = 0
		for _, row := range r {
			for _, v := range row {
				if a := math.Abs(v); a > worst {
					worst = a
				}
			}
		}
		if worst <= tolerance || cycles == limit {
			return cycles, worst
		}
		cycle(u, f, r)
		cycles++
	}
}

// cycle is one V-cycle, with r as scratch space.
func cycle(u, f, r [][]float64) {
	n, m := len(u), len(u[0])
	if n%2 == 0 || m%2 == 0 || min(n, m) <= 5 {
		smooth(u, f, 20)
		return
	}
	nc, mc := n/2+1, m/2+1
	correction, coarseF := newGrid(nc, mc), newGrid(nc, mc)

	smooth(u, f, 2)
	residual(r, u, f)
	restrict(coarseF, r)
	cycle(correction, coarseF, newGrid(nc, mc))
	interpolate(u, correction)
	smooth(u, f, 2)
}

// smooth does Gauss-Seidel sweeps in place: first the red squares of a
// chessboard, then the black, whose neighbours are all red.
func smooth(u, f [][]float64, sweeps int) {
	for range sweeps {
		for colour := range 2 {
			for i := 1; i < len(u)-1; i++ {
				for j := 1 + (i+colour)%2; j < len(u[i])-1; j += 2 {
					u[i][j] = 0.25 * (f[i][j] + u[i-1][j] + u[i+1][j] + u[i][j-1] + u[i][j+1])
				}
			}
		}
	}
}

func residual(r, u, f [][]float64) {
	for i := 1; i < len(u)-1; i++ {
		for j := 1; j < len(u[i])-1; j++ {
			r[i][j] = f[i][j] - (4*u[i][j] - u[i-1][j] - u[i+1][j] - u[i][j-1] - u[i][j+1])
		}
	}
}

// restrict averages by full weighting, times 4 for the coarse cell's area.
func restrict(coarse, fine [][]float64) {
	for i := 1; i < len(coarse)-1; i++ {
		for j := 1; j < len(coarse[i])-1; j++ {
			y, x := 2*i, 2*j
			sides := fine[y-1][x] + fine[y+1][x] + fine[y][x-1] + fine[y][x+1]
			corners := fine[y-1][x-1] + fine[y-1][x+1] + fine[y+1][x-1] + fine[y+1][x+1]
			coarse[i][j] = fine[y][x] + sides/2 + corners/4
		}
	}
}

// interpolate adds the bilinear interpolant of coarse to fine.
func interpolate(fine, coarse [][]float64) {
	for i := range len(coarse) - 1 {
		for j := range len(coarse[i]) - 1 {
			a, b, c, d := coarse[i][j], coarse[i][j+1], coarse[i+1][j], coarse[i+1][j+1]
			fine[2*i][2*j] += a
			fine[2*i][2*j+1] += (a + b) / 2
			fine[2*i+1][2*j] += (a + c) / 2
			fine[2*i+1][2*j+1] += (a + b + c + d) / 4
		}
	}
}

func newGrid(n, m int) [][]float64 {
	g := make([][]float64, n)
	for i := 0; i < n; i++ {
		g[i] = make([]float64, m)
	}
	return g
}

// Charges finds the potential u of a ring of six charged discs, of alternating sign.
func Charges(u, f [][]float64, tolerance float64) (cycles int, worst float64) {
	n, m := len(u), len(u[0])
	radius, charge := n/12, 0.01
	for k := range 6 {
		angle := float64(k) * math.Pi / 3
		y, x := n/2+int(0.27*float64(n)*math.Sin(angle)), m/2+int(0.27*float64(m)*math.Cos(angle))
		for i := y - radius; i <= y+radius; i++ {
			for j := x - radius; j <= x+radius; j++ {
				if (i-y)*(i-y)+(j-x)*(j-x) <= radius*radius {
					f[i][j] = charge
				}
			}
		}
		charge = -charge
	}
	return Solve(u, f, tolerance, 50)
}
