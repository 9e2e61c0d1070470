// Package cg solves Poisson's equation by conjugate gradients, without storing the matrix.
//
//	yonder run examples/cg/cg.go Capacitor x=240x360 tolerance=1e-8 -o x=cg.png
package cg

import "math"

// Solve improves x until 4x less its four neighbours equals b in the interior,
// with the residual's norm reduced by the factor tolerance. The edges of x are
// the boundary values.
func Solve(x, b [][]float64, tolerance float64, limit int) (iterations int, residual float64) {
	n, m := len(x), len(x[0])
	r, p, ap := zeros(n, m), zeros(n, m), zeros(n, m)

	apply(ap, x)
	for i := 1; i < n-1; i++ {
		for j := 1; j < m-1; j++ {
			r[i][j] = b[i][j] - ap[i][j]
		}
		copy(p[i], r[i])
	}

	rr := dot(r, r)
	goal := tolerance * tolerance * rr
	for ; iterations < limit && rr > goal; iterations++ {
		apply(ap, p)
		alpha := rr / dot(p, ap)
		addScaled(x, alpha, p)
		addScaled(r, -alpha, ap)
		previous := rr
		rr = dot(r, r)
		beta := rr / previous
		for i, row := range p {
			for j := range row {
				row[j] = r[i][j] + beta*row[j]
			}
		}
	}
	return iterations, math.Sqrt(rr)
}

func zeros(n, m int) [][]float64 {
	a := make([][]float64, n)
	for i := range a {
		a[i] = make([]float64, m)
	}
	return a
}

// apply multiplies v by the matrix.
func apply(dst, v [][]float64) {
	for i := 1; i < len(v)-1; i++ {
		up, row, down := v[i-1], v[i], v[i+1]
		for j := 1; j < len(row)-1; j++ {
			dst[i][j] = 4*row[j] - up[j] - down[j] - row[j-1] - row[j+1]
		}
	}
}

func dot(a, b [][]float64) float64 {
	var sum float64
	for i, row := range a {
		for j, v := range row {
			sum += v * b[i][j]
		}
	}
	return sum
}

func addScaled(dst [][]float64, alpha float64, v [][]float64) {
	for i := range dst {
		for j := range dst[i] {
			dst[i][j] += alpha * v[i][j]
		}
	}
}

// Capacitor finds the potential x around two oppositely charged plates in an earthed box.
func Capacitor(x, b [][]float64, tolerance float64) (iterations int, residual float64) {
	n, m := len(x), len(x[0])
	for j := m / 4; j < 3*m/4; j++ {
		b[2*n/5][j] = 1
		b[3*n/5][j] = -1
	}
	return Solve(x, b, tolerance, n*m)
}
