package wait

import (
	"sync"
	"sync/atomic"

	"github.com/yonder-hpc/yonder/internal/race"
)

// A Bell wakes the sleeping goroutines of one rank. It orders nothing in the
// race detector's eyes: the condition that a sleeper waits for does that.
type Bell struct {
	word *atomic.Uint32 // odd while someone may be asleep; a ring increments it
	cond *sync.Cond     // nil if the word is shared between processes
}

// NewBell returns a bell for this process alone.
func NewBell() *Bell {
	line := new([32]atomic.Uint32) // every sender reads the word, so it has no neighbours
	return &Bell{word: &line[0], cond: sync.NewCond(new(sync.Mutex))}
}

// Shared reports whether other processes can ring the bell.
func (b *Bell) Shared() bool { return b.cond == nil }

// Armed reports whether some goroutine may be asleep.
func (b *Bell) Armed() bool { return b.word.Load()&1 != 0 }

// Ring wakes the sleepers. With none, it is one load.
func (b *Bell) Ring() {
	if b.word.Load()&1 != 0 {
		b.wake()
	}
}

func (b *Bell) arm() (ticket uint32) {
	if race.Enabled {
		race.Disable()
		defer race.Enable()
	}
	return b.word.Or(1) | 1
}

func (b *Bell) wake() {
	if race.Enabled {
		race.Disable()
		defer race.Enable()
	}
	ticket := b.word.Load()
	if ticket&1 == 0 || !b.word.CompareAndSwap(ticket, ticket+1) {
		return
	}
	if b.Shared() {
		wakeShared(b.word)
		return
	}
	b.cond.L.Lock()
	b.cond.Broadcast()
	b.cond.L.Unlock()
}

func (b *Bell) sleep(ticket uint32) {
	if race.Enabled {
		race.Disable()
		defer race.Enable()
	}
	if b.Shared() {
		sleepShared(b.word, ticket)
		return
	}
	b.cond.L.Lock()
	for b.word.Load() == ticket {
		b.cond.Wait()
	}
	b.cond.L.Unlock()
}
