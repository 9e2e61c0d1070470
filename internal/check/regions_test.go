package check_test

import (
	"sync"
	"time"

	"github.com/yonder-hpc/yonder"
)

var regionPairs = []pair{
	{2, putAgainstTheOwnersLoad}, {2, putAgainstTheOwnersStore}, {2, getAgainstTheOwnersStore}, {3, twoWriters},
	{3, putAgainstAGet}, {2, neighbouringBytes}, {1, putToSelf}, {2, flagPolledWithPlainLoads}, {2, flagSetByAPut},
	{2, atomicAgainstAPlainStore}, {2, accumulateAgainstAPlainLoad}, {3, accumulateAgainstAPut}, {2, flagErasedLate},
	{2, putAfterTheSignal}, {2, overwriteWithNoAcknowledgement}, {2, ghostSentAsData}, {3, counterReadBeforeLocking},
	{2, regionOpenedByHandle}, {2, twoGoroutinesOfOneRank}, {2, raceAfterManyPuts}, {4, raceBeforeManyBarriers},
}

func putAgainstTheOwnersLoad(r *yonder.Rank, racy bool) {
	a, s := yonder.Alloc[int](r, 1), yonder.NewSignal(r)
	if r.ID() == 0 {
		a.PutSignal(1, 0, ints(7), s) // clash
		return
	}
	if dawdle(); !racy {
		s.Wait(1)
	}
	see(racy, a.Local()[0], 7) // clash
}

func putAgainstTheOwnersStore(r *yonder.Rank, racy bool) {
	a := yonder.Alloc[int](r, 1)
	a.Local()[0] = -1 // clash
	if !racy {
		r.Barrier()
	}
	dawdle()
	a.Put(1-r.ID(), 0, ints(7)) // clash
	r.Barrier()
	see(racy, a.Local()[0], 7)
}

func getAgainstTheOwnersStore(r *yonder.Rank, racy bool) {
	a, got := yonder.Alloc[int](r, 1), ints(0)
	a.Local()[0] = 7 // clash
	if !racy {
		r.Barrier()
	}
	dawdle()
	a.Get(got, 1-r.ID(), 0) // clash
	see(racy, got[0], 7)
}

func twoWriters(r *yonder.Rank, racy bool) {
	a, offset := yonder.Alloc[int](r, 4), 2
	if racy {
		offset = 1
	}
	switch r.ID() {
	case 1:
		a.Put(0, 0, ints(1, 1)) // clash
	case 2:
		dawdle()
		a.Put(0, offset, ints(2, 2)) // clash
	}
	if r.Barrier(); r.ID() == 0 {
		see(racy, [4]int(a.Local()), [4]int{1, 1, 2, 2})
	}
}

func putAgainstAGet(r *yonder.Rank, racy bool) {
	a, got := yonder.Alloc[int](r, 1), ints(0)
	if r.ID() == 1 {
		a.Put(0, 0, ints(7)) // clash
		r.Flush()
	}
	if !racy {
		r.Barrier()
	}
	if r.ID() == 2 {
		dawdle()
		a.Get(got, 0, 0) // clash
		see(racy, got[0], 7)
	}
}

func neighbouringBytes(r *yonder.Rank, racy bool) {
	a, mine := yonder.Alloc[byte](r, 8), 4
	if racy {
		mine = 3
	}
	if r.ID() == 0 {
		a.Put(1, 1, []byte{1, 2, 3}) // clash
	} else {
		dawdle()
		a.Local()[mine] = 9 // clash
	}
}

func putToSelf(r *yonder.Rank, racy bool) {
	a := yonder.Alloc[int](r, 1)
	a.Put(0, 0, ints(7)) // clash
	if !racy {
		r.Flush()
	}
	see(racy, a.Local()[0], 7) // clash
}

func flagPolledWithPlainLoads(r *yonder.Rank, racy bool) {
	data, flag := yonder.Alloc[int](r, 1), yonder.Alloc[int](r, 1)
	if r.ID() == 0 {
		data.Put(1, 0, ints(7))
		yonder.Store(flag, 1, 0, 1) // clash
		return
	}
	for racy && flag.Local()[0] == 0 { // clash
		dawdle()
	}
	for yonder.Load(flag, 1, 0) == 0 {
		dawdle()
	}
	see(racy, data.Local()[0], 7)
}

func flagSetByAPut(r *yonder.Rank, racy bool) {
	flag := yonder.Alloc[int](r, 1)
	switch {
	case r.ID() == 1:
		for yonder.Load(flag, 1, 0) == 0 { // clash
			dawdle()
		}
	case racy:
		flag.Put(1, 0, ints(1)) // clash
	default:
		yonder.Accumulate(flag, 1, 0, ints(1))
	}
}

func atomicAgainstAPlainStore(r *yonder.Rank, racy bool) {
	a := yonder.Alloc[int](r, 1)
	if r.ID() == 0 && racy {
		dawdle()
		a.Local()[0]++ // clash
	} else {
		yonder.FetchAdd(a, 0, 0, 1) // clash
	}
	r.Barrier()
	see(racy, yonder.Load(a, 0, 0), 2)
}

func accumulateAgainstAPlainLoad(r *yonder.Rank, racy bool) {
	a := yonder.Alloc[float64](r, 2)
	yonder.Accumulate(a, 0, 0, []float64{1, 2}) // clash
	if yonder.AllReduce(r, ints(0), yonder.Sum); !racy {
		r.Barrier()
	}
	if r.ID() == 0 {
		see(racy, a.Local()[1], 4) // clash
	}
}

func accumulateAgainstAPut(r *yonder.Rank, racy bool) {
	a := yonder.Alloc[int](r, 1)
	if r.ID() == 0 {
		a.Put(2, 0, ints(10)) // clash
	}
	if !racy {
		r.Barrier()
	}
	if r.ID() == 1 {
		dawdle()
		yonder.Accumulate(a, 2, 0, ints(1)) // clash
	}
	r.Barrier()
	see(racy, yonder.Load(a, 2, 0), 11)
}

// The receiver clears a flag that the sender may have set already.
func flagErasedLate(r *yonder.Rank, racy bool) {
	flag, armed := yonder.Alloc[int](r, 1), yonder.NewSignal(r)
	if r.ID() == 0 {
		flag.Local()[0] = 0 // clash
		armed.Notify(1)
	} else {
		if dawdle(); !racy {
			armed.Wait(1)
		}
		yonder.Store(flag, 0, 0, 1) // clash
	}
	r.Barrier()
	see(racy, yonder.Load(flag, 0, 0), 1)
}

func putAfterTheSignal(r *yonder.Rank, racy bool) {
	a, s := yonder.Alloc[int](r, 2), yonder.NewSignal(r)
	if r.ID() == 0 {
		for i := range 2 {
			a.Put(1, i, ints(7)) // clash
			if racy == (i == 0) {
				s.Notify(1)
			}
		}
		return
	}
	dawdle()
	s.Wait(1)
	see(racy, a.Local()[1], 7) // clash
}

func overwriteWithNoAcknowledgement(r *yonder.Rank, racy bool) {
	a, full, empty := yonder.Alloc[int](r, 1), yonder.NewSignal(r), yonder.NewSignal(r)
	for step := 1; step <= 3; step++ {
		if r.ID() == 1 {
			full.Wait(step)
			see(racy, a.Local()[0], step) // clash
			empty.Notify(0)
			continue
		}
		a.PutSignal(1, 0, ints(step), full) // clash
		if dawdle(); !racy {
			empty.Wait(step)
		}
	}
}

// Each rank sends its ghost, which is being filled, in place of its last cell.
func ghostSentAsData(r *yonder.Rank, racy bool) {
	a, last := yonder.Alloc[int](r, 4), 2
	if a.Local()[last] = 7; racy {
		last++
	}
	r.Barrier()
	if r.ID() == 1 {
		dawdle()
		a.Put(0, 3, a.Local()[2:3]) // clash
	} else {
		a.Put(1, 0, a.Local()[last:last+1]) // clash
	}
	r.Barrier()
	see(racy, a.Local()[3*(1-r.ID())], 7)
}

func counterReadBeforeLocking(r *yonder.Rank, racy bool) {
	a, l, count := yonder.Alloc[int](r, 1), yonder.NewLock(r, 0), ints(0)
	for range r.ID() {
		dawdle()
	}
	if racy {
		a.Get(count, 0, 0) // clash
	}
	if l.Lock(); !racy {
		a.Get(count, 0, 0)
	}
	a.Put(0, 0, ints(count[0]+1)) // clash
	l.Unlock()
	r.Barrier()
	see(racy, yonder.Load(a, 0, 0), 3)
}

// A message tells the receiver of a handle, and nothing of the stores after it.
func regionOpenedByHandle(r *yonder.Rank, racy bool) {
	handles := yonder.NewChan[yonder.Handle[int]](r, 2)
	if r.ID() == 0 {
		a := yonder.AllocAlone[int](r, 1)
		handles.Send(1, a.Handle())
		a.Local()[0] = 7 // clash
		handles.Send(1, a.Handle())
		return
	}
	dawdle()
	h, got := handles.Recv(0), ints(0)
	if !racy {
		h = handles.Recv(0)
	}
	a, owner := h.Open(r)
	a.Get(got, owner, 0) // clash
	see(racy, got[0], 7)
}

func twoGoroutinesOfOneRank(r *yonder.Rank, racy bool) {
	a, first := yonder.Alloc[int](r, 1), new(sync.WaitGroup)
	if r.ID() == 0 {
		first.Add(1)
		r.Go(func(*yonder.Rank) error {
			defer first.Done()
			a.Put(1, 0, ints(1)) // clash
			return nil
		})
		r.Go(func(*yonder.Rank) error {
			if dawdle(); !racy {
				first.Wait()
			}
			a.Put(1, 0, ints(2)) // clash
			return nil
		})
	}
}

func raceAfterManyPuts(r *yonder.Rank, racy bool) {
	const puts = 10000
	a := yonder.Alloc[int](r, puts)
	for i := range puts * (1 - r.ID()) {
		a.Put(1, i, ints(7)) // clash
	}
	if yonder.AllReduce(r, ints(0), yonder.Sum); !racy {
		r.Barrier()
	}
	see(racy, a.Local()[0], 7*r.ID()) // clash
}

func raceBeforeManyBarriers(r *yonder.Rank, racy bool) {
	a, team := yonder.Alloc[int](r, 1), r.Split(r.ID()/2, 0)
	if r.ID() < 2 {
		see(racy, a.Local()[0], 0) // clash
		for range 50 {
			team.Barrier()
		}
	} else {
		time.Sleep(100 * time.Millisecond)
	}
	if !racy {
		r.Barrier()
	}
	if r.ID() == 2 {
		a.Put(0, 0, ints(7)) // clash
	}
}
