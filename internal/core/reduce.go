package core

import (
	"math/bits"

	"github.com/yonder-hpc/yonder/internal/race"
	"github.com/yonder-hpc/yonder/internal/trace"
)

// A Fold combines whole elements from another rank with this rank's own, which
// start at the given byte offset of its data, and leaves the results there.
// The other rank's are the left operands if it is the lower. If answer is set,
// the results replace those too, in the same pass if it can.
type Fold func(offset int, theirs []byte, lower, answer bool)

// merge sends src to one rank, and folds size bytes from another into the data at offset.
func (l *lane) merge(c *call, to int, src []byte, from, offset, size, elem int, fold Fold) {
	lower := from < l.r.id
	if elem <= shortPayload {
		l.stream(c, to, src, from, size, max(elem, 1), func(at int, piece []byte) { fold(offset+at, piece, lower, false) })
		return
	}
	theirs := l.buffer(size)
	l.exchange(c, to, src, from, theirs)
	if from != nobody && size > 0 {
		fold(offset, theirs, lower, false)
	}
}

// offer sends operands to a rank that merges them, in the pieces that it folds.
func (l *lane) offer(c *call, to int, src []byte, elem int) {
	l.merge(c, to, src, nobody, 0, 0, elem, nil)
}

// A cube is the largest power of two of a team's ranks. Each of the others is
// the even rank of a pair at the start of the team, whose odd rank stands for
// both, so that operands stay in rank order.
type cube struct{ size, pairs, id int }

func (r *Rank) cube() cube {
	size := 1 << (bits.Len(uint(r.size)) - 1)
	pairs := r.size - size
	return cube{size, pairs, max(r.id/2, r.id-pairs)}
}

func (q cube) partner(distance int) int {
	id := q.id ^ distance
	return min(2*id+1, id+q.pairs)
}

// reduceAll leaves the fold of all ranks' data on each. All its algorithms
// build the same tree, so the bits depend on neither the length nor the hosts.
func (l *lane) reduceAll(c *call, data []byte, elem int, fold Fold) {
	if l.r.hosts != nil && len(data) <= longestShort {
		l.reduceByHost(c, data, elem, fold)
		return
	}
	id, q := l.r.id, l.r.cube()
	paired := id < 2*q.pairs
	if paired && id%2 == 0 {
		l.offer(c, id+1, data, elem)
		l.recv(c, id+1, data)
		return
	}
	if paired {
		l.merge(c, nobody, nil, id-1, 0, len(data), elem, fold)
	}
	if len(data) <= longestShort {
		for distance := 1; distance < q.size; distance *= 2 {
			peer := q.partner(distance)
			l.merge(c, peer, data, peer, 0, len(data), elem, fold)
		}
	} else {
		// A block is still in cache when its second half of the work comes.
		block := max(longestLoan/elem, 1) * max(q.size/2, 2)
		for low, n := 0, len(data)/elem; low < n; low += block {
			l.halve(c, q, 1, data, low, min(low+block, n), elem, fold)
		}
	}
	if paired {
		l.send(c, id-1, data)
	}
}

// halve reduces elements low to high. Each partner folds one half, reduces it
// with the rest of the cube, and then they swap results.
func (l *lane) halve(c *call, q cube, distance int, data []byte, low, high, elem int, fold Fold) {
	if distance == q.size {
		return
	}
	peer, middle := q.partner(distance), (low+high)/2
	lend := (high-middle)*elem <= longestLoan && l.r.e.direct(l.r.WorldID(peer))
	theirs := data[middle*elem : high*elem]
	if q.id&distance == 0 {
		high = middle
	} else {
		theirs, low = data[low*elem:middle*elem], middle
	}
	mine := data[low*elem : high*elem]
	if !lend {
		l.merge(c, peer, theirs, peer, low*elem, len(mine), elem, fold)
		l.halve(c, q, 2*distance, data, low, high, elem, fold)
		l.exchange(c, peer, mine, peer, theirs)
		return
	}

	// Answering in the slot that brought the operands moves each cache line
	// twice, where two one-way rings would move and invalidate it four times.
	if l.r.e.tracer != nil {
		l.countSent(c, peer, len(theirs)+len(mine))
	}
	k := l.loans.with(peer)
	lent := l.loans.reserve(k, false)[loanAt:]
	copy(lent, theirs)
	l.loans.commit(k, loanAt+len(theirs))
	l.await(c, peer, func() bool { return l.loans.peek(k) != nil })
	borrowed := l.loans.peek(k)[loanAt:][:len(mine)]
	last := 2*distance == q.size
	fold(low*elem, borrowed, peer < l.r.id, last)
	if !last {
		l.halve(c, q, 2*distance, data, low, high, elem, fold)
		copy(borrowed, mine)
	}
	l.loans.pop(k)
	l.await(c, peer, func() bool { return l.loans.reserve(k, false) != nil })
	copy(theirs, lent)
}

// loanAt puts a loan's data on a cache line boundary.
const loanAt = 64 - slotHeader

// agree begins every collective. Ranks meet in one pattern, on the short rings,
// whatever they called, so a mismatch is always seen and never a hang. Data to
// reduce rides along if it is short, and follows otherwise.
func (l *lane) agree(c *call, data []byte, elem int, fold Fold) {
	if race.Enabled && l.r.e.checker != nil {
		l.checkedAgree(c, data, elem, fold)
		return
	}
	l.meet(c, data, elem, fold)
}

func (l *lane) meet(c *call, data []byte, elem int, fold Fold) {
	l.r.Check()
	if len(data) > longestShort {
		l.reduceAll(c, nil, 1, nil)
	}
	l.reduceAll(c, data, elem, fold)
}

// Barrier is Flush, and then blocks until every rank of the team has called it.
func (r *Rank) Barrier() {
	if r.e.tracer != nil {
		defer r.begin(trace.Wait, "Barrier", Anyone, 0).End()
	}
	r.Flush()
	r.lanes[0].agree(&call{kind: barrierCall}, nil, 1, nil)
}

// Meet begins a collective of another package, so that mismatches and deadlocks
// are reported under its name, of up to 20 bytes. It waits for every rank, but
// completes no puts.
func (r *Rank) Meet(name string) {
	if r.e.tracer != nil {
		defer r.begin(trace.Wait, name, Anyone, 0).End()
	}
	c := call{kind: namedCall}
	copy(c.name(), name)
	r.lanes[0].agree(&c, nil, 1, nil)
}

// AllReduce folds every rank's count elements, whose memory is data, in place.
func (r *Rank) AllReduce(t *Type, count int, data []byte, fold Fold) {
	if r.e.tracer != nil {
		defer r.begin(trace.Transfer, "AllReduce", Anyone, len(data)).End()
	}
	r.lanes[0].agree(&call{kind: allReduceCall, length: count, typeID: t.ID}, data, t.Size, fold)
}

// Reduce is AllReduce for callers that keep only root's result.
func (r *Rank) Reduce(t *Type, count int, data []byte, root int, fold Fold) {
	if r.e.tracer != nil {
		defer r.begin(trace.Transfer, "Reduce", Anyone, len(data)).End()
	}
	c := r.rooted(reduceCall, t, count, root)
	r.lanes[0].agree(&c, data, t.Size, fold)
}

// Scan folds into data that of all lower ranks. If exclusive is set each rank
// then takes its predecessor's result, and rank 0 zeros.
func (r *Rank) Scan(t *Type, count int, data []byte, exclusive bool, fold Fold) {
	if r.e.tracer != nil {
		defer r.begin(trace.Transfer, "Scan", Anyone, len(data)).End()
	}
	l, c := &r.lanes[0], call{kind: scanCall, length: count, typeID: t.ID}
	if exclusive {
		c.kind = exclusiveScanCall
	}
	l.agree(&c, nil, 1, nil)
	for distance := 1; distance < r.size; distance *= 2 {
		l.merge(&c, r.within(r.id+distance), data, r.within(r.id-distance), 0, len(data), t.Size, fold)
	}
	if exclusive {
		l.exchange(&c, r.within(r.id+1), data, r.within(r.id-1), data)
		if r.id == 0 {
			clear(data)
		}
	}
}

func (r *Rank) within(peer int) int {
	if peer < 0 || peer >= r.size {
		return nobody
	}
	return peer
}
