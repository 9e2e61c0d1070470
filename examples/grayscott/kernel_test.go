package grayscott

import (
	"testing"

	"github.com/yonder-hpc/yonder/internal/testing/kerneltest"
	"github.com/yonder-hpc/yonder/internal/testing/nested"
)

func TestMatchesGo(t *testing.T) {
	dish := func(seed uint64) [][]float32 { return nested.Random[[][]float32](seed, 0, 0.5, 31, 45) }
	p := Params{Du: 0.16, Dv: 0.08, Feed: 0.055, Kill: 0.062}
	kerneltest.Check(t, "grayscott.go", "React", dish(1), dish(2), dish(3), dish(4), p, 9)
	kerneltest.Check(t, "grayscott.go", "Grow", dish(1), dish(2), dish(3), dish(4), p, 6)
}
