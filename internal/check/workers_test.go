package check_test

import (
	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/dma"
	"github.com/yonder-hpc/yonder/offload"
)

var workerPairs = []pair{
	{1, workersWithOverlappingShares}, {1, replyBeforeTheWait}, {1, jobChangedAfterItsLetter}, {1, replyOfTheWrongWorker},
	{1, registerWithNoFence}, {1, localStoreReleasedTooSoon}, {1, resultsBeforeTheGroupEnds}, {2, workersPutsNeedAFlush},
	{1, streamsOverOneOutput},
}

func workersWithOverlappingShares(r *yonder.Rank, racy bool) {
	a := yonder.Alloc[int](r, 5)
	offload.Run(r, offload.Options{Workers: 2}, func(w *offload.Worker) error {
		low, high := w.Share(4)
		if racy {
			high++
		}
		for range w.ID() {
			dawdle()
		}
		dma.Copy(w.Queue(), dma.Remote(a, 0).Sub(low, high), dma.Slice(offload.Alloc[int](w, high-low)), 0) // clash
		return nil
	})
}

func replyBeforeTheWait(r *yonder.Rank, racy bool) {
	out := ints(0)
	g := offload.Start(r, offload.Options{}, func(w *offload.Worker) error {
		w.Queue().Start(describe(out, ints(7)), 0) // clash
		if !racy {
			must(w.Queue().Wait(0))
		}
		w.Outbox().Send(0)
		return nil
	})
	dawdle()
	g.RecvAny()
	see(racy, out[0], 7) // clash
}

// The worker is slow, so the second letter is there when it takes the first.
func jobChangedAfterItsLetter(r *yonder.Rank, racy bool) {
	job := ints(0)
	g := offload.Start(r, offload.Options{}, func(w *offload.Worker) error {
		dawdle()
		for v, ok := w.Inbox().Recv(); ok; v, ok = w.Inbox().Recv() {
			see(racy, job[0], int(v)) // clash
			w.Outbox().TrySend(v)
		}
		return nil
	})
	for v := range 2 {
		job[0] = v // clash
		if g.Inbox(0).Send(uint64(v)); !racy {
			g.Outbox(0).Recv()
		}
	}
	g.Wait()
}

func replyOfTheWrongWorker(r *yonder.Rank, racy bool) {
	out := ints(0, 0)
	g := offload.Start(r, offload.Options{Workers: 2}, func(w *offload.Worker) error {
		for range w.ID() {
			dawdle()
		}
		out[w.ID()] = 7 // clash
		w.Outbox().Send(0)
		return nil
	})
	if g.Outbox(1).Recv(); !racy {
		g.Outbox(0).Recv()
	}
	see(racy, out[0], 7) // clash
}

func registerWithNoFence(r *yonder.Rank, racy bool) {
	q, in := newQueue(r), ints(0)
	g := offload.Start(r, offload.Options{}, func(w *offload.Worker) error {
		w.Register(0).Read()
		see(racy, in[0], 7) // clash
		return nil
	})
	q.Start(describe(in, ints(7)), 0) // clash
	if !racy {
		q.Barrier(0)
	}
	q.Start(g.Register(0, 0).NewWrite(1), 0)
	g.Wait()
}

func localStoreReleasedTooSoon(r *yonder.Rank, racy bool) {
	offload.Run(r, offload.Options{}, func(w *offload.Worker) error {
		mark := w.Mark()
		w.Queue().Start(describe(ints(0), offload.Alloc[int](w, 1)), 0) // clash
		if !racy {
			w.Queue().WaitReusable(0)
		}
		w.Release(mark)
		offload.Alloc[int](w, 1)[0] = 7 // clash
		return nil
	})
}

func resultsBeforeTheGroupEnds(r *yonder.Rank, racy bool) {
	out := ints(0)
	g := offload.Start(r, offload.Options{}, func(w *offload.Worker) error {
		w.Queue().Start(describe(out, ints(7)), 0) // clash
		return nil
	})
	dawdle()
	if r.Barrier(); !racy {
		g.Wait()
	}
	see(racy, out[0], 7) // clash
}

func workersPutsNeedAFlush(r *yonder.Rank, racy bool) {
	a := yonder.Alloc[int](r, 1)
	offload.Run(r, offload.Options{}, func(*offload.Worker) error {
		a.Put(1-r.ID(), 0, ints(7)) // clash
		return nil
	})
	if !racy {
		r.Flush()
	}
	yonder.AllReduce(r, ints(0), yonder.Sum)
	see(racy, a.Local()[0], 7) // clash
}

func streamsOverOneOutput(r *yonder.Rank, racy bool) {
	data := make([]int, 100)
	offload.Run(r, offload.Options{Workers: 2}, func(w *offload.Worker) error {
		tiling := offload.Chunks(len(data), 16)
		if racy {
			tiling.Among = offload.Alone
		}
		for range w.ID() {
			dawdle()
		}
		s := offload.NewPipeline(w, tiling)
		x := offload.Update(s, dma.Slice(data))
		return s.Run(func(offload.Tile) error { // clash
			x.Data()[0]++
			return nil
		})
	})
	see(racy, data[96], 1)
}
