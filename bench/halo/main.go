// Halo is Yonder's side of the halo suite. It mirrors peers/halo_mpi.c, which describes the cases.
package main

import (
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/grid"
)

const batches = 7

func main() {
	yonder.Main(func(r *yonder.Rank) error {
		for _, kind := range []string{"faces", "used"} {
			for n := 32; n <= 256; n *= 2 {
				if name := fmt.Sprint(kind, "-", n); len(os.Args) == 1 || slices.Contains(os.Args[1:], name) {
					run(r, name, n, kind == "used")
				}
			}
		}
		return nil
	})
}

func noise(i int) float32 {
	z := uint64(i+1) * 0x9e3779b97f4a7c15
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return float32(z >> 44)
}

func run(r *yonder.Rank, name string, n int, used bool) {
	u := grid.Distribute[float32](r, grid.Block(2*n, 2), grid.Whole(n), grid.Whole(n))
	halo := grid.NewHalo(grid.Ghosts{Width: 1, Periodic: []bool{true, true, true}, FacesOnly: true}, u)
	u.Fill(func(i []int) float32 { return noise((i[0]*n+i[1])*n + i[2]) })
	lo, hi := u.Bounds(0)
	var ghosts, faces [][]float32
	for _, planes := range [][2]int{{lo - 1, lo}, {hi, hi - 1}} {
		for y := 0; used && y < n; y++ {
			ghosts, faces = append(ghosts, u.Row(planes[0], y, 0)[:n]), append(faces, u.Row(planes[1], y, 0))
		}
	}

	steps := 1<<20/(n*n) + 1
	times := make([]float64, batches)
	for i := range times {
		r.Barrier()
		start := time.Now()
		for range steps {
			for row := range ghosts {
				copy(faces[row], ghosts[row])
			}
			halo.Exchange()
		}
		r.Barrier()
		times[i] = time.Since(start).Seconds() / float64(steps)
	}

	digest := uint64(0)
	for a := range n {
		for b := range n {
			for _, ghost := range [...]*float32{
				u.At(lo-1, a, b), u.At(hi, a, b), u.At(lo+a, -1, b), u.At(lo+a, n, b), u.At(lo+a, b, -1), u.At(lo+a, b, n),
			} {
				digest = digest*31 + uint64(*ghost)
			}
		}
	}
	digests := []uint64{digest}
	yonder.AllReduce(r, digests, yonder.Sum)
	if slices.Sort(times); r.ID() == 0 {
		fmt.Println(name, times[batches/2], digests[0])
	}
	halo.Free()
	u.Free()
}
