// Package heat3d diffuses heat through a block, with a 7-point stencil in float32.
//
//	yonder run examples/heat3d/heat3d.go Quench u=64x192x288 section=192x288 k=0.15 steps=300 -o section=heat3d.png
package heat3d

// Heat takes explicit time steps, which are stable for k up to 1/6. The faces
// of the block keep their temperature, and must be the same in u and next.
func Heat(u, next [][][]float32, k float32, steps int) (out [][][]float32) {
	nz, ny, nx := len(u), len(u[0]), len(u[0][0])
	for step := 0; step < steps; step++ {
		for z := 1; z < nz-1; z++ {
			for y := 1; y < ny-1; y++ {
				for x := 1; x < nx-1; x++ {
					around := u[z-1][y][x] + u[z+1][y][x] + u[z][y-1][x] + u[z][y+1][x] + u[z][y][x-1] + u[z][y][x+1]
					next[z][y][x] = u[z][y][x] + k*(around-6*u[z][y][x])
				}
			}
		}
		u, next = next, u
	}
	return u
}

// Quench lets a lattice of hot bars cool in a cold bath. It copies the middle
// plane to section, and returns the highest temperature left.
func Quench(u, next [][][]float32, section [][]float32, k float32, steps int) (hottest float32) {
	const pitch = 96
	nz, ny, nx := len(u), len(u[0]), len(u[0][0])
	for z := nz / 4; z < 3*nz/4; z++ {
		for y := 1; y < ny-1; y++ {
			for x := 1; x < nx-1; x++ {
				if onBar(y%pitch) || onBar(x%pitch) {
					u[z][y][x] = 1
				}
			}
		}
	}
	u = Heat(u, next, k, steps)
	for y := range section {
		copy(section[y], u[nz/2][y])
	}
	for _, plane := range u {
		for _, row := range plane {
			for _, t := range row {
				hottest = max(hottest, t)
			}
		}
	}
	return hottest
}

func onBar(offset int) bool { return 38 <= offset && offset < 58 }
