package offload_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/dma"
	"github.com/yonder-hpc/yonder/internal/testing/dmatest"
	"github.com/yonder-hpc/yonder/internal/view"
	"github.com/yonder-hpc/yonder/offload"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func expect(holds bool, what string) {
	if !holds {
		panic("expected that " + what)
	}
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

// far returns a buffer on the next rank that holds values, which are the same on
// every rank, and a function that reads it back.
func far[T any](r *yonder.Rank, values []T) (dma.Buffer[T], func() []T) {
	region, peer := yonder.Alloc[T](r, len(values)), (r.ID()+1)%r.Size()
	copy(region.Local(), values)
	r.Barrier()
	return dma.Remote(region, peer), func() []T {
		got := make([]T, len(values))
		region.Get(got, peer, 0)
		return got
	}
}

func alone(t *testing.T, config offload.Options, body func(*offload.Worker) error) {
	t.Helper()
	dmatest.Once(t, 1, func(r *yonder.Rank) error {
		offload.Run(r, config, body)
		return nil
	})
}

func TestTheStoreIsAlignedZeroedAndReleased(t *testing.T) {
	alone(t, offload.Options{Store: 1024}, func(w *offload.Worker) error {
		offload.Alloc[byte](w, 3)
		mark := w.Mark()
		first := offload.Alloc[uint32](w, 224)
		expect(view.Address(view.AsBytes(first))%offload.Alignment == 0 && cap(first) == 224 && w.Available() == 0, "it fills the store")
		first[0] = 9
		w.Release(mark)
		second := offload.Alloc[uint32](w, 1)
		expect(&second[0] == &first[0] && second[0] == 0, "released space is used again")
		return nil
	})
}

//nolint:unparam // most of the bodies fail by panicking
func TestAWorkersFailureEndsEveryWait(t *testing.T) {
	for want, fail := range map[string]func(*offload.Worker) error{
		"panic: boom":       func(*offload.Worker) error { panic("boom") },
		"worker 0: no good": func(*offload.Worker) error { return errors.New("no good") },
		"worker 0: offload: Alloc: the local store is full": func(w *offload.Worker) error { offload.Alloc[int32](w, 8193); return nil },
		"holds pointers": func(w *offload.Worker) error { offload.Alloc[string](w, 1); return nil },
		"no worker 4":    func(w *offload.Worker) error { w.Group().Inbox(4); return nil },
		"has been released": func(w *offload.Worker) error {
			empty := w.Mark()
			offload.Alloc[byte](w, 1)
			stale := w.Mark()
			w.Release(empty)
			w.Release(stale)
			return nil
		},
		"unexpected EOF": func(w *offload.Worker) error {
			dma.Copy(w.Queue(), dma.Slice([]byte{0}), dma.File[byte](&dmatest.File{}, 0, 1), 0)
			return nil
		},
		"set and not flushed": func(w *offload.Worker) error {
			cache, _ := offload.NewCache(w, dma.Slice([]int{0}), offload.CacheOptions{Line: 1, Lines: 1})
			return cache.Set(0, 1)
		},
	} {
		dmatest.Fails(t, 2, func(r *yonder.Rank) error {
			if r.ID() == 0 {
				offload.Start(r, offload.Options{Workers: 4, Queue: dma.Options{Limits: dma.Epiphany()}}, func(w *offload.Worker) error {
					switch w.ID() {
					case 1:
						w.Inbox().Recv()
					case 2:
						w.Register(0).Read()
					case 3:
						w.NewTimer(time.Hour).Wait()
					}
					return fail(w)
				}).RecvAny()
			}
			r.Barrier()
			return nil
		}, "rank 0", want)
	}
}

func TestBadConfigsAreRefused(t *testing.T) {
	for want, config := range map[string]offload.Options{
		"Workers is -1":                    {Workers: -1},
		"out of memory":                    {Workers: 1000, Store: 1 << 40},
		"the Cell's local store size rule": {Store: 256<<10 + 1, Queue: dma.Options{Limits: dma.Cell()}},
	} {
		dmatest.Fails(t, 1, func(r *yonder.Rank) error {
			offload.Run(r, config, func(*offload.Worker) error { return nil })
			return nil
		}, want)
	}
}

func TestADeadlockNamesTheMailboxAndRegister(t *testing.T) {
	dmatest.Fails(t, 1, func(r *yonder.Rank) error {
		offload.Start(r, offload.Options{Workers: 2}, func(w *offload.Worker) error {
			w.Register(w.ID()).Read()
			return nil
		}).Outbox(1).Recv()
		return nil
	}, "deadlock", "a value in the outbox of worker 1 at worker_test.go", "signal register 1 of worker 1")
}

func TestMailboxesAreBoundedAndLoseNothing(t *testing.T) {
	dmatest.Once(t, 1, func(r *yonder.Rank) error {
		g := offload.Start(r, offload.Options{}, func(w *offload.Worker) error {
			w.Register(0).Read()
			for v, ok := w.Inbox().Recv(); ok; v, ok = w.Inbox().Recv() {
				w.Outbox().Send(v)
			}
			return nil
		})
		in, out := g.Inbox(0), g.Outbox(0)
		for v := range uint64(5) {
			expect(in.TrySend(v) == (v < 4), "the inbox takes four")
		}
		_, early := out.TryRecv()
		expect(in.Len() == 4 && out.Cap() == 1 && !early, "the counts are right")
		g.Register(0, 0).Write(0)
		r.Go(func(*yonder.Rank) error {
			for v := uint64(4); v < 1000; v++ {
				in.Send(v)
			}
			in.Close()
			return nil
		})
		var got []uint64
		for v, ok := out.Recv(); ok; v, ok = out.Recv() {
			got = append(got, v)
		}
		return dmatest.Same("the values", got, dmatest.Ramp[uint64](1000, 0))
	})
}

func TestRegistersOverwriteOrJoinAndClearOnReading(t *testing.T) {
	alone(t, offload.Options{Workers: 9, Registers: [2]offload.Mode{offload.Overwrite, offload.Or}}, func(w *offload.Worker) error {
		if w.ID() > 0 {
			w.Queue().Start(w.Group().Register(0, 1).NewWrite(1<<w.ID()), 0)
			return nil
		}
		for seen := uint64(0); seen != 0x1fe; {
			bits := w.Register(1).Read()
			expect(bits&seen == 0, "each bit comes once")
			seen |= bits
		}
		for number, want := range []uint64{2, 3} {
			s := w.Register(number)
			s.Write(1)
			s.Write(2)
			got := s.Read()
			_, again := s.TryRead()
			expect(got == want && !again, fmt.Sprint("register ", number, " gives ", want, " once"))
		}
		return nil
	})
}

func TestATimerStopsAtZeroAndIsNoDeadlock(t *testing.T) {
	alone(t, offload.Options{}, func(w *offload.Worker) error {
		const length = 400 * time.Millisecond
		timer := w.NewTimer(time.Hour)
		expect(timer.Remaining() > length, "it is counting")
		timer.Set(length)
		timer.Wait()
		expect(timer.Remaining() == 0 && timer.Elapsed() >= length, "it has run out")
		return nil
	})
}
