package acoustic

import (
	"testing"

	"github.com/yonder-hpc/yonder/internal/testing/kerneltest"
	"github.com/yonder-hpc/yonder/internal/testing/nested"
)

func TestMatchesGo(t *testing.T) {
	t.Run("wave", func(t *testing.T) {
		volume := func(seed uint64) [][][]float32 { return nested.Random[[][][]float32](seed, 0, 0.15, 23, 15, 37) }
		kerneltest.Check(t, "wave.go", "Wave", volume(1), volume(2), volume(3), volume(4), 7)
		kerneltest.Check(t, "wave.go", "Pulse", volume(1), volume(2), volume(3), volume(4), nested.Zeros[[][]float32](15, 37), 4)
	})
	t.Run("shot", func(t *testing.T) {
		const nz, nx = 33, 47
		field := func(seed uint64) [][]float32 { return nested.Random[[][]float32](seed, 0, 0.3, nz, nx) }
		fade := func(n int) []float32 { return nested.Random[[]float32](4, 0.9, 1, n) }
		traces := func() [][]float32 { return nested.Zeros[[][]float32](19, nx) }
		g := Geometry{SourceZ: 16, SourceX: 23, ReceiverZ: 5, Period: 8}
		kerneltest.Check(t, "shot.go", "Shot", field(1), field(2), field(3), traces(), fade(nz), fade(nx), g)
		kerneltest.Check(t, "shot.go", "Survey", field(1), field(2), field(3), traces(), fade(nz), fade(nx))
	})
}
