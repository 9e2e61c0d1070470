package main

import (
	"math"
	"math/rand/v2"
)

// unit is the mass of one count. Mass is deposited as integers because their
// sum, unlike that of floats, does not depend on how ranks group the terms.
const unit = 1.0 / (1 << 40)

// A box is a periodic domain of nx by ny cells, and what to run in it.
type box struct{ nx, ny, particles, steps, passes int }

// A particle holds no pointers, so it can travel on a channel.
type particle struct{ x, y, vx, vy, mass float64 }

// newParticle depends only on id, so any rank can make any particle.
func (b box) newParticle(id int) particle {
	rng := rand.New(rand.NewPCG(1, uint64(id)))
	nx, ny := float64(b.nx), float64(b.ny)
	// Some cross the whole box in a step, so any rank may be the next owner.
	return particle{
		x: wrap(rng.NormFloat64()*nx/8, nx), vx: rng.NormFloat64() * nx / 3,
		y: wrap(rng.NormFloat64()*ny/8, ny), vy: rng.NormFloat64() * ny / 3,
		mass: 0.5 + rng.Float64(),
	}
}

func (b box) move(p *particle) {
	p.x = wrap(p.x+p.vx, float64(b.nx))
	p.y = wrap(p.y+p.vy, float64(b.ny))
}

// wrap returns x in [0, length). The outer Mod catches a sum rounded up to length.
func wrap(x, length float64) float64 {
	return math.Mod(math.Mod(x, length)+length, length)
}

// deposit shares p's mass among four cells, which may lie one past the box.
func (p particle) deposit(add func(i, j int, counts int64)) {
	i, j := int(p.x), int(p.y)
	fx, fy := p.x-float64(i), p.y-float64(j)
	for di, wx := range [2]float64{1 - fx, fx} {
		for dj, wy := range [2]float64{1 - fy, fy} {
			add(i+di, j+dj, int64(math.Round(p.mass*wx*wy/unit)))
		}
	}
}
