package offload_test

import (
	"context"
	"fmt"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/dma"
	"github.com/yonder-hpc/yonder/offload"
)

func ExamplePipeline() {
	values, sums := []int{1, 2, 3, 4, 5, 6, 7}, make([]int, 7)
	err := yonder.Run(context.Background(), 1, func(r *yonder.Rank) error {
		offload.Run(r, offload.Options{Workers: 2}, func(w *offload.Worker) error {
			s := offload.NewPipeline(w, offload.Chunks(len(values), 3))
			in := offload.Input(s, dma.Slice(values), 1) // one ghost cell at each end
			out := offload.Output(s, dma.Slice(sums))
			return s.Run(func(offload.Tile) error {
				x := in.Data()
				for i := range out.Data() {
					out.Data()[i] = x[i] + x[i+1] + x[i+2]
				}
				return nil
			})
		})
		return nil
	})
	fmt.Println(sums, err)
	// Output: [3 6 9 12 15 18 13] <nil>
}
