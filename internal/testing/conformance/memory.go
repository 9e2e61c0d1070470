package conformance

import (
	"runtime"
	"sync/atomic"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/internal/core"
	"github.com/yonder-hpc/yonder/internal/view"
)

func allocation(r *yonder.Rank) {
	a := yonder.Alloc[int64](r, 3*r.ID())
	equalSlices("a new region", a.Local(), make([]int64, 3*r.ID()))
	bytes := view.AsBytes(a.Local())
	equal("bytes after aligning to 64", len(view.Align(bytes, 64)), len(bytes))
	for peer := range r.Size() {
		equal("Len", a.Len(peer), 3*peer)
		a.Put(peer, 3*peer, nil)
		a.Get(nil, peer, 3*peer)
	}
	equal("length of a region of empty elements", len(yonder.Alloc[struct{}](r, 5).Local()), 5)
}

func putsAndGets(r *yonder.Rank) {
	const n = 7
	a := yonder.Alloc[int64](r, n*r.Size())
	for peer := range r.Size() {
		src := pattern(n, r.ID(), peer)
		a.Put(peer, n*r.ID(), src)
		clear(src)
	}
	r.Barrier()
	got := make([]int64, n)
	for peer := range r.Size() {
		equalSlices("put", a.Local()[n*peer:][:n], pattern(n, peer, r.ID()))
		a.Get(got, peer, 0)
		equalSlices("get", got, pattern(n, 0, peer))
		if part, ok := a.Direct(peer); ok {
			equalSlices("direct slice", part[:n], got)
		}
	}
}

func longTransfers(r *yonder.Rank) {
	n := 0
	if r.ID() == r.Size()-1 {
		n = 600_001
	}
	a, arrived := yonder.Alloc[int64](r, n), yonder.NewSignal(r)
	if last := r.Size() - 1; r.ID() == 0 {
		want := pattern(a.Len(last)-2, 0, 0)
		a.PutSignal(last, 1, want, arrived)
		got := make([]int64, len(want))
		a.Get(got, last, 1)
		equalSlices("long get", got, want)
	}
	if n > 0 {
		arrived.Wait(1)
		equalSlices("long put", a.Local()[1:n-1], pattern(n-2, 0, 0))
		equal("guards", a.Local()[0]|a.Local()[n-1], 0)
	}
	a.Free()
}

func orderToOneTarget(r *yonder.Rank) {
	_, right := neighbours(r)
	a := yonder.Alloc[int64](r, 1)
	for i := range int64(10) {
		a.Put(right, 0, []int64{-1})
		a.Put(right, 0, []int64{10 * i})
		equal("atomic after puts", yonder.FetchAdd(a, right, 0, 1), 10*i)
		yonder.Accumulate(a, right, 0, []int64{2})
		var got [1]int64
		a.Get(got[:], right, 0)
		equal("get after accumulate", got[0], 10*i+3)
	}
}

func flushThroughThirdRank(r *yonder.Rank) {
	left, right := neighbours(r)
	const steps = 5
	a, told, relayed := yonder.Alloc[int64](r, steps), yonder.NewSignal(r), yonder.NewSignal(r)
	for step := range steps {
		a.Put((right+1)%r.Size(), step, []int64{int64(r.ID() + 1)})
		r.Flush()
		told.Notify(right)
		told.Wait(step + 1)
		relayed.Notify(right)
		relayed.Wait(step + 1)
		equal("a flushed put", a.Local()[step], int64((left+r.Size()-1)%r.Size()+1))
	}
}

// busyTarget has rank 0 stay out of the runtime until the others have finished with it.
func busyTarget(r *yonder.Rank) {
	a, c := yonder.Alloc[int64](r, 1), yonder.NewChan[int](r, 1)
	if r.ID() != 0 {
		c.Send(0, r.ID())
		yonder.FetchAdd(a, 0, 0, 1)
		return
	}
	for atomic.LoadInt64(&a.Local()[0]) < int64(r.Size()-1) && r.Context().Err() == nil {
		runtime.Gosched()
	}
	for peer := 1; peer < r.Size(); peer++ {
		got, _ := c.TryRecv(peer)
		equal("a message sent before an atomic", got, peer)
	}
}

// stridedTransfers sends a 3 by 4 matrix transposed and reversed, between gaps.
func stridedTransfers(r *yonder.Rank) {
	left, right := neighbours(r)
	rank := (*core.Rank)(r)
	a, arrived := rank.Alloc(8*24), rank.NewSignal()
	mine := pattern(12, r.ID(), 1)
	here := view.Strided(view.AsBytes(mine), 0, 8, []int{3, 4}, []int{32, 8})
	there := view.Strided(nil, 8*22, 8, []int{3, 4}, []int{-16, -48})
	a.PutView(right, &there, &here, arrived)
	arrived.Wait(left, 1)
	want := make([]int64, 24)
	for i, v := range pattern(12, left, 1) {
		want[22-2*(i/4)-6*(i%4)] = v
	}
	equalSlices("strided put", view.As[int64](a.Local()), want)
	clear(mine)
	a.GetView(&here, right, &there)
	equalSlices("strided get", mine, pattern(12, r.ID(), 1))
}

func regionsMadeAlone(r *yonder.Rank) {
	left, right := neighbours(r)
	handles, done := yonder.NewChan[yonder.Handle[int64]](r, 1), yonder.NewSignal(r)
	mine := yonder.AllocAlone[int64](r, r.ID()+1)
	handles.Send(left, mine.Handle())
	theirs, owner := handles.Recv(right).Open(r)
	equal("a handle's owner", owner, right)
	theirs.PutSignal(owner, 0, pattern(theirs.Len(owner), owner, 2), done)
	theirs.Free()
	done.Wait(1)
	equalSlices("put through a handle", mine.Local(), pattern(r.ID()+1, r.ID(), 2))
	mine.Free()
}

func freeing(r *yonder.Rank) {
	_, right := neighbours(r)
	for _, n := range []int{10, 1 << 19} {
		a := yonder.Alloc[int64](r, n)
		kept := a.Local()
		a.Put(right, 0, []int64{1})
		a.Free()
		b := yonder.Alloc[int64](r, n)
		kept[0], kept[n-1] = 7, 7
		equal("a region made after a free", b.Local()[0]|b.Local()[n-1], 0)
		b.Free()
	}
}
