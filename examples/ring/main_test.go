package main

import (
	"testing"

	"github.com/yonder-hpc/yonder/internal/testing/ranktest"
)

func TestRing(t *testing.T) {
	for _, n := range []int{1, 2, 5} {
		ranktest.Delayed(t, n, 1, ring)
	}
}
