// Runtime is Yonder's side of the runtime and cluster suites. It mirrors peers/runtime_mpi.c
// and peers/cluster_mpi.c.
package main

import (
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/yonder-hpc/yonder"
)

const (
	long     = 1 << 20
	mibWords = 1 << 17
	batches  = 7
)

type bench struct {
	*yonder.Rank
	peer    int
	words   *yonder.Region[uint64]
	buffer  []uint64
	doubles []float64
	started time.Time
	elapsed time.Duration
}

func main() {
	yonder.Main(func(r *yonder.Rank) error {
		b := &bench{Rank: r, peer: 1 - r.ID(), words: yonder.Alloc[uint64](r, mibWords)}
		// Large regions are on huge pages, as the peers' buffers are.
		b.buffer, b.doubles = yonder.Alloc[uint64](r, long).Local()[:mibWords], yonder.Alloc[float64](r, long).Local()
		b.run("put+flush", 100000, b.putFlush)
		b.run("get", 100000, b.getWord)
		b.run("fetch-add", 100000, b.fetchAdd)
		b.run("put-signal-round-trip", 5000, b.putSignal)
		b.run("barrier", 10000, b.barriers)
		b.run("allreduce-1", 10000, b.allReduceOne)
		b.run("allreduce-2^20", 4, b.allReduceLong)
		b.run("message", 50000, b.messages)
		b.run("put-1MiB", 100, b.putMiB)
		if len(os.Args) > 1 { // only the cluster suite has peers for these, and it names its cases
			b.run("stream-1MiB", 100, b.streamMiB)
			b.run("get-1MiB", 100, b.getMiB)
		}
		return nil
	})
}

// run times a case, which does an operation n times and returns a digest of what rank 0 then sees.
func (b *bench) run(name string, n uint64, f func(n uint64) uint64) {
	if len(os.Args) > 1 && !slices.Contains(os.Args[1:], name) {
		return
	}
	var digest uint64
	times := make([]float64, batches)
	for i := range times {
		digest = f(n)
		times[i] = b.elapsed.Seconds() / float64(n)
	}
	if slices.Sort(times); b.ID() == 0 {
		fmt.Println(name, times[batches/2], digest)
	}
}

func (b *bench) start() { b.Barrier(); b.started = time.Now() }
func (b *bench) stop()  { b.elapsed = time.Since(b.started); b.Barrier() }

func noise(i uint64) uint64 {
	z := (i + 1) * 0x9e3779b97f4a7c15
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z >> 44
}

func (b *bench) get(at int) uint64 {
	var v [1]uint64
	b.words.Get(v[:], b.peer, at)
	return v[0]
}

func (b *bench) putFlush(n uint64) uint64 {
	b.start()
	for i := uint64(0); b.peer == 1 && i < n; i++ {
		b.words.Put(b.peer, 0, []uint64{i})
		b.Flush()
	}
	b.stop()
	defer b.Barrier()
	return b.get(0)
}

func (b *bench) getWord(n uint64) (sum uint64) {
	b.words.Local()[0] = noise(uint64(b.ID()))
	b.start()
	for i := uint64(0); b.peer == 1 && i < n; i++ {
		sum += b.get(0)
	}
	b.stop()
	return sum
}

func (b *bench) fetchAdd(n uint64) (sum uint64) {
	b.words.Local()[0] = 0
	b.start()
	for i := uint64(0); b.peer == 1 && i < n; i++ {
		sum += yonder.FetchAdd(b.words, b.peer, 0, 3)
	}
	b.stop()
	return sum
}

func (b *bench) putSignal(n uint64) (v uint64) {
	arrived, mine := yonder.NewSignal(b.Rank), b.words.Local()
	b.start()
	for i := 1; i <= int(n); i++ {
		if b.peer == 0 {
			arrived.Wait(i)
			v = mine[0]
		}
		b.words.PutSignal(b.peer, 0, []uint64{v + 3}, arrived)
		if b.peer == 1 {
			arrived.Wait(i)
			v = mine[0]
		}
	}
	b.stop()
	return v
}

func (b *bench) barriers(n uint64) uint64 {
	b.start()
	for range n {
		b.Barrier()
	}
	b.stop()
	return 0
}

func (b *bench) allReduceOne(n uint64) (sum uint64) {
	b.start()
	for i := range int(n) {
		x := []float64{float64(i + b.ID())}
		yonder.AllReduce(b.Rank, x, yonder.Sum)
		sum += uint64(x[0])
	}
	b.stop()
	return sum
}

func (b *bench) allReduceLong(n uint64) (digest uint64) {
	for i := range b.doubles {
		b.doubles[i] = float64(noise(uint64(2*i + b.ID())))
	}
	b.start()
	for range n {
		yonder.AllReduce(b.Rank, b.doubles, yonder.Sum)
	}
	b.stop()
	for _, x := range b.doubles {
		digest = 31*digest + uint64(x)
	}
	return digest
}

func (b *bench) messages(n uint64) (digest uint64) {
	c := yonder.NewChan[uint64](b.Rank, 1024)
	b.start()
	for i := range n {
		if b.peer == 0 {
			c.Send(b.peer, noise(i))
		} else {
			digest = 31*digest + c.Recv(b.peer)
		}
	}
	b.stop()
	return digest
}

func (b *bench) putMiB(n uint64) uint64    { return b.putsOfMiB(n, 1) }
func (b *bench) streamMiB(n uint64) uint64 { return b.putsOfMiB(n, n) }

func (b *bench) putsOfMiB(n, perFlush uint64) (digest uint64) {
	fill(b.buffer)
	b.start()
	for i := uint64(1); b.peer == 1 && i <= n; i++ {
		if b.words.Put(b.peer, 0, b.buffer); i%perFlush == 0 {
			b.Flush()
		}
	}
	b.stop()
	for i := 0; i < mibWords; i += 511 {
		digest = 31*digest + b.get(i)
	}
	return digest
}

func (b *bench) getMiB(n uint64) (digest uint64) {
	fill(b.words.Local())
	clear(b.buffer)
	b.start()
	for i := uint64(0); b.peer == 1 && i < n; i++ {
		b.words.Get(b.buffer, b.peer, 0)
	}
	b.stop()
	for i := 0; i < mibWords; i += 511 {
		digest = 31*digest + b.buffer[i]
	}
	return digest
}

func fill(words []uint64) {
	for i := range words {
		words[i] = noise(uint64(i))
	}
}
