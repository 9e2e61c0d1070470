package edges

import (
	"slices"
	"testing"

	"github.com/yonder-hpc/yonder/internal/testing/nested"
)

// Across a step of height 16 the response is 4 times [1 4 6 4 1] convolved with
// [1 1], and the image's border is no edge.
func TestStepResponse(t *testing.T) {
	const height, width = 7, 12
	image, out := nested.Zeros[[][]uint8](height, width), nested.Zeros[[][]uint8](height, width)
	for _, row := range image {
		copy(row, slices.Repeat([]uint8{16}, width/2))
	}
	count := Edges(image, out, nested.Zeros[[][]float32](height, width), nested.Zeros[[][]float32](height, width), 5)
	if count != 4*height {
		t.Errorf("count = %d, want %d", count, 4*height)
	}
	for y, row := range out {
		if want := []uint8{0, 0, 0, 0, 20, 40, 40, 20, 0, 0, 0, 0}; !slices.Equal(row, want) {
			t.Errorf("row %d = %v, want %v", y, row, want)
		}
	}
}
