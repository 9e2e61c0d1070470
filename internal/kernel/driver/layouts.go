package driver

import (
	"fmt"
	"slices"

	"github.com/yonder-hpc/yonder/internal/box"
	"github.com/yonder-hpc/yonder/internal/dist"
)

// Layouts returns layouts that lie with each other for arrays of these shapes.
// The largest leads. If split is not nil it gives the leader's ranks along each
// axis, or along each long one, with 1 for those left out.
func Layouts(shapes [][]int, split []int, team dist.Team) ([]dist.Layout, error) {
	if len(shapes) == 0 {
		return nil, nil
	}
	leader := slices.MaxFunc(shapes, func(a, b []int) int {
		rank := func(shape []int) []int { return []int{min(len(shape), len(split)), box.Of(shape...).Size()} }
		return slices.Compare(rank(a), rank(b))
	})
	lead := team.Spread(leader, nil)
	if split != nil {
		var parts []int
		left := split
		for d := range leader {
			if len(left) == 0 || lead.Short(d) && len(leader)-d > len(left) {
				parts = append(parts, 1)
			} else {
				parts, left = append(parts, left[0]), left[1:]
			}
		}
		if err := dist.CheckSplit(append(parts, left...), len(leader), team.Size()); err != nil {
			return nil, fmt.Errorf("--split: %w", err)
		}
		lead = team.Spread(leader, parts)
	}
	layouts := make([]dist.Layout, len(shapes))
	for i, shape := range shapes {
		layouts[i] = lead.Aligned(shape)
	}
	return layouts, nil
}
