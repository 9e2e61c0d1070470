// Cannon multiplies two matrices that rank 0 holds, on the largest square of
// ranks, and checks the result.
//
//	cannon [-n SIZE] [-o C.npy] [A.npy B.npy]
//
// The files hold float32. Without them the matrices are random.
package main

import (
	"errors"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/dma"
	"github.com/yonder-hpc/yonder/examples/cannon/matmul"
	"github.com/yonder-hpc/yonder/grid"
)

func main() {
	size := flag.Int("n", 601, "the side of the random matrices")
	tile := flag.Int("tile", matmul.DefaultTile, "the longest side of a tile")
	out := flag.String("o", "", "a .npy file for the product")
	flag.Parse()
	yonder.Main(func(r *yonder.Rank) error { return run(r, flag.Args(), *out, *size, *tile) })
}

// A matrix has its cells on rank 0.
type matrix struct {
	matmul.Matrix
	cells []float32
}

func newMatrix(r *yonder.Rank, rows, cols int) matrix {
	length := 0
	if r.ID() == 0 {
		length = rows * cols
	}
	region := yonder.Alloc[float32](r, length)
	return matrix{matmul.Matrix{Data: dma.Remote(region, 0), Rows: rows, Cols: cols}, region.Local()}
}

func load(r *yonder.Rank, path string) (matrix, error) {
	array, err := grid.Load[float32](r, path)
	if err != nil {
		return matrix{}, err
	}
	defer array.Free()
	shape := array.Shape()
	if len(shape) != 2 {
		return matrix{}, fmt.Errorf("%s has the shape %v, and is not a matrix", path, shape)
	}
	m := newMatrix(r, shape[0], shape[1])
	copy(m.cells, array.Gather(0))
	return m, nil
}

func operands(r *yonder.Rank, paths []string, size int) (a, b matrix, err error) {
	switch {
	case len(paths) == 2:
		if a, err = load(r, paths[0]); err == nil {
			b, err = load(r, paths[1])
		}
		if err == nil && a.Cols != b.Rows {
			err = fmt.Errorf("%s has %d columns, but %s has %d rows", paths[0], a.Cols, paths[1], b.Rows)
		}
	case len(paths) != 0:
		err = errors.New("name two .npy files, or none, after the flags")
	case size < 1 || size > 1<<20:
		err = fmt.Errorf("-n is %d; it must be from 1 to %d", size, 1<<20)
	default:
		a, b = newMatrix(r, size, size), newMatrix(r, size, size)
		random := rand.New(rand.NewPCG(1, 2))
		for i := range a.cells {
			a.cells[i], b.cells[i] = random.Float32()-0.5, random.Float32()-0.5
		}
	}
	return a, b, err
}

func run(r *yonder.Rank, paths []string, out string, size, tile int) error {
	a, b, err := operands(r, paths, size)
	if err != nil {
		return err
	}
	c := newMatrix(r, a.Rows, b.Cols)
	plan, err := matmul.NewPlan(r, a.Rows, a.Cols, b.Cols, tile, dma.Options{})
	if err != nil {
		return err
	}
	r.Barrier()
	start := time.Now()
	if err := plan.Multiply(c.Matrix, a.Matrix, b.Matrix); err != nil {
		return err
	}
	if seconds := time.Since(start).Seconds(); r.ID() == 0 {
		if err := check(c, a, b); err != nil {
			return err
		}
		fmt.Printf("%d×%d times %d×%d on %d of %d ranks: %.1f GFLOPS, checked\n", a.Rows, a.Cols, b.Rows, b.Cols,
			plan.Ranks(), r.Size(), 2*float64(len(a.cells))*float64(b.Cols)/seconds/1e9)
	}
	if out == "" {
		return nil
	}
	result := grid.New[float32](r, c.Rows, c.Cols)
	result.Scatter(c.cells, 0)
	return result.Save(out)
}

// check recomputes a cell of every row and of every column in float64.
func check(c, a, b matrix) error {
	if len(c.cells) == 0 {
		return nil
	}
	for d := range max(c.Rows, c.Cols) {
		i, j := d%c.Rows, d%c.Cols
		var sum, magnitude float64
		for k := range a.Cols {
			term := float64(a.cells[i*a.Cols+k]) * float64(b.cells[k*b.Cols+j])
			sum, magnitude = sum+term, magnitude+math.Abs(term)
		}
		got, rounding := float64(c.cells[i*c.Cols+j]), float64(a.Cols)*(magnitude*0x1p-23+math.SmallestNonzeroFloat32)
		if magnitude < math.MaxFloat32 && !(math.Abs(got-sum) <= rounding) {
			return fmt.Errorf("cell (%d, %d) of the product is %v, not %v", i, j, got, sum)
		}
	}
	return nil
}
