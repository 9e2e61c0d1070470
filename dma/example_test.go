package dma_test

import (
	"context"
	"fmt"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/dma"
)

// Rank 0 puts a column of its matrix, upside down, on rank 1.
func Example() {
	err := yonder.Run(context.Background(), 2, func(r *yonder.Rank) error {
		ghosts, arrived := yonder.Alloc[int](r, 3), yonder.NewSignal(r)
		if r.ID() == 1 {
			arrived.Wait(1)
			fmt.Println(ghosts.Local())
			return nil
		}
		matrix := dma.Slice([]int{1, 2, 3, 4, 5, 6, 7, 8, 9})
		column := matrix.Strided(8, dma.Axis{Count: 3, Stride: -3})
		put := dma.Must(dma.NewCopy(dma.Remote(ghosts, 1), column))
		q := dma.NewQueue(r, dma.Options{})
		q.Start(dma.Must(put.Signal(nil, arrived)), 0)
		return q.Wait(0)
	})
	fmt.Println(err)
	// Output:
	// [9 6 3]
	// <nil>
}

func ExampleLimits() {
	d := dma.Must(dma.NewCopy(dma.Slice(make([]byte, 40000)), dma.Slice(make([]byte, 40000))))
	fmt.Println(dma.Cell().Check(d))
	// Output: the Cell's transfer size rule is broken: the number of bytes is 40000, and the limit is 16384
}
