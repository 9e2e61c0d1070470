// Package himeno is Ryutaro Himeno's benchmark: Jacobi sweeps of a 19-point
// pressure equation in float32. The arrays keep the benchmark's names. Size S is
// 64x64x128, and size M is 128x128x256.
//
//	yonder run examples/himeno/himeno.go Benchmark a=4x64x64x128 b=3x64x64x128 c=3x64x64x128 p=64x64x128 sweeps=3
package himeno

const omega = 0.8

// Jacobi relaxes p until the residual gosa falls below the tolerance, or the
// sweeps run out.
func Jacobi(a, b, c [][][][]float32, p, bnd, wrk1, wrk2 [][][]float32, tolerance float32, sweeps int) (gosa float32, done int) {
	imax, jmax, kmax := len(p)-1, len(p[0])-1, len(p[0][0])-1
	for done < sweeps {
		gosa = 0
		for i := 1; i < imax; i++ {
			for j := 1; j < jmax; j++ {
				for k := 1; k < kmax; k++ {
					s0 := a[0][i][j][k]*p[i+1][j][k] +
						a[1][i][j][k]*p[i][j+1][k] +
						a[2][i][j][k]*p[i][j][k+1] +
						b[0][i][j][k]*(p[i+1][j+1][k]-p[i+1][j-1][k]-p[i-1][j+1][k]+p[i-1][j-1][k]) +
						b[1][i][j][k]*(p[i][j+1][k+1]-p[i][j-1][k+1]-p[i][j+1][k-1]+p[i][j-1][k-1]) +
						b[2][i][j][k]*(p[i+1][j][k+1]-p[i-1][j][k+1]-p[i+1][j][k-1]+p[i-1][j][k-1]) +
						c[0][i][j][k]*p[i-1][j][k] +
						c[1][i][j][k]*p[i][j-1][k] +
						c[2][i][j][k]*p[i][j][k-1] +
						wrk1[i][j][k]
					ss := (s0*a[3][i][j][k] - p[i][j][k]) * bnd[i][j][k]
					gosa += ss * ss
					wrk2[i][j][k] = p[i][j][k] + omega*ss
				}
			}
		}
		for i := 1; i < imax; i++ {
			for j := 1; j < jmax; j++ {
				for k := 1; k < kmax; k++ {
					p[i][j][k] = wrk2[i][j][k]
				}
			}
		}
		done++
		if gosa < tolerance {
			break
		}
	}
	return gosa, done
}

// Benchmark sets up the benchmark's own problem, and returns the residual of the last sweep.
func Benchmark(a, b, c [][][][]float32, p, bnd, wrk1, wrk2 [][][]float32, sweeps int) (gosa float32) {
	last := len(p) - 1
	for i := range p {
		for j := range p[i] {
			for k := range p[i][j] {
				for axis := range 3 {
					a[axis][i][j][k] = 1
					b[axis][i][j][k] = 0
					c[axis][i][j][k] = 1
				}
				a[3][i][j][k] = 1.0 / 6
				p[i][j][k] = float32(i*i) / float32(last*last)
				bnd[i][j][k] = 1
				wrk1[i][j][k] = 0
			}
		}
	}
	gosa, _ = Jacobi(a, b, c, p, bnd, wrk1, wrk2, 0, sweeps)
	return gosa
}
