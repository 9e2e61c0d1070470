package core

import (
	"sync/atomic"

	"github.com/yonder-hpc/yonder/internal/check"
	"github.com/yonder-hpc/yonder/internal/race"
	"github.com/yonder-hpc/yonder/internal/trace"
)

// A Request is a collective or a function that runs on a goroutine of its own.
type Request struct {
	r    *Rank
	call call // zero for a function
	done atomic.Bool
}

// Start is Go with a way to wait for f.
func (r *Rank) Start(f func(*Rank) error) *Request {
	q := &Request{r: r}
	r.Go(func(r *Rank) error {
		err := f(r)
		q.done.Store(err == nil) // after an error the waiters must unwind
		return err
	})
	return q
}

// StartBarrier is Barrier in the background.
func (r *Rank) StartBarrier() *Request {
	return r.background(call{kind: startBarrierCall}, nil, 1, nil)
}

// StartAllReduce is AllReduce in the background.
func (r *Rank) StartAllReduce(t *Type, count int, data []byte, fold Fold) *Request {
	return r.background(call{kind: startAllReduceCall, length: count, typeID: t.ID}, data, t.Size, fold)
}

func (r *Rank) background(c call, data []byte, elem int, fold Fold) *Request {
	q, previous := &Request{r: r, call: c}, r.latest
	r.latest = q
	var issued *check.Mark // a barrier completes the puts before its start
	if race.Enabled && r.e.checker != nil {
		issued = r.e.checker.AllIssued()
	}
	r.Go(func(r *Rank) error {
		if previous != nil {
			previous.Wait()
		}
		if r.e.tracer != nil {
			defer r.begin(trace.Transfer, c.kind.String(), Anyone, len(data)).End()
		}
		switch {
		case c.kind != startBarrierCall:
		case race.Enabled && r.e.checker != nil:
			issued.Acquire()
		default:
			r.Flush()
		}
		r.lanes[1].agree(&q.call, data, elem, fold)
		q.done.Store(true) // the goroutine's end wakes the waiters
		return nil
	})
	return q
}

// Poll reports whether the request is complete.
func (q *Request) Poll() bool { return q.r.Poll(q.done.Load()) }

// Wait blocks until the request is complete.
func (q *Request) Wait() {
	q.r.Await("Request.Wait", Anyone, func() string {
		if q.call == (call{}) {
			return "waits for the end of a function given to Go"
		}
		return "waits for the end of " + q.call.String()
	}, q.done.Load)
}
