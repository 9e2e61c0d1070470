package grid_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/grid"
)

// onRanks stands in for yonder.Main.
func onRanks(n int, body func(r *yonder.Rank) error) {
	if err := yonder.Run(context.Background(), n, body); err != nil {
		log.Fatal(err)
	}
}

func Example() {
	onRanks(3, func(r *yonder.Rank) error {
		a := grid.New[float64](r, 3, 4)
		a.Fill(func(i []int) float64 { return float64(10*i[0] + i[1]) })
		sum, cells := grid.Sum(a), a.Gather(0)
		if r.ID() == 0 {
			fmt.Println(sum, cells)
		}
		return nil
	})
	// Output: 138 [0 1 2 3 10 11 12 13 20 21 22 23]
}

// Heat spreads from one cell of a torus.
func ExampleHalo() {
	onRanks(4, func(r *yonder.Rank) error {
		u := grid.New[float64](r, 5, 5)
		next := grid.Aligned[float64](u)
		ghosts := grid.Ghosts{Width: 1, Periodic: []bool{true, true}}
		halo, nextHalo := grid.NewHalo(ghosts, u), grid.NewHalo(ghosts, next)
		if u.Owner(0, 0) == r.ID() {
			*u.At(0, 0) = 16
		}
		for range 2 {
			halo.Exchange()
			for index, row := range next.Rows() {
				i, j := index[0], index[1]
				above, beside, below := u.Row(i-1, j), u.Row(i, j-1), u.Row(i+1, j)
				for k := range row {
					row[k] = (above[k] + below[k] + beside[k] + beside[k+2]) / 4
				}
			}
			u, next, halo, nextHalo = next, u, nextHalo, halo
		}
		if cells := u.Gather(0); r.ID() == 0 {
			fmt.Println(cells[:5], cells[5:10])
		}
		return nil
	})
	// Output: [4 0 1 1 0] [0 2 0 0 2]
}

// Each rank deposits just past its block, which the owner then collects.
func ExampleHalo_Accumulate() {
	onRanks(2, func(r *yonder.Rank) error {
		charge := grid.New[int](r, 6)
		halo := grid.NewHalo(grid.Ghosts{High: []int{1}, Periodic: []bool{true}}, charge)
		_, high := charge.Bounds(0)
		for step := 1; step <= 2; step++ {
			charge.Clear()
			*charge.At(high) += step
			halo.Accumulate()
			if cells := charge.Gather(0); r.ID() == 0 {
				fmt.Println(cells)
			}
		}
		return nil
	})
	// Output:
	// [1 0 0 1 0 0]
	// [2 0 0 2 0 0]
}

func ExampleDistribute() {
	onRanks(4, func(r *yonder.Rank) error {
		a := grid.Distribute[int](r, grid.Sized(1, 2), grid.BlockCyclic(7, 2, 2))
		if r.ID() == 2 {
			fmt.Println(a.Indices(0), a.Indices(1))
		}
		return nil
	})
	// Output: [1 2] [0 1 4 5]
}

func ExampleSection() {
	onRanks(3, func(r *yonder.Rank) error {
		a := grid.New[int](r, 6, 2)
		a.Section(grid.All().By(2), grid.Index(1)).Accumulate([]int{1, 2, 3})
		r.Barrier()
		if r.ID() == 0 {
			rows := make([]int, 6)
			a.Section(grid.Span(2, 5)).Get(rows)
			fmt.Println(rows)
		}
		return nil
	})
	// Output: [0 6 0 0 0 9]
}

func ExampleTranspose() {
	onRanks(2, func(r *yonder.Rank) error {
		a, b := grid.New[int](r, 2, 3), grid.New[int](r, 3, 2)
		a.Scatter([]int{1, 2, 3, 4, 5, 6}, 0)
		grid.Transpose(b, a)
		grid.Assign(a.Section(grid.All(), grid.Index(0)), b.Section(grid.Index(2))) // a row becomes a column
		if as, bs := a.Gather(0), b.Gather(0); r.ID() == 0 {
			fmt.Println(as, bs)
		}
		return nil
	})
	// Output: [3 2 3 6 5 6] [1 4 2 5 3 6]
}

func ExampleLoad() {
	dir, err := os.MkdirTemp("", "grid")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "squares.npy")

	onRanks(2, func(r *yonder.Rank) error {
		a := grid.New[int32](r, 10)
		a.Fill(func(i []int) int32 { return int32(i[0] * i[0]) })
		return a.Save(path)
	})
	onRanks(3, func(r *yonder.Rank) error {
		a, err := grid.Load[int32](r, path)
		if err != nil {
			return err
		}
		if most := grid.Max(a); r.ID() == 0 {
			fmt.Println(a.Shape(), most)
		}
		return nil
	})
	// Output: [10] 81
}
