// Package acoustic propagates sound, as seismic imaging does: wave.go in three
// dimensions, and shot.go in two, with a source and receivers.
//
//	yonder run examples/acoustic/wave.go Pulse cur=96x160x240 section=160x240 steps=170 -o section=wave.png
//	yonder run examples/acoustic/shot.go Survey cur=240x360 traces=640x360 fadeZ=240 fadeX=360 -o traces=shot.png
package acoustic

import "math"

// The eighth-order second derivative reaches four cells each way.
const radius = 4

var coefficient = [radius + 1]float32{-205.0 / 72, 8.0 / 5, -1.0 / 5, 8.0 / 315, -1.0 / 560}

// Wave advances the pressure from its two latest values, prev and cur. vel holds
// (speed * time step / cell size)², which must stay below 0.2. The outer four
// layers of prev, cur and next are never written, and should be zero.
func Wave(prev, cur, next, vel [][][]float32, steps int) (out [][][]float32) {
	nz, ny, nx := len(cur), len(cur[0]), len(cur[0][0])
	for range steps {
		for z := radius; z < nz-radius; z++ {
			for y := radius; y < ny-radius; y++ {
				for x := radius; x < nx-radius; x++ {
					laplacian := 3 * coefficient[0] * cur[z][y][x]
					for r := 1; r <= radius; r++ {
						laplacian += coefficient[r] * (cur[z][y][x-r] + cur[z][y][x+r] +
							cur[z][y-r][x] + cur[z][y+r][x] +
							cur[z-r][y][x] + cur[z+r][y][x])
					}
					next[z][y][x] = 2*cur[z][y][x] - prev[z][y][x] + vel[z][y][x]*laplacian
				}
			}
		}
		prev, cur, next = cur, next, prev
	}
	return cur
}

// Pulse releases a ball of pressure above a faster layer, and copies the middle
// plane to section at the end.
func Pulse(cur, prev, next, vel [][][]float32, section [][]float32, steps int) {
	nz, ny, nx := len(cur), len(cur[0]), len(cur[0][0])
	for z := radius; z < nz-radius; z++ {
		for y := radius; y < ny-radius; y++ {
			for x := radius; x < nx-radius; x++ {
				vel[z][y][x] = 0.08
				if y > ny/2 {
					vel[z][y][x] = 0.18
				}
				dz, dy, dx := z-nz/2, y-2*ny/5, x-nx/2
				if d2 := dz*dz + dy*dy + dx*dx; d2 < 200 {
					cur[z][y][x] = float32(math.Exp(-float64(d2) / 12))
					prev[z][y][x] = cur[z][y][x]
				}
			}
		}
	}
	out := Wave(prev, cur, next, vel, steps)
	for y := range ny {
		for x := range nx {
			section[y][x] = out[nz/2][y][x]
		}
	}
}
