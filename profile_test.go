package yonder_test

import (
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/dma"
	"github.com/yonder-hpc/yonder/internal/core"
	"github.com/yonder-hpc/yonder/internal/testing/conformance"
	"github.com/yonder-hpc/yonder/internal/testing/tracetest"
	"github.com/yonder-hpc/yonder/internal/trace"
	"github.com/yonder-hpc/yonder/internal/transport/delay"
	"github.com/yonder-hpc/yonder/offload"
)

func profile(t *testing.T, n int, body func(*yonder.Rank) error) (*yonder.Summary, *tracetest.Timeline) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "trace.json")
	summary, err := yonder.Profile{Trace: file}.Run(t.Context(), n, body)
	if err != nil {
		t.Fatal(err)
	}
	return summary, tracetest.Read(t, file)
}

func expect(t *testing.T, l *tracetest.Timeline, counts map[string]int) {
	t.Helper()
	for text, want := range counts {
		if got := l.Count(text); got != want {
			t.Errorf("there are %d of %s, want %d", got, text, want)
		}
	}
}

func TestTheEnvironmentAsksForATrace(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("YONDER_TRACE", filepath.Join(dir, "trace.json"))
	if err := yonder.Run(t.Context(), 3, tracetest.Ring); err != nil {
		t.Fatal(err)
	}
	tracetest.CheckRing(t, filepath.Join(dir, "trace.json"), 3)
	if files, _ := os.ReadDir(dir); len(files) != 1 {
		t.Errorf("the directory holds %v", files)
	}
}

func TestTracingChangesNoResult(t *testing.T) {
	if _, l := profile(t, 3, conformance.All); len(l.Arrows) == 0 {
		t.Error("there are no arrows")
	}
	file, tracing := filepath.Join(t.TempDir(), "trace.json"), &core.Tracing{Timeline: true}
	err := core.Run(t.Context(), delay.New(2, 1), core.Options{Tracing: tracing}, func(r *core.Rank) error { return conformance.All((*yonder.Rank)(r)) })
	if err := errors.Join(err, trace.Save(file, tracing.Logs)); err != nil {
		t.Fatal(err)
	}
	tracetest.Read(t, file)
}

func TestArrowsEndInTheWaitsThatTheyRelease(t *testing.T) {
	_, l := profile(t, 3, func(world *yonder.Rank) error {
		r := world.Split(0, -world.ID()) // numbered backwards, which the trace must undo
		s, c, posts := yonder.NewSignal(r), yonder.NewChan[int](r, 1), yonder.NewPosts(r, 1)
		if r.ID() != 2 {
			s.Notify(2)
			c.Send(2, 0)
			posts.Post(2, r.ID())
			return nil
		}
		s.WaitFrom(1, 1)
		s.Wait(2)
		s.Wait(2)
		c.Recv(0)
		posts.Wait(1, 1)
		return nil
	})
	expect(t, l, map[string]int{
		"rank 1/main/Notify -> rank 0/main/Signal.Wait": 1, "rank 2/main/Notify -> rank 0/main/Signal.Wait": 1,
		"rank 2/main/Send -> rank 0/main/Recv": 1, "rank 1/main/Send -> rank 0/main/Recv": 0,
	})
	var peers []any
	for _, a := range l.Arrows {
		if a.From.Name == "Notify" {
			peers = append(peers, a.From.Rank, a.From.Args["peer"], a.To.Args["peer"])
		}
	}
	if want := []any{"rank 1", 0.0, 1.0, "rank 2", 0.0, nil}; !slices.Equal(peers, want) {
		t.Errorf("the arrows' senders and peers are %v, want %v", peers, want)
	}
}

func TestQueuesAndWorkersHaveTracks(t *testing.T) {
	summary, l := profile(t, 2, func(r *yonder.Rank) error {
		a, s := yonder.Alloc[byte](r, 2<<16), yonder.NewSignal(r)
		offload.Run(r, offload.Options{Workers: 2}, func(w *offload.Worker) error {
			half := dma.Remote(a, 1-r.ID()).Sub(w.ID()<<16, (w.ID()+1)<<16)
			w.Queue().Start(dma.Must(dma.Must(dma.NewCopy(half, dma.Slice(make([]byte, 1<<16)))).Signal(nil, s)), 0)
			return nil
		})
		s.Wait(2)
		return nil
	})
	expect(t, l, map[string]int{
		"rank 0/worker 0/Start": 1, "rank 1/worker 1/Start": 1, "rank 0/queue 0/chain": 1, "rank 1/queue 1/chain": 1,
		"rank 0/queue 1/Notify -> rank 1/main/Signal.Wait": 1,
	})
	if summary.Ranks[0].Background <= 0 {
		t.Errorf("the queues took no time: %+v", summary.Ranks)
	}
}

func TestBytesBetweenEachPair(t *testing.T) {
	body := func(r *yonder.Rank) error {
		a, c := yonder.Alloc[int32](r, 1<<16), yonder.NewChan[[3]byte](r, 1)
		if q := dma.NewQueue(r, dma.Options{}); r.ID() == 0 {
			a.Put(0, 0, make([]int32, 9))
			a.Put(1, 0, make([]int32, 25))
			a.Get(make([]int32, 50), 2, 0)
			yonder.FetchAdd(a, 1, 100, 1)
			c.Send(2, [3]byte{})
			dma.Copy(q, dma.Remote(a, 2).Sub(1000, 1250), dma.Remote(a, 1).Sub(1000, 1250), 0)
			dma.Copy(q, dma.Slice(make([]int32, 10)), dma.Remote(a, 1).Sub(2000, 2010), 0)
		} else {
			yonder.SendRecvReplace(r, make([]byte, 7), 3-r.ID(), 3-r.ID())
		}
		return nil
	}
	summary, _ := profile(t, 3, body)
	want := []yonder.Pair{{0, 1, 104}, {0, 2, 3}, {1, 0, 40}, {1, 2, 1007}, {2, 0, 200}, {2, 1, 7}}
	if !slices.Equal(summary.Pairs, want) {
		t.Errorf("the pairs are %v, want %v", summary.Pairs, want)
	}
	for _, length := range []int{1, 1 << 17} { // on two ranks each must hear the equivalent of the other's data once
		summary, _ = profile(t, 2, func(r *yonder.Rank) error { yonder.AllReduce(r, make([]float64, length), yonder.Sum); return nil })
		if want := []yonder.Pair{{0, 1, 8 * int64(length)}, {1, 0, 8 * int64(length)}}; !slices.Equal(summary.Pairs, want) {
			t.Errorf("an all-reduce moved %v, want %v", summary.Pairs, want)
		}
	}
}

// The bounds come from the test's own clock, so a slow machine cannot break them.
func TestSummaryDividesTheTime(t *testing.T) {
	var slept, waited, lived time.Duration
	summary, err := yonder.Profile{}.Run(t.Context(), 2, func(r *yonder.Rank) error {
		start := time.Now()
		if r.Barrier(); r.ID() == 0 {
			start = time.Now()
			time.Sleep(100 * time.Millisecond)
			slept = time.Since(start)
			r.Barrier()
			return nil
		}
		r.Barrier()
		waited = time.Since(start)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	busy, idle := summary.Ranks[0], summary.Ranks[1]
	if lived = idle.Compute + idle.Wait; busy.Compute < slept || idle.Wait > waited || lived < waited || idle.Wait < idle.Compute || idle.Transfer != 0 {
		t.Errorf("rank 0 slept for %v and rank 1 waited for %v, but the summary is\n%v", slept, waited, summary)
	}
}

func TestSummaryAsText(t *testing.T) {
	s := &yonder.Summary{
		Ranks: []yonder.RankTime{{Compute: 3 * time.Second, Transfer: time.Microsecond}, {Compute: time.Second, Wait: 2 * time.Second}},
		Pairs: []yonder.Pair{{From: 1, To: 0, Bytes: 4096}},
	}
	const want = `  rank      compute         wait  transfer  background
     0  3000.000 ms     0.000 ms  0.001 ms    0.000 ms
     1  1000.000 ms  2000.000 ms  0.000 ms    0.000 ms
load imbalance: 50.0%
  from  to  bytes
     1   0   4096
`
	if s.String() != want || math.Abs(s.Imbalance()-0.5) > 1e-15 {
		t.Errorf("got\n%vwant\n%s", s, want)
	}
}

func TestALongTraceKeepsItsEndsAndItsTotals(t *testing.T) {
	const ranks, puts, limit = 64, 20000, 1 << 19 / 64
	summary, l := profile(t, ranks, func(r *yonder.Rank) error {
		a, word := yonder.Alloc[int64](r, 1), []int64{0}
		for i := 0; i < puts && r.ID() == 0; i++ {
			a.Get(word, 1, 0)
		}
		r.Barrier()
		return nil
	})
	expect(t, l, map[string]int{
		"rank 0/main/Alloc": 1, "rank 0/main/Get": limit - 2, "rank 0/main/Barrier": 1, "rank 0/not recorded/11810 events were dropped": 1,
	})
	if want := []yonder.Pair{{1, 0, 8 * puts}}; !slices.Equal(summary.Pairs, want) {
		t.Errorf("the pairs are %v, want %v", summary.Pairs, want)
	}
}

func TestADeadlockLeavesATrace(t *testing.T) {
	file := filepath.Join(t.TempDir(), "trace.json")
	_, err := yonder.Profile{Trace: file}.Run(t.Context(), 2, func(r *yonder.Rank) error { yonder.NewSignal(r).Wait(1); return nil })
	if !errors.Is(err, yonder.ErrDeadlock) {
		t.Errorf("the error is %v", err)
	}
	expect(t, tracetest.Read(t, file), map[string]int{"rank 0/main/Signal.Wait": 1, "rank 1/main/Signal.Wait": 1})
}

func TestATraceThatCannotBeWrittenFailsTheJobAtOnce(t *testing.T) {
	dir := t.TempDir()
	for file, want := range map[string]string{filepath.Join(dir, "absent", "trace.json"): "cannot write the trace to", dir: "not a regular file"} {
		_, err := yonder.Profile{Trace: file}.Run(t.Context(), 2, func(*yonder.Rank) error { panic("the body ran") })
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), file) {
			t.Errorf("the error for %s is %v", file, err)
		}
	}
}
