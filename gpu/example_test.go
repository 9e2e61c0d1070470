package gpu_test

import (
	"context"
	"fmt"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/dma"
	"github.com/yonder-hpc/yonder/gpu"
	"github.com/yonder-hpc/yonder/grid"
)

// Arrays cross to the devices once, and each exchange then moves only their
// faces. Kernels that are called on them run there too.
func Example() {
	err := yonder.Run(context.Background(), 2, func(r *yonder.Rank) error {
		u := grid.New[float32](r, 8)
		u.Fill(func(index []int) float32 { return float32(index[0]) })
		halo := grid.NewHalo(grid.Ghosts{Width: 1, Periodic: []bool{true}}, u)
		if device, err := gpu.OpenFor(r, ""); err == nil { // or else carry on with the host
			if err := grid.ToDevice(device, u); err != nil {
				return err
			}
		}
		halo.Exchange()
		if grid.ToHost(u); r.ID() == 0 {
			fmt.Println(u.Row(-1))
		}
		return nil
	})
	fmt.Println(err)
	// Output:
	// [7 0 1 2 3 4]
	// <nil>
}

// A device gathers the top row and the last column in one launch.
func ExampleAlloc() {
	err := yonder.Run(context.Background(), 1, func(r *yonder.Rank) error {
		whole := dma.Slice(make([]int32, 6))
		if device, err := gpu.OpenFor(r, ""); err == nil { // or else carry on with the host
			cells, err := gpu.Alloc[int32](device, 6)
			if err != nil {
				return err
			}
			whole = dma.Device(cells)
		}
		shape, faces := []int{2, 3}, make([]int32, 5)
		top := whole.Section(shape, dma.Range{High: 1}, dma.Range{High: 3})
		right := whole.Section(shape, dma.Range{High: 2}, dma.Range{Low: 2, High: 3})

		q := dma.NewQueue(r, dma.Options{})
		dma.Copy(q, whole, dma.Slice([]int32{1, 2, 3, 4, 5, 6}), 0)
		q.StartFenced(dma.Must(dma.NewPack(dma.Slice(faces), []dma.Buffer[int32]{top, right})), 0)
		err := q.Wait(0)
		fmt.Println(faces)
		return err
	})
	fmt.Println(err)
	// Output:
	// [1 2 3 3 6]
	// <nil>
}
