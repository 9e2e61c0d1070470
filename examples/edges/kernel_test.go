package edges

import (
	"testing"

	"github.com/yonder-hpc/yonder/internal/testing/kerneltest"
	"github.com/yonder-hpc/yonder/internal/testing/nested"
)

func TestMatchesGo(t *testing.T) {
	image := func(seed uint64) [][]uint8 { return nested.Random[[][]uint8](seed, 0, 256, 31, 77) }
	scratch := func() [][]float32 { return nested.Zeros[[][]float32](31, 77) }
	kerneltest.Check(t, "edges.go", "Edges", image(1), image(2), scratch(), scratch(), float32(60))
	kerneltest.Check(t, "edges.go", "Bubbles", image(1), image(2), scratch(), scratch(), float32(12))
}
