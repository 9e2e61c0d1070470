package check_test

import (
	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/dma"
	"github.com/yonder-hpc/yonder/grid"
	"github.com/yonder-hpc/yonder/internal/testing/nested"
	"github.com/yonder-hpc/yonder/stencil"
)

var arrayPairs = []pair{
	{2, ghostReadBeforeTheWait}, {2, edgeChangedBeforeTheWait}, {1, wrappedGhostReadBeforeTheWait}, {2, ghostChangedDuringAccumulate},
	{3, ghostOverwrittenByTheNextStep}, {2, haloOrdersOnlyItsReceiver}, {2, sectionPutAgainstItsOwner}, {2, sectionGetAgainstItsOwner},
	{3, sectionAccumulateAgainstAPut}, {2, getAgainstAKernelsStores}, {2, putAgainstAKernelsLoads},
	{1, localKernelOnAPendingDestination},
}

// ring returns an array of 4 cells for each rank, which hold their indices.
func ring(r *yonder.Rank) (a *grid.Array[int], h *grid.Halo, lo, hi int) {
	a = grid.New[int](r, 4*r.Size())
	h = grid.NewHalo(grid.Ghosts{Width: 1, Periodic: []bool{true}}, a)
	a.Fill(func(index []int) int { return index[0] })
	h.Exchange()
	lo, hi = a.Bounds(0)
	return a, h, lo, hi
}

func ghostReadBeforeTheWait(r *yonder.Rank, racy bool) {
	a, h, _, hi := ring(r)
	if r.ID() == 0 {
		dawdle()
		h.Start() // clash
		h.Wait()
		return
	}
	h.Start()
	if dawdle(); racy {
		dawdle()
		defer h.Wait()
	} else {
		h.Wait()
	}
	see(racy, *a.At(hi), 0) // clash
}

func edgeChangedBeforeTheWait(r *yonder.Rank, racy bool) {
	a, h, lo, _ := ring(r)
	if !racy {
		lo++ // no ghost mirrors this one
	}
	h.Start()     // clash
	*a.At(lo) = 9 // clash
	h.Wait()
}

func wrappedGhostReadBeforeTheWait(r *yonder.Rank, racy bool) {
	a, h, _, _ := ring(r)
	h.Start() // clash
	if !racy {
		h.Wait()
	}
	see(racy, *a.At(-1), 3) // clash
}

func ghostChangedDuringAccumulate(r *yonder.Rank, racy bool) {
	a, h, lo, hi := ring(r)
	h.StartAccumulate() // clash
	if racy {
		defer h.Wait()
	} else {
		h.Wait()
	}
	*a.At(hi) = 0 // clash
	see(racy, *a.At(lo), 2*lo)
}

// A hand-written exchange that meets only after its puts lets a quick rank
// overwrite a ghost that is still being read.
func ghostOverwrittenByTheNextStep(r *yonder.Rank, racy bool) {
	ghost := yonder.Alloc[int](r, 1)
	for step := range 3 {
		ghost.Put((r.ID()+1)%3, 0, ints(step)) // clash
		if r.Barrier(); r.ID() == 0 {
			dawdle()
		}
		see(racy, ghost.Local()[0], step) // clash
		if !racy {
			r.Barrier()
		}
	}
}

func haloOrdersOnlyItsReceiver(r *yonder.Rank, racy bool) {
	a, b, got := grid.New[int](r, 8), yonder.Alloc[int](r, 1), ints(0)
	h := grid.NewHalo(grid.Ghosts{Low: []int{1}, High: []int{0}}, a) // rank 0 sends to rank 1
	h.Exchange()
	reads := racy == (r.ID() == 1)
	if reads {
		b.Get(got, 1-r.ID(), 0) // clash
		see(racy, got[0], 0)
	}
	if h.Exchange(); !reads {
		b.Local()[0] = 7 // clash
	}
}

func sectionPutAgainstItsOwner(r *yonder.Rank, racy bool) {
	a := grid.New[int](r, 8)
	if r.ID() == 0 {
		a.Section(grid.Span(1, 8).By(2)).Put(ints(1, 3, 5, 7)) // clash
		return
	}
	at := 6
	if dawdle(); racy {
		at = 5
	}
	*a.At(at) = 9 // clash
}

func sectionGetAgainstItsOwner(r *yonder.Rank, racy bool) {
	a, got := grid.New[int](r, 8), make([]int, 8)
	a.Fill(func([]int) int { return 7 }) // clash
	if dawdle(); !racy {
		r.Barrier()
	}
	a.Section().Get(got) // clash
	see(racy, got[0]+got[7], 14)
}

func sectionAccumulateAgainstAPut(r *yonder.Rank, racy bool) {
	a, got := grid.New[int](r, 3), ints(0)
	if cell := a.Section(grid.Index(0)); racy && r.ID() == 2 {
		dawdle()
		cell.Put(ints(1)) // clash
	} else {
		cell.Accumulate(ints(1)) // clash
	}
	r.Barrier()
	a.Section(grid.Index(0)).Get(got)
	see(racy, got[0], 3)
}

var increment, _ = stencil.Compile("increment.go", []byte(`package p
func Increment(out, in [][]float32) {
	for i := range out {
		for j := range out[i] {
			out[i][j] = in[i][j] + 1
		}
	}
}`), "Increment")

func getAgainstAKernelsStores(r *yonder.Rank, racy bool) {
	out, in, got := grid.New[float32](r, 64, 64), grid.New[float32](r, 64, 64), make([]float32, 1)
	_, err := increment.Call(r, out, in) // clash
	if must(err); !racy {
		r.Barrier()
	}
	if r.ID() == 0 {
		dawdle()
		out.Section(grid.Index(63), grid.Index(63)).Get(got) // clash
		see(racy, got[0], 1)
	}
}

func putAgainstAKernelsLoads(r *yonder.Rank, racy bool) {
	out, in := grid.New[float32](r, 64, 64), grid.New[float32](r, 64, 64)
	for step := range 2 {
		if r.Barrier(); step == 1 && r.ID() == 0 {
			in.Section(grid.Index(63), grid.Index(63)).Put([]float32{6}) // clash
		}
		if !racy {
			r.Flush()
		}
		_, err := increment.Call(r, out, in) // clash
		must(err)
	}
	if r.ID() == 1 {
		see(racy, *out.At(63, 63), 7)
	}
}

func localKernelOnAPendingDestination(r *yonder.Rank, racy bool) {
	q, out, in := newQueue(r), nested.Zeros[[][]float32](64, 64), nested.Zeros[[][]float32](64, 64)
	dma.Copy(q, dma.Slice(in[9][:1]), dma.Slice([]float32{6}), 0) // clash
	if !racy {
		must(q.Wait(0))
	}
	_, err := increment.CallLocal(out, in) // clash
	must(err)
	see(racy, out[9][0], 7)
}
