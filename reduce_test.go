package yonder_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/yonder-hpc/yonder"
)

// A reduction travels in pieces of whole elements, whatever their size.
func TestReductionsOfOddSizedElements(t *testing.T) {
	checkReductions(t, func(e *[3]int) []int { return e[:] })
	checkReductions(t, func(e *[71]int) []int { return e[:] })
	checkReductions(t, func(e *[300]int) []int { return e[:] })
}

func checkReductions[T any](t *testing.T, words func(*T) []int) {
	add := func(a, b T) T {
		for i, word := range words(&b) {
			words(&a)[i] += word
		}
		return a
	}
	for _, ranks := range []int{2, 3, 6, 7} {
		for _, length := range []int{1, 3, 14, 50, 333, 1500} {
			err := yonder.Run(t.Context(), ranks, func(r *yonder.Rank) error {
				sums := make([]T, length)
				for i := range sums {
					words(&sums[i])[i%3] = i + 1
				}
				prefixes := slices.Clone(sums)
				yonder.AllReduce(r, sums, add)
				yonder.Scan(r, prefixes, add)
				for i := range sums {
					if sum, prefix := words(&sums[i])[i%3], words(&prefixes[i])[i%3]; sum != ranks*(i+1) || prefix != (r.ID()+1)*(i+1) {
						return fmt.Errorf("element %d has the sum %d and the prefix %d", i, sum, prefix)
					}
				}
				return nil
			})
			if err != nil {
				t.Errorf("%d elements of %T on %d ranks: %v", length, *new(T), ranks, err)
			}
		}
	}
}
