package dma_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/dma"
	"github.com/yonder-hpc/yonder/internal/testing/dmatest"
)

// The sender writes 4, 8, ... 4096, and the receiver lands them at 0x2000.
func TestTheReceiverDirectsAStreamWhicheverStartsFirst(t *testing.T) {
	for first := range 2 {
		dmatest.Each(t, 2, func(r *yonder.Rank, options dma.Options) error {
			q, stream := dma.NewQueue(r, options), dma.NewStream[uint32](r)
			memory, want := make([]uint32, 0x8000/4), make([]uint32, 0x8000/4)
			words := want[0x2000/4:][:1024]
			for k := range words {
				words[k] = 4 * uint32(k+1)
			}
			if r.ID() != first {
				r.Barrier()
			}
			if r.ID() == 0 {
				q.Start(dma.Must(stream.NewSend(1, dma.Slice(words))), 0)
			} else {
				where := dma.Increments{Offset: 0x2000, Width: 4, InnerCount: 1024, OuterCount: 1, InnerStride: 4}
				q.Start(dma.Must(stream.NewRecv(dma.Slice(memory).Increments(where), 0)), 0)
			}
			if r.ID() == first {
				r.Barrier()
			}
			if err := q.Wait(0); err != nil || r.ID() == 0 {
				return err
			}
			return dmatest.Same("memory", memory, want)
		})
	}
}

func TestStreamsRunBothWaysAndAreCutDifferentlyAtEachEnd(t *testing.T) {
	const n = 30000 // several times what a stream holds
	for _, ranks := range []int{1, 2, 3} {
		dmatest.Each(t, ranks, func(r *yonder.Rank, options dma.Options) error {
			q, stream := dma.NewQueue(r, options), dma.NewStream[int64](r)
			defer stream.Free()
			next, previous := (r.ID()+1)%ranks, (r.ID()+ranks-1)%ranks
			src, got := dma.Slice(dmatest.Ramp(n, int64(r.ID()*n))), make([]int64, n)
			for i := range 5 {
				backwards := dma.Slice(got).Strided(n-1-i*n/5, dma.Axis{Count: n / 5, Stride: -1})
				q.Start(dma.Must(stream.NewRecv(backwards, previous)), dma.Tag(i))
			}
			for i := range 3 {
				q.Start(dma.Must(stream.NewSend(next, src.Sub(i*n/3, (i+1)*n/3))), 9)
			}
			err := q.WaitIdle()
			slices.Reverse(got)
			return errors.Join(err, dmatest.Same("got", got, dmatest.Ramp(n, int64(previous*n))))
		})
	}
}

func TestAStreamWithNoOtherEndIsReported(t *testing.T) {
	dmatest.Fails(t, 2, func(r *yonder.Rank) error {
		q, stream := dma.NewQueue(r, dma.Options{}), dma.NewStream[byte](r)
		q.Start(dma.Must(stream.NewSend(1-r.ID(), aligned(1<<20))), 0)
		return q.Wait(0)
	}, "deadlock", "waits for rank 1 to receive from a DMA stream", "DMA tags [0] at stream_test.go")

	dmatest.Fails(t, 2, func(r *yonder.Rank) error {
		q, stream := dma.NewQueue(r, dma.Options{}), dma.NewStream[byte](r)
		if r.ID() == 0 {
			q.Start(dma.Must(stream.NewSend(1, aligned(3))), 0)
		} else {
			q.Start(dma.Must(stream.NewRecv(aligned(4), 0)), 0)
		}
		return q.Wait(0)
	}, "(3 of 4 bytes have come)", "rank 0 has returned")
}
