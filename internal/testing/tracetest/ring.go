package tracetest

import (
	"fmt"
	"testing"

	"github.com/yonder-hpc/yonder"
)

const ringSteps = 10

// Ring is a program for any kind of job, whose timeline CheckRing knows.
func Ring(r *yonder.Rank) error {
	a, arrived := yonder.Alloc[float64](r, 100), yonder.NewSignal(r)
	for step := 1; step <= ringSteps; step++ {
		a.PutSignal((r.ID()+1)%r.Size(), 0, make([]float64, 100), arrived)
		arrived.Wait(step)
	}
	return nil
}

// CheckRing checks the trace of Ring on so many ranks.
func CheckRing(t testing.TB, path string, ranks int) {
	t.Helper()
	l := Read(t, path)
	for rank := range ranks {
		arrow := fmt.Sprintf("rank %d/main/PutSignal -> rank %d/main/Signal.Wait", rank, (rank+1)%ranks)
		if n := l.Count(arrow); n != ringSteps {
			t.Errorf("there are %d of %s, want %d", n, arrow, ringSteps)
		}
	}
}
