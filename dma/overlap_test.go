package dma_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/dma"
	"github.com/yonder-hpc/yonder/internal/testing/dmatest"
)

func TestOverlaps(t *testing.T) {
	dir := t.TempDir()
	open := func(name string) *os.File {
		f, err := os.OpenFile(filepath.Join(dir, name), os.O_RDWR|os.O_CREATE, 0o666)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { f.Close() })
		return f
	}
	cells, stored := make([]int, 10), new(dmatest.File)
	err := yonder.Run(t.Context(), 2, func(r *yonder.Rank) error {
		a, b := yonder.Alloc[int](r, 10), yonder.Alloc[int](r, 10)
		if r.ID() != 0 {
			return nil
		}
		// The buffers in a pair are one place, reached in two ways.
		places := [][2]dma.Buffer[int]{
			{dma.Slice(cells), dma.Slice(cells[:10:10])},
			{dma.Remote(a, 0), dma.Remote(a, 0)}, {dma.Remote(a, 1), dma.Remote(a, 1)}, {dma.Remote(b, 1), dma.Remote(b, 1)},
			{dma.File[int](open("a"), 8, 10), dma.Sink[int](open("a"), 8, 10)}, {dma.File[int](open("b"), 8, 10), dma.File[int](open("b"), 8, 10)},
			{dma.File[int](stored, 8, 10), dma.Sink[int](stored, 8, 10)},
		}
		for i, mine := range places {
			for j, theirs := range places {
				for low := range 10 {
					middle, one := mine[0].Sub(3, 7), theirs[1].Sub(low, low+1)
					if want := i == j && low >= 3 && low < 7; middle.Overlaps(one) != want || one.Overlaps(middle) != want {
						t.Errorf("place %d, and element %d of place %d: want %v", i, low, j, want)
					}
				}
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
