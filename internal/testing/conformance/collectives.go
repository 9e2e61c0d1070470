package conformance

import (
	"math"
	"slices"

	"github.com/yonder-hpc/yonder"
)

func barriers(r *yonder.Rank) {
	a := yonder.Alloc[int](r, 2)
	for step := 1; step <= 20; step++ {
		a.Put((r.ID()+step)%r.Size(), step%2, []int{step})
		r.Barrier()
		equal("a put before a barrier", a.Local()[step%2], step)
	}
}

// compose multiplies affine maps packed in a word. It is associative and does not commute.
func compose(f, g int64) int64 {
	scale, shift := uint32(f>>32)|1, uint32(f)
	return int64(scale*(uint32(g>>32)|1))<<32 | int64(scale*uint32(g)+shift)
}

func composeAll(fs, gs []int64) {
	for i := range fs {
		fs[i] = compose(fs[i], gs[i])
	}
}

// serial folds the patterns of the ranks below end.
func serial(n, end int, op func(a, b int64) int64) []int64 {
	if end == 0 {
		return make([]int64, n)
	}
	result := pattern(n, 0, n)
	for rank := 1; rank < end; rank++ {
		for i, v := range pattern(n, rank, n) {
			result[i] = op(result[i], v)
		}
	}
	return result
}

// lengths span one slot, several, the bulk rings, and more than one lap of those.
func lengths(r *yonder.Rank) []int {
	if r.Size() > 5 {
		return []int{0, 1, 300, 1001}
	}
	return []int{0, 1, 300, 1001, 33_001}
}

func reductions(r *yonder.Rank) {
	for _, n := range lengths(r) {
		mine, all := pattern(n, r.ID(), n), serial(n, r.Size(), compose)
		run := func(what string, want []int64, collective func(data []int64)) {
			data := slices.Clone(mine)
			collective(data)
			equalSlices(what, data, want)
		}
		run("AllReduce", all, func(data []int64) { yonder.AllReduce(r, data, compose) })
		run("Scan", serial(n, r.ID()+1, compose), func(data []int64) { yonder.Scan(r, data, compose) })
		run("ExclusiveScan", serial(n, r.ID(), compose), func(data []int64) { yonder.ExclusiveScan(r, data, compose) })
		root := n % r.Size()
		if r.ID() != root {
			all = mine
		}
		run("Reduce", all, func(data []int64) { yonder.Reduce(r, data, compose, root) })
	}

	if n := 1<<17 + 1; r.Size() <= 5 { // one element beyond a block
		data := pattern(n, r.ID(), n)
		yonder.AllReduce(r, data, yonder.Sum)
		equalSlices("a long AllReduce", data, serial(n, r.Size(), func(a, b int64) int64 { return a + b }))
	}

	type odd [71]int64 // a slot holds one, and part of the next
	for _, n := range []int{3, 14, 50} {
		data := slices.Repeat([]odd{odd(pattern(71, r.ID(), 71))}, n)
		yonder.AllReduce(r, data, func(a, b odd) odd { composeAll(a[:], b[:]); return a })
		equalSlices("AllReduce of odd elements", data, slices.Repeat([]odd{odd(serial(71, r.Size(), compose))}, n))
	}

	type wide [130]int64 // more than a short slot holds
	for _, n := range []int{1, 9} {
		data := make([]wide, n)
		data[n-1] = wide(pattern(130, r.ID(), 130))
		yonder.AllReduce(r, data, func(a, b wide) wide { composeAll(a[:], b[:]); return a })
		equalSlices("AllReduce of wide elements", data[n-1][:], serial(130, r.Size(), compose))
	}
}

func operators(r *yonder.Rank) {
	const n = 37
	for _, op := range []func(a, b int64) int64{
		yonder.Sum[int64], yonder.Product[int64], yonder.Min[int64], yonder.Max[int64], yonder.And[int64], yonder.Or[int64], yonder.Xor[int64],
	} {
		data := pattern(n, r.ID(), n)
		yonder.AllReduce(r, data, op)
		equalSlices("a predefined operator", data, serial(n, r.Size(), op))
	}

	parity := yonder.Located[float32]{Value: float32(r.ID() % 2), Index: r.ID()}
	least, most := []yonder.Located[float32]{parity}, []yonder.Located[float32]{parity}
	yonder.AllReduce(r, least, yonder.MinLoc)
	yonder.AllReduce(r, most, yonder.MaxLoc)
	equal("MinLoc and MaxLoc", [2]int{least[0].Index, most[0].Index}, [2]int{0, min(1, r.Size()-1)})

	// Rounding must not vary with the rank, the length or the place in the slice.
	term := float64(pattern(1, r.ID(), 0)[0]) * math.Pow(3, float64(r.ID()%9))
	short, long := []float64{term}, slices.Repeat([]float64{term}, 2001)
	yonder.AllReduce(r, short, yonder.Sum)
	yonder.AllReduce(r, long, yonder.Sum)
	yonder.Broadcast(r, short, 0)
	equalSlices("rounded sums", long, slices.Repeat(short, len(long)))
}

func unevenMovements(r *yonder.Rank) {
	sizes := lengths(r)
	for round := range sizes {
		length := func(from, to int) int { return sizes[(round+from*from+2*to)%len(sizes)] }
		outgoing := make([][]int64, r.Size())
		for peer := range outgoing {
			outgoing[peer] = pattern(length(r.ID(), peer), r.ID(), peer)
		}
		incoming := yonder.AllToAllVarying(r, outgoing)
		for peer := range r.Size() {
			equalSlices("AllToAllVarying", incoming[peer], pattern(length(peer, r.ID()), peer, r.ID()))
		}
	}
}

func movements(r *yonder.Rank) {
	for _, n := range lengths(r) {
		root := (n + 1) % r.Size()
		mine, got := pattern(n, r.ID(), n), make([]int64, n*r.Size())
		var all, outgoing, incoming []int64
		for peer := range r.Size() {
			all = append(all, pattern(n, peer, n)...)
			outgoing = append(outgoing, pattern(n, r.ID(), peer)...)
			incoming = append(incoming, pattern(n, peer, r.ID())...)
		}

		data := slices.Clone(mine)
		yonder.Broadcast(r, data, root)
		equalSlices("Broadcast", data, all[root*n:][:n])

		yonder.AllGather(r, got, mine)
		equalSlices("AllGather", got, all)

		if clear(got); r.ID() != root {
			got, all = nil, nil
		}
		yonder.Gather(r, got, mine, root)
		equalSlices("Gather", got, all)
		clear(data)
		yonder.Scatter(r, data, all, root)
		equalSlices("Scatter", data, mine)

		yonder.AllToAll(r, outgoing, outgoing)
		equalSlices("AllToAll", outgoing, incoming)
	}
}

func sendRecvReplace(r *yonder.Rank) {
	for _, periodic := range []bool{true, false} {
		to, from := yonder.NewCartesian(r, yonder.Axis{Periodic: periodic}).Shift(0, 1)
		source, _ := neighbours(r)
		if !periodic {
			source = max(r.ID()-1, 0)
		}
		for _, n := range lengths(r) {
			data := pattern(n, r.ID(), n)
			yonder.SendRecvReplace(r, data, to, from)
			equalSlices("SendRecvReplace", data, pattern(n, source, n))
		}
	}
}

func requests(r *yonder.Rank) {
	left, right := neighbours(r)
	a, started := yonder.Alloc[int](r, 1), yonder.NewSignal(r)
	long, short := pattern(1001, r.ID(), 1001), pattern(1, r.ID(), 1)
	if r.ID() != 0 { // each starts only after the previous one has, so starting must not block
		started.Wait(1)
	}
	a.Put(left, 0, []int{1})
	barrier := r.StartBarrier()
	sum := yonder.StartAllReduce(r, long, compose)
	started.Notify(right)
	yonder.AllReduce(r, short, compose)
	sum.Wait()
	equal("an earlier request is done", barrier.Poll(), true)
	equal("a put before StartBarrier", a.Local()[0], 1)
	equalSlices("StartAllReduce", long, serial(1001, r.Size(), compose))
	equalSlices("AllReduce beside requests", short, serial(1, r.Size(), compose))
}

func teams(r *yonder.Rank) {
	var want []int
	for rank := r.Size() - 1; rank >= 0; rank-- {
		if rank%2 == r.ID()%2 {
			want = append(want, rank)
		}
	}
	team := r.Split(r.ID()%2, -r.ID())
	members := make([]int, team.Size())
	yonder.AllGather(team, members, []int{r.ID()})
	equalSlices("a team's members", members, want)
	equal("a team's numbering", members[team.ID()], r.ID())
	signals(team)
	regionsMadeAlone(team)
	channelCapacity(team)

	color := min(team.ID(), 1) - 1
	rest := team.Split(color, 0)
	equal("Split gives a team", rest != nil, color == 0)
	if rest != nil {
		equal("a nested team", [2]int{rest.ID(), rest.Size()}, [2]int{team.ID() - 1, team.Size() - 1})
		putsAndGets(rest)
	}
}
