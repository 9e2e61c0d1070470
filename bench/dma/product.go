package main

import (
	"fmt"
	"time"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/gonum"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/dma"
	"github.com/yonder-hpc/yonder/examples/cannon/matmul"
)

const side = 2048

// timeProduct times the second of two products, on small integers so that every
// contender's result is exact.
func timeProduct(multiply func(c, a, b []float32)) {
	a, b, c := make([]float32, side*side), make([]float32, side*side), make([]float32, side*side)
	for i := range a {
		a[i], b[i] = float32(noise(i)%16), float32(noise(side*side+i)%16)
	}
	multiply(c, a, b)
	clear(c)
	start := time.Now()
	multiply(c, a, b)
	fmt.Println("product-2048", time.Since(start).Seconds(), digest(c))
}

func gonumProduct(*yonder.Rank) {
	timeProduct(func(c, a, b []float32) {
		gonum.Implementation{}.Sgemm(blas.NoTrans, blas.NoTrans, side, side, side, 1, a, side, b, side, 1, c, side)
	})
}

// cannonProduct runs on one rank, the largest square on two cores.
func cannonProduct(r *yonder.Rank) {
	plan, err := matmul.NewPlan(r, side, side, side, matmul.DefaultTile, dma.Options{})
	must(err)
	square := func(cells []float32) matmul.Matrix {
		return matmul.Matrix{Data: dma.Slice(cells), Rows: side, Cols: side}
	}
	timeProduct(func(c, a, b []float32) { must(plan.Multiply(square(c), square(a), square(b))) })
}
