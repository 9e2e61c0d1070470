package main

import (
	"testing"

	"github.com/yonder-hpc/yonder/internal/testing/kerneltest"
	"github.com/yonder-hpc/yonder/internal/testing/nested"
)

func TestMatchesGo(t *testing.T) {
	line := func(seed uint64, n int) []float32 { return nested.Random[[]float32](seed, -1, 1, n) }
	kerneltest.Check(t, "kernel.go", "Smooth", line(1, 1001), line(2, 1002))
	kerneltest.Check(t, "kernel.go", "Ramp", line(1, 5), line(2, 6))
}
