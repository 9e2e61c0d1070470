// Package grayscott grows the patterns of the Gray-Scott reaction, U + 2V -> 3V, on a torus.
//
//	yonder run examples/grayscott/grayscott.go Grow u=240x360 p.Du=0.16 p.Dv=0.08 p.Feed=0.055 p.Kill=0.062 steps=10000 -o pattern=grayscott.png
package grayscott

// Params are rates, for a time step and a cell of size 1.
type Params struct {
	Du, Dv float32 // diffusion
	Feed   float32 // supplies U, and drains both
	Kill   float32 // drains V further
}

// React advances the concentrations u and v.
func React(u, v, uNext, vNext [][]float32, p Params, steps int) (uOut, vOut [][]float32) {
	for t := 0; t < steps; t++ {
		for i := range u {
			for j := range u[i] {
				a, b := u[i][j], v[i][j]
				reaction := a * b * b
				uNext[i][j] = a + p.Du*laplacian(u, i, j) - reaction + p.Feed*(1-a)
				vNext[i][j] = b + p.Dv*laplacian(v, i, j) + reaction - (p.Feed+p.Kill)*b
			}
		}
		u, uNext = uNext, u
		v, vNext = vNext, v
	}
	return u, v
}

func laplacian(a [][]float32, i, j int) float32 {
	n, m := len(a), len(a[0])
	return a[wrap(i-1, n)][j] + a[wrap(i+1, n)][j] + a[i][wrap(j-1, m)] + a[i][wrap(j+1, m)] - 4*a[i][j]
}

func wrap(i, n int) int { return (i + n) % n }

// Grow drops a few specks of V into a dish of U, and returns V at the end.
func Grow(u, v, uNext, vNext [][]float32, p Params, steps int) (pattern [][]float32) {
	const specks, side = 7, 8
	n, m := len(u), len(u[0])
	for i := range n {
		for j := range m {
			u[i][j], v[i][j] = 1, 0
		}
	}
	for s := 1; s <= specks; s++ {
		top, left := (s*s*37)%(n-side), (s*m/specks+s*s*5)%(m-side)
		for i := top; i < top+side; i++ {
			for j := left; j < left+side; j++ {
				u[i][j], v[i][j] = 0.5, 0.25
			}
		}
	}
	_, pattern = React(u, v, uNext, vNext, p, steps)
	return pattern
}
