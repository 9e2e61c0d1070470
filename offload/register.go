package offload

import (
	"fmt"
	"sync/atomic"

	"github.com/yonder-hpc/yonder/dma"
	"github.com/yonder-hpc/yonder/internal/core"
	"github.com/yonder-hpc/yonder/internal/race"
)

// A Mode says what a write does to a signal register that has not been read.
type Mode uint8

// The modes.
const (
	Overwrite Mode = iota // the new value replaces the old
	Or                    // the new value's bits join the old
)

// A Register is a word through which any of a rank's goroutines can signal a
// worker. Reading takes the value and clears it in one step, so no write is lost
// between the two. A write vouches as a value in a [Mailbox] does.
type Register struct {
	worker  *Worker
	number  int
	mode    Mode
	written atomic.Bool // set under mu

	mu    race.Mutex // the race detector hears only of the order from writes to reads
	value uint64
}

// Write writes v, which may be zero. It does not block.
//
//go:norace
func (s *Register) Write(v uint64) {
	s.worker.group.r.Check()
	s.mu.Lock()
	if s.mode == Or {
		v |= s.value
	}
	s.value = v
	race.Release(&s.value)
	unseenStore(&s.written)
	s.mu.Unlock()
	s.worker.group.r.Wake()
}

// NewWrite describes Write as a command, which can be fenced behind the
// transfers that it announces.
func (s *Register) NewWrite(v uint64) *dma.Descriptor {
	return dma.NewCall(func() error {
		s.Write(v)
		return nil
	})
}

// Read blocks until there has been a write since the last read, and takes the value.
func (s *Register) Read() (v uint64) {
	s.worker.group.r.Await("Register.Read", core.Anyone, func() string {
		return fmt.Sprintf("waits for signal register %d of worker %d", s.number, s.worker.id)
	}, func() (ok bool) {
		v, ok = s.take()
		return ok
	})
	return v
}

// TryRead is Read that reports false where Read would block.
func (s *Register) TryRead() (v uint64, ok bool) {
	v, ok = s.take()
	return v, s.worker.group.r.Poll(ok)
}

//go:norace
func (s *Register) take() (v uint64, ok bool) {
	if !s.written.Load() {
		return 0, false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	v, s.value = s.value, 0
	race.Acquire(&s.value)
	race.Disable()
	defer race.Enable()
	return v, s.written.Swap(false)
}
