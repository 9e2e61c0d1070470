// Package heat diffuses heat through a plate whose edges keep their temperature.
//
//	yonder run examples/heat/heat.go Burners u=240x360 k=0.2 steps=1000 -o out=burners.png
//
// Heat itself starts from a file, such as the one that ./plate writes:
//
//	yonder run examples/heat/heat.go Heat u=examples/heat/plate.npy next=examples/heat/plate.npy k=0.2 steps=1000 -o out=heat.png
package heat

// Heat takes explicit time steps, which are stable for k up to 0.25. The edges
// of next must equal those of u. The energy is the sum of the squares of out.
func Heat(u, next [][]float64, k float64, steps int) (out [][]float64, energy float64) {
	n, m := len(u), len(u[0])
	for range steps {
		for i := 1; i < n-1; i++ {
			for j := 1; j < m-1; j++ {
				next[i][j] = u[i][j] + k*(u[i-1][j]+u[i+1][j]+u[i][j-1]+u[i][j+1]-4*u[i][j])
			}
		}
		u, next = next, u
	}
	for i := range n {
		for j := range m {
			energy += u[i][j] * u[i][j]
		}
	}
	return u, energy
}

// Burners warms two discs on a cold plate and lets them cool.
func Burners(u, next [][]float64, k float64, steps int) (out [][]float64, energy float64) {
	n, m := len(u), len(u[0])
	for i := range n {
		for j := range m {
			t := 0.0
			if inDisc(i-n/2, j-m/3, n/4) {
				t = 1
			} else if inDisc(i-n/3, j-3*m/4, n/6) {
				t = 0.8
			}
			u[i][j], next[i][j] = t, t
		}
	}
	return Heat(u, next, k, steps)
}

func inDisc(y, x, radius int) bool { return y*y+x*x < radius*radius }
