package acoustic

import "math"

// Geometry places a shot's source and its line of receivers, in cells.
type Geometry struct {
	SourceZ, SourceX int
	ReceiverZ        int
	Period           float64 // of the source's strongest frequency, in steps
}

// Shot fires a source, and records the pressure along the line of receivers in
// one row of traces for each time step. vel holds (speed * time step / cell
// size)². Each step scales the pressure by fadeZ[z]*fadeX[x], to absorb waves at
// the edges.
func Shot(prev, cur, vel, traces [][]float32, fadeZ, fadeX []float32, g Geometry) {
	const c0, c1, c2 = -5.0, 4.0 / 3, -1.0 / 12 // fourth order, both axes
	nz, nx := len(cur), len(cur[0])
	for t := range traces {
		for z := 2; z < nz-2; z++ {
			for x := 2; x < nx-2; x++ {
				laplacian := c0*cur[z][x] +
					c1*(cur[z-1][x]+cur[z+1][x]+cur[z][x-1]+cur[z][x+1]) +
					c2*(cur[z-2][x]+cur[z+2][x]+cur[z][x-2]+cur[z][x+2])
				fade := fadeZ[z] * fadeX[x]
				prev[z][x] = fade * (2*cur[z][x] - fade*prev[z][x] + vel[z][x]*laplacian)
			}
		}
		prev, cur = cur, prev
		cur[g.SourceZ][g.SourceX] += ricker(float64(t)/g.Period - 1)
		for x := range nx {
			traces[t][x] = cur[g.ReceiverZ][x]
		}
	}
}

// ricker is the usual seismic wavelet, with its peak at 0 and time in periods.
func ricker(t float64) float32 {
	a := math.Pi * math.Pi * t * t
	return float32((1 - 2*a) * math.Exp(-a))
}

// Survey shoots over sloping layers with a buried boulder. It clips the traces
// so that the echoes show beside the direct wave.
func Survey(cur, prev, vel, traces [][]float32, fadeZ, fadeX []float32) {
	nz, nx := len(cur), len(cur[0])
	margin := nz / 8
	sponge(fadeZ, margin)
	sponge(fadeX, margin)
	for z := range nz {
		for x := range nx {
			dz, dx := z-nz/3, x-2*nx/3
			switch {
			case dz*dz+dx*dx < 40, z > 2*nz/3-x/10:
				vel[z][x] = 0.35
			case z > nz/3+x/12:
				vel[z][x] = 0.24
			default:
				vel[z][x] = 0.14
			}
		}
	}
	Shot(prev, cur, vel, traces, fadeZ, fadeX, Geometry{SourceZ: margin, SourceX: nx / 2, ReceiverZ: margin + 2, Period: 30})
	const clip = 0.04
	for t := range traces {
		for x, p := range traces[t] {
			traces[t][x] = min(max(p, -clip), clip)
		}
	}
}

func sponge(fade []float32, margin int) {
	for i := range fade {
		depth := float32(max(margin-i, i-(len(fade)-1-margin), 0)) / float32(margin)
		fade[i] = 1 - 0.08*depth*depth
	}
}
