// Package shm is the transport for ranks that share memory: goroutines on the
// Go heap, and processes on an anonymous file.
package shm

import (
	"errors"
	"sync"

	"github.com/yonder-hpc/yonder/internal/sysmem"
	"github.com/yonder-hpc/yonder/internal/transport"
	"github.com/yonder-hpc/yonder/internal/view"
	"github.com/yonder-hpc/yonder/internal/wait"
)

var errFreed = errors.New("the region has been freed")

// A heap is the memory of one goroutine rank.
type heap struct {
	bell     *wait.Bell
	mu       sync.RWMutex
	segments map[transport.Key][]byte
	next     transport.Key
}

type goroutineRank struct {
	rank  int
	heaps []*heap
}

// Goroutines returns the ends of a job whose n ranks are all in this process.
func Goroutines(n int) []transport.Transport {
	heaps := make([]*heap, n)
	ends := make([]transport.Transport, n)
	for rank := range n {
		heaps[rank] = &heap{bell: wait.NewBell(), segments: map[transport.Key][]byte{}}
		heaps[rank].alloc(transport.HomeBytes(n))
		ends[rank] = &goroutineRank{rank, heaps}
	}
	return ends
}

func onHeap(bytes int) []byte {
	// The slack also keeps small segments off each other's cache lines. Large ones
	// start alike, so that arrays can choose the low bits of their addresses.
	const line = 64
	alignment := line
	if bytes >= 256<<10 {
		alignment = 32 << 10
	}
	mem := view.Align(make([]byte, bytes+alignment+line), alignment)[:bytes:bytes]
	sysmem.AdviseHuge(mem)
	return mem
}

func (h *heap) alloc(bytes int) transport.Key {
	mem := onHeap(bytes)
	h.mu.Lock()
	defer h.mu.Unlock()
	key := h.next
	h.next++
	h.segments[key] = mem
	return key
}

func (h *heap) segment(key transport.Key) ([]byte, error) {
	h.mu.RLock()
	defer h.mu.RUnlock()
	mem, ok := h.segments[key]
	if !ok {
		return nil, errFreed
	}
	return mem, nil
}

func (g *goroutineRank) Rank() int                 { return g.rank }
func (g *goroutineRank) Size() int                 { return len(g.heaps) }
func (g *goroutineRank) Host(int) int              { return 0 }
func (g *goroutineRank) Crowded() bool             { return false }
func (g *goroutineRank) Direct(int) bool           { return true }
func (g *goroutineRank) Bell(owner int) *wait.Bell { return g.heaps[owner].bell }
func (g *goroutineRank) Progress()                 {}
func (g *goroutineRank) Rest()                     {}
func (g *goroutineRank) Abort(string) bool         { return true }
func (g *goroutineRank) Aborted() (string, bool)   { return "", false }
func (g *goroutineRank) Close() error              { return nil }

func (g *goroutineRank) Alloc(owner, bytes int) (transport.Key, error) {
	return g.heaps[owner].alloc(bytes), nil
}

func (g *goroutineRank) Free(owner int, key transport.Key) {
	h := g.heaps[owner]
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.segments, key)
}

func (g *goroutineRank) Map(owner int, key transport.Key) ([]byte, error) {
	return g.heaps[owner].segment(key)
}

func (g *goroutineRank) Unmap(int, transport.Key) {}

func (g *goroutineRank) Issue(op *transport.Op) { transport.ApplyAtOnce(g, op) }
