package box

import (
	"maps"
	"testing"

	"pgregory.net/rapid"
)

func drawBox(t *rapid.T) Box {
	b := Of()
	for d := range 3 {
		b.Lo[d] = rapid.IntRange(-2, 3).Draw(t, "lo")
		b.Hi[d] = b.Lo[d] + rapid.IntRange(0, 4).Draw(t, "len")
	}
	return b
}

func eachPoint(b Box, visit func(Point)) {
	for i := b.Lo[0]; i < b.Hi[0]; i++ {
		for j := b.Lo[1]; j < b.Hi[1]; j++ {
			for k := b.Lo[2]; k < b.Hi[2]; k++ {
				visit(Point{i, j, k})
			}
		}
	}
}

func TestSetsAgreeWithMapsOfPoints(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var set Set
		want := map[Point]int{}
		for range 8 {
			b := drawBox(t)
			if rapid.Bool().Draw(t, "add") {
				set = set.With(b)
				eachPoint(b, func(p Point) { want[p] = 1 })
			} else {
				set = set.Minus(b)
				eachPoint(b, func(p Point) { delete(want, p) })
			}
		}
		got := map[Point]int{}
		for _, b := range set {
			eachPoint(b, func(p Point) { got[p]++ })
		}
		if !maps.Equal(got, want) {
			t.Fatalf("the set %v holds %v, want %v", set, got, want)
		}
	})
}

func TestDivisionRounding(t *testing.T) {
	for _, c := range [][4]int{{7, 2, 3, 4}, {-7, 2, -4, -3}, {7, -2, -4, -3}, {-7, -2, 3, 4}, {-6, 3, -2, -2}} {
		if floor, ceil := FloorDiv(c[0], c[1]), CeilDiv(c[0], c[1]); floor != c[2] || ceil != c[3] {
			t.Errorf("%d/%d rounds to %d and %d, want %d and %d", c[0], c[1], floor, ceil, c[2], c[3])
		}
	}
}
