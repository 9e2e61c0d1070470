package life

import (
	"testing"

	"github.com/yonder-hpc/yonder/internal/testing/nested"
)

// The pattern called diehard vanishes at generation 130. It is placed across the torus's seams.
func TestDiehard(t *testing.T) {
	const n, m = 45, 51
	cells, next := nested.Zeros[[][]uint8](n, m), nested.Zeros[[][]uint8](n, m)
	for _, cell := range [][2]int{{0, 6}, {1, 0}, {1, 1}, {2, 1}, {2, 5}, {2, 6}, {2, 7}} {
		cells[(cell[0]+n-1)%n][(cell[1]+m-3)%m] = 1
	}
	cells, before := Life(cells, next, 129)
	_, after := Life(cells, nested.Zeros[[][]uint8](n, m), 1)
	if before == 0 || after != 0 {
		t.Errorf("generations 129 and 130 have %d and %d cells, want some and none", before, after)
	}
}
