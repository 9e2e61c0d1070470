package soak

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/dma"
	"github.com/yonder-hpc/yonder/grid"
	"github.com/yonder-hpc/yonder/stencil"
)

// A round is one rank's part in one activity. Every rank draws the same numbers
// from it, and so knows what the others send.
type round struct {
	*yonder.Rank
	*kit
	kernel   *stencil.Kernel
	random   *rand.Rand
	salt     uint64
	to, from int
	checked  *int // counts the words that were compared
}

var activities = []struct {
	name string
	run  func(round) error
}{
	{"puts and gets", round.putAndGet},
	{"atomics", round.atomics},
	{"channels", round.channels},
	{"locks", round.locks},
	{"collectives", round.collectives},
	{"queues", round.queues},
	{"streams", round.streams},
	{"halos", round.halos},
	{"kernels", round.kernels},
	{"goroutines", round.goroutines},
	{"handles", round.handles},
}

// A kit is what the activities work on. One lasts the whole job, and others a round.
type kit struct {
	words, counters *yonder.Region[uint64]
	signal          *yonder.Signal
	channel         *yonder.Chan[uint64]
	lock            *yonder.Lock
	queue           *dma.Queue
	stream          *dma.Stream[uint64]
	cells, next     *grid.Array[int64]
	halo            *grid.Halo

	arrivals      int
	added, locked uint64 // what the counters must hold
}

const (
	mostWords                   = 1 << 15 // several frames between hosts
	addedCounter, lockedCounter = 0, 1
)

const shiftSource = `package soak

func Shift(u, next [][]int64, steps int) (out [][]int64, sum int64) {
	n, m := len(u), len(u[0])
	for range steps {
		for i := range n {
			for j := range m {
				next[i][j] = u[(i+1)%n][j] + 1
			}
		}
		u, next = next, u
	}
	for i := range n {
		for j := range m {
			sum += u[i][j]
		}
	}
	return u, sum
}`

func newKit(r *yonder.Rank, random *rand.Rand) *kit {
	k := &kit{
		words: yonder.Alloc[uint64](r, mostWords), counters: yonder.Alloc[uint64](r, 2),
		signal: yonder.NewSignal(r), channel: yonder.NewChan[uint64](r, 1+random.IntN(64)),
		lock: yonder.NewLock(r, random.IntN(r.Size())), queue: dma.NewQueue(r, dma.Options{}), stream: dma.NewStream[uint64](r),
		cells: grid.New[int64](r, 8+random.IntN(56), 8+random.IntN(56)),
	}
	k.next = grid.Aligned[int64](k.cells)
	k.halo = grid.NewHalo(grid.Ghosts{Width: 1, Periodic: []bool{true, true}}, k.cells)
	return k
}

func (k *kit) free() {
	for _, part := range []interface{ Free() }{k.halo, k.next, k.cells, k.stream, k.lock, k.channel, k.signal, k.counters, k.words} {
		part.Free()
	}
}

// length returns 1 to most, with short lengths as likely as long ones.
func (r round) length(most int) int { return 1 + r.random.IntN(max(most>>r.random.IntN(12), 1)) }

// pattern returns the words that a rank sends in this round.
func (r round) pattern(rank, length int) []uint64 {
	words, source := make([]uint64, length), rand.NewPCG(r.salt, uint64(rank))
	for i := range words {
		words[i] = source.Uint64()
	}
	return words
}

func checksum(words []uint64) (sum uint64) {
	for _, word := range words {
		sum = (sum ^ word) * 0x100000001b3
	}
	return sum
}

// expect fails the job unless the words are the same. It does not return then,
// as other ranks would otherwise report a mismatched collective first.
func (r round) expect(what string, got, want []uint64) {
	if *r.checked += len(want); !slices.Equal(got, want) {
		panic(fmt.Sprintf("%s: %d words have the checksum %x, want %d with %x", what, len(got), checksum(got), len(want), checksum(want)))
	}
}

func (r round) expectWord(what string, got, want uint64) {
	r.expect(what, []uint64{got}, []uint64{want})
}

func (r round) awaitArrival() {
	r.arrivals++
	r.signal.Wait(r.arrivals)
}

func (r round) putAndGet() error {
	n := r.length(mostWords)
	offset, cut, sent := r.random.IntN(mostWords-n+1), r.random.IntN(n), r.pattern(r.ID(), n)
	r.words.Put(r.to, offset, sent[:cut])
	r.words.PutSignal(r.to, offset+cut, sent[cut:], r.signal)
	r.awaitArrival()
	r.expect("put", r.words.Local()[offset:][:n], r.pattern(r.from, n))
	got := make([]uint64, n)
	r.words.Get(got, r.to, offset)
	r.expect("get", got, sent)
	return nil
}

func (r round) atomics() error {
	for range r.length(16) {
		delta := r.random.Uint64()
		yonder.FetchAdd(r.counters, r.to, addedCounter, delta)
		yonder.Accumulate(r.counters, r.from, addedCounter, []uint64{delta})
		for old, swapped := uint64(0), false; !swapped; {
			old, swapped = yonder.CompareAndSwap(r.counters, r.ID(), addedCounter, old, old+delta)
		}
		r.added += 3 * delta
	}
	r.Barrier()
	r.expectWord("counter", yonder.Load(r.counters, r.to, addedCounter), r.added)
	return nil
}

func (r round) channels() error {
	n := r.length(512)
	sent, got := r.pattern(r.ID(), n), make([]uint64, n)
	r.Go(func(*yonder.Rank) error {
		r.channel.SendBatch(r.to, sent[1:])
		r.channel.Send(r.to, sent[0])
		r.signal.Notify(r.ID())
		return nil
	})
	for i := 1; i < n; {
		i += r.channel.RecvBatch(got[i:], r.from)
	}
	got[0], _, _ = r.channel.RecvAny()
	r.awaitArrival()
	r.expect("messages", got, r.pattern(r.from, n))
	return nil
}

func (r round) locks() error {
	count := make([]uint64, 1)
	for range r.length(8) {
		r.lock.Lock()
		r.counters.Get(count, 0, lockedCounter)
		count[0]++
		r.counters.Put(0, lockedCounter, count)
		r.lock.Unlock()
		r.locked += uint64(r.Size())
	}
	r.Barrier()
	r.counters.Get(count, 0, lockedCounter)
	r.expectWord("counter", count[0], r.locked)
	return nil
}

func (r round) collectives() error {
	n, root := r.length(mostWords/2), r.random.IntN(r.Size())
	var all, mine []uint64
	sums := make([]uint64, n)
	for rank := range r.Size() {
		words := r.pattern(rank, n)
		all, mine = append(all, words...), append(mine, r.pattern(rank, n*r.Size())[n*r.ID():][:n]...)
		for i, word := range words {
			sums[i] += word
		}
	}
	data := r.pattern(r.ID(), n)
	if r.random.IntN(2) == 0 {
		yonder.AllReduce(r.Rank, data, yonder.Sum)
	} else {
		yonder.StartAllReduce(r.Rank, data, yonder.Sum).Wait()
	}
	r.expect("all-reduce", data, sums)
	data = r.pattern(r.ID(), n)
	got := make([]uint64, len(all))
	yonder.AllGather(r.Rank, got, data)
	r.expect("all-gather", got, all)
	yonder.AllToAll(r.Rank, got, r.pattern(r.ID(), len(all)))
	r.expect("all-to-all", got, mine)
	yonder.Broadcast(r.Rank, data, root)
	r.expect("broadcast", data, r.pattern(root, n))
	return nil
}

func (r round) queues() error {
	n := r.length(mostWords / 2)
	sent, got := r.pattern(r.ID(), n), make([]uint64, n)
	alternate := dma.Remote(r.words, r.to).Strided(0, dma.Axis{Count: n, Stride: 2})
	r.queue.Start(dma.Must(dma.Must(dma.NewCopy(alternate, dma.Slice(sent))).Signal(nil, r.signal)), 0)
	dma.CopyFenced(r.queue, dma.Slice(got), alternate, 0)
	if err := r.queue.Wait(0); err != nil {
		return err
	}
	r.expect("get", got, sent)
	r.awaitArrival()
	for i := range got {
		got[i] = r.words.Local()[2*i]
	}
	r.expect("put", got, r.pattern(r.from, n))
	return nil
}

func (r round) streams() error {
	got := make([]uint64, r.length(mostWords))
	r.queue.Start(dma.Must(r.stream.NewRecv(dma.Slice(got), r.from)), 0)
	r.queue.Start(dma.Must(r.stream.NewSend(r.to, dma.Slice(r.pattern(r.ID(), len(got))))), 1)
	if err := r.queue.Wait(0, 1); err != nil {
		return err
	}
	r.expect("stream", got, r.pattern(r.from, len(got)))
	return nil
}

// fill gives the array new values, and returns them as a function of indices that wrap.
func (r round) fill() (cell func(i, j int) int64) {
	rows, columns := r.cells.Shape()[0], r.cells.Shape()[1]
	words := r.pattern(0, rows*columns)
	cell = func(i, j int) int64 { return int64(words[(i+rows)%rows*columns+(j+columns)%columns]) }
	r.cells.Fill(func(index []int) int64 { return cell(index[0], index[1]) })
	return cell
}

func (r round) halos() error {
	cell := r.fill()
	r.halo.Exchange()
	top, bottom := r.cells.Bounds(0)
	left, right := r.cells.Bounds(1)
	for i := top - 1; i <= bottom; i++ {
		for j := left - 1; j <= right; j++ {
			r.expectWord("cell", uint64(*r.cells.At(i, j)), uint64(cell(i, j)))
		}
	}
	return nil
}

func (r round) kernels() error {
	cell, steps := r.fill(), 1+r.random.IntN(6)
	results, err := r.kernel.Call(r.Rank, r.cells, r.next, steps)
	if err != nil {
		return err
	}
	var sum int64
	columns := r.cells.Shape()[1]
	for k, got := range results[0].(*grid.Array[int64]).AllGather() {
		r.expectWord("cell", uint64(got), uint64(cell(k/columns+steps, k%columns)+int64(steps)))
		sum += got
	}
	r.expectWord("sum", uint64(results[1].(int64)), uint64(sum))
	return nil
}

func (r round) goroutines() error {
	count := 1 + r.random.IntN(4)
	n := r.length(mostWords / count)
	sent := r.pattern(r.ID(), n*count)
	for i := range count {
		r.Go(func(*yonder.Rank) error {
			r.words.PutSignal(r.to, i*n, sent[i*n:][:n], r.signal)
			r.signal.Notify(r.ID())
			return nil
		})
	}
	for range 2 * count {
		r.awaitArrival()
	}
	r.expect("puts", r.words.Local()[:n*count], r.pattern(r.from, n*count))
	return nil
}

// handles puts to the end of a region of one rank's, which may be large enough for a mapping of its own.
func (r round) handles() error {
	n := r.length(mostWords)
	length := n + r.random.IntN(2)*r.random.IntN(2)<<19
	own := yonder.AllocAlone[uint64](r.Rank, length)
	handle := []yonder.Handle[uint64]{own.Handle()}
	yonder.SendRecvReplace(r.Rank, handle, r.from, r.to)
	borrowed, owner := handle[0].Open(r.Rank)
	borrowed.Put(owner, length-n, r.pattern(r.ID(), n))
	borrowed.Free()
	r.Barrier()
	r.expect("put", own.Local()[length-n:], r.pattern(r.from, n))
	own.Free()
	return nil
}
