// Package check makes Go's race detector judge a program by Yonder's contract.
//
// The detector reports two accesses unless one happened before the other. So a
// pending transfer makes its accesses on a [Thread], a goroutine that the
// program is not ordered after until the contract says that the transfer has
// arrived. Every order that the contract gives is carried by a [Mark]. All other
// synchronisation, the runtime's and this package's, is hidden: hence the
// functions marked go:norace, and the linked lists in place of slices and maps.
package check

import (
	"sync"
	"sync/atomic"

	"github.com/yonder-hpc/yonder/internal/race"
)

// A Mark stands for all that happened before some moments. A nil Mark is none.
type Mark struct{ also [2]*Mark }

// Now returns a mark of all that the caller has done, or is ordered after.
func Now() *Mark {
	m := new(Mark)
	m.Release()
	return m
}

// Release adds the caller's present moment to m.
func (m *Mark) Release() { race.Release(m) }

// Acquire orders the caller after m.
//
//go:norace
func (m *Mark) Acquire() {
	if m != nil {
		race.Acquire(m)
		m.also[0].Acquire()
		m.also[1].Acquire()
	}
}

// Join returns a mark of both a and b, and orders the caller after neither.
//
//go:norace
func Join(a, b *Mark) *Mark {
	switch {
	case a == nil:
		return b
	case b == nil:
		return a
	}
	return &Mark{[2]*Mark{a, b}}
}

// A Job is what the ranks of a checked job share.
type Job struct {
	shared race.Map
	awake  atomic.Int32
}

// A Rank is one rank's checker. Any of the rank's goroutines may use it.
type Rank struct {
	job      *Job
	mostIdle int
	running  sync.WaitGroup

	mu      race.Mutex
	threads *Thread // the most recently used first

	issuing race.Mutex
	lanes   []lane // by target
	used    *lane

	clerking race.Mutex
	clerk    *Thread
}

// NewRank returns the checker of one rank in a job of so many.
func (j *Job) NewRank(ranks int) *Rank {
	// A thread costs the detector some hundreds of kilobytes.
	return &Rank{job: j, mostIdle: min(max(1024/ranks, 4), 128), lanes: make([]lane, ranks)}
}

type sharedName[T any] struct {
	owner int
	key   uint64
}

// Shared returns the job's one T for a name. It starts as the zero value.
func Shared[T any](r *Rank, owner int, key uint64) *T {
	name := sharedName[T]{owner, key}
	if found := r.job.shared.Load(name); found != nil {
		return found.(*T)
	}
	return r.job.shared.Offer(name, new(T)).(*T)
}

// Forget drops what Shared made for a name.
func Forget[T any](r *Rank, owner int, key uint64) { r.job.shared.Delete(sharedName[T]{owner, key}) }

// CountAwake adds to the number of the job's goroutines that are not asleep in a wait.
func (r *Rank) CountAwake(change int32) {
	race.Disable()
	defer race.Enable()
	r.job.awake.Add(change)
}

// Stalled reports whether that number is zero.
func (r *Rank) Stalled() bool { return r.job.awake.Load() == 0 }
