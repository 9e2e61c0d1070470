package cluster_test

import (
	"errors"
	"flag"
	"fmt"
	"math"
	"math/bits"
	"os"
	"runtime"
	"slices"
	"strconv"
	"testing"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/grid"
	"github.com/yonder-hpc/yonder/internal/transport/cluster"
)

var (
	modelRanks   = flag.Int("model-ranks", 16, "the ranks on which to check the model, a power of two")
	modelPerHost = flag.Int("model-per-host", 4, "how many of them share memory, a power of two")
)

// The terms of the model in docs/clusters.md, in bytes.
const (
	header, record, call = 32, 88, 24
)

func model(r *yonder.Rank, counts func() cluster.Counts) error {
	perHost, err := strconv.Atoi(os.Args[2])
	if err != nil {
		return err
	}
	n := r.Size()
	hosts := n / perHost
	levels := bits.Len(uint(hosts)) - 1
	var errs []error
	compare := func(what string, got, want, tolerance float64) {
		if r.ID() != 0 {
			return
		}
		fmt.Printf("%s: model %.0f, counted %.0f\n", what, want, got)
		if math.Abs(got-want) > tolerance*want {
			errs = append(errs, fmt.Errorf("%s is off the model", what))
		}
	}
	median := func(what string, bytes, want int) {
		all := make([]int, n)
		yonder.AllGather(r, all, []int{bytes})
		slices.Sort(all)
		compare(what+", heap bytes on a rank", float64(all[n/2]), float64(want), 0.25)
	}
	median("job", heapBytes()-heapBeforeJob-counts().BufferBytes, 50_000+156*n)

	// Waits that last long add questions about the peer, so the cheapest batch counts.
	traffic := func(what string, messages, bytes int, step func()) {
		const batches, steps = 3, 8
		least := []float64{math.Inf(1), math.Inf(1)}
		step()
		for range batches {
			r.Barrier()
			before := counts()
			for range steps {
				step()
			}
			after := counts()
			used := []float64{float64(after.Messages-before.Messages) / steps, float64(after.Bytes-before.Bytes) / steps}
			yonder.AllReduce(r, used, yonder.Sum)
			least[0], least[1] = min(least[0], used[0]), min(least[1], used[1])
		}
		compare(what+", messages", least[0], float64(messages), 0.25)
		compare(what+", bytes", least[1], float64(bytes), 0.1)
	}

	crossings, sums := hosts*levels, make([]float64, 100)
	traffic("barrier", crossings, crossings*(header+record+call), r.Barrier)
	traffic("all-reduce of 800 bytes", crossings, crossings*(header+record+call+800), func() { yonder.AllReduce(r, sums, yonder.Sum) })
	for _, face := range []int{32 << 10, 1 << 20} {
		a := grid.Distribute[byte](r, grid.Block(n, n), grid.Whole(face))
		halo := grid.NewHalo(grid.Ghosts{Low: []int{1, 0}, High: []int{1, 0}, Periodic: []bool{true, false}}, a)
		faces, each := 2*hosts, 2
		if face > 63<<10 {
			each++
		}
		traffic(fmt.Sprintf("halo with %d KiB faces", face>>10), each*faces, faces*(2*(header+record)+face), halo.Exchange)
		halo.Free()
		a.Free()
	}

	memory := func(what string, bytes int, allocate func() any) {
		const count = 8
		var kept [count]any
		allocate()
		before := heapBytes()
		for i := range kept {
			kept[i] = allocate()
		}
		median(what, (heapBytes()-before)/count, bytes)
		runtime.KeepAlive(&kept)
	}
	memory("region", 300+72*n, func() any { return yonder.Alloc[byte](r, 0) })
	memory("signal", 400+80*n, func() any { return yonder.NewSignal(r) })

	most := []int{counts().Peers, counts().BufferBytes, heapBytes()}
	yonder.AllReduce(r, most, yonder.Max)
	if r.ID() == 0 {
		fmt.Printf("the most on a rank: %d peers, %d bytes of buffers, %d bytes of heap\n", most[0], most[1], most[2])
	}
	return errors.Join(errs...)
}

var heapBeforeJob int

func heapBytes() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // pools empty in two cycles
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestCountersMatchTheModel(t *testing.T) {
	if testing.Short() {
		t.Skip("the race detector changes the heap")
	}
	perHost := strconv.Itoa(*modelPerHost)
	t.Log("\n" + launchers(t)[0].expect(t, true, "counted", strconv.Itoa(*modelRanks/2), "YONDER_RANKS_PER_HOST="+perHost, self, "model", perHost))
}
