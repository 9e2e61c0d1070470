// Stencil1d calls a one-dimensional kernel on distributed arrays from a Go program.
//
//	go run ./examples/stencil1d
//
// The command does the same with no program:
//
//	yonder run examples/stencil1d/kernel.go Ramp x=256 y=257
package main

import (
	_ "embed"
	"fmt"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/grid"
	"github.com/yonder-hpc/yonder/stencil"
)

//go:embed kernel.go
var source []byte

const (
	n            = 256
	sumOfSquares = (n - 1) * n * (2*n - 1) / 6
)

func main() { yonder.Main(run) }

func run(r *yonder.Rank) error {
	smooth, err := stencil.Compile("kernel.go", source, "Smooth")
	if err != nil {
		return err
	}
	x, y := grid.New[float32](r, n), grid.New[float32](r, n+1)
	y.Fill(func(index []int) float32 { return float32(index[0]) })

	results, err := smooth.Call(r, x, y)
	if err != nil {
		return err
	}

	for i, v := range x.AllGather() {
		if v != float32(i) {
			return fmt.Errorf("x[%d] = %v, want %d", i, v, i)
		}
	}
	e := results[0].(float32)
	if e != sumOfSquares {
		return fmt.Errorf("e = %.0f, want %d", e, sumOfSquares)
	}
	if r.ID() == 0 {
		fmt.Printf("e = %.0f\n", e)
	}
	return nil
}
