package main

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/yondertest"
)

// serial is simulate in plain Go.
func serial(b box) []float64 {
	counts := make([]int64, b.nx*b.ny)
	for id := range b.particles {
		p := b.newParticle(id)
		for range b.steps {
			b.move(&p)
			p.deposit(func(i, j int, n int64) { counts[i%b.nx*b.ny+j%b.ny] += n })
		}
	}
	u, next := make([][]float64, b.nx), make([][]float64, b.nx)
	for i := range u {
		u[i], next[i] = make([]float64, b.ny), make([]float64, b.ny)
		for j := range u[i] {
			u[i][j] = float64(counts[i*b.ny+j]) * unit / float64(b.steps)
		}
	}
	return slices.Concat(Smooth(u, next, b.passes)...)
}

func TestSameBitsAsSerial(t *testing.T) {
	for _, b := range []box{
		{nx: 24, ny: 17, particles: 1500, steps: 3, passes: 3}, // fills the channels
		{nx: 2, ny: 3, particles: 50, steps: 3, passes: 2},     // leaves ranks with no cells
	} {
		t.Run(fmt.Sprintf("%dx%d", b.nx, b.ny), func(t *testing.T) {
			want := serial(b)
			yondertest.Options{Ranks: []int{1, 3, 4, 7}, Seeds: 1}.Run(t, func(r *yonder.Rank) error {
				density, err := simulate(r, b)
				if err != nil {
					return err
				}
				for i, got := range density.AllGather() {
					if math.Float64bits(got) != math.Float64bits(want[i]) {
						return fmt.Errorf("cell %d is %v, want %v", i, got, want[i])
					}
				}
				return nil
			})
		})
	}
}
