package offload_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/dma"
	"github.com/yonder-hpc/yonder/internal/testing/dmatest"
	"github.com/yonder-hpc/yonder/internal/view"
	"github.com/yonder-hpc/yonder/offload"
)

// each visits the indices from low up to high.
func each(low, high []int, visit func(at []int)) {
	at := make([]int, len(low))
	var loop func(d int)
	loop = func(d int) {
		if d == len(at) {
			visit(at)
			return
		}
		for at[d] = low[d]; at[d] < high[d]; at[d]++ {
			loop(d + 1)
		}
	}
	loop(0)
}

// boxHash folds every cell within the ghost widths of a centre.
func boxHash(centre, ghost []int, cell func(at []int) int) (hash int) {
	low, high := slices.Clone(centre), slices.Clone(centre)
	for d, g := range ghost {
		low[d], high[d] = low[d]-g, high[d]+g+1
	}
	each(low, high, func(at []int) { hash = 31*hash + cell(at) })
	return hash
}

func TestRandomTilingsAgreeWithPlainLoops(t *testing.T) {
	dmatest.Each(t, 2, func(r *yonder.Rank, options dma.Options) error {
		random := rand.New(rand.NewPCG(options.Shuffle, 5))
		for range 30 {
			tiling, size := offload.Tiling{Buffers: random.IntN(5), Edge: offload.Edge(random.IntN(3))}, 1
			var ghost []int
			for range 1 + random.IntN(3) {
				extent := 1 + random.IntN(9)
				low := random.IntN(2)
				tiling.Shape, tiling.Tile = append(tiling.Shape, extent), append(tiling.Tile, 1+random.IntN(5))
				tiling.Low, tiling.High = append(tiling.Low, low), append(tiling.High, max(extent-random.IntN(2), low))
				ghost, size = append(ghost, random.IntN(3)), size*extent
			}
			flat := func(at []int) (i int) {
				for d, extent := range tiling.Shape {
					switch {
					case tiling.Edge == offload.Wrap:
						i = i*extent + (at[d]+2*extent)%extent
					case tiling.Edge == offload.Zero && (at[d] < 0 || at[d] >= extent):
						return -1
					default:
						i = i*extent + min(max(at[d], 0), extent-1)
					}
				}
				return i
			}
			wantSums, wantCounts := dmatest.Ramp(size, -500), dmatest.Ramp(size, 7)
			source := dma.File[int](&dmatest.File{Data: view.AsBytes(dmatest.Ramp(size, 1))}, 0, size)
			sums, readSums := far(r, wantSums)
			counts, readCounts := far(r, wantCounts)
			each(tiling.Low, tiling.High, func(at []int) {
				wantSums[flat(at)] = boxHash(at, ghost, func(at []int) int { return flat(at) + 1 })
				wantCounts[flat(at)]++
			})
			offload.Run(r, offload.Options{Workers: 1 + random.IntN(4), Queue: options}, func(w *offload.Worker) error {
				s, room := offload.NewPipeline(w, tiling), w.Available()
				in, out, both := offload.Input(s, source, ghost...), offload.Output(s, sums), offload.Update(s, counts)
				err := s.Run(func(tile offload.Tile) error {
					each(tile.Low, tile.High, func(at []int) {
						out.Data()[out.Index(at...)] = boxHash(at, ghost, func(at []int) int { return in.Data()[in.Index(at...)] })
						both.Row(at...)[0]++
					})
					return nil
				})
				expect(w.Available() == room, "the store is given back")
				return err
			})
			if err := errors.Join(dmatest.Same("sums", readSums(), wantSums), dmatest.Same("counts", readCounts(), wantCounts)); err != nil {
				return fmt.Errorf("%+v with ghosts %v: %w", tiling, ghost, err)
			}
		}
		return nil
	})
}

func TestTheNextTilesAreFetchedDuringThisOne(t *testing.T) {
	alone(t, offload.Options{}, func(w *offload.Worker) error {
		asked := make(chan int64, 8)
		file := &dmatest.File{Data: make([]byte, 8), Before: func(_ bool, offset int64) error { asked <- offset; return nil }}
		s, seen := offload.NewPipeline(w, offload.Tiling{Shape: []int{8}, Tile: []int{1}, Buffers: 3}), 0
		offload.Input(s, dma.File[byte](file, 0, 8))
		return s.Run(func(tile offload.Tile) error {
			for ; seen < min(tile.Index+3, 8); seen++ {
				expect(int(<-asked) < tile.Index+3, "no more than three tiles are held")
			}
			return nil
		})
	})
}

func TestPipelineErrorsReachTheCaller(t *testing.T) {
	alone(t, offload.Options{Store: 4096}, func(w *offload.Worker) error {
		bytes := func(n int) dma.Buffer[byte] { return dma.Slice(make([]byte, n)) }
		short := dma.File[byte](&dmatest.File{Data: make([]byte, 95)}, 0, 100)
		both := bytes(8)
		try := func(tiling offload.Tiling, in, out dma.Buffer[byte], ghost ...int) error {
			s := offload.NewPipeline(w, tiling)
			offload.Input(s, in, ghost...)
			offload.Output(s, out)
			return s.Run(func(offload.Tile) error { return nil })
		}
		for want, err := range map[string]error{
			"reading 10 bytes at offset 90":   try(offload.Chunks(100, 10), short, bytes(100)),
			"writing 10 bytes at offset 90":   try(offload.Chunks(100, 10), bytes(100), short),
			"array 1: it has 99 elements":     try(offload.Chunks(100, 10), bytes(100), bytes(99)),
			"extent 0 is not positive":        try(offload.Chunks(100, 0), bytes(100), bytes(100)),
			"need 4481 bytes":                 try(offload.Chunks(5000, 1025), bytes(5000), bytes(5000)),
			"ghost widths are [-1]":           try(offload.Chunks(1, 1), bytes(1), bytes(1), -1),
			"need 18446744073709551616 bytes": try(offload.Chunks(1, 1), bytes(1), bytes(1), 1<<62),
			"shares memory with array 0":      try(offload.Chunks(4, 2), both.Sub(0, 4), both.Sub(3, 7)),
			"array 1: it shares memory":       try(offload.Chunks(100, 10), short, short),
			"has 0 axes":                      try(offload.Tiling{}, bytes(1), bytes(1)),
			"the buffer is strided; it must":  try(offload.Chunks(1, 1), bytes(1).Strided(0), bytes(1)),
		} {
			dmatest.Says(t, err, want)
		}
		return errors.Join(try(offload.Chunks(0, 1), bytes(0), bytes(0)), try(offload.Chunks(4, 2), both.Sub(0, 4), both.Sub(4, 8)))
	})
}
