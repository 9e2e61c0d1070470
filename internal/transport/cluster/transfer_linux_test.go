package cluster_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/internal/core"
	"github.com/yonder-hpc/yonder/internal/testing/dmatest"
	"github.com/yonder-hpc/yonder/internal/transport/cluster"
	"github.com/yonder-hpc/yonder/internal/view"
)

func TestConformance(t *testing.T) {
	eachLauncher(t, func(t *testing.T, l launcher) {
		l.succeed(t, "2", self, "conform")
		if !testing.Short() {
			l.succeed(t, "3,0", self, "conform")
			l.succeed(t, "4,1", "YONDER_RANKS_PER_HOST=3", self, "conform")
		}
	})
}

func noise(bytes, seed int) []byte {
	data := make([]byte, bytes)
	_, _ = rand.NewChaCha8([32]byte{byte(seed), byte(seed >> 8)}).Read(data) // it never fails
	return data
}

// everySize moves data of the lengths at which its path changes, whole and strided.
func everySize(r *yonder.Rank) error {
	const frame, payload = 63 << 10, 32 << 20
	sizes := []int{2*frame + 24, 3 << 20, payload + 8}
	for size := frame - 192; size <= frame; size += 8 {
		sizes = append(sizes, size)
	}
	peer := 1 - r.ID()
	a, sums := (*core.Rank)(r).Alloc(payload+64), yonder.Alloc[uint64](r, 3<<20/8)
	for i, size := range sizes {
		mine, theirs, got := noise(size, 2*i+r.ID()), noise(size, 2*i+peer), make([]byte, size)
		a.Put(peer, 3, size, mine)
		a.Get(got, peer, 3, size)
		r.Barrier()
		if !slices.Equal(got, mine) || !slices.Equal(a.Local()[3:][:size], theirs) {
			return fmt.Errorf("a put or get of %d bytes is wrong", size)
		}
		if r.Barrier(); size > 3<<20 {
			continue
		}

		here, there := view.Of(mine), view.Strided(nil, 2*size, 4, []int{size / 8, 2}, []int{-16, 8})
		a.PutView(peer, &there, &here, nil)
		a.GetView(new(view.Of(got)), peer, &there)
		yonder.Accumulate(sums, peer, 0, view.As[uint64](mine))
		r.Barrier()
		var landed []byte
		for word := range size / 4 {
			landed = append(landed, a.Local()[2*size-word/2*16+word%2*8:][:4]...)
		}
		if !slices.Equal(got, mine) || !slices.Equal(landed, theirs) || !slices.Equal(view.AsBytes(sums.Local())[:size], theirs) {
			return fmt.Errorf("a strided transfer or a sum of %d bytes is wrong", size)
		}
		clear(sums.Local())
		r.Barrier()
	}
	return nil
}

func TestEverySizeOfTransfer(t *testing.T) {
	eachLauncher(t, func(t *testing.T, l launcher) { l.succeed(t, "1", self, "sizes") })
}

func TestTransfersBeyond2GiB(t *testing.T) {
	if testing.Short() {
		t.Skip("it needs over 4 GiB of memory")
	}
	// Payloads are cut up before MPI sees them, so one library is enough.
	launchers(t)[0].succeed(t, "1", self, "huge")
}

// racingAtomics has rank 0's host add to a word without pause, until the other host has finished adding to it.
func racingAtomics(r *yonder.Rank) error {
	const count, finished = 0, 1
	a := yonder.Alloc[int64](r, 2)
	added := []int64{0}
	if _, near := a.Direct(0); near {
		for ; yonder.Load(a, 0, finished) < int64(r.Size()/2); added[0]++ {
			yonder.FetchAdd(a, 0, count, 1)
		}
	} else {
		for ; added[0] < 50_000; added[0]++ {
			if added[0]%500 == 0 {
				yonder.FetchAdd(a, 0, count, 1)
			} else {
				yonder.Accumulate(a, 0, count, []int64{1})
			}
		}
		yonder.FetchAdd(a, 0, finished, 1)
	}
	yonder.AllReduce(r, added, yonder.Sum)
	return dmatest.Same("the count", []int64{yonder.Load(a, 0, count)}, added)
}

func TestAtomicsAgreeBetweenHosts(t *testing.T) {
	eachLauncher(t, func(t *testing.T, l launcher) { l.succeed(t, "2", self, "atomics") })
}

// flood has each rank send the other far more than any buffer holds, and never wait for it.
func flood(r *yonder.Rank, counts func() cluster.Counts) error {
	const words, small = 1 << 15, 100_000
	peer := 1 - r.ID()
	a := yonder.Alloc[int](r, words)
	before := counts()
	for i := range small {
		a.Put(peer, i%words, []int{i})
	}
	if messages := counts().Messages - before.Messages; messages > small/20 {
		return fmt.Errorf("%d small puts took %d messages", small, messages)
	}
	block := make([]int, words)
	for i := range 1000 {
		block[0] = i
		a.Put(peer, 0, block[:[]int{words, 7000, 7000, 300}[i%4]])
	}
	r.Barrier()
	var err error
	if most := counts().BufferBytes; most > 10<<20 {
		err = fmt.Errorf("the buffers grew to %d bytes", most)
	}
	return errors.Join(err, dmatest.Same("the last put", a.Local(), block))
}

func TestTwoWayFloodsAreBatchedAndBounded(t *testing.T) {
	eachLauncher(t, func(t *testing.T, l launcher) { l.succeed(t, "1", self, "flood") })
}
