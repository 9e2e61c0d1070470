// Package lbm simulates flow past an obstacle by the lattice Boltzmann method,
// with nine velocities in two dimensions (D2Q9).
//
//	yonder run examples/lbm/lbm.go Cylinder f=9x160x480 solid=160x480 inflow=0.1 reynolds=120 steps=9000 -o speed=lbm.png
package lbm

import "math"

// The lattice velocities: at rest, along the axes, and along the diagonals.
var (
	cx       = [9]int{0, 1, 0, -1, 0, 1, -1, -1, 1}
	cy       = [9]int{0, 0, 1, 0, -1, 1, 1, -1, -1}
	opposite = [9]int{0, 3, 4, 1, 2, 7, 8, 5, 6}
	weight   = [9]float32{4.0 / 9, 1.0 / 9, 1.0 / 9, 1.0 / 9, 1.0 / 9, 1.0 / 36, 1.0 / 36, 1.0 / 36, 1.0 / 36}
)

// Flow streams and collides the populations f[q][y][x], for a viscosity of
// (1/omega - 1/2)/3. The first column is the inlet, which never changes and must
// be the same in next. The last is the outlet. The top joins the bottom.
func Flow(f, next [][][]float32, solid [][]bool, omega float32, steps int) (out [][][]float32) {
	ny, nx := len(solid), len(solid[0])
	for range steps {
		for y := range ny {
			for x := 1; x < nx-1; x++ {
				var cell [9]float32
				for q := range cell {
					cell[q] = f[q][(y-cy[q]+ny)%ny][x-cx[q]]
				}
				if solid[y][x] {
					for q := range cell {
						next[q][y][x] = cell[opposite[q]]
					}
					continue
				}
				rho, ux, uy := moments(cell)
				for q, v := range cell {
					next[q][y][x] = v + omega*(equilibrium(q, rho, ux, uy)-v)
				}
			}
		}
		for q := range 9 {
			for y := range ny {
				next[q][y][nx-1] = next[q][y][nx-2]
			}
		}
		f, next = next, f
	}
	return f
}

// moments returns a cell's density and velocity.
func moments(cell [9]float32) (rho, ux, uy float32) {
	for q, v := range cell {
		rho += v
		ux += float32(cx[q]) * v
		uy += float32(cy[q]) * v
	}
	return rho, ux / rho, uy / rho
}

func equilibrium(q int, rho, ux, uy float32) float32 {
	cu := 3 * (float32(cx[q])*ux + float32(cy[q])*uy)
	return weight[q] * rho * (1 + cu + 0.5*cu*cu - 1.5*(ux*ux+uy*uy))
}

// Cylinder puts a cylinder in a steady stream, and leaves the fluid's speed in speed.
func Cylinder(f, next [][][]float32, solid [][]bool, speed [][]float32, inflow, reynolds float32, steps int) (fastest float32) {
	ny, nx := len(solid), len(solid[0])
	radius := ny / 12
	for y := range ny {
		for x := range nx {
			dy, dx := y-ny/2, x-nx/6
			solid[y][x] = dx*dx+dy*dy <= radius*radius
			var drift float32 // breaks the symmetry, so that vortices are shed early
			if dx > 0 && dx < 4*radius {
				drift = inflow / 4
			}
			for q := range 9 {
				f[q][y][x] = equilibrium(q, 1, inflow, drift)
				next[q][y][x] = f[q][y][x]
			}
		}
	}

	viscosity := inflow * float32(2*radius) / reynolds
	f = Flow(f, next, solid, 1/(3*viscosity+0.5), steps)

	for y := range ny {
		for x := range nx {
			speed[y][x] = 0
			if !solid[y][x] {
				var cell [9]float32
				for q := range cell {
					cell[q] = f[q][y][x]
				}
				_, ux, uy := moments(cell)
				speed[y][x] = float32(math.Sqrt(float64(ux*ux + uy*uy)))
			}
			if speed[y][x] > fastest {
				fastest = speed[y][x]
			}
		}
	}
	return fastest
}
