package check

import "github.com/yonder-hpc/yonder/internal/race"

// A Log holds the marks of the arrivals at one rank's end of a signal or
// channel. A sender adds to it before the receiver can see the arrival.
type Log struct {
	mu      race.Mutex
	total   int
	senders *sender
}

type sender struct {
	rank, total    int
	oldest, newest *arrival
	passed         Mark // of those who have taken its arrivals from a signal
	next           *sender
}

type arrival struct {
	mark         *Mark
	overall, own int // its number among all, and among its sender's
	next         *arrival
}

//go:norace
func (l *Log) sender(rank int) *sender {
	for s := l.senders; s != nil; s = s.next {
		if s.rank == rank {
			return s
		}
	}
	l.senders = &sender{rank: rank, next: l.senders}
	return l.senders
}

// Add adds an arrival.
//
//go:norace
func (l *Log) Add(from int, m *Mark) {
	l.mu.Lock()
	defer l.mu.Unlock()
	s := l.sender(from)
	l.total++
	s.total++
	a := &arrival{mark: m, overall: l.total, own: s.total}
	if s.oldest == nil {
		s.oldest = a
	} else {
		s.newest.next = a
	}
	s.newest = a
}

// Take removes the oldest arrival from a rank, and returns its mark.
//
//go:norace
func (l *Log) Take(from int) (m *Mark) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if s := l.sender(from); s.oldest != nil {
		m, s.oldest = s.oldest.mark, s.oldest.next
	}
	return m
}

// Peek is Take that leaves the arrival.
//
//go:norace
func (l *Log) Peek(from int) *Mark {
	l.mu.Lock()
	defer l.mu.Unlock()
	if s := l.sender(from); s.oldest != nil {
		return s.oldest.mark
	}
	return nil
}

// Await orders the caller after the first n arrivals from a rank, or from all
// together if that is negative.
//
// The marks are then dropped, so the caller stands in for them: goroutines of
// one rank that wait for the same sender are ordered as they wait.
//
//go:norace
func (l *Log) Await(from, n int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for s := l.senders; s != nil && n > 0; s = s.next {
		if from >= 0 && s.rank != from {
			continue
		}
		s.passed.Acquire()
		for a := s.oldest; a != nil && (from < 0 && a.overall <= n || from >= 0 && a.own <= n); a = a.next {
			a.mark.Acquire()
			s.passed.Release()
			s.oldest = a.next
		}
	}
}
