package main

import (
	"bytes"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/dma"
	"github.com/yonder-hpc/yonder/internal/view"
	"github.com/yonder-hpc/yonder/offload"
)

// A slowSource sleeps before each read, and adds up how long for.
type slowSource struct {
	io.ReaderAt
	slept atomic.Int64
}

func (s *slowSource) ReadAt(p []byte, offset int64) (int, error) {
	start := time.Now()
	time.Sleep(2 * time.Millisecond)
	s.slept.Add(int64(time.Since(start)))
	return s.ReaderAt.ReadAt(p, offset)
}

// hiding prints the source's delay for a chunk, and how much of it the worker
// still loses when it computes on each chunk for as long.
func hiding(r *yonder.Rank) {
	const chunks, chunk = 100, 4096
	data := noisy(chunks * chunk)
	offload.Run(r, offload.Options{}, func(w *offload.Worker) error {
		source := &slowSource{ReaderAt: bytes.NewReader(view.AsBytes(data))}
		pass := func(buffers int, compute time.Duration) (lost time.Duration) {
			tiling := offload.Chunks(len(data), chunk)
			tiling.Buffers = buffers
			tiles := offload.NewPipeline(w, tiling)
			in := offload.Input(tiles, dma.File[uint64](source, 0, len(data)))
			start, computed := time.Now(), time.Duration(0)
			must(tiles.Run(func(t offload.Tile) error {
				began, want := time.Now(), digest(data[t.Low[0]:t.High[0]])
				for time.Since(began) < compute {
					if digest(in.Data()) != want {
						return fmt.Errorf("chunk %d is wrong", t.Index)
					}
				}
				computed += time.Since(began)
				return nil
			}))
			return (time.Since(start) - computed) / chunks
		}
		pass(1, 0)
		delay := time.Duration(source.slept.Load()) / chunks
		fmt.Println("delay", delay.Seconds())
		fmt.Println("lost", pass(2, delay).Seconds())
		return nil
	})
}
