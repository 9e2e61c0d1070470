// Plate writes plate.npy, a warm spiral that fades towards the plate's edges:
//
//	go run ./examples/heat/plate examples/heat/plate.npy
package main

import (
	"errors"
	"math"
	"os"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/grid"
)

const rows, columns = 168, 216

func main() {
	yonder.Main(func(r *yonder.Rank) error {
		if len(os.Args) != 2 {
			return errors.New("usage: plate FILE.npy")
		}
		plate := grid.New[float64](r, rows, columns)
		plate.Fill(func(index []int) float64 {
			y, x := float64(index[0]-rows/2), float64(index[1]-columns/2)
			radius := math.Hypot(y, x)
			arms := math.Cos(2*math.Atan2(y, x) - radius/22)
			return 50 * (1 + arms) * math.Exp(-radius*radius/(2*75*75))
		})
		return plate.Save(os.Args[1])
	})
}
