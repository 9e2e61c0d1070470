package yonder_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/internal/testing/ranktest"
	"github.com/yonder-hpc/yonder/internal/testing/testenv"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func succeeding(body func(*yonder.Rank)) func(*yonder.Rank) error {
	return func(r *yonder.Rank) error { body(r); return nil }
}

func run(t *testing.T, n int, body func(r *yonder.Rank)) {
	t.Helper()
	if err := yonder.Run(t.Context(), n, succeeding(body)); err != nil {
		t.Fatal(err)
	}
}

func TestRankCountIsChecked(t *testing.T) {
	for _, setting := range []string{"0", "-1", "many", "1000000"} {
		t.Setenv("YONDER_RANKS", setting)
		if err := yonder.Join(t.Context(), nil); err == nil || !strings.Contains(err.Error(), setting) {
			t.Errorf("YONDER_RANKS=%s: got %v", setting, err)
		}
	}
}

func TestManyRanks(t *testing.T) {
	const n = 256
	run(t, n, func(r *yonder.Rank) {
		a, s, c := yonder.Alloc[int](r, 1), yonder.NewSignal(r), yonder.NewChan[int](r, 4)
		a.PutSignal((r.ID()+1)%n, 0, []int{r.ID()}, s)
		s.Wait(1)
		c.Send((r.ID()+n-1)%n, a.Local()[0])
		all := slices.Repeat([]int{c.Recv((r.ID() + 1) % n)}, n)
		yonder.AllToAll(r, all, all)
		yonder.AllReduce(r, all, yonder.Sum)
		for i, got := range all {
			if got != i*n {
				t.Errorf("rank %d: element %d is %d, want %d", r.ID(), i, got, i*n)
				break
			}
		}
	})
}

func TestFastPathsDoNotAllocate(t *testing.T) {
	testenv.SkipIfRace(t)
	const runs = 200
	run(t, 2, func(r *yonder.Rank) {
		a, s, c := yonder.Alloc[float64](r, 2), yonder.NewSignal(r), yonder.NewChan[float64](r, 4)
		peer, steps, long := 1-r.ID(), 0, make([]float64, 5000)
		step := func() {
			steps++
			var word [1]float64
			a.Put(peer, 0, word[:])
			r.Flush()
			a.Get(word[:], peer, 0)
			yonder.FetchAdd(a, peer, 1, 1)
			a.PutSignal(peer, 0, word[:], s)
			s.Wait(steps)
			c.Send(peer, 1)
			word[0] = c.Recv(peer)
			r.Barrier()
			yonder.AllReduce(r, word[:], yonder.Sum)
			yonder.AllReduce(r, long, yonder.Max)
			yonder.Broadcast(r, word[:], 0)
		}
		if r.ID() == 1 {
			for range runs + 1 {
				step()
			}
		} else if n := testing.AllocsPerRun(runs, step); n != 0 {
			t.Errorf("%v allocations a step", n)
		}
	})
}

func TestChannelMemoryGrowsWithThePairsThatTalk(t *testing.T) {
	testenv.SkipIfRace(t)
	const n, ringBytes = 16, 1 << 20
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	run(t, n, func(r *yonder.Rank) { yonder.NewChan[[1024]byte](r, ringBytes/1024).Send(0, [1024]byte{}) })
	runtime.ReadMemStats(&after)
	if rings := (after.TotalAlloc - before.TotalAlloc) / ringBytes; rings < n || rings >= 2*n {
		t.Errorf("%d pairs talked, and memory grew by %d rings", n, rings)
	}
}

func TestLockIsGrantedInOrder(t *testing.T) {
	run(t, 4, func(r *yonder.Rank) {
		lock, turn, count := yonder.NewLock(r, 0), yonder.NewSignal(r), yonder.Alloc[int](r, 1)
		if r.ID() == 0 {
			lock.Lock()
			for _, peer := range []int{3, 2, 1} {
				turn.Notify(peer)
				turn.WaitFrom(peer, 1)
				time.Sleep(50 * time.Millisecond) // for it to reach the queue
			}
			lock.Unlock()
		} else {
			turn.Wait(1)
			turn.Notify(0)
		}
		lock.Lock()
		defer lock.Unlock()
		if got := yonder.FetchAdd(count, 0, 0, 1); got != 3-r.ID() {
			t.Errorf("rank %d was served after %d others", r.ID(), got)
		}
	})
}

// The predefined operators have loops of their own, which must match calling them.
func testInlined[T yonder.Real](t *testing.T, special T, ops ...func(a, b T) T) {
	for _, op := range ops {
		run(t, 3, func(r *yonder.Rank) {
			random := rand.New(rand.NewPCG(uint64(r.ID()), 0))
			got := make([]T, 2077)
			for i := range got {
				got[i] = T(random.NormFloat64() * 1e6)
			}
			got[r.ID()] = special
			want := slices.Clone(got)
			yonder.AllReduce(r, got, op)
			yonder.AllReduce(r, want, func(a, b T) T { return op(a, b) })
			if fmt.Sprint(got) != fmt.Sprint(want) {
				t.Errorf("%T differs from calling the operator", got)
			}
		})
	}
}

func TestInlinedOperators(t *testing.T) {
	testInlined(t, math.NaN(), yonder.Sum, yonder.Min, yonder.Max)
	testInlined(t, float32(math.Inf(1)), yonder.Sum, yonder.Min, yonder.Max)
	testInlined(t, math.MaxInt, yonder.Sum, yonder.Min, yonder.Max)
	testInlined[int32](t, math.MinInt32, yonder.Sum, yonder.Min, yonder.Max)
}

func TestLocatedOperators(t *testing.T) {
	type at = yonder.Located[float64]
	for _, c := range []struct {
		a, b        at
		least, most int
	}{
		{at{1, 7}, at{2, 3}, 7, 3},
		{at{1, 7}, at{1, 3}, 3, 3},
		{at{math.NaN(), 7}, at{1, 3}, 7, 7},
	} {
		got := [4]int{yonder.MinLoc(c.a, c.b).Index, yonder.MinLoc(c.b, c.a).Index, yonder.MaxLoc(c.a, c.b).Index, yonder.MaxLoc(c.b, c.a).Index}
		if want := [4]int{c.least, c.least, c.most, c.most}; got != want {
			t.Errorf("%v and %v: indices %v, want %v", c.a, c.b, got, want)
		}
	}
}

func TestCartesian(t *testing.T) {
	run(t, 24, func(r *yonder.Rank) {
		if r.ID() != 11 {
			return
		}
		c := yonder.NewCartesian(r, yonder.Axis{}, yonder.Axis{Ranks: 2}, yonder.Axis{Periodic: true})
		got := fmt.Sprintln(c.Axes(), c.Coords(11), c.Rank(3, 0, -1), c.Rank(4, 0, 0)) +
			fmt.Sprintln(c.Shift(0, 1)) + fmt.Sprintln(c.Shift(1, 1)) + fmt.Sprintln(c.Shift(2, 4))
		if want := "[{4 false} {2 false} {3 true}] [1 1 2] 20 -1\n17 5\n-1 8\n9 10\n"; got != want {
			t.Errorf("got\n%swant\n%s", got, want)
		}
	})
}

// The delaying transport is only of use if it exposes a program that assumes too much.
func TestDelayExposesAMissingFlush(t *testing.T) {
	stale := 0
	ranktest.Delayed(t, 3, 1, func(r *yonder.Rank) error {
		a, told := yonder.Alloc[int](r, 1), yonder.NewSignal(r)
		for step := 1; step <= 20; step++ {
			switch r.ID() {
			case 0:
				a.Put(2, 0, []int{step})
				told.Notify(1)
			case 1:
				if told.Wait(step); yonder.Load(a, 2, 0) != step {
					stale++
				}
			}
			r.Barrier()
		}
		return nil
	})
	if stale == 0 {
		t.Error("every unflushed put had arrived")
	}
}
