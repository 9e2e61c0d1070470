package dma_test

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/dma"
	"github.com/yonder-hpc/yonder/internal/testing/dmatest"
)

// These are programs of the kind that were written for Epiphany and TCA.

func TestThreeRowsReachTheNextCoreAtEveryWidth(t *testing.T) {
	dmatest.Each(t, 3, func(r *yonder.Rank, options dma.Options) error {
		options.Limits = dma.Epiphany()
		q, memory, want := dma.NewQueue(r, options), yonder.Alloc[byte](r, 0x8000), make([]byte, 0x8000)
		src, next := make([]byte, 0x8000), (r.ID()+1)%r.Size()
		for i, fill := range []byte{0xAA, 0xBB, 0xCC} {
			copy(src[0x2000+0x300*i:], bytes.Repeat([]byte{fill}, 512))
			copy(want[0x2000+0x500*i:], bytes.Repeat([]byte{fill}, 512))
		}
		for _, w := range []int{4, 8, 2, 1} {
			from := dma.Increments{Offset: 0x2000, Width: w, InnerCount: 512 / w, OuterCount: 3, InnerStride: w, OuterStride: 0x100 + w}
			to := from
			to.OuterStride = 0x300 + w
			clear(memory.Local())
			for sender := range r.Size() {
				if r.Barrier(); sender == r.ID() {
					q.Start(dma.Must(dma.NewCopy(dma.Remote(memory, next).Increments(to), dma.Slice(src).Increments(from))), 0)
					if err := q.Wait(0); err != nil {
						return err
					}
				}
			}
			r.Barrier()
			if err := dmatest.Same(fmt.Sprint("memory, at width ", w), memory.Local(), want); err != nil {
				return err
			}
		}
		return nil
	})
}

func TestTwelveReadLatenciesForEachPeer(t *testing.T) {
	dmatest.Once(t, 3, func(r *yonder.Rank) error {
		q, memory := dma.NewQueue(r, dma.Options{Limits: dma.Epiphany()}), yonder.Alloc[byte](r, 0x8000)
		copy(memory.Local()[0x5FFF:], dmatest.Ramp(16, byte(20*r.ID())))
		r.Barrier()
		for peer := 1; r.ID() == 0 && peer < r.Size(); peer++ {
			var each []time.Duration
			for _, address := range []int{0x6000, 0x6003, 0x5FFF} {
				for _, size := range []int{8, 4, 2, 1} {
					got := make([]byte, size)
					read, start := dma.Must(dma.NewCopy(dma.Slice(got), dma.Remote(memory, peer).Sub(address, address+size))), time.Now()
					for range 10000 {
						q.Start(read, 0)
						expect(q.Wait(0) == nil, "the read works")
					}
					each = append(each, time.Since(start)/10000)
					expect(bytes.Equal(got, dmatest.Ramp(size, byte(20*peer+address-0x5FFF))), "it reads the address that it times")
				}
			}
			t.Logf("rank %d: %v", peer, each)
		}
		return nil
	})
}

func TestATileKeepsItsFractionsThroughATransposition(t *testing.T) {
	const n, side = 8, 64
	dmatest.Each(t, 1, func(r *yonder.Rank, options dma.Options) error {
		options.Limits = dma.Epiphany()
		q, matrix := dma.NewQueue(r, options), yonder.Alloc[float32](r, side*side)
		copy(matrix.Local(), dmatest.Ramp[float32](side*side, 0.25))
		tile, turned, want := make([]float32, n*n), make([]float32, n*n), make([]float32, n*n)
		for i := range want {
			want[i] = matrix.Local()[(n+i%n)*side+i/n]
		}
		global := dma.Increments{Offset: 4 * n * side, Width: 8, InnerCount: n / 2, OuterCount: n, InnerStride: 8, OuterStride: 4 * (side - n + 2)}
		dma.Copy(q, dma.Slice(tile), dma.Remote(matrix, 0).Increments(global), 0)
		dma.CopyFenced(q, dma.Slice(turned), dma.Slice(tile).Strided(0, dma.Axis{Count: n, Stride: 1}, dma.Axis{Count: n, Stride: n}), 0)
		return errors.Join(q.Wait(0), dmatest.Same("the tile", turned, want))
	})
}

func TestAHaloByRestartingOneChain(t *testing.T) {
	const rows, owned, lo, hi = 4, 5, 2, 1
	const width = lo + owned + hi
	dmatest.Each(t, 3, func(r *yonder.Rank, options dma.Options) error {
		q, a, arrived := dma.NewQueue(r, options), yonder.Alloc[int](r, rows*width), yonder.NewSignal(r)
		layers := func(peer, first, count int) dma.Buffer[int] {
			return dma.Remote(a, peer).Section([]int{rows, width}, dma.Range{High: rows}, dma.Range{Low: first, High: first + count})
		}
		var links []*dma.Descriptor
		if r.ID() > 0 {
			links = append(links, dma.Must(dma.NewCopy(layers(r.ID()-1, lo+owned, hi), layers(r.ID(), lo, hi))))
		}
		if r.ID() < r.Size()-1 {
			links = append(links, dma.Must(dma.NewCopy(layers(r.ID()+1, 0, lo), layers(r.ID(), owned, lo))))
		}
		chain := dma.Must(dma.NewChain(links...).Signal(nil, arrived))
		for step := 1; step <= 5; step++ {
			want := make([]int, rows*width)
			for i := range want {
				if column := r.ID()*owned + i%width - lo; column >= 0 && column < r.Size()*owned {
					want[i] = 1000*step + 100*(i/width) + column
				}
				if i%width >= lo && i%width < lo+owned {
					a.Local()[i] = want[i]
				}
			}
			q.Start(chain, 0)
			arrived.Wait(step * len(links))
			if err := errors.Join(q.Wait(0), dmatest.Same("the block", a.Local(), want)); err != nil {
				return err
			}
			r.Barrier() // the neighbours have read their ghosts
		}
		return nil
	})
}

// Both ranks fill their rings at once, from two goroutines, while two more empty them.
func TestARingOfEightSlotsCarriesEachPacketOnceAndInOrder(t *testing.T) {
	type packet struct{ tag, data int32 }
	const n = 200
	dmatest.Each(t, 2, func(r *yonder.Rank, _ dma.Options) error {
		ring, done, peer := yonder.NewChan[packet](r, 8), yonder.NewSignal(r), 1-r.ID()
		var seen [2][n]atomic.Int32
		for i := range int32(2) {
			r.Go(func(*yonder.Rank) error {
				for data := range int32(n) {
					ring.Send(peer, packet{i, data})
				}
				return nil
			})
			r.Go(func(r *yonder.Rank) error {
				var got [2][]int32
				for range n {
					p, ok := ring.TryRecv(peer)
					if !ok {
						p = ring.Recv(peer)
					}
					got[p.tag] = append(got[p.tag], p.data)
					expect(seen[p.tag][p.data].Add(1) == 1, "no packet comes twice")
				}
				expect(slices.IsSorted(got[0]) && slices.IsSorted(got[1]), "each sender's packets are in order")
				done.Notify(r.ID())
				return nil
			})
		}
		done.Wait(2)
		posts := yonder.NewPosts(r, 8)
		posts.Post(peer, 1)
		posts.Post(peer, 2)
		_, second := posts.Wait(peer, 2)
		_, first := posts.Wait(yonder.Any, yonder.Any)
		return dmatest.Same("the posts", []int{first, second}, []int{1, 2})
	})
}
