package offload_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/dma"
	"github.com/yonder-hpc/yonder/grid"
	"github.com/yonder-hpc/yonder/offload"
)

func ExamplePipeline() {
	values, sums := []int{1, 2, 3, 4, 5, 6, 7}, make([]int, 7)
	err := yonder.Run(context.Background(), 1, func(r *yonder.Rank) error {
		offload.Run(r, offload.Options{Workers: 2}, func(w *offload.Worker) error {
			p := offload.NewPipeline(w, offload.Chunks(len(values), 3))
			in := offload.Input(p, dma.Slice(values), 1) // one ghost cell at each end
			out := offload.Output(p, dma.Slice(sums))
			return p.Run(func(offload.Tile) error {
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

// onRanks stands in for yonder.Main.
func onRanks(n int, body func(*yonder.Rank) error) {
	if err := yonder.Run(context.Background(), n, body); err != nil {
		log.Fatal(err)
	}
}

// blur averages the rows of an image that need not fit in memory.
func blur(r *yonder.Rank, to, from string) error {
	image, err := offload.OpenArray[float32](from)
	if err != nil {
		return err
	}
	defer image.Close()
	shape := image.Shape()
	tiling := offload.Tiling{Shape: shape, Tile: []int{2, shape[1]}, Edge: offload.Clamp, Among: offload.Ranks}
	return offload.WriteArray(r, to, shape, func(blurred dma.Buffer[float32]) error {
		offload.Run(r, offload.Options{Workers: 2, Store: 4 << 20}, func(w *offload.Worker) error {
			p := offload.NewPipeline(w, tiling)
			in, out := offload.Input(p, image.Buffer(), 1, 0), offload.Output(p, blurred)
			return p.Run(func(t offload.Tile) error {
				for i := t.Low[0]; i < t.High[0]; i++ {
					above, here, below, row := in.Row(i-1, 0), in.Row(i, 0), in.Row(i+1, 0), out.Row(i, 0)
					for j := range row {
						row[j] = (above[j] + here[j] + below[j]) / 3
					}
				}
				return nil
			})
		})
		return nil
	})
}

func ExampleWriteArray() {
	dir, err := os.MkdirTemp("", "blur")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "image.npy")
	onRanks(2, func(r *yonder.Rank) error {
		image := grid.New[float32](r, 5, 2)
		image.Fill(func(i []int) float32 { return float32(3 * i[0] * i[1]) })
		if err := errors.Join(image.Save(path), blur(r, path, path), image.Load(path)); err != nil {
			return err
		}
		if cells := image.Gather(0); r.ID() == 0 {
			fmt.Println(cells)
		}
		return nil
	})
	// Output: [0 1 0 3 0 6 0 9 0 11]
}

// A worker squares what comes to its inbox.
func ExampleStart() {
	onRanks(1, func(r *yonder.Rank) error {
		group := offload.Start(r, offload.Options{}, func(w *offload.Worker) error {
			for v, ok := w.Inbox().Recv(); ok; v, ok = w.Inbox().Recv() {
				w.Outbox().Send(v * v)
			}
			return nil
		})
		group.Inbox(0).Send(12)
		fmt.Println(group.Outbox(0).Recv())
		group.Wait()
		return nil
	})
	// Output: 144 true
}

func ExampleCache() {
	primes := dma.Slice([]int32{2, 3, 5, 7, 11, 13, 17, 19})
	onRanks(1, func(r *yonder.Rank) error {
		offload.Run(r, offload.Options{}, func(w *offload.Worker) error {
			cache, err := offload.NewCache(w, primes, offload.CacheOptions{Line: 4, Lines: 1})
			if err != nil {
				return err
			}
			fmt.Println(cache.Get(5))
			fmt.Println(cache.Get(6))
			fmt.Printf("%+v\n", cache.Stats())
			return cache.Close()
		})
		return nil
	})
	// Output:
	// 13 <nil>
	// 17 <nil>
	// {Hits:1 Misses:1 WriteBacks:0}
}
