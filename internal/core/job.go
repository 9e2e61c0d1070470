// Package core is the runtime under the public packages: jobs, ranks, regions,
// signals, rings and collectives, on bytes and over any transport.
//
// Transfers and waits may be called from any of a rank's goroutines; a team's
// collectives, from one at a time. Misuse panics, and so does any call once the
// job has failed; the goroutines that core starts recover both.
package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/yonder-hpc/yonder/internal/check"
	"github.com/yonder-hpc/yonder/internal/trace"
	"github.com/yonder-hpc/yonder/internal/transport"
)

// Options adjust a job. The zero value is ready to use.
type Options struct {
	// Grace, if positive, is how long Run waits after a failure for ranks that
	// are busy outside the runtime. Otherwise it waits until they return.
	Grace time.Duration
	// Shuffle, if not zero, is the seed of each DMA queue that sets none.
	Shuffle uint64
	// Tracing, if not nil, may ask for a record of the job. All ranks give one, or none.
	Tracing *Tracing
	// Observer, if not nil, hears every event of every operation, from any
	// goroutine. It turns off direct access, which makes no records.
	Observer func(*transport.Op, transport.Event)
}

// A job is the part of a job that is in this process.
type job struct {
	stopped atomic.Bool // read by every call
	_       [64]byte

	options   Options
	parent    context.Context
	ctx       context.Context
	cancel    context.CancelCauseFunc
	endpoints []*endpoint
	checking  check.Job

	mu          sync.Mutex
	cause       error
	behindFree  error // see EndFree
	fetchedLogs []*trace.Log
}

var errEnded = errors.New("every rank has returned")

// Run runs body on each of this process's ends of one job, closes them, and
// returns the job's first failure.
func Run(ctx context.Context, ends []transport.Transport, options Options, body func(*Rank) error) error {
	j := &job{options: options, parent: ctx}
	j.ctx, j.cancel = context.WithCancelCause(ctx)
	for _, t := range ends {
		j.endpoints = append(j.endpoints, newEndpoint(j, t))
	}
	j.failIfCanceled()
	defer context.AfterFunc(ctx, j.failIfCanceled)()

	var ranks sync.WaitGroup
	for _, e := range j.endpoints {
		ranks.Go(func() { e.run(body) })
	}
	j.await(&ranks)

	j.mu.Lock()
	err := cmp.Or(j.behindFree, j.cause)
	if err == nil {
		j.stop(errEnded)
	}
	j.collectLogs()
	j.mu.Unlock()
	for _, t := range ends {
		if closeErr := t.Close(); err == nil {
			err = closeErr
		}
	}
	return err
}

func (j *job) await(ranks *sync.WaitGroup) {
	if j.options.Grace <= 0 {
		ranks.Wait()
		return
	}
	done := make(chan struct{})
	go func() {
		ranks.Wait()
		close(done)
	}()
	select {
	case <-done:
	case <-j.ctx.Done():
		j.failIfCanceled()
		select {
		case <-done:
		case <-time.After(j.options.Grace):
		}
	}
}

func (j *job) failIfCanceled() {
	err := j.parent.Err()
	if err == nil {
		return
	}
	if cause := context.Cause(j.parent); !errors.Is(cause, err) {
		err = fmt.Errorf("%w: %w", err, cause)
	}
	j.record(err)
}

// fail ends the job. A context that has already ended counts as the earlier cause.
func (j *job) fail(err error) {
	j.failIfCanceled()
	j.record(err)
}

func (j *job) record(err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.cause != nil {
		return
	}
	if t := j.endpoints[0].transport; !t.Abort(err.Error()) {
		report, _ := t.Aborted()
		err = fmt.Errorf("%w: %s", ErrElsewhere, report)
	}
	j.stop(err)
}

// stop makes every later call unwind. The caller holds j.mu.
func (j *job) stop(cause error) {
	j.cause = cause
	j.stopped.Store(true)
	j.cancel(cause)
	for _, e := range j.endpoints {
		e.waiter.Bell.Ring()
	}
}
