package offload

import (
	"fmt"
	"sync/atomic"

	"github.com/yonder-hpc/yonder/internal/core"
	"github.com/yonder-hpc/yonder/internal/race"
)

const mostLetters = 1 << 20

// A Mailbox is a bounded queue of values between a worker and the rest of its
// rank. No value is ever overwritten. A value vouches for what its sender wrote
// before sending it, and for the commands that its sender had waited for.
type Mailbox struct {
	worker *Worker
	name   string

	// These are written under mu, and read without it by waits.
	count     atomic.Int32
	closed    atomic.Bool
	abandoned atomic.Bool // its receiver has ended

	// The race detector is told of the order from each send to its receive, and no other.
	mu     race.Mutex
	ring   []uint64
	oldest int
}

func (m *Mailbox) open(w *Worker, name string, depth int) {
	m.worker, m.name, m.ring = w, name, make([]uint64, depth)
}

// Len returns how many values are waiting.
func (m *Mailbox) Len() int { return int(m.count.Load()) }

// Cap returns how many values can wait.
func (m *Mailbox) Cap() int { return len(m.ring) }

// Send blocks while the mailbox is full, and adds v. It panics if the mailbox is
// closed, or if it is full and its worker has ended.
func (m *Mailbox) Send(v uint64) {
	m.worker.group.r.Await("Mailbox.Send", core.Anyone, func() string { return "waits for room in " + m.describe() }, func() bool {
		abandoned := m.abandoned.Load()
		sent := m.put(v)
		if !sent && abandoned {
			m.worker.misuse("Send", "the worker has ended, and its inbox is full")
		}
		return sent
	})
}

// TrySend is Send that reports false if the mailbox is full.
func (m *Mailbox) TrySend(v uint64) (sent bool) { return m.worker.group.r.Poll(m.put(v)) }

// Recv blocks until there is a value, and takes it. It reports false once the
// mailbox is closed and empty.
func (m *Mailbox) Recv() (v uint64, ok bool) {
	m.worker.group.r.Await("Mailbox.Recv", core.Anyone, func() string { return "waits for a value in " + m.describe() }, func() bool {
		var closed bool
		v, ok, closed = m.take()
		return ok || closed
	})
	return v, ok
}

// TryRecv takes a value if there is one. It does not block.
func (m *Mailbox) TryRecv() (v uint64, ok bool) {
	v, ok, _ = m.take()
	return v, m.worker.group.r.Poll(ok)
}

// Close says that no more will be sent. Values that are waiting can still be taken.
func (m *Mailbox) Close() {
	race.Release(&m.oldest)
	m.mu.Lock()
	unseenStore(&m.closed)
	m.mu.Unlock()
	m.worker.group.r.Wake()
}

func (m *Mailbox) abandon() { unseenStore(&m.abandoned) }

func unseenStore(flag *atomic.Bool) {
	race.Disable()
	flag.Store(true)
	race.Enable()
}

func (m *Mailbox) addToCount(change int32) {
	race.Disable()
	m.count.Add(change)
	race.Enable()
}

func (m *Mailbox) describe() string { return fmt.Sprintf("the %s of worker %d", m.name, m.worker.id) }

//go:norace
func (m *Mailbox) put(v uint64) bool {
	if m.Len() == m.Cap() && !m.closed.Load() {
		return false
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.closed.Load() {
		m.worker.misuse("Send", "the %s is closed", m.name)
	}
	if m.Len() == m.Cap() {
		return false
	}
	slot := &m.ring[(m.oldest+m.Len())%m.Cap()]
	*slot = v
	race.Replace(slot)
	m.addToCount(1)
	m.worker.group.r.Wake()
	return true
}

//go:norace
func (m *Mailbox) take() (v uint64, ok, closed bool) {
	// No value comes after the close, so that is read first.
	if closed = m.closed.Load(); m.Len() == 0 {
		return 0, false, m.drained(closed)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.Len() == 0 {
		return 0, false, m.drained(closed)
	}
	race.Acquire(&m.ring[m.oldest])
	v, m.oldest = m.ring[m.oldest], (m.oldest+1)%m.Cap()
	m.addToCount(-1)
	m.worker.group.r.Wake()
	return v, true, false
}

func (m *Mailbox) drained(closed bool) bool {
	if closed {
		race.Acquire(&m.oldest)
	}
	return closed
}
