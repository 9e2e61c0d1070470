package conformance_test

import (
	"fmt"
	"testing"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/internal/testing/conformance"
	"github.com/yonder-hpc/yonder/internal/testing/ranktest"
)

func eachRankCount(t *testing.T, test func(t *testing.T, n int)) {
	for _, n := range []int{1, 2, 5, 16} {
		t.Run(fmt.Sprint(n), func(t *testing.T) { test(t, n) })
	}
}

func TestGoroutines(t *testing.T) {
	eachRankCount(t, func(t *testing.T, n int) {
		if err := yonder.Run(t.Context(), n, conformance.All); err != nil {
			t.Fatal(err)
		}
	})
}

func TestDelayed(t *testing.T) {
	eachRankCount(t, func(t *testing.T, n int) { ranktest.Delayed(t, n, uint64(n), conformance.All) })
}
