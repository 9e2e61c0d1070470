package stencil_test

import (
	"runtime"
	"testing"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/grid"
	"github.com/yonder-hpc/yonder/internal/testing/testenv"
	"github.com/yonder-hpc/yonder/stencil"
)

func TestAKernelKeepsNothingOfFreedArrays(t *testing.T) {
	testenv.SkipIfRace(t)
	const calls, cells = 100, 1 << 13
	kernel, err := stencil.Compile("ring.go", []byte(diffusion), "Diffuse")
	if err != nil {
		t.Fatal(err)
	}
	var heaps [2]runtime.MemStats
	err = yonder.Run(t.Context(), 1, func(r *yonder.Rank) error {
		for i := range heaps {
			for range calls {
				u, next := grid.New[float64](r, cells), grid.New[float64](r, cells)
				if _, err := kernel.Call(r, u, next, 0.25, 2); err != nil {
					return err
				}
				u.Free()
				next.Free()
			}
			runtime.GC()
			runtime.ReadMemStats(&heaps[i])
		}
		return nil
	})
	if growth := int(heaps[1].HeapAlloc) - int(heaps[0].HeapAlloc); err != nil || growth > calls<<10 {
		t.Errorf("the heap grew by %d bytes a call (%v)", growth/calls, err)
	}
}
