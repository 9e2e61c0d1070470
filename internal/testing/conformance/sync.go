package conformance

import (
	"slices"

	"github.com/yonder-hpc/yonder"
)

func atomics[T int64 | uint32](r *yonder.Rank) {
	const each = 10
	a := yonder.Alloc[T](r, 5)
	tickets, all := make([]T, each), make([]T, each*r.Size())
	for i := range tickets {
		tickets[i] = yonder.FetchAdd(a, 0, 0, 1)
	}
	for old, swapped := T(0), false; !swapped; {
		old, swapped = yonder.CompareAndSwap(a, 0, 1, old, old+3)
	}
	yonder.AllGather(r, all, tickets)
	slices.Sort(all)
	for i, ticket := range all {
		equal("tickets", ticket, T(i))
	}
	equal("compare-and-swap", yonder.Load(a, 0, 1), T(3*r.Size()))

	_, right := neighbours(r)
	yonder.Store(a, right, 3, 0b1100)
	equal("Store", yonder.FetchOr(a, right, 3, 0b0110), 0b1100)
	equal("FetchOr", yonder.FetchAnd(a, right, 3, 0b0111), 0b1110)
	equal("FetchAnd", yonder.FetchXor(a, right, 3, 0b0011), 0b0110)
	equal("FetchXor", yonder.Swap(a, right, 3, ^T(0)), 0b0101)
	equal("Swap", yonder.FetchAdd(a, right, 3, 2), ^T(0))
	equal("a wrapping FetchAdd", yonder.Load(a, right, 3), 1)
	equal("the words on each side", yonder.Load(a, right, 2)|yonder.Load(a, right, 4), 0)
}

func floatAtomics[T float32 | float64](r *yonder.Rank) {
	a := yonder.Alloc[T](r, 4)
	for range 8 {
		yonder.Accumulate(a, 0, 1, []T{0.5, -0.25})
	}
	yonder.FetchAdd(a, 0, 1, 0.125)
	r.Barrier()
	got, n := make([]T, 4), T(r.Size())
	a.Get(got, 0, 0)
	equalSlices("accumulate", got, []T{0, 4.125 * n, -2 * n, 0})
}

// sequentialConsistency has each rank store, and then load its neighbour's word.
// Around a ring, not all can miss.
func sequentialConsistency(r *yonder.Rank) {
	const rounds = 10
	left, right := neighbours(r)
	a, seen := yonder.Alloc[int](r, rounds), make([]int, rounds)
	for i := range seen {
		yonder.Store(a, right, i, 1)
		seen[i] = yonder.Load(a, left, i)
	}
	yonder.AllReduce(r, seen, yonder.Max)
	equal("the fewest stores seen", slices.Min(seen), 1)
}

func locks(r *yonder.Rank) {
	const each = 3
	lock, count, done := yonder.NewLock(r, r.Size()-1), yonder.Alloc[int](r, 1), yonder.NewSignal(r)
	for range 2 {
		r.Go(func(r *yonder.Rank) error {
			for range each {
				var n [1]int
				lock.Lock()
				count.Get(n[:], 0, 0)
				count.Put(0, 0, []int{n[0] + 1})
				lock.Unlock()
			}
			done.Notify(r.ID())
			return nil
		})
	}
	done.Wait(2)
	r.Barrier()
	equal("increments under a lock", yonder.Load(count, 0, 0), 2*each*r.Size())
	lock.Free()
}

func signals(r *yonder.Rank) {
	a, s := yonder.Alloc[int64](r, 2*r.Size()), yonder.NewSignal(r)
	equal("Poll before any arrival", s.Poll(1), false)
	s.Wait(0)
	r.Barrier()
	for peer := range r.Size() {
		data := pattern(2, r.ID(), peer)
		a.Put(peer, 2*r.ID(), data[:1])
		a.PutSignal(peer, 2*r.ID()+1, data[1:], s)
		s.Notify(peer)
	}
	for peer := range r.Size() {
		s.WaitFrom(peer, 1)
		equalSlices("puts before a signal", a.Local()[2*peer:][:2], pattern(2, peer, r.ID()))
	}
	s.Wait(2 * r.Size())
	equal("PollFrom", s.PollFrom(0, 2), true)
	equal("PollFrom beyond the arrivals", s.PollFrom(0, 3), false)
	equal("Poll beyond the arrivals", s.Poll(2*r.Size()+1), false)
	s.Free()
}

func waitAny(r *yonder.Rank) {
	_, right := neighbours(r)
	quiet, loud := yonder.NewSignal(r), yonder.NewSignal(r)
	quiet.Notify(right)
	loud.Notify(right)
	equal("WaitAny", yonder.WaitAny(r, yonder.Arrival{Signal: quiet, N: 2}, yonder.Arrival{Signal: loud, N: 1}), 1)
}

func posts(r *yonder.Rank) {
	left, right := neighbours(r)
	p := yonder.NewPosts(r, 8)
	for _, tag := range []int{5, 1000, 5, 7, 9} {
		p.Post(right, tag)
	}
	for _, step := range []struct{ peer, tag, want int }{
		{left, 7, 7}, {yonder.Any, 1000, 1000}, {left, yonder.Any, 5}, {left, 9, 9}, {yonder.Any, yonder.Any, 5},
	} {
		from, tag := p.Wait(step.peer, step.tag)
		equal("a post", [2]int{from, tag}, [2]int{left, step.want})
	}
	p.Free()
}
