// Byhand is the one-dimensional stencil with nothing done for it: ranks put
// their ghost cells, and a worker double-buffers its way along the arrays.
//
// For 1 <= i < n it does x[i] += (y[i-1]+y[i+1])/2, and it sums y[i]².
package main

import (
	"flag"
	"fmt"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/dma"
	"github.com/yonder-hpc/yonder/offload"
)

func main() {
	n := flag.Int("n", 100_000, "the last index of the arrays")
	flag.Parse()
	yonder.Main(func(r *yonder.Rank) error {
		energy, err := run(r, *n, dma.Options{})
		if err == nil && r.ID() == 0 {
			fmt.Printf("x[i] = i throughout, and e = %.0f\n", energy)
		}
		return err
	})
}

// mostN keeps the sum of squares exact in a float64, so that it can be checked.
const mostN = 300_000

// run starts from x[i] = 0 and y[i] = i, and checks the results.
func run(r *yonder.Rank, n int, options dma.Options) (float64, error) {
	if n < 1 || n > mostN {
		return 0, fmt.Errorf("-n is %d; it must be from 1 to %d", n, mostN)
	}
	start := func(rank int) int { return 1 + rank*(n-1)/r.Size() }
	first, count := start(r.ID()), start(r.ID()+1)-start(r.ID())
	energy := []float64{0}

	// Ranks with no cells stay out of the chain of neighbours.
	if team := r.Split(min(count, 1)-1, 0); team != nil {
		x, y := make([]float32, count), yonder.AllocAlone[float32](team, count+2)
		cells := y.Local() // a ghost at each end
		for i := range count {
			cells[1+i] = float32(first + i)
		}
		if first+count == n {
			cells[count+1] = float32(n)
		}
		exchange(team, y)

		block := []parameters{{count: int64(count)}}
		offload.Run(team, offload.Options{Queue: options}, func(w *offload.Worker) error {
			return sweep(w, dma.Slice(block), dma.Slice(x), dma.Slice(cells))
		})
		energy[0] = block[0].energy
		for i, v := range x {
			if v != float32(first+i) {
				return 0, fmt.Errorf("x[%d] is %v", first+i, v)
			}
		}
	}
	yonder.AllReduce(r, energy, yonder.Sum)
	if want := float64(int64(n-1) * int64(n) * int64(2*n-1) / 6); energy[0] != want {
		return 0, fmt.Errorf("e is %v, not %v", energy[0], want)
	}
	return energy[0], nil
}

// exchange fills the ghosts that have a neighbour.
func exchange(r *yonder.Rank, y *yonder.Region[float32]) {
	handles, cells := yonder.NewChan[yonder.Handle[float32]](r, 1), y.Local()
	left, right := r.ID()-1, r.ID()+1
	for _, peer := range []int{left, right} {
		if peer >= 0 && peer < r.Size() {
			handles.Send(peer, y.Handle())
		}
	}
	if left >= 0 {
		theirs, _ := handles.Recv(left).Open(r)
		theirs.Put(left, theirs.Len(left)-1, cells[1:2])
	}
	if last := len(cells) - 2; right < r.Size() {
		theirs, _ := handles.Recv(right).Open(r)
		theirs.Put(right, 0, cells[last:last+1])
	}
	r.Barrier()
}

// parameters is the 128-byte block that a worker fetches first and returns last.
type parameters struct {
	count  int64
	energy float64
	_      [112]byte
}

const chunk = 2048

// sweep works on one buffer while the other is written back and refilled. Each
// buffer has a tag of its own.
func sweep(w *offload.Worker, block dma.Buffer[parameters], x, y dma.Buffer[float32]) error {
	q, p := w.Queue(), offload.Alloc[parameters](w, 1)
	dma.Copy(q, dma.Slice(p), block, 0)
	if err := q.Wait(0); err != nil {
		return err
	}
	count := int(p[0].count)
	var xs, ys [2][]float32
	for i := range 2 {
		xs[i], ys[i] = offload.Alloc[float32](w, chunk), offload.Alloc[float32](w, chunk+2)
	}
	fetch := func(low int, tag dma.Tag) {
		if size := min(chunk, count-low); size > 0 {
			// Without the fence, this could overwrite results that are still on their way out.
			dma.CopyFenced(q, dma.Slice(xs[tag][:size]), x.Sub(low, low+size), tag)
			dma.Copy(q, dma.Slice(ys[tag][:size+2]), y.Sub(low, low+size+2), tag)
		}
	}
	fetch(0, 0)
	for low, tag := 0, dma.Tag(0); low < count; low, tag = low+chunk, 1-tag {
		fetch(low+chunk, 1-tag)
		if err := q.Wait(tag); err != nil {
			return err
		}
		xl, yl := xs[tag][:min(chunk, count-low)], ys[tag]
		for i := range xl {
			xl[i] += (yl[i] + yl[i+2]) / 2
			p[0].energy += float64(yl[i+1]) * float64(yl[i+1])
		}
		dma.Copy(q, x.Sub(low, low+len(xl)), dma.Slice(xl), tag)
	}
	dma.Copy(q, block, dma.Slice(p), 0)
	return q.WaitIdle()
}
