package main

import (
	"fmt"
	"testing"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/dma"
	"github.com/yonder-hpc/yonder/internal/testing/dmatest"
)

func TestStencil(t *testing.T) {
	for _, ranks := range []int{1, 2, 5} {
		dmatest.Each(t, ranks, func(r *yonder.Rank, options dma.Options) error {
			for _, n := range []int{1, 3, 2*chunk + 1, 11*chunk + 7, 256} {
				energy, err := run(r, n, options)
				if err != nil {
					return err
				}
				if n == 256 && energy != 5559680 {
					return fmt.Errorf("e is %v", energy)
				}
			}
			return nil
		})
	}
}
