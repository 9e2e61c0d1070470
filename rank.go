package yonder

import (
	"context"

	"github.com/yonder-hpc/yonder/internal/box"
	"github.com/yonder-hpc/yonder/internal/core"
)

// A Rank is one rank's handle on a team: the whole job, or a part made by
// [Rank.Split]. It belongs to one goroutine at a time.
type Rank core.Rank

func (r *Rank) core() *core.Rank { return (*core.Rank)(r) }

// ID returns this rank's number, from 0 to Size()-1.
func (r *Rank) ID() int { return r.core().ID() }

// Size returns the number of ranks in the team.
func (r *Rank) Size() int { return r.core().Size() }

// Share returns this rank's part of n items, from low up to but not including
// high. The first n mod Size ranks take one more than the others.
func (r *Rank) Share(n int) (low, high int) {
	if n < 0 {
		r.core().Misuse("Share", "the number of items, %d, is negative", n)
	}
	return box.Share(n, r.ID(), r.Size())
}

// Context returns a context that ends with the job.
func (r *Rank) Context() context.Context { return r.core().Context() }

// Check unwinds the calling goroutine if the job has failed or its context has
// ended, as every other call does. It costs one load, so a long computation can
// call it often.
func (r *Rank) Check() { r.core().Check() }

// Go runs f on a new goroutine of this rank, with its own handle. An error or
// panic in f fails the job, and the rank has not returned until f has. The
// goroutines of a rank may share its regions, signals, channels and locks, but
// only one at a time may be in a team's collectives.
//
// Wait for f with the result, and not with a Go channel or a WaitGroup: a
// goroutine that blocks outside Yonder counts as busy, which hides a deadlock.
func (r *Rank) Go(f func(*Rank) error) *Request {
	return (*Request)(r.core().Start(func(r *core.Rank) error { return f((*Rank)(r)) }))
}

// Flush blocks until this rank's earlier puts, signals and sends have arrived.
// It is not collective.
func (r *Rank) Flush() { r.core().Flush() }

// Barrier is Flush, and then blocks until every rank of the team has called it.
func (r *Rank) Barrier() { r.core().Barrier() }

// Split divides the team. It is collective, and returns this rank's handle on
// the team of those that gave the same color, numbered in order of key and then
// of rank. A rank with a negative color joins none, and gets nil.
func (r *Rank) Split(color, key int) *Rank { return (*Rank)(r.core().Split(color, key)) }
