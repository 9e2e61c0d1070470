// Particles moves particles through a periodic box, deposits their mass by
// cloud-in-cell weights, and saves the smoothed mean density. The file has the
// same bits on any number of ranks.
//
//	go run ./examples/particles -o density.npy
package main

import (
	_ "embed"
	"flag"
	"fmt"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/grid"
	"github.com/yonder-hpc/yonder/stencil"
)

//go:embed smooth.go
var smoothSource []byte

func main() {
	out := flag.String("o", "", "save the density in this .npy `file`")
	flag.Parse()
	yonder.Main(func(r *yonder.Rank) error {
		density, err := simulate(r, box{nx: 48, ny: 37, particles: 5000, steps: 10, passes: 3})
		if err != nil {
			return err
		}
		if mass := grid.Sum(density); r.ID() == 0 {
			fmt.Println("mass =", mass)
		}
		if *out == "" {
			return nil
		}
		return density.Save(*out)
	})
}

// simulate returns the smoothed density, averaged over the steps. It is collective.
func simulate(r *yonder.Rank, b box) (*grid.Array[float64], error) {
	smooth, err := stencil.Compile("smooth.go", smoothSource, "Smooth")
	if err != nil {
		return nil, err
	}
	counts := grid.New[int64](r, b.nx, b.ny)
	// A cloud reaches one cell up each axis, and so diagonally too.
	halo := grid.NewHalo(grid.Ghosts{High: []int{1, 1}, Periodic: []bool{true, true}}, counts)
	movers := yonder.NewChan[particle](r, 64)
	owner := func(p particle) int { return counts.Owner(int(p.x), int(p.y)) }

	// Particles start on any rank: the first migration takes them home.
	var mine []particle
	for id, end := r.Share(b.particles); id < end; id++ {
		mine = append(mine, b.newParticle(id))
	}
	for range b.steps {
		for i := range mine {
			b.move(&mine[i])
		}
		mine = migrate(r, movers, mine, owner)
		for _, p := range mine {
			p.deposit(func(i, j int, n int64) { *counts.At(i, j) += n })
		}
	}
	halo.Accumulate()

	density := grid.Aligned[float64](counts)
	density.Fill(func(index []int) float64 { return float64(*counts.At(index...)) * unit / float64(b.steps) })
	results, err := smooth.Call(r, density, grid.Aligned[float64](density), b.passes)
	if err != nil {
		return nil, err
	}
	return results[0].(*grid.Array[float64]), nil
}

// migrate sends each particle to its owner, and returns this rank's. It is collective.
// yonder.AllToAllVarying does this in one call; a channel bounds what is in flight.
func migrate(r *yonder.Rank, ch *yonder.Chan[particle], held []particle, owner func(particle) int) []particle {
	me, n := r.ID(), r.Size()
	bound := make([][]particle, n)
	sizes := make([]int, n)
	for _, p := range held {
		to := owner(p)
		bound[to] = append(bound[to], p)
		sizes[to]++
	}
	// Receivers learn how many to expect, because Close would end the channel for good.
	yonder.AllToAll(r, sizes, sizes)

	// Sends block at the channel's capacity, so they run beside the receives.
	sending := r.Go(func(*yonder.Rank) error {
		for k := 1; k < n; k++ {
			to := (me + k) % n
			ch.SendBatch(to, bound[to])
		}
		return nil
	})
	mine := bound[me]
	for k := 1; k < n; k++ {
		from := (me - k + n) % n
		in := make([]particle, sizes[from])
		for got := 0; got < len(in); {
			got += ch.RecvBatch(in[got:], from)
		}
		mine = append(mine, in...)
	}
	sending.Wait() // or the next step's sends could overtake these
	return mine
}
