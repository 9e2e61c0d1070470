// Stream runs the four STREAM kernels on workers that have only a small local
// store. Each rank's workers take commands from their mailboxes, and apply them
// to the arrays of the next rank.
package main

import (
	"flag"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/dma"
	"github.com/yonder-hpc/yonder/offload"
)

type settings struct {
	n, chunk, rounds int
	workers          offload.Options
}

func main() {
	var s settings
	flag.IntVar(&s.n, "n", 4_000_037, "elements of each array, over all ranks")
	flag.IntVar(&s.chunk, "chunk", 4096, "elements in a chunk")
	flag.IntVar(&s.rounds, "rounds", 3, "times to run the four kernels")
	flag.IntVar(&s.workers.Workers, "workers", 1, "workers on each rank")
	flag.Parse()
	yonder.Main(func(r *yonder.Rank) error { return run(r, s, os.Stdout) })
}

const scalar = 3

// The arrays.
const (
	a = iota
	b
	c
)

type kernel struct {
	name   string
	output int
	inputs []int
	apply  func(out, x, y []float32) // y is x if there is one input
}

// A command is an index into kernels.
var kernels = []kernel{
	{"copy", c, []int{a}, func(out, x, _ []float32) { copy(out, x) }},
	{"scale", b, []int{c}, func(out, x, _ []float32) {
		for i := range out {
			out[i] = scalar * x[i]
		}
	}},
	{"add", c, []int{a, b}, func(out, x, y []float32) {
		for i := range out {
			out[i] = x[i] + y[i]
		}
	}},
	{"triad", a, []int{b, c}, func(out, x, y []float32) {
		for i := range out {
			out[i] = x[i] + float32(scalar*y[i])
		}
	}},
}

// serve obeys and acknowledges commands until the inbox closes.
func serve(w *offload.Worker, arrays [3]dma.Buffer[float32], chunk int) error {
	for command, ok := w.Inbox().Recv(); ok; command, ok = w.Inbox().Recv() {
		if command >= uint64(len(kernels)) {
			return fmt.Errorf("unknown command %d", command)
		}
		k := kernels[command]
		tiles := offload.NewPipeline(w, offload.Chunks(arrays[a].Len(), chunk))
		out, x := offload.Output(tiles, arrays[k.output]), offload.Input(tiles, arrays[k.inputs[0]])
		y := x
		if len(k.inputs) == 2 {
			y = offload.Input(tiles, arrays[k.inputs[1]])
		}
		if err := tiles.Run(func(offload.Tile) error {
			k.apply(out.Data(), x.Data(), y.Data())
			return nil
		}); err != nil {
			return err
		}
		w.Outbox().Send(command)
	}
	return nil
}

func run(r *yonder.Rank, s settings, report io.Writer) error {
	if s.n < 0 || s.rounds < 1 {
		return fmt.Errorf("-n is %d and -rounds is %d; they must be at least 0 and 1", s.n, s.rounds)
	}
	var (
		own [3][]float32
		far [3]dma.Buffer[float32]
	)
	for i := range own {
		region := yonder.Alloc[float32](r, (s.n+r.ID())/r.Size())
		own[i], far[i] = region.Local(), dma.Remote(region, (r.ID()+1)%r.Size())
	}
	for i := range own[a] {
		own[a][i] = 1
	}
	r.Barrier()

	workers := offload.Start(r, s.workers, func(w *offload.Worker) error { return serve(w, far, s.chunk) })
	best := make([]time.Duration, len(kernels))
	for round := range s.rounds {
		for command := range kernels {
			start := time.Now()
			for id := range workers.Size() {
				workers.Inbox(id).Send(uint64(command))
			}
			for range workers.Size() {
				workers.RecvAny()
			}
			r.Barrier()
			if took := time.Since(start); round == 0 || took < best[command] {
				best[command] = took
			}
		}
	}
	workers.Wait()

	want := [3]float32{a: 1}
	for range s.rounds {
		want[c] = want[a]
		want[b] = scalar * want[c]
		want[c] = want[a] + want[b]
		want[a] = want[b] + float32(scalar*want[c])
	}
	for array, values := range own {
		for i, v := range values {
			if v != want[array] {
				return fmt.Errorf("%c[%d] is %v, not %v", 'a'+array, i, v, want[array])
			}
		}
	}
	if r.Barrier(); r.ID() == 0 {
		for command, k := range kernels {
			fmt.Fprintf(report, "%-6s %6.1f GB/s\n", k.name, float64(4*s.n*(1+len(k.inputs)))/best[command].Seconds()/1e9)
		}
		fmt.Fprintf(report, "every (a, b, c) is (%v, %v, %v)\n", want[a], want[b], want[c])
	}
	return nil
}
