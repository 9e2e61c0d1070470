package dist

import (
	"github.com/yonder-hpc/yonder/internal/elem"
	"github.com/yonder-hpc/yonder/internal/transport"
	"github.com/yonder-hpc/yonder/internal/view"
)

// Accumulate adds src to a section of an array in a job. The owners take no
// part, and ranks may accumulate into the same cells at once. It returns when
// the sums have arrived.
//
// Each owner's share is added under a lock in that owner's memory, which serves
// every element size and costs no atomic operation for each cell.
func (a *Array) Accumulate(s Section, src Buffer) {
	const op = "Accumulate"
	region := a.Memory.Region
	a.transfers(s, src, func(owner int, here, there *view.View) {
		terms, sums := view.Of(make([]byte, here.Size())), view.Of(make([]byte, here.Size()))
		view.Copy(&terms, here)
		// A holder waits for nothing but its own transfers, so polling cannot deadlock.
		lock := region.Len(owner) - cacheLine
		for locked := false; !locked; {
			locked = a.Team.Rank.Poll(region.Atomic(op, transport.Swap, owner, lock, 1, 0) == 0)
		}
		region.GetView(&sums, owner, there)
		add(a.Type, sums.Bytes, terms.Bytes)
		region.PutView(owner, there, &sums, nil)
		region.Atomic(op, transport.Swap, owner, lock, 0, 0)
	})
}

// add adds each number in terms to the one in sums.
func add(t elem.Type, sums, terms []byte) {
	switch {
	case t == elem.Float32:
		addAs[float32](sums, terms)
	case t == elem.Float64:
		addAs[float64](sums, terms)
	case t.Size() == 1:
		addAs[uint8](sums, terms)
	case t.Size() == 2:
		addAs[uint16](sums, terms)
	case t.Size() == 4:
		addAs[uint32](sums, terms)
	default:
		addAs[uint64](sums, terms)
	}
}

func addAs[T float32 | float64 | uint8 | uint16 | uint32 | uint64](sumBytes, termBytes []byte) {
	sums := view.As[T](sumBytes)
	for i, term := range view.As[T](termBytes)[:len(sums)] {
		sums[i] += term
	}
}
