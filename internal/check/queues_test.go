package check_test

import (
	"os"
	"slices"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/dma"
)

var queuePairs = []pair{
	{2, sourceReusedBeforeTheWait}, {2, destinationReadBeforeTheWait}, {1, largeCopyInTheBackground}, {2, earlyReadBack},
	{1, waitOnTheWrongTag}, {1, waitOnTheWrongQueue}, {1, waitForAnyTag}, {1, oneTagIsUnordered}, {1, fenceOnTheWrongTag},
	{1, fenceOvertaken}, {1, barrierOfOneTag}, {1, missingFenceInDoubleBuffering}, {2, rankBarrierIgnoresQueues},
	{1, interleavedStrides}, {1, interleavedBytes}, {3, interleavedColumns}, {1, reversedRowsAndTheirGaps}, {1, gatherList}, {1, scatterList},
	{1, beyondAPause}, {1, chainOrdersItsLinks}, {2, notifyWithNoFence}, {2, signalToTheSender}, {1, callWithNoFence},
	{1, twoReadsOfOneFile}, {1, fileWrittenFromAReusedSource}, {2, streamReadTooSoon}, {2, streamInPlace}, {3, betweenTwoOtherRanks},
}

func newQueue(r *yonder.Rank) *dma.Queue { return dma.NewQueue(r, dma.Options{}) }

func describe(dst, src []int) *dma.Descriptor {
	return dma.Must(dma.NewCopy(dma.Slice(dst), dma.Slice(src)))
}

func sourceReusedBeforeTheWait(r *yonder.Rank, racy bool) {
	q, a, src := newQueue(r), yonder.Alloc[int](r, 1), ints(7)
	dma.Copy(q, dma.Remote(a, 1-r.ID()), dma.Slice(src), 0) // clash
	if !racy {
		q.WaitReusable(0)
	}
	src[0] = 8 // clash
	must(q.Wait(0))
	r.Barrier()
	see(racy, a.Local()[0], 7)
}

func destinationReadBeforeTheWait(r *yonder.Rank, racy bool) {
	q, a, dst := newQueue(r), yonder.Alloc[int](r, 1), ints(0)
	a.Local()[0] = 7
	r.Barrier()
	dma.Copy(q, dma.Slice(dst), dma.Remote(a, 1-r.ID()), 0) // clash
	for done := racy; !done; {
		done, _ = q.Poll(0)
	}
	see(racy, dst[0], 7) // clash
}

func largeCopyInTheBackground(r *yonder.Rank, racy bool) {
	q, dst := newQueue(r), make([]int, 1<<15)
	q.Start(describe(dst, slices.Repeat(ints(7), len(dst))), 0) // clash
	for !racy && q.WaitIdle() != nil || q.Room() < 16 {
		dawdle()
	}
	see(racy, dst[1000], 7) // clash
}

// A reusable source does not mean that the data has arrived.
func earlyReadBack(r *yonder.Rank, racy bool) {
	q, a, got := newQueue(r), yonder.Alloc[int](r, 1), ints(0)
	dma.Copy(q, dma.Remote(a, 1-r.ID()), dma.Slice(ints(7)), 0) // clash
	if q.WaitReusable(0); !racy {
		must(q.Wait(0))
	}
	a.Get(got, 1-r.ID(), 0) // clash
	see(racy, got[0], 7)
}

func waitOnTheWrongTag(r *yonder.Rank, racy bool) {
	q, dst := newQueue(r), ints(0, 0)
	for i := range 2 {
		q.Start(describe(dst[i:i+1], ints(7)), dma.Tag(i)) // clash
	}
	if must(q.Wait(1)); !racy {
		must(q.Wait(0))
	}
	see(racy, dst[0], 7) // clash
}

func waitOnTheWrongQueue(r *yonder.Rank, racy bool) {
	queues, dst := []*dma.Queue{newQueue(r), newQueue(r)}, ints(0, 0)
	for i, q := range queues {
		q.Start(describe(dst[i:i+1], ints(7)), 0) // clash
	}
	if must(queues[1].WaitIdle()); !racy {
		must(queues[0].WaitIdle())
	}
	see(racy, dst[0], 7) // clash
}

func waitForAnyTag(r *yonder.Rank, racy bool) {
	q, dst := newQueue(r), ints(0, 0)
	for i := range 2 {
		q.Start(describe(dst[i:i+1], ints(7)), dma.Tag(i)) // clash
	}
	tag, _ := q.WaitAny(0, 1)
	if racy {
		tag = 1 - tag
	}
	see(racy, dst[tag], 7) // clash
}

func oneTagIsUnordered(r *yonder.Rank, racy bool) {
	q, dst := newQueue(r), ints(0)
	for i := range 3 {
		if !racy {
			q.Barrier(0)
		}
		q.Start(describe(dst, ints(i)), 0) // clash
	}
	must(q.Wait(0))
	see(racy, dst[0], 2)
}

func fenceOnTheWrongTag(r *yonder.Rank, racy bool) {
	q, middle, dst, tag := newQueue(r), ints(0), ints(0), dma.Tag(0)
	if racy {
		tag = 1
	}
	q.Start(describe(middle, ints(7)), 0)     // clash
	q.StartFenced(describe(dst, middle), tag) // clash
	must(q.WaitIdle())
	see(racy, dst[0], 7)
}

// A fence holds back its own command, and a barrier the later ones too.
func fenceOvertaken(r *yonder.Rank, racy bool) {
	q, middle, dst := newQueue(r), ints(0), ints(0, 0)
	q.Start(describe(middle, ints(7)), 0) // clash
	if !racy {
		q.Barrier(0)
	}
	q.StartFenced(describe(dst[:1], middle), 0)
	q.Start(describe(dst[1:], middle), 0) // clash
	must(q.Wait(0))
	see(racy, dst[0]+dst[1], 14)
}

func barrierOfOneTag(r *yonder.Rank, racy bool) {
	q, middle, dst := newQueue(r), ints(0), ints(0)
	q.Start(describe(middle, ints(7)), 0) // clash
	if q.Barrier(0); !racy {
		q.BarrierAll()
	}
	q.Start(describe(dst, middle), 1) // clash
	must(q.Wait(1))
	see(racy, dst[0], 7)
}

func missingFenceInDoubleBuffering(r *yonder.Rank, racy bool) {
	q, a, buffers := newQueue(r), yonder.Alloc[int](r, 8), [2][]int{ints(0), ints(0)}
	fetch := dma.CopyFenced[int]
	if racy {
		fetch = dma.Copy[int]
	}
	dma.Copy(q, dma.Slice(buffers[0]), dma.Remote(a, 0).Sub(0, 1), 0)
	for i := range 8 {
		this, next := dma.Tag(i%2), dma.Tag(1-i%2)
		if i < 7 {
			fetch(q, dma.Slice(buffers[next]), dma.Remote(a, 0).Sub(i+1, i+2), next) // clash
		}
		must(q.Wait(this))
		buffers[this][0] += i
		dma.Copy(q, dma.Remote(a, 0).Sub(i, i+1), dma.Slice(buffers[this]), this) // clash
	}
	must(q.WaitIdle())
	see(racy, [8]int(a.Local()), [8]int{0, 1, 2, 3, 4, 5, 6, 7})
}

func rankBarrierIgnoresQueues(r *yonder.Rank, racy bool) {
	q, a := newQueue(r), yonder.Alloc[int](r, 1)
	dma.Copy(q, dma.Remote(a, 1-r.ID()), dma.Slice(ints(7)), 0) // clash
	if !racy {
		must(q.Wait(0))
	}
	r.Barrier()
	see(racy, a.Local()[0], 7) // clash
}

func interleavedStrides(r *yonder.Rank, racy bool) {
	q, dst, stride := newQueue(r), make([]rune, 16), 2
	if racy {
		stride = 3
	}
	dma.Copy(q, dma.Slice(dst).Strided(0, dma.Axis{Count: 4, Stride: 2}), dma.Slice([]rune("acdc")), 0)      // clash
	dma.Copy(q, dma.Slice(dst).Strided(1, dma.Axis{Count: 4, Stride: stride}), dma.Slice([]rune("1234")), 1) // clash
	must(q.WaitIdle())
	see(racy, string(dst[:8]), "a1c2d3c4")
}

func interleavedBytes(r *yonder.Rank, racy bool) {
	q, dst := newQueue(r), make([]byte, 32)
	for i := range 2 {
		if racy {
			i = 0
		}
		dma.Copy(q, dma.Slice(dst).Strided(i, dma.Axis{Count: 16, Stride: 2}), dma.Slice(make([]byte, 16)), 0) // clash
	}
}

func interleavedColumns(r *yonder.Rank, racy bool) {
	q, a, j := newQueue(r), yonder.Alloc[int16](r, 12), r.ID()
	if racy {
		j /= 2
	}
	for range r.ID() {
		dawdle()
	}
	column := dma.Remote(a, 0).Section([]int{4, 3}, dma.Range{High: 4}, dma.Range{Low: j, High: j + 1})
	dma.Copy(q, column, dma.Slice([]int16{1, 2, 3, 4}), 0) // clash
	must(q.Wait(0))
	if r.Barrier(); r.ID() == 0 {
		see(racy, [3]int16(a.Local()[9:]), [3]int16{4, 4, 4})
	}
}

func reversedRowsAndTheirGaps(r *yonder.Rank, racy bool) {
	q, src, at := newQueue(r), make([]byte, 24), 11
	if racy {
		at = 10
	}
	rows := dma.Slice(src).Strided(16, dma.Axis{Count: 3, Stride: -8}, dma.Axis{Count: 3, Stride: 1})
	dma.Copy(q, dma.Slice(make([]byte, 9)), rows, 0) // clash
	src[at] = 1                                      // clash
}

func gatherList(r *yonder.Rank, racy bool) {
	q, src, dst, at := newQueue(r), ints(1, 2, 3, 4), ints(0, 0, 0), 2
	if racy {
		at = 3
	}
	list := []dma.Entry{{Offset: 3, Count: 1}, {Offset: 0, Count: 2}}
	q.Start(dma.Must(dma.NewGather(dma.Slice(dst), dma.Slice(src), list)), 0) // clash
	src[at] = 0                                                               // clash
	must(q.Wait(0))
	see(racy, [3]int(dst), [3]int{4, 1, 2})
}

func scatterList(r *yonder.Rank, racy bool) {
	q, dst, at := newQueue(r), ints(0, 0, 0), 1
	if racy {
		at = 2
	}
	list := []dma.Entry{{Offset: 2, Count: 1}, {Offset: 0, Count: 1}}
	q.Start(dma.Must(dma.NewScatter(dma.Slice(dst), dma.Slice(ints(7, 8)), list)), 0) // clash
	see(racy, dst[at], 0)                                                             // clash
}

func beyondAPause(r *yonder.Rank, racy bool) {
	q, dst := newQueue(r), ints(0, 0)
	list := []dma.Entry{{Offset: 0, Count: 1, Pause: true}, {Offset: 1, Count: 1}}
	q.Start(dma.Must(dma.NewGather(dma.Slice(dst), dma.Slice(ints(7, 8, 9)), list)), 0) // clash
	_, _ = q.WaitPaused(0)
	see(racy, dst[0]+dst[1], 7)
	must(q.ResumeWith(0, []dma.Entry{{Offset: 2, Count: 1}}))
	if dawdle(); !racy {
		must(q.Wait(0))
	}
	see(racy, dst[1], 9) // clash
}

func chainOrdersItsLinks(r *yonder.Rank, racy bool) {
	q, middle, dst := newQueue(r), ints(0), ints(0)
	commands := []*dma.Descriptor{describe(middle, ints(7)), describe(dst, middle)}
	if !racy {
		commands = []*dma.Descriptor{dma.NewChain(commands...)}
	}
	for _, d := range commands {
		q.Start(d, 0) // clash
	}
	must(q.Wait(0))
	see(racy, dst[0], 7)
}

func notifyWithNoFence(r *yonder.Rank, racy bool) {
	q, a, s := newQueue(r), yonder.Alloc[int](r, 1), yonder.NewSignal(r)
	dma.Copy(q, dma.Remote(a, 1-r.ID()), dma.Slice(ints(7)), 0) // clash
	if notify := dma.Must(dma.NewNotify(s, 1-r.ID())); racy {
		q.Start(notify, 0)
	} else {
		q.StartFenced(notify, 0)
	}
	s.Wait(1)
	see(racy, a.Local()[0], 7) // clash
}

func signalToTheSender(r *yonder.Rank, racy bool) {
	q, a, taken := newQueue(r), yonder.Alloc[int](r, 1), yonder.NewSignal(r)
	if r.ID() == 0 {
		fetch := dma.Must(dma.NewCopy(dma.Slice(ints(0)), dma.Remote(a, 1)))
		q.Start(dma.Must(fetch.Signal(taken, nil)), 0) // clash
		return
	}
	if dawdle(); !racy {
		taken.Wait(1)
	}
	a.Local()[0] = 7 // clash
}

func callWithNoFence(r *yonder.Rank, racy bool) {
	q, dst := newQueue(r), ints(0)
	q.Start(describe(dst, ints(7)), 0) // clash
	if !racy {
		q.Barrier(0)
	}
	q.Start(dma.NewCall(func() error {
		see(racy, dst[0], 7) // clash
		return nil
	}), 0)
}

func temporaryFile(contents string) (f *os.File, remove func()) {
	f, err := os.CreateTemp("", "yonder")
	must(err)
	_, err = f.WriteString(contents)
	must(err)
	return f, func() {
		must(f.Close())
		must(os.Remove(f.Name()))
	}
}

// The file's own lock must not pass for an order between the commands.
func twoReadsOfOneFile(r *yonder.Rank, racy bool) {
	q, dst := newQueue(r), make([]byte, 2)
	f, remove := temporaryFile("ab")
	defer remove()
	for i := range 2 {
		dma.Copy(q, dma.Slice(dst[i:i+1]), dma.File[byte](f, int64(i), 1), dma.Tag(i)) // clash
		dawdle()
	}
	if must(q.Wait(1)); !racy {
		must(q.Wait(0))
	}
	see(racy, dst[0], 'a') // clash
	must(q.WaitIdle())
}

func fileWrittenFromAReusedSource(r *yonder.Rank, racy bool) {
	q, src := newQueue(r), []byte("ab")
	f, remove := temporaryFile("")
	defer remove()
	dma.Copy(q, dma.File[byte](f, 0, 2), dma.Slice(src), 0) // clash
	if !racy {
		q.WaitReusable(0)
	}
	src[1] = 'c' // clash
	must(q.Wait(0))
}

func streamReadTooSoon(r *yonder.Rank, racy bool) {
	q, s, dst := newQueue(r), dma.NewStream[int](r), ints(0)
	q.Start(dma.Must(s.NewRecv(dma.Slice(dst), 1-r.ID())), 0) // clash
	dawdle()
	q.Start(dma.Must(s.NewSend(1-r.ID(), dma.Slice(ints(7)))), 1)
	if must(q.Wait(1)); !racy {
		must(q.Wait(0))
	}
	see(racy, dst[0], 7) // clash
}

func streamInPlace(r *yonder.Rank, racy bool) {
	q, s, data := newQueue(r), dma.NewStream[int](r), ints(r.ID())
	q.Start(dma.Must(s.NewSend(1-r.ID(), dma.Slice(data))), 0) // clash
	if dawdle(); !racy {
		q.Barrier(0)
	}
	q.Start(dma.Must(s.NewRecv(dma.Slice(data), 1-r.ID())), 0) // clash
	must(q.Wait(0))
	see(racy, data[0], 1-r.ID())
}

func betweenTwoOtherRanks(r *yonder.Rank, racy bool) {
	q, a, s := newQueue(r), yonder.Alloc[int](r, 1), yonder.NewSignal(r)
	switch r.ID() {
	case 0:
		a.PutSignal(1, 0, ints(7), s) // clash
	case 1:
		if dawdle(); !racy {
			s.Wait(1)
		}
		dma.Copy(q, dma.Remote(a, 2), dma.Remote(a, 1), 0) // clash
		must(q.Wait(0))
	}
	r.Barrier()
	see(racy, yonder.Load(a, 2, 0), 7)
}
