// Package conformance checks that the runtime keeps its contract over a
// transport. Its bodies need only a rank, so they run in any kind of job, and
// each rank works out for itself what the others must have sent.
package conformance

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/yonder-hpc/yonder"
)

var cases = []func(*yonder.Rank){
	allocation, putsAndGets, longTransfers, orderToOneTarget, flushThroughThirdRank, busyTarget,
	stridedTransfers, regionsMadeAlone, freeing,
	atomics[int64], atomics[uint32], floatAtomics[float32], floatAtomics[float64], sequentialConsistency, locks,
	signals, waitAny, posts,
	channelRing, channelCapacity, channelCredit, channelAnyAndClose, channelGoroutines,
	barriers, reductions, operators, movements, unevenMovements, sendRecvReplace, requests,
	teams,
}

// All runs every case, and fails the job at the first that goes wrong.
func All(r *yonder.Rank) error {
	for _, run := range cases {
		run(r)
		r.Barrier()
	}
	return nil
}

func equal[T comparable](what string, got, want T) {
	if got != want {
		panic(fmt.Sprintf("%s: got %v, want %v", what, got, want))
	}
}

func equalSlices[T comparable](what string, got, want []T) {
	if slices.Equal(got, want) {
		return
	}
	equal(what+": length", len(got), len(want))
	for i := range got {
		if got[i] != want[i] {
			equal(fmt.Sprintf("%s: element %d of %d", what, i, len(got)), got[i], want[i])
		}
	}
}

// pattern returns data that depends on everything given.
func pattern(n, rank, salt int) []int64 {
	random := rand.NewPCG(uint64(rank), uint64(salt))
	data := make([]int64, n)
	for i := range data {
		data[i] = int64(random.Uint64())
	}
	return data
}

func neighbours(r *yonder.Rank) (left, right int) {
	return (r.ID() + r.Size() - 1) % r.Size(), (r.ID() + 1) % r.Size()
}
