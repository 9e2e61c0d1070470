package core_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/internal/core"
	"github.com/yonder-hpc/yonder/internal/testing/conformance"
	"github.com/yonder-hpc/yonder/internal/transport"
	"github.com/yonder-hpc/yonder/internal/transport/delay"
)

func runOnHosts(t *testing.T, hosts []int, options core.Options, body func(*yonder.Rank) error) {
	t.Helper()
	err := core.Run(t.Context(), delay.OnHosts(hosts, 1), options, func(r *core.Rank) error { return body((*yonder.Rank)(r)) })
	if err != nil {
		t.Fatalf("hosts %v: %v", hosts, err)
	}
}

func TestConformanceOnUnevenHosts(t *testing.T) {
	runOnHosts(t, []int{0, 1, 1, 1, 2, 2, 0}, core.Options{}, conformance.All)
}

func TestHostsDoNotChangeAReductionsTree(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for size := 3; size < 24; size++ {
		hosts := make([]int, size)
		for i := 1; i < size; i++ {
			hosts[i] = hosts[i-1] + random.IntN(4)/3
		}
		var results [2][]uint64
		for i, hosts := range [][]int{make([]int, size), hosts} {
			results[i] = make([]uint64, size)
			runOnHosts(t, hosts, core.Options{}, func(r *yonder.Rank) error {
				mine := results[i][r.ID():][:1]
				mine[0] = uint64(r.ID())
				yonder.AllReduce(r, mine, func(a, b uint64) uint64 { return rand.NewPCG(a, b).Uint64() })
				return nil
			})
		}
		if !slices.Equal(results[0], results[1]) {
			t.Errorf("hosts %v gave %v, but one host %v", hosts, results[1], results[0])
		}
	}
}

func TestCollectivesCrossBetweenHostsOnce(t *testing.T) {
	const marked = 777 // bytes from each rank, a length that no other message has
	hosts := []int{0, 0, 0, 0, 1, 1, 1, 1}
	for name, c := range map[string]struct {
		run  func(r *yonder.Rank, data []byte)
		want int64
	}{
		"AllReduce": {func(r *yonder.Rank, data []byte) { yonder.AllReduce(r, data, yonder.Xor) }, 2},
		"Broadcast": {func(r *yonder.Rank, data []byte) { yonder.Broadcast(r, data, 1) }, 1},
		"AllGather": {func(r *yonder.Rank, data []byte) { yonder.AllGather(r, make([]byte, 8*marked), data) }, 8},
	} {
		var crossed atomic.Int64
		options := core.Options{Observer: func(op *transport.Op, event transport.Event) {
			if event == transport.Issued && op.Kind == transport.Put && hosts[op.Origin] != hosts[op.Target] && op.Local.Size() > 64 {
				crossed.Add(int64(op.Local.Size()))
			}
		}}
		runOnHosts(t, hosts, options, func(r *yonder.Rank) error {
			if n := (*core.Rank)(r).RanksPerHost(); n != 4 {
				return fmt.Errorf("%d ranks per host", n)
			}
			c.run(r, make([]byte, marked))
			return nil
		})
		if got := crossed.Load() / marked; got != c.want {
			t.Errorf("%s sent %d blocks between hosts, want %d", name, got, c.want)
		}
	}
}
