package sched

import (
	"slices"

	"github.com/yonder-hpc/yonder/internal/box"
	"github.com/yonder-hpc/yonder/internal/dist"
)

const (
	// Past this many dependent steps, or this much skew, a longer chain saves no
	// more memory traffic and its tiles outgrow the cache.
	maxSteps = 8
	maxSkew  = 16

	maxPlansPerKernel = 16
)

// chainIsReady reports whether waiting for more kernels would not lengthen the first chain.
func (q *Queue) chainIsReady() bool {
	queued := q.entries[q.next:]
	n, expected := len(queued), false
	for _, p := range queued[0].plans {
		if p.stopper != nil && n > len(p.kernels) && p.matches(queued) {
			return true
		}
		expected = expected || n <= len(p.kernels) && p.kernels[n-1] == queued[n-1].Kernel
	}
	return n >= maxQueued || !expected && n >= 16 && n&(n-1) == 0 && worthChaining(queued) < n
}

// runChain runs as many kernels from the front of the queue as one exchange can serve.
func (q *Queue) runChain() {
	queued := q.entries[q.next:]
	first := queued[0].Kernel
	i := slices.IndexFunc(first.plans, func(p *plan) bool { return p.matches(queued) })
	if i < 0 {
		first.plans = slices.DeleteFunc(first.plans, (*plan).stale)
		first.plans = slices.Insert(first.plans[:min(len(first.plans), maxPlansPerKernel-1)], 0, q.newPlan(queued))
		i = 0
	}
	p := first.plans[i]
	q.run(p, queued)
	q.retire(len(p.kernels))
}

// longestChain returns each rank's part of the longest chain that starts the queue.
func (q *Queue) longestChain(queued []entry) (parts []*part, length int) {
	longest := worthChaining(queued)
	if parts = q.partsOf(queued[:longest]); parts != nil {
		return parts, longest
	}
	length = 1
	for tooLong := longest; tooLong-length > 1; {
		middle := min((length+tooLong)/2, 2*length)
		if candidate := q.partsOf(queued[:middle]); candidate != nil {
			parts, length = candidate, middle
		} else {
			tooLong = middle
		}
	}
	if parts == nil {
		parts = q.partsOf(queued[:1])
	}
	return parts, length
}

// worthChaining returns how many kernels could gain from running as one chain,
// judging by their whole domains.
func worthChaining(queued []entry) int {
	var skews skewer
	var deepest position
	steps := 0
	var buffered []touch
	for i, e := range queued {
		s := newStep(image{Kernel: e.Kernel, points: e.Domain})
		skews.add(s)
		if grown := deepest.atLeast(s.skew); grown != deepest {
			deepest = grown
			steps++
		}
		alone := len(e.Loops) > 0 && e.Domain.Size() > 64
		if i > 0 && (alone || steps >= maxSteps || deepest.along(skews.dims-1) > maxSkew) || !buffersAllow(queued[:i], e.Kernel, &buffered) {
			return i
		}
		if alone {
			return 1
		}
	}
	return len(queued)
}

// buffersAllow reports whether k may follow some kernels in a chain. Buffers are
// filled before the chain and emptied after it, so k must not buffer what they
// write, nor touch what they write through buffers, which is listed in written.
func buffersAllow(earlier []entry, k *Kernel, written *[]touch) bool {
	for i := range k.Accesses {
		a, cells := k.arrayOf(i), k.Accesses[i].Cells(k.Domain)
		if slices.ContainsFunc(*written, func(t touch) bool { return t.array == a && wrapsOnto(a, t.cells, cells) }) {
			return false
		}
		if !k.buffered[i] || k.Accesses[i].Write && k.Accesses[i].Regular() {
			continue
		}
		for _, e := range earlier {
			for j := range e.Accesses {
				if e.Accesses[j].Write && e.arrayOf(j) == a && wrapsOnto(a, e.Accesses[j].Cells(e.Domain), cells) {
					return false
				}
			}
		}
	}
	for i := range k.Accesses {
		if k.buffered[i] && k.Accesses[i].Write {
			*written = append(*written, touch{array: k.arrayOf(i), cells: k.Accesses[i].Cells(k.Domain)})
		}
	}
	return true
}

// partsOf returns each rank's part of a chain, or nil if some rank cannot run its own.
func (q *Queue) partsOf(chain []entry) []*part {
	allowed := map[*Array]box.Point{}
	for _, e := range chain {
		for i, a := range e.arrays {
			width, ok := allowed[a]
			for d := range a.Dims {
				if !ok {
					width[d] = max(a.DeepRoom(d), q.options.Room)
				}
				width[d] = max(width[d], e.room[i].Width[d])
			}
			allowed[a] = width
		}
	}
	parts := make([]*part, q.Team.Size())
	for rank := range parts {
		if parts[rank] = partOf(chain, rank, len(parts)); parts[rank] == nil {
			return nil
		}
		for _, u := range parts[rank].uses {
			needed := dist.Room{Width: u.RoomFor(rank, u.stored).Width}
			if !(dist.Room{Width: allowed[u.Array]}).Covers(needed) && (u.written || !u.Small()) {
				return nil
			}
		}
	}
	return parts
}
