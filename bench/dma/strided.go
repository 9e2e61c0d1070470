package main

import (
	"fmt"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/dma"
)

// stridedPuts has the layouts of peers/dma_mpi.c.
func stridedPuts(r *yonder.Rank) {
	const rows, mostPitch = 8192, 24
	q, source, target := dma.NewQueue(r, dma.Options{}), noisy(rows*mostPitch), yonder.Alloc[uint64](r, rows*mostPitch)
	for _, c := range []struct {
		name        string
		row, pitch  int
		denseSource bool
	}{
		{"8-byte-rows", 1, 9, false}, {"64-byte-rows", 8, 24, false},
		{"8-byte-rows-from-dense", 1, 9, true}, {"64-byte-rows-from-dense", 8, 24, true},
	} {
		clear(target.Local())
		if r.Barrier(); r.ID() == 0 {
			axes := []dma.Axis{{Count: rows, Stride: c.pitch}, {Count: c.row, Stride: 1}}
			src := dma.Slice(source).Strided(0, axes...)
			if c.denseSource {
				src = dma.Slice(source[:rows*c.row])
			}
			d := dma.Must(dma.NewCopy(dma.Remote(target, 1).Strided(0, axes...), src))
			seconds := timed(100, func(n int) {
				for range n {
					q.Start(d, 0)
					must(q.Wait(0))
				}
			})
			arrived := make([]uint64, target.Len(1))
			target.Get(arrived, 1, 0)
			fmt.Println(c.name, seconds, digest(arrived))
		}
		r.Barrier()
	}
}
