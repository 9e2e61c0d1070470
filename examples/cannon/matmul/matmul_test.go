package matmul

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/dma"
	"github.com/yonder-hpc/yonder/internal/testing/dmatest"
)

// The entries are eighths, so that every order of summation is exact.
func agreesWithASerialProduct(r *yonder.Rank, options dma.Options, m, k, n, limit int) error {
	random := rand.New(rand.NewPCG(uint64(m), uint64(n)))
	matrix := func(rows, cols int) (Matrix, []float32) {
		region := yonder.Alloc[float32](r, rows*cols)
		for i := range region.Local() {
			region.Local()[i] = float32(random.IntN(65)-32) / 8
		}
		return Matrix{dma.Remote(region, 0), rows, cols}, region.Local()
	}
	a, as := matrix(m, k)
	b, bs := matrix(k, n)
	c, cs := matrix(m, n)
	want := slices.Clone(cs)
	for cell := range want {
		for l := range k {
			want[cell] += as[cell/n*k+l] * bs[l*n+cell%n]
		}
	}
	r.Barrier()
	plan, err := NewPlan(r, m, k, n, limit, options)
	if err != nil {
		return err
	}
	if err := plan.Multiply(c, a, b); err != nil || r.ID() != 0 {
		return err
	}
	return dmatest.Same(fmt.Sprintf("the %d×%d×%d product", m, k, n), cs, want)
}

func TestTwoByTwoBlocksOfSide32OnAFourByFourTorus(t *testing.T) {
	dmatest.Each(t, 16, func(r *yonder.Rank, options dma.Options) error {
		return agreesWithASerialProduct(r, options, 64, 64, 64, 8)
	})
}

func TestRaggedSizesOnAnyRankCount(t *testing.T) {
	for _, ranks := range []int{1, 3, 5, 9} {
		dmatest.Each(t, ranks, func(r *yonder.Rank, options dma.Options) error {
			return errors.Join(
				agreesWithASerialProduct(r, options, 17, 23, 19, 5),
				agreesWithASerialProduct(r, options, 1, 2, 7, 100),
				agreesWithASerialProduct(r, options, 3, 0, 2, 4))
		})
	}
}
