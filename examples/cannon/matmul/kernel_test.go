package matmul

import (
	"testing"

	"github.com/yonder-hpc/yonder/internal/testing/kerneltest"
	"github.com/yonder-hpc/yonder/internal/testing/nested"
)

func TestMatchesGo(t *testing.T) {
	matrix := func(seed uint64, rows, columns int) [][]float32 {
		return nested.Random[[][]float32](seed, -1, 1, rows, columns)
	}
	kerneltest.Check(t, "product.go", "Product", matrix(1, 13, 37), matrix(2, 13, 21), matrix(3, 21, 37))
}
