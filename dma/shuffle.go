package dma

import (
	"math/rand/v2"
	"time"
)

// A shuffler stands in for a queue's engines in tests. It runs a command only
// when the queue's owner needs one to run, or seems to be waiting for something
// else, and then picks at random among those that are ready. The queue's mutex
// guards it.
type shuffler struct {
	q          *Queue
	random     *rand.Rand
	startTimer func()
	timing     bool
	changes    int
}

// patience is how long commands are held while the queue is left alone.
const patience = 2 * time.Millisecond

func newShuffler(q *Queue, seed uint64) *shuffler {
	s := &shuffler{q: q, random: rand.New(rand.NewPCG(seed, uint64(q.r.Self())))}
	s.startTimer = q.r.Starter(s.timer)
	return s
}

// watch notes a change to the queue, after which some command may be ready.
func (s *shuffler) watch(ready bool) {
	s.changes++
	if ready && !s.timing {
		s.timing = true
		s.startTimer()
	}
}

func (s *shuffler) timer() {
	q := s.q
	for seen := -1; ; time.Sleep(patience) {
		q.r.Check()
		q.mu.Lock()
		idle, needed := seen == s.changes, s.countReady() > 0
		seen, s.timing = s.changes, needed
		q.mu.Unlock()
		if !needed {
			return
		}
		for idle {
			idle = s.runOne()
		}
	}
}

func (s *shuffler) countReady() (n int) {
	for _, c := range s.q.pending {
		if c.state == ready {
			n++
		}
	}
	return n
}

// runOne runs a random ready command, and reports whether there was one.
func (s *shuffler) runOne() bool {
	q := s.q
	q.mu.Lock()
	var c *command
	if n := s.countReady(); n > 0 {
		skip := s.random.IntN(n)
		c = q.claim(func(*command) bool { skip--; return skip < 0 })
	}
	q.mu.Unlock()
	switch {
	case c == nil:
		return false
	case c.needs&needsOthers != 0:
		q.r.Starter(func() { q.finish(c) })()
	default:
		q.finish(c)
	}
	return true
}

// nudge lets a shuffled queue make progress while its owner polls.
func (q *Queue) nudge() {
	if s := q.shuffler; s != nil {
		q.mu.Lock()
		now := s.random.IntN(2) == 0
		q.mu.Unlock()
		if now {
			s.runOne()
		}
	}
}
