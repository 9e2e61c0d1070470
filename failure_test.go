package yonder_test

import (
	"context"
	"errors"
	"io"
	"math"
	"regexp"
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/internal/testing/ranktest"
)

// onOne runs f on rank 1, while the other ranks go to a barrier.
func onOne(f func(r *yonder.Rank, a *yonder.Region[int64])) func(*yonder.Rank) {
	return func(r *yonder.Rank) {
		if a := yonder.Alloc[int64](r, 4+r.ID()); r.ID() == 1 {
			f(r, a)
		}
		r.Barrier()
	}
}

type region = *yonder.Region[int64]

// Each failure is a body for three ranks, and a pattern for its report.
var failures = map[string]struct {
	body func(*yonder.Rank)
	want string
}{
	"panic":  {onOne(func(*yonder.Rank, region) { panic("boom") }), `(?s)^rank 1: panic: boom.*failure_test.go`},
	"Goexit": {onOne(func(*yonder.Rank, region) { runtime.Goexit() }), `^rank 1: the goroutine exited`},
	"goroutine's error": {onOne(func(r *yonder.Rank, _ region) {
		r.Go(func(*yonder.Rank) error { return io.EOF })
	}), `^rank 1: EOF$`},
	"past the target's end": {onOne(func(_ *yonder.Rank, a region) { a.Put(0, 3, []int64{1, 2}) }),
		`^rank 1: Put: offset 3 with count 2 .* on rank 0 is 4 at failure_test.go:\d+$`},
	"negative offset": {onOne(func(_ *yonder.Rank, a region) { a.Get(nil, 0, -1) }), `^rank 1: Get: offset -1`},
	"wrapping offset": {onOne(func(_ *yonder.Rank, a region) { yonder.FetchAdd(a, 0, math.MaxInt/4+1, 1) }), `^rank 1: FetchAdd: offset`},
	"no such rank":    {onOne(func(_ *yonder.Rank, a region) { a.Put(3, 0, nil) }), `^rank 1: Put: there is no rank 3`},
	"nil signal":      {onOne(func(_ *yonder.Rank, a region) { a.PutSignal(0, 0, nil, nil) }), `PutSignal: the signal is nil`},
	"bad root":        {onOne(func(r *yonder.Rank, a region) { yonder.Broadcast(r, a.Local(), -1) }), `Broadcast: there is no rank -1`},
	"short buffer":    {onOne(func(r *yonder.Rank, a region) { yonder.AllGather(r, a.Local(), a.Local()) }), `dst has length 5, not 5 for each of 3`},
	"zero handle":     {onOne(func(r *yonder.Rank, _ region) { yonder.Handle[int]{}.Open(r) }), `Open: the handle is the zero value`},
	"bad topology":    {onOne(func(r *yonder.Rank, _ region) { yonder.NewCartesian(r, yonder.Axis{Ranks: 2}) }), `cannot hold exactly 3 ranks`},
	"pointers":        {func(r *yonder.Rank) { yonder.Alloc[struct{ a [2]string }](r, 1) }, `Alloc: the element type .* holds pointers`},
	"negative length": {func(r *yonder.Rank) { yonder.Alloc[int](r, -2) }, `Alloc: the length -2 is negative`},
	"huge length":     {func(r *yonder.Rank) { yonder.Alloc[int](r, math.MaxInt) }, `Alloc: out of memory`},
	"too much memory": {func(r *yonder.Rank) { yonder.Alloc[[1 << 20]byte](r, 1<<30) }, `Alloc: out of memory: 3377699720527872 bytes`},
	"no capacity":     {func(r *yonder.Rank) { yonder.NewChan[int](r, 0) }, `NewChan: the capacity is 0`},
	"unheld lock":     {func(r *yonder.Rank) { yonder.NewLock(r, 0).Unlock() }, `Unlock: this rank does not hold`},
	"freed": {func(r *yonder.Rank) {
		a := yonder.Alloc[int](r, 1)
		a.Free()
		a.Put(0, 0, []int{1})
	}, `Put: the region has been freed`},
	"stale handle": {func(r *yonder.Rank) {
		a := yonder.Alloc[int](r, 1)
		handles := []yonder.Handle[int]{a.Handle()}
		yonder.Broadcast(r, handles, 0)
		a.Free()
		r.Barrier()
		stale, owner := handles[0].Open(r)
		yonder.Load(stale, owner, 0)
	}, `the region has been freed`},
	"send after close": {func(r *yonder.Rank) {
		c := yonder.NewChan[int](r, 1)
		c.Close(0)
		c.Send(0, 1)
	}, `Send: the channel to rank 0 is closed`},
	"receive after close": {func(r *yonder.Rank) {
		c := yonder.NewChan[int](r, 1)
		c.Close(r.ID())
		c.Recv(r.ID())
	}, `Recv: rank \d has closed the channel`},

	"mismatched kinds": {onOne(func(r *yonder.Rank, a region) { yonder.AllReduce(r, a.Local(), yonder.Sum) }),
		`mismatched collectives: rank \d called Barrier, but rank 1 called AllReduce of 5 int64`},
	"mismatched lengths": {func(r *yonder.Rank) { yonder.AllReduce(r, make([]int, 1+r.ID()/2*99999), yonder.Sum) },
		`called AllReduce of (1|100000) int, but rank \d called AllReduce of (1|100000) int`},
	"mismatched roots": {func(r *yonder.Rank) { yonder.Broadcast(r, []int{1}, r.ID()) }, `with root 0, but .* with root 1`},
	"mismatched types": {func(r *yonder.Rank) {
		if r.ID() == 0 {
			yonder.Alloc[float64](r, 1)
		}
		yonder.Alloc[int64](r, 1)
	}, `Alloc of float64, but rank 1 called Alloc of int64`},
	"mismatched frees": {func(r *yonder.Rank) {
		[]region{yonder.Alloc[int64](r, 1), yonder.Alloc[int64](r, 1)}[r.ID()%2].Free()
	}, `Free of allocation 1, but .* Free of allocation 2`},

	"early return": {func(r *yonder.Rank) {
		if r.ID() != 2 {
			r.Barrier()
		}
	}, `^rank 1: waits in Barrier for rank 2 at failure_test.go:\d+, but rank 2 has returned$`},
	"early return while another rank computes": {func(r *yonder.Rank) {
		switch c := yonder.NewChan[int](r, 1); r.ID() {
		case 0:
			c.Recv(1)
		case 2:
			<-r.Context().Done()
		}
	}, `^rank 0: waits in Recv .* but rank 1 has returned`},
	"deadlock behind Go": {func(r *yonder.Rank) {
		s := yonder.NewSignal(r)
		r.Go(func(*yonder.Rank) error { s.Wait(1); return nil }).Wait()
	}, `^deadlock: .*\n  rank 0 .*waits for the end of a function given to Go at failure_test.go`},
	"no neighbour":  {func(r *yonder.Rank) { yonder.NewPosts(r, 1).Wait(yonder.NoRank, 0) }, `Posts.Wait: there is no rank -1`},
	"too few parts": {func(r *yonder.Rank) { yonder.AllToAllVarying(r, [][]int{nil}) }, `src has 1 slices, not one for each of 3`},
	"deadlock": {func(r *yonder.Rank) {
		switch s, c := yonder.NewSignal(r), yonder.NewChan[int](r, 1); r.ID() {
		case 0:
			s.Wait(2)
		case 1:
			s.Notify(0)
			r.Go(func(*yonder.Rank) error { c.SendBatch(0, []int{1, 2}); return nil })
			c.Recv(0)
		}
	}, `^deadlock: .*\n  rank 0 waits for arrival 2 of a Signal \(it has had 1\) at failure_test.go:\d+\n` +
		`  rank 1 waits in (Send|Recv) .*_test.go:\d+; another goroutine waits in (Send|Recv) .*\n  rank 2 has returned$`},
}

func TestFailuresAreReported(t *testing.T) {
	for name, failure := range failures {
		body := succeeding(failure.body)
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for _, err := range []error{yonder.Run(t.Context(), 3, body), ranktest.Try(t, 3, 1, body)} {
				if err == nil || !regexp.MustCompile(failure.want).MatchString(err.Error()) {
					t.Errorf("got %v\nwant %s", err, failure.want)
				}
			}
		})
	}
}

func TestADeferredFreeDoesNotHideTheCause(t *testing.T) {
	causes := map[string]func(region) error{
		"^rank 1: EOF$":                func(region) error { return io.EOF },
		"^rank 1: panic: boom":         func(region) error { panic("boom") },
		"^rank 1: Get: offset 9":       func(a region) error { a.Get(nil, 0, 9); return io.EOF },
		"rank 1 .* Free of allocation": func(region) error { return nil },
	}
	for want, cause := range causes {
		for _, others := range []func(*yonder.Rank, *yonder.Signal){
			func(r *yonder.Rank, _ *yonder.Signal) { r.Barrier() },
			func(_ *yonder.Rank, s *yonder.Signal) { s.Wait(1) },
		} {
			t.Run(want, func(t *testing.T) {
				t.Parallel()
				err := yonder.Run(t.Context(), 3, func(r *yonder.Rank) error {
					a, s, c, l := yonder.Alloc[int64](r, 1), yonder.NewSignal(r), yonder.NewChan[int](r, 1), yonder.NewLock(r, 0)
					defer a.Free()
					defer s.Free()
					defer c.Free()
					defer l.Free()
					if r.ID() == 1 {
						return cause(a)
					}
					others(r, s)
					return nil
				})
				if err == nil || !regexp.MustCompile(want).MatchString(err.Error()) {
					t.Errorf("got %v\nwant %s", err, want)
				}
			})
		}
	}
}

func TestFirstErrorIsWrappedAndOthersUnwind(t *testing.T) {
	var unwound atomic.Int32
	err := yonder.Run(t.Context(), 4, func(r *yonder.Rank) error {
		defer unwound.Add(1)
		switch a := yonder.Alloc[int](r, 1); r.ID() {
		case 0:
			for {
				r.Check()
			}
		case 1:
			for yonder.Load(a, 0, 0) == 0 {
				continue
			}
		case 2:
			return io.EOF
		}
		<-r.Context().Done()
		return io.ErrClosedPipe
	})
	cause, ok := errors.AsType[*yonder.RankError](err)
	if !ok || cause.Rank != 2 || !errors.Is(err, io.EOF) {
		t.Errorf("got %v, want rank 2's EOF", err)
	}
	if n := unwound.Load(); n != 4 {
		t.Errorf("%d ranks ran their deferred calls", n)
	}
}

func TestContextEndsTheJob(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	err := yonder.Run(ctx, 3, func(r *yonder.Rank) error {
		s := yonder.NewSignal(r)
		if r.ID() == 0 {
			cancel()
		}
		s.Wait(1)
		return nil
	})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	err = yonder.Run(ctx, 3, func(*yonder.Rank) error { t.Error("ran with an ended context"); return nil })
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestSlowRankIsNotADeadlock(t *testing.T) {
	t.Parallel()
	const slow = 800 * time.Millisecond // longer than proving a deadlock takes
	ranktest.Delayed(t, 3, 1, func(r *yonder.Rank) error {
		s := yonder.NewSignal(r)
		if r.ID() == 1 {
			time.Sleep(slow)
			r.Go(func(r *yonder.Rank) error {
				time.Sleep(slow)
				s.Notify(r.ID())
				return nil
			})
			s.Wait(1)
		}
		r.Barrier()
		return nil
	})
}

func TestLargeDeadlockReportIsShort(t *testing.T) {
	t.Parallel()
	err := yonder.Run(t.Context(), 40, func(r *yonder.Rank) error { yonder.NewSignal(r).Wait(1); return nil })
	if want := `\n  each of rank 0 to rank 39 waits .*$`; !errors.Is(err, yonder.ErrDeadlock) || !regexp.MustCompile(want).MatchString(err.Error()) {
		t.Errorf("got %v", err)
	}
}
