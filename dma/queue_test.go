package dma_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/dma"
	"github.com/yonder-hpc/yonder/internal/testing/dmatest"
	"github.com/yonder-hpc/yonder/internal/testing/ranktest"
	"github.com/yonder-hpc/yonder/internal/testing/testenv"
)

// gated returns a buffer whose every access blocks until open is called.
func gated(r *yonder.Rank, data ...byte) (b dma.Buffer[byte], open func()) {
	gate, open := context.WithCancel(r.Context())
	return dma.File[byte](&dmatest.File{Data: data, Before: func(bool, int64) error {
		<-gate.Done()
		return nil
	}}, 0, len(data)), open
}

func expect(holds bool, what string) {
	if !holds {
		panic("expected that " + what)
	}
}

func pending(q *dma.Queue, tags ...dma.Tag) bool {
	done, err := q.Poll(tags...)
	return !done && err == nil
}

func TestTagsEndIndependently(t *testing.T) {
	dmatest.Once(t, 1, func(r *yonder.Rank) error {
		q, got := dma.NewQueue(r, dma.Options{}), make([]byte, 2)
		first, openFirst := gated(r, 10)
		second, openSecond := gated(r, 20)
		dma.Copy(q, dma.Slice(got[:1]), first, 1)
		dma.Copy(q, dma.Slice(got[1:]), second, 2)
		expect(pending(q, 1) && pending(q, 2) && pending(q, 2, 3) && !pending(q, 3), "only tags 1 and 2 are pending")
		tag, err := q.WaitAny(1, 9, 2)
		expect(tag == 9 && err == nil, "an idle tag serves at once")
		openSecond()
		tag, err = q.WaitAny(1, 2)
		expect(tag == 2 && err == nil && got[1] == 20 && pending(q, 1), "the later command ends first")
		openFirst()
		return errors.Join(q.WaitIdle(), dmatest.Same("got", got, []byte{10, 20}))
	})
}

func TestALargeCopyRunsWithNoHelpFromTheCaller(t *testing.T) {
	dmatest.Once(t, 1, func(r *yonder.Rank) error {
		src, dst, done := dmatest.Ramp[int64](1<<18, 0), make([]int64, 1<<18), make(chan struct{})
		q := dma.NewQueue(r, dma.Options{})
		dma.Copy(q, dma.Slice(dst), dma.Slice(src), 0)
		q.StartFenced(dma.NewCall(func() error { close(done); return nil }), 0)
		<-done
		return dmatest.Same("dst", dst, src)
	})
}

func TestAFullQueueBlocksAndHoldsUpNoOther(t *testing.T) {
	dmatest.Once(t, 1, func(r *yonder.Rank) error {
		q, other, got := dma.NewQueue(r, dma.Options{Depth: 3}), dma.NewQueue(r, dma.Options{}), make([]byte, 5)
		slow, open := gated(r, 7)
		for i := range 3 {
			expect(q.Room() == 3-i, "each command takes one place")
			dma.Copy(q, dma.Slice(got[i:i+1]), slow, 0)
		}
		dma.Copy(other, dma.Slice(got[4:]), dma.File[byte](bytes.NewReader([]byte{9}), 0, 1), 0)
		expect(other.Wait(0) == nil, "another queue goes on")
		var opened atomic.Bool
		time.AfterFunc(10*time.Millisecond, func() { opened.Store(true); open() })
		dma.Copy(q, dma.Slice(got[3:4]), slow, 0)
		expect(opened.Load(), "the fourth command waits for room")
		return errors.Join(q.Wait(0), dmatest.Same("got", got, []byte{7, 7, 7, 7, 9}))
	})
}

func TestReserveHandsOutEachFreeTagOnce(t *testing.T) {
	dmatest.Once(t, 1, func(r *yonder.Rank) error {
		q := dma.NewQueue(r, dma.Options{Limits: dma.Cell()})
		slow, open := gated(r, make([]byte, 16)...)
		dma.Copy(q, aligned(16), slow, 5)
		var tags []dma.Tag
		for tag, ok := q.Reserve(); ok; tag, ok = q.Reserve() {
			tags = append(tags, tag)
		}
		slices.Sort(tags)
		q.Release(9)
		again, ok := q.Reserve()
		expect(again == 9 && ok, "a released tag comes back")
		open()
		return dmatest.Same("tags", tags, slices.Delete(dmatest.Ramp[dma.Tag](32, 0), 5, 6))
	})
}

// ordersSeen starts commands a, b and c as issue says, and returns every order in which they ran.
func ordersSeen(t *testing.T, issue func(q *dma.Queue, a, b, c *dma.Descriptor)) (orders []string) {
	dmatest.Once(t, 1, func(r *yonder.Rank) error {
		for seed := range uint64(100) {
			var order []byte
			var mu sync.Mutex
			log := &dmatest.File{Data: make([]byte, 3), Before: func(_ bool, offset int64) error {
				mu.Lock()
				defer mu.Unlock()
				order = append(order, 'a'+byte(offset))
				return nil
			}}
			mark := func(offset int64) *dma.Descriptor {
				return dma.Must(dma.NewCopy(dma.File[byte](log, offset, 1), dma.Slice([]byte{1})))
			}
			q := dma.NewQueue(r, dma.Options{Shuffle: seed + 1})
			issue(q, mark(0), mark(1), mark(2))
			if err := q.WaitIdle(); err != nil {
				return err
			}
			orders = append(orders, string(order))
		}
		return nil
	})
	slices.Sort(orders)
	return slices.Compact(orders)
}

func TestShufflingShowsExactlyTheOrdersAllowed(t *testing.T) {
	type d = *dma.Descriptor
	for name, c := range map[string]struct {
		issue func(q *dma.Queue, a, b, c d)
		want  string
	}{
		"no fence":              {func(q *dma.Queue, a, b, c d) { q.Start(a, 0); q.Start(b, 0); q.Start(c, 0) }, "[abc acb bac bca cab cba]"},
		"fence":                 {func(q *dma.Queue, a, b, c d) { q.Start(a, 0); q.StartFenced(b, 0); q.Start(c, 0) }, "[abc acb cab]"},
		"fence on another tag":  {func(q *dma.Queue, a, b, c d) { q.Start(a, 1); q.Start(b, 0); q.StartFenced(c, 0) }, "[abc bac bca]"},
		"barrier":               {func(q *dma.Queue, a, b, c d) { q.Start(a, 0); q.Barrier(0); q.Start(b, 0); q.Start(c, 0) }, "[abc acb]"},
		"barrier spares a tag":  {func(q *dma.Queue, a, b, c d) { q.Start(a, 0); q.Barrier(0); q.Start(b, 0); q.Start(c, 1) }, "[abc acb cab]"},
		"barrier across tags":   {func(q *dma.Queue, a, b, c d) { q.Start(a, 0); q.Start(b, 1); q.BarrierAll(); q.Start(c, 2) }, "[abc bac]"},
		"chain":                 {func(q *dma.Queue, a, b, c d) { q.Start(dma.NewChain(c, a, b), 0) }, "[cab]"},
		"wait on the wrong tag": {func(q *dma.Queue, a, b, c d) { q.Start(a, 0); q.Start(b, 1); _ = q.Wait(1); q.Start(c, 1) }, "[abc bac bca]"},
	} {
		if got := fmt.Sprint(ordersSeen(t, c.issue)); got != c.want {
			t.Errorf("%s: the orders were %s, want %s", name, got, c.want)
		}
	}
}

func TestASmallCommandDoesNotJumpItsFence(t *testing.T) {
	for name, start := range map[string]func(q *dma.Queue, d *dma.Descriptor){
		"fence":               func(q *dma.Queue, d *dma.Descriptor) { q.StartFenced(d, 0) },
		"barrier":             func(q *dma.Queue, d *dma.Descriptor) { q.Barrier(0); q.Start(d, 0) },
		"barrier across tags": func(q *dma.Queue, d *dma.Descriptor) { q.BarrierAll(); q.Start(d, 1) },
	} {
		dmatest.Once(t, 1, func(r *yonder.Rank) error {
			q, got := dma.NewQueue(r, dma.Options{}), make([]byte, 2)
			slow, open := gated(r, 42)
			dma.Copy(q, dma.Slice(got[:1]), slow, 0)
			start(q, dma.Must(dma.NewCopy(dma.Slice(got[1:]), dma.Slice(got[:1]))))
			open()
			return errors.Join(q.WaitIdle(), dmatest.Same(name, got, []byte{42, 42}))
		})
	}
}

func TestAReusableSourceHasNotArrived(t *testing.T) {
	dmatest.Once(t, 1, func(r *yonder.Rank) error {
		q, src, sink := dma.NewQueue(r, dma.Options{}), []byte{1, 2, 3}, make([]byte, 2)
		slow, open := gated(r, sink...)
		dma.Copy(q, slow, dma.Slice(src).Strided(0, dma.Axis{Count: 2, Stride: 2}), 0)
		q.WaitReusable(0)
		clear(src)
		expect(pending(q, 0), "the data has not arrived")
		open()
		return errors.Join(q.Wait(0), dmatest.Same("the file", sink, []byte{1, 3}))
	})
}

// The news goes round by a third rank, so only a put that has arrived can be seen.
func TestWaitMeansArrivedAtTheTarget(t *testing.T) {
	for seed := range uint64(10) {
		ranktest.Delayed(t, 3, seed, func(r *yonder.Rank) error {
			a, news := yonder.Alloc[int](r, 1), yonder.NewSignal(r)
			if r.ID() == 0 {
				q, src := dma.NewQueue(r, dma.Options{}), []int{5}
				dma.Copy(q, dma.Remote(a, 2), dma.Slice(src), 0)
				q.WaitReusable(0)
				src[0] = -1
				if seed%2 == 0 {
					q.StartFenced(dma.Must(dma.NewNotify(news, 1)), 0)
					return nil
				}
				defer news.Notify(1)
				return q.Wait(0)
			}
			if news.Wait(1); r.ID() == 1 {
				news.Notify(2)
				return nil
			}
			return dmatest.Same("a", a.Local(), []int{5})
		})
	}
}

func TestSignalsReachSenderAndReceiver(t *testing.T) {
	dmatest.Each(t, 3, func(r *yonder.Rank, options dma.Options) error {
		a, sent, received := yonder.Alloc[int](r, 100), yonder.NewSignal(r), yonder.NewSignal(r)
		copy(a.Local(), dmatest.Ramp(100, 1000*r.ID()))
		r.Barrier()
		switch r.ID() {
		case 0: // moves rank 1's data to rank 2 in two halves, and never waits
			half := func(low int) *dma.Descriptor {
				return dma.Must(dma.NewCopy(dma.Remote(a, 2).Sub(low, low+50), dma.Remote(a, 1).Sub(low, low+50)))
			}
			dma.NewQueue(r, options).Start(dma.Must(dma.NewChain(half(0), half(50)).Signal(sent, received)), 0)
		case 1:
			sent.Wait(1)
			clear(a.Local())
		case 2:
			received.Wait(1)
			if err := dmatest.Same("a", a.Local(), dmatest.Ramp(100, 1000)); err != nil {
				return err
			}
		}
		r.Barrier()
		expect(sent.Poll(1) == (r.ID() == 1) && received.Poll(1) == (r.ID() == 2) && !received.Poll(2), "each side is signalled once")
		return nil
	})
}

func TestASignalMayBelongToAnotherTeam(t *testing.T) {
	dmatest.Once(t, 3, func(r *yonder.Rank) error {
		a, team := yonder.Alloc[int](r, 1), r.Split(r.ID()%2, -r.ID())
		arrived := yonder.NewSignal(team)
		put := func(peer int) (*dma.Descriptor, error) {
			return dma.Must(dma.NewCopy(dma.Remote(a, peer), dma.Slice([]int{8}))).Signal(nil, arrived)
		}
		switch r.ID() {
		case 0:
			_, err := put(1)
			dmatest.Says(t, err, "its team does not include rank 1")
			dma.NewQueue(r, dma.Options{}).Start(dma.Must(put(2)), 0)
		case 2:
			arrived.Wait(1)
			return dmatest.Same("a", a.Local(), []int{8})
		}
		return nil
	})
}

func TestAListPausesAndTakesANewRest(t *testing.T) {
	dmatest.Each(t, 2, func(r *yonder.Rank, options dma.Options) error {
		q, far, got := dma.NewQueue(r, options), yonder.Alloc[int](r, 100), make([]int, 6)
		copy(far.Local(), dmatest.Ramp(100, 0))
		r.Barrier()
		d := dma.Must(dma.NewGather(dma.Slice(got), dma.Remote(far, 1-r.ID()), []dma.Entry{
			{Offset: 10, Count: 1}, {Offset: 20, Count: 1, Pause: true}, {Offset: 30, Count: 2, Pause: true},
		}))
		stops := func(want ...int) {
			paused, err := q.WaitPaused(4)
			expect(paused && err == nil && q.Paused(4) && pending(q, 4) && slices.Equal(got, want), fmt.Sprint(got, " is paused at ", want))
		}
		q.Start(d, 4)
		stops(10, 20, 0, 0, 0, 0)
		dmatest.Says(t, q.ResumeWith(4, []dma.Entry{{Count: 5}}), "Count 5 brings the total to 7")
		err := q.ResumeWith(4, []dma.Entry{{Offset: got[1] + 50, Count: 3}, {Offset: 99, Count: 1}})
		paused, late := q.WaitPaused(4)
		expect(!paused && errors.Join(err, late) == nil && slices.Equal(got, []int{10, 20, 70, 71, 72, 99}), "the new rest runs")

		clear(got)
		q.Start(d, 4) // the descriptor itself has not changed
		stops(10, 20, 0, 0, 0, 0)
		q.Resume(4)
		stops(10, 20, 30, 31, 0, 0)
		q.Resume(4)
		expect(q.Stats() == dma.Stats{Commands: 2, Bytes: 8 * 10}, "the edit is counted")
		return q.Wait(4)
	})
}

func TestAForgottenPauseIsReported(t *testing.T) {
	for want, then := range map[string]func(*dma.Queue) error{
		"with lists paused on tags [3]":        func(q *dma.Queue) error { return q.Wait(3) },
		"returned with a list paused on tag 3": func(*dma.Queue) error { return nil },
	} {
		dmatest.Fails(t, 1, func(r *yonder.Rank) error {
			q := dma.NewQueue(r, dma.Options{})
			q.Start(dma.Must(dma.NewGather(aligned(1), aligned(1), []dma.Entry{{Count: 1, Pause: true}})), 3)
			return then(q)
		}, want)
	}
}

var errDisk = errors.New("the disk is full")

func broken() dma.Buffer[byte] {
	return dma.File[byte](&dmatest.File{Before: func(bool, int64) error { return errDisk }}, 0, 1)
}

func TestAnErrorReachesItsWaiterAndDropsWhatFollows(t *testing.T) {
	dmatest.Each(t, 1, func(r *yonder.Rank, options dma.Options) error {
		q, one, flags := dma.NewQueue(r, options), dma.Slice([]byte{1}), make([]byte, 5)
		raise := func(i int) *dma.Descriptor { return dma.Must(dma.NewCopy(dma.Slice(flags[i:i+1]), one)) }
		q.Start(dma.NewChain(dma.Must(dma.NewCopy(broken(), one)), raise(0)), 0)
		q.StartFenced(raise(1), 0)
		q.Start(raise(2), 1)
		expect(q.Wait(1) == nil, "another tag is unharmed")
		q.WaitReusable(0)
		q.BarrierAll()
		q.Start(raise(3), 2)
		expect(errors.Is(q.Wait(0), errDisk) && errors.Is(q.Wait(2), errDisk) && q.WaitIdle() == nil, "each tag reports it once")
		q.StartFenced(raise(4), 0)
		expect(q.Wait(0) == nil, "the tag works again")

		dma.Copy(q, aligned(4), dma.File[byte](bytes.NewReader(make([]byte, 5)), 2, 4), 0)
		_, err := q.WaitAny(0)
		expect(errors.Is(err, io.ErrUnexpectedEOF), "a short file is an error")
		dmatest.Says(t, err, "reading 4 bytes at offset 2")
		return dmatest.Same("flags", flags, []byte{0, 0, 1, 0, 1})
	})
}

func TestAnUncollectedErrorFailsTheJob(t *testing.T) {
	dmatest.Fails(t, 1, func(r *yonder.Rank) error {
		dma.Copy(dma.NewQueue(r, dma.Options{}), broken(), aligned(1), 0)
		return nil
	}, "no wait collected", errDisk.Error())
}

func TestAPanicInTheBackgroundFailsTheJob(t *testing.T) {
	dmatest.Fails(t, 2, func(r *yonder.Rank) error {
		q := dma.NewQueue(r, dma.Options{})
		q.Start(dma.NewCall(func() error { panic("in the engine") }), 0)
		return q.Wait(0)
	}, "panic: in the engine")
}

func TestASlowCommandIsNoDeadlock(t *testing.T) {
	dmatest.Once(t, 2, func(r *yonder.Rank) error {
		a, arrived := yonder.Alloc[byte](r, 1), yonder.NewSignal(r)
		slow, open := gated(r, 1)
		time.AfterFunc(500*time.Millisecond, open)
		put := dma.Must(dma.NewCopy(dma.Remote(a, 1-r.ID()), slow))
		dma.NewQueue(r, dma.Options{}).Start(dma.Must(put.Signal(nil, arrived)), 0)
		arrived.Wait(1)
		return dmatest.Same("a", a.Local(), []byte{1})
	})
}

func TestRestartingDoesNotAllocate(t *testing.T) {
	testenv.SkipIfRace(t)
	dmatest.Once(t, 1, func(r *yonder.Rank) error {
		q, far, arrived := dma.NewQueue(r, dma.Options{}), yonder.Alloc[byte](r, 1<<17), yonder.NewSignal(r)
		for _, n := range []int{16, 1 << 16} { // at once, and in the background
			near, file := aligned(n), dma.File[byte](&dmatest.File{Data: make([]byte, n)}, 0, n)
			chain := dma.Must(dma.NewChain(
				dma.Must(dma.NewCopy(dma.Remote(far, 0).Strided(0, dma.Axis{Count: n, Stride: 2}), near)),
				dma.Must(dma.NewGather(near, dma.Remote(far, 0), []dma.Entry{{Offset: 5, Count: 3}})),
			).Signal(nil, arrived))
			save := dma.Must(dma.NewCopy(file, near))
			if allocs := testing.AllocsPerRun(200, func() {
				q.Start(chain, 0)
				q.StartFenced(save, 0)
				dma.CopyFenced(q, dma.Remote(far, 0).Sub(0, n), near, 0)
				expect(q.Wait(0) == nil, "all is well")
			}); allocs != 0 {
				return fmt.Errorf("%d bytes: %v allocations a run", n, allocs)
			}
		}
		return nil
	})
}
