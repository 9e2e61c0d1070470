package main

// Smooth applies a periodic five-point filter. The Go compiler builds this file
// for the serial check, and package stencil compiles it for the ranks.
func Smooth(u, next [][]float64, passes int) [][]float64 {
	n, m := len(u), len(u[0])
	for range passes {
		for i := range n {
			for j := range m {
				// The weights are powers of two, so fusing could not change the bits.
				next[i][j] = 0.5*u[i][j] + 0.125*(u[(i+n-1)%n][j]+u[(i+1)%n][j]+u[i][(j+m-1)%m]+u[i][(j+1)%m])
			}
		}
		u, next = next, u
	}
	return u
}
