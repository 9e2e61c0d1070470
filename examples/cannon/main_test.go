package main

import (
	"path/filepath"
	"testing"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/grid"
	"github.com/yonder-hpc/yonder/internal/testing/dmatest"
)

func TestFileToFile(t *testing.T) {
	dir := t.TempDir()
	a, b, c := filepath.Join(dir, "a.npy"), filepath.Join(dir, "b.npy"), filepath.Join(dir, "c.npy")
	dmatest.Once(t, 5, func(r *yonder.Rank) error {
		for i, path := range []string{a, b} {
			array := grid.New[float32](r, 2+i, 3-i)
			array.Scatter(dmatest.Ramp[float32](6, 1), 0)
			if err := array.Save(path); err != nil {
				return err
			}
		}
		dmatest.Says(t, run(r, []string{a, a}, c, 0, 8), "has 3 columns")
		if err := run(r, []string{a, b}, c, 0, 8); err != nil {
			return err
		}
		product, err := load(r, c)
		if err != nil || r.ID() != 0 {
			return err
		}
		return dmatest.Same("the product", product.cells, []float32{22, 28, 49, 64})
	})
}
