package check_test

import (
	"time"

	"github.com/yonder-hpc/yonder"
)

var orderPairs = []pair{
	{2, ranksMeetBeforeTheFlush}, {2, allocDoesNotFlush}, {3, signalToAThirdRank}, {3, messageToAThirdRank},
	{3, atomicOnAThirdRank}, {3, orderThroughAThirdRank}, {3, getShowsArrival}, {2, waitOnTheWrongSignal},
	{2, waitForTooFewArrivals}, {3, waitForTheWrongSender}, {3, neighbourAStepAhead}, {2, pollThatFails},
	{2, waitAnyVouchesForOne}, {3, postWithTheWrongTag}, {4, barrierOfTheWrongTeam}, {4, lockOfTheWrongTeam},
	{2, accessAfterUnlock}, {2, broadcastAsABarrier}, {3, reduceAsABarrier}, {3, scanOrdersUpwardOnly},
	{3, replaceOrdersOneWay}, {2, putAfterStartBarrier}, {2, dataOfAPendingAllReduce}, {2, receiveOrdersNoSender},
	{2, closeAndDrain}, {3, longWaitsOrderNothing}, {2, sendersOfOneRank},
}

func ranksMeetBeforeTheFlush(r *yonder.Rank, racy bool) {
	a := yonder.Alloc[int](r, 1)
	a.Put(1-r.ID(), 0, ints(7)) // clash
	if !racy {
		r.Flush()
	}
	yonder.AllReduce(r, ints(0), yonder.Sum)
	r.Flush()
	see(racy, a.Local()[0], 7) // clash
}

func allocDoesNotFlush(r *yonder.Rank, racy bool) {
	a := yonder.Alloc[int](r, 1)
	a.Put(1-r.ID(), 0, ints(7)) // clash
	if other := yonder.Alloc[int](r, 1); !racy {
		other.Free()
	}
	see(racy, a.Local()[0], 7) // clash
}

func signalToAThirdRank(r *yonder.Rank, racy bool) {
	a, s := yonder.Alloc[int](r, 1), yonder.NewSignal(r)
	switch r.ID() {
	case 0:
		a.Put(2, 0, ints(7)) // clash
		if !racy {
			r.Flush()
		}
		s.Notify(1)
	case 1:
		s.Wait(1)
		s.Notify(2)
	case 2:
		s.Wait(1)
		see(racy, a.Local()[0], 7) // clash
	}
}

func messageToAThirdRank(r *yonder.Rank, racy bool) {
	a, c, got := yonder.Alloc[int](r, 1), yonder.NewChan[int](r, 1), ints(0)
	holder := 1
	if racy {
		holder = 2
	}
	switch r.ID() {
	case 0:
		a.Put(holder, 0, ints(7)) // clash
		c.Send(1, holder)
	case 1:
		a.Get(got, c.Recv(0), 0) // clash
		see(racy, got[0], 7)
	}
}

func atomicOnAThirdRank(r *yonder.Rank, racy bool) {
	a, flags, home := yonder.Alloc[int](r, 1), yonder.Alloc[int](r, 1), 1
	if racy {
		home = 2
	}
	switch r.ID() {
	case 0:
		a.Put(1, 0, ints(7)) // clash
		yonder.FetchAdd(flags, home, 0, 1)
	case 1:
		for yonder.Load(flags, home, 0) == 0 {
			dawdle()
		}
		see(racy, a.Local()[0], 7) // clash
	}
}

func orderThroughAThirdRank(r *yonder.Rank, racy bool) {
	a, s, c, got := yonder.Alloc[int](r, 1), yonder.NewSignal(r), yonder.NewChan[int](r, 1), ints(0)
	switch r.ID() {
	case 0:
		a.PutSignal(1, 0, ints(7), s) // clash
	case 1:
		if dawdle(); !racy {
			s.Wait(1)
		}
		c.Send(2, 0)
	case 2:
		a.Get(got, 1, c.Recv(1)) // clash
		see(racy, got[0], 7)
	}
}

func getShowsArrival(r *yonder.Rank, racy bool) {
	a, s, got, asked := yonder.Alloc[int](r, 2), yonder.NewSignal(r), ints(0), 2
	if racy {
		asked = 1
	}
	switch r.ID() {
	case 0:
		a.Put(2, 0, ints(7)) // clash
		a.Get(got, asked, 1)
		s.Notify(1)
	case 1:
		s.Wait(1)
		a.Get(got, 2, 0) // clash
		see(racy, got[0], 7)
	}
}

func waitOnTheWrongSignal(r *yonder.Rank, racy bool) {
	a, first, second := yonder.Alloc[int](r, 2), yonder.NewSignal(r), yonder.NewSignal(r)
	a.PutSignal(1-r.ID(), 0, ints(7), first)
	a.PutSignal(1-r.ID(), 1, ints(8), second) // clash
	if dawdle(); racy {
		first.Wait(1)
	} else {
		second.Wait(1)
	}
	see(racy, a.Local()[1], 8) // clash
}

func waitForTooFewArrivals(r *yonder.Rank, racy bool) {
	a, s := yonder.Alloc[int](r, 3), yonder.NewSignal(r)
	for i := range 3 {
		a.PutSignal(1-r.ID(), i, ints(7), s) // clash
	}
	dawdle()
	if s.Wait(2); !racy {
		s.Wait(3)
	}
	see(racy, a.Local()[2], 7) // clash
}

func waitForTheWrongSender(r *yonder.Rank, racy bool) {
	a, s := yonder.Alloc[int](r, 3), yonder.NewSignal(r)
	if r.ID() != 0 {
		a.PutSignal(0, r.ID(), ints(7), s) // clash
		return
	}
	dawdle()
	if s.WaitFrom(1, 1); !racy {
		s.WaitFrom(2, 1)
	}
	see(racy, a.Local()[2], 7) // clash
}

// Two arrivals from a quick neighbour pass for one from each.
func neighbourAStepAhead(r *yonder.Rank, racy bool) {
	a, s, sent := yonder.Alloc[int](r, 3), yonder.NewSignal(r), yonder.NewSignal(r)
	switch r.ID() {
	case 1:
		a.PutSignal(0, 0, ints(1), s)
		a.PutSignal(0, 2, ints(3), s)
		sent.Notify(2)
	case 2:
		sent.Wait(1)
		a.PutSignal(0, 1, ints(2), s) // clash
	case 0:
		dawdle()
		if s.Wait(2); !racy {
			s.WaitFrom(2, 1)
		}
		see(racy, a.Local()[1], 2) // clash
	}
}

func pollThatFails(r *yonder.Rank, racy bool) {
	a, s := yonder.Alloc[int](r, 1), yonder.NewSignal(r)
	a.PutSignal(1-r.ID(), 0, ints(7), s) // clash
	for dawdle(); !s.Poll(2) && !racy && !s.Poll(1); {
		dawdle()
	}
	see(racy, a.Local()[0], 7) // clash
}

func waitAnyVouchesForOne(r *yonder.Rank, racy bool) {
	a, first, second := yonder.Alloc[int](r, 2), yonder.NewSignal(r), yonder.NewSignal(r)
	a.PutSignal(1-r.ID(), 0, ints(7), first)
	a.PutSignal(1-r.ID(), 1, ints(7), second) // clash
	dawdle()
	i := yonder.WaitAny(r, yonder.Arrival{Signal: first, N: 1}, yonder.Arrival{Signal: second, N: 1})
	if racy {
		i = 1
	}
	see(racy, a.Local()[i], 7) // clash
}

func postWithTheWrongTag(r *yonder.Rank, racy bool) {
	a, posts := yonder.Alloc[int](r, 3), yonder.NewPosts(r, 1)
	if r.ID() == 2 {
		dawdle()
	}
	if r.ID() != 0 {
		a.Put(0, r.ID(), ints(7)) // clash
		posts.Post(0, r.ID())
		return
	}
	if posts.Wait(yonder.Any, 2); !racy {
		posts.Wait(yonder.Any, 1)
	}
	see(racy, a.Local()[1], 7) // clash
}

func barrierOfTheWrongTeam(r *yonder.Rank, racy bool) {
	a, row, column := yonder.Alloc[int](r, 1), r.Split(r.ID()/2, 0), r.Split(r.ID()%2, 0)
	a.Put(r.ID()^1, 0, ints(7)) // clash
	if dawdle(); racy {
		column.Barrier()
	} else {
		row.Barrier()
	}
	see(racy, a.Local()[0], 7) // clash
}

func lockOfTheWrongTeam(r *yonder.Rank, racy bool) {
	a, team, count := yonder.Alloc[int](r, 1), r, ints(0)
	if racy {
		team = r.Split(r.ID()%2, 0)
	}
	l := yonder.NewLock(team, 0)
	time.Sleep(time.Duration(r.ID()) * time.Millisecond)
	l.Lock()
	a.Get(count, 0, 0)            // clash
	a.Put(0, 0, ints(count[0]+1)) // clash
	l.Unlock()
	r.Barrier()
	see(racy, yonder.Load(a, 0, 0), 4)
}

func accessAfterUnlock(r *yonder.Rank, racy bool) {
	a, l := yonder.Alloc[int](r, 1), yonder.NewLock(r, 1)
	if r.ID() == 1 {
		dawdle()
		l.Lock()
		a.Local()[0]++ // clash
		l.Unlock()
		return
	}
	if l.Lock(); racy {
		l.Unlock()
	} else {
		defer l.Unlock()
	}
	a.Put(1, 0, ints(7)) // clash
}

func broadcastAsABarrier(r *yonder.Rank, racy bool) {
	a, got, root := yonder.Alloc[int](r, 1), ints(0), 1
	if racy {
		root = 0
	}
	a.Local()[0] = 7 // clash
	if yonder.Broadcast(r, ints(0), root); r.ID() == 0 {
		a.Get(got, 1, 0) // clash
		see(racy, got[0], 7)
	}
}

func reduceAsABarrier(r *yonder.Rank, racy bool) {
	a, got, root := yonder.Alloc[int](r, 1), ints(0), 1
	if racy {
		root = 0
	}
	a.Local()[0] = 7 // clash
	if yonder.Reduce(r, ints(0), yonder.Sum, root); r.ID() == 1 {
		a.Get(got, 2, 0) // clash
		see(racy, got[0], 7)
	}
}

func scanOrdersUpwardOnly(r *yonder.Rank, racy bool) {
	a, got, peer := yonder.Alloc[int](r, 1), ints(0), 0
	if racy {
		peer = 2
	}
	a.Local()[0] = 7 // clash
	if yonder.Scan(r, ints(0), yonder.Sum); r.ID() == 1 {
		a.Get(got, peer, 0) // clash
		see(racy, got[0], 7)
	}
}

func replaceOrdersOneWay(r *yonder.Rank, racy bool) {
	a, got, left, right := yonder.Alloc[int](r, 1), ints(0), (r.ID()+2)%3, (r.ID()+1)%3
	a.Local()[0] = 7 // clash
	if yonder.SendRecvReplace(r, ints(0), right, left); racy {
		left = right
	}
	dawdle()
	a.Get(got, left, 0) // clash
	see(racy, got[0], 7)
}

func putAfterStartBarrier(r *yonder.Rank, racy bool) {
	a := yonder.Alloc[int](r, 1)
	if !racy {
		a.Put(1-r.ID(), 0, ints(7))
	}
	barrier := r.StartBarrier()
	if racy {
		a.Put(1-r.ID(), 0, ints(7)) // clash
	}
	barrier.Wait()
	see(racy, a.Local()[0], 7) // clash
}

func dataOfAPendingAllReduce(r *yonder.Rank, racy bool) {
	sum := ints(1)
	request := yonder.StartAllReduce(r, sum, yonder.Sum) // clash
	if dawdle(); !racy {
		request.Wait()
	}
	see(racy, sum[0], 2) // clash
	request.Wait()
}

// Room in a ring says nothing of what the receiver did before it made the room.
func receiveOrdersNoSender(r *yonder.Rank, racy bool) {
	a, c := yonder.Alloc[int](r, 1), yonder.NewChan[int](r, 1)
	if r.ID() == 1 {
		see(racy, a.Local()[0], 0) // clash
		c.Send(0, c.Recv(0)+c.Recv(0))
		return
	}
	c.Send(1, 1)
	if c.Send(1, 2); !racy {
		c.Recv(1)
	}
	a.Put(1, 0, ints(7)) // clash
}

func closeAndDrain(r *yonder.Rank, racy bool) {
	a, c := yonder.Alloc[int](r, 1), yonder.NewChan[int](r, 1)
	c.Send(1-r.ID(), 0)
	a.Put(1-r.ID(), 0, ints(7)) // clash
	c.Close(1 - r.ID())
	dawdle()
	for _, _, more := c.RecvAny(); more && !racy; {
		_, _, more = c.RecvAny()
	}
	see(racy, a.Local()[0], 7) // clash
}

// Ranks that sleep at the same time share the runtime's means of waiting and watching.
func longWaitsOrderNothing(r *yonder.Rank, racy bool) {
	a, s, got := yonder.Alloc[int](r, 1), yonder.NewSignal(r), ints(0)
	switch r.ID() {
	case 0:
		a.Local()[0] = 7 // clash
		s.Wait(1)
		s.Notify(2)
	case 1:
		s.Wait(1)
		a.Get(got, 0, 0) // clash
		see(racy, got[0], 7)
	case 2:
		time.Sleep(250 * time.Millisecond)
		if s.Notify(0); !racy {
			s.Wait(1)
		}
		dawdle()
		s.Notify(1)
	}
}

func sendersOfOneRank(r *yonder.Rank, racy bool) {
	c, x := yonder.NewChan[int](r, 2), ints(0)
	r.Go(func(r *yonder.Rank) error {
		x[0] = 7 // clash
		c.Send(r.ID(), 0)
		return nil
	})
	dawdle()
	if c.Send(1-r.ID(), 0); !racy {
		c.Recv(r.ID())
	}
	see(racy, x[0], 7) // clash
}
