package stencil_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/grid"
	"github.com/yonder-hpc/yonder/stencil"
)

// A program usually keeps its kernel in a file of its own, and embeds that.
const diffusion = `package ring

func Diffuse(u, next []float64, k float64, steps int) (out []float64, total float64) {
	n := len(u)
	for range steps {
		for i := range u {
			next[i] = u[i] + k*(u[(i+n-1)%n]-2*u[i]+u[(i+1)%n])
		}
		u, next = next, u
	}
	for _, x := range u {
		total += x
	}
	return u, total
}`

func ExampleKernel_Call() {
	diffuse, err := stencil.Compile("ring.go", []byte(diffusion), "Diffuse")
	if err != nil {
		log.Fatal(err)
	}
	err = yonder.Run(context.Background(), 3, func(r *yonder.Rank) error {
		u := grid.New[float64](r, 8)
		u.Fill(func(i []int) float64 { return float64(64 * max(1-i[0], 0)) })
		results, err := diffuse.Call(r, u, grid.Aligned[float64](u), 0.25, 3)
		if err != nil {
			return err
		}
		if cells := results[0].(*grid.Array[float64]).Gather(0); r.ID() == 0 {
			fmt.Println(cells, results[1])
		}
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: [20 15 6 1 0 1 6 15] 64
}

func ExampleKernel_CallLocal() {
	diffuse, err := stencil.Compile("ring.go", []byte(diffusion), "Diffuse")
	if err != nil {
		log.Fatal(err)
	}
	// With no steps this is just a sum, which is exact. Go's own code gives 1.
	results, err := diffuse.CallLocal([]float64{1e16, 1, -1e16, 1}, make([]float64, 4), 0.25, 0)
	fmt.Println(results[1], err)
	// Output: 2 <nil>
}

func ExampleKernel_With() {
	diffuse, err := stencil.Compile("ring.go", []byte(diffusion), "Diffuse")
	if err == nil {
		diffuse, err = diffuse.With(stencil.Options{Engine: "portable", Threads: 1})
	}
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(diffuse.CallLocal([]float64{0, 4, 0, 0}, make([]float64, 4), 0.25, 1))
	// Output: [[1 2 1 0] 4] <nil>
}

func ExampleError() {
	diffuse, err := stencil.Compile("ring.go", []byte(diffusion), "Diffuse")
	if err != nil {
		log.Fatal(err)
	}
	_, err = diffuse.CallLocal(make([]float64, 8), make([]float64, 5), 0.25, 1)
	if refusal, ok := errors.AsType[*stencil.Error](err); ok {
		fmt.Println("line", refusal.Pos.Line)
		fmt.Println(refusal.Reason)
	}
	// Output:
	// line 7
	// index 5 is out of range for next, whose length there is 5
}
