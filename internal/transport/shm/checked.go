package shm

import (
	"sync/atomic"

	"github.com/yonder-hpc/yonder/internal/race"
	"github.com/yonder-hpc/yonder/internal/transport"
	"github.com/yonder-hpc/yonder/internal/wait"
)

// checkedMemory is the memory of a whole job, none of whose bookkeeping orders ranks.
type checkedMemory struct {
	segments race.Map // segmentName to *[]byte
	lastKey  atomic.Uint64
}

type segmentName struct {
	owner int
	key   transport.Key
}

type checkedRank struct {
	goroutineRank
	*checkedMemory
}

// Checked is Goroutines for the race checker: its ends are [transport.Checked].
func Checked(n int) ([]transport.Transport, error) {
	memory, heaps, ends := new(checkedMemory), make([]*heap, n), make([]transport.Transport, n)
	for rank := range n {
		home, err := race.Unwatched(memory, transport.HomeBytes(n))
		if err != nil {
			return nil, err
		}
		memory.enter(rank, transport.Home, home)
		heaps[rank] = &heap{bell: wait.NewBell()}
		ends[rank] = &checkedRank{goroutineRank{rank, heaps}, memory}
	}
	return ends, nil
}

//go:norace
func (m *checkedMemory) enter(owner int, key transport.Key, mem []byte) transport.Key {
	m.segments.Offer(segmentName{owner, key}, &mem)
	return key
}

func (m *checkedMemory) newKey() transport.Key {
	race.Disable()
	defer race.Enable()
	return transport.Key(m.lastKey.Add(1))
}

func (c *checkedRank) Alloc(owner, bytes int) (transport.Key, error) {
	mem, err := race.Unwatched(c.checkedMemory, bytes)
	if err != nil {
		return 0, err
	}
	return c.enter(owner, c.newKey(), mem), nil
}

func (c *checkedRank) AllocWatched(bytes int) transport.Key {
	return c.enter(c.rank, c.newKey(), onHeap(bytes))
}

func (c *checkedRank) Free(owner int, key transport.Key) { c.segments.Delete(segmentName{owner, key}) }

func (c *checkedRank) Map(owner int, key transport.Key) ([]byte, error) {
	mem, ok := c.segments.Load(segmentName{owner, key}).(*[]byte)
	if !ok {
		return nil, errFreed
	}
	return *mem, nil
}

func (c *checkedRank) Issue(op *transport.Op) { transport.ApplyAtOnce(c, op) }
