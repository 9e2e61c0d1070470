package main

import (
	"fmt"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/dma"
)

const smallCopies = 300_000

// largeCopies times the function that prepare returns, on each size.
func largeCopies(suffix string, prepare func(dst, src []uint64) func()) {
	for _, mebibytes := range []int{1, 16, 128} {
		src := noisy(mebibytes << 17)
		dst := make([]uint64, len(src))
		once := prepare(dst, src)
		seconds := timed(128/mebibytes, func(n int) {
			for range n {
				once()
			}
		})
		fmt.Printf("%d-MiB%s %g %d\n", mebibytes, suffix, seconds, digest(dst))
	}
}

func plainCopies(*yonder.Rank) {
	for _, suffix := range []string{"", "-unaided"} {
		largeCopies(suffix, func(dst, src []uint64) func() { return func() { copy(dst, src) } })
	}
	channel := make(chan int, 1)
	for _, name := range []string{"64-bytes-Start", "64-bytes-Start-to-region", "64-bytes-Copy"} {
		fmt.Println(name, timed(smallCopies, func(n int) {
			for i := range n {
				channel <- i
				<-channel
			}
		}))
	}
}

func queuedCopies(r *yonder.Rank) {
	q := dma.NewQueue(r, dma.Options{})
	largeCopies("", func(dst, src []uint64) func() {
		d := dma.Must(dma.NewCopy(dma.Slice(dst), dma.Slice(src)))
		return func() {
			q.Start(d, 0)
			must(q.Wait(0))
		}
	})
	// Wait makes a copy that has not begun. A wait on a signal leaves it to the engine.
	arrived, count := yonder.NewSignal(r), 0
	largeCopies("-unaided", func(dst, src []uint64) func() {
		d := dma.Must(dma.Must(dma.NewCopy(dma.Slice(dst), dma.Slice(src))).Signal(nil, arrived))
		return func() {
			q.Start(d, 0)
			count++
			arrived.Wait(count)
		}
	})
	must(q.WaitIdle())

	src, dst, region := noisy(8), make([]uint64, 8), yonder.Alloc[uint64](r, 8)
	restart := func(to dma.Buffer[uint64]) float64 {
		d := dma.Must(dma.NewCopy(to, dma.Slice(src)))
		return timed(smallCopies, func(n int) {
			for range n {
				q.Start(d, 0)
				must(q.Wait(0))
			}
		})
	}
	fmt.Println("64-bytes-Start", restart(dma.Slice(dst)), digest(dst))
	fmt.Println("64-bytes-Start-to-region", restart(dma.Remote(region, 0)), digest(region.Local()))
	fmt.Println("64-bytes-Copy", timed(smallCopies, func(n int) {
		for range n {
			dma.Copy(q, dma.Slice(dst), dma.Slice(src), 0)
			must(q.Wait(0))
		}
	}))
	if digest(dst) != digest(src) || digest(region.Local()) != digest(src) {
		panic(fmt.Sprintf("%v was copied as %v and %v", src, dst, region.Local()))
	}
}
