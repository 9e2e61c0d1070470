package exact

import (
	"math"
	"math/big"
	"testing"

	"pgregory.net/rapid"
)

func TestSumsAgreeWithBigFloats(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		centre := rapid.OneOf(rapid.IntRange(-1130, 970), rapid.IntRange(-210, 80)).Draw(t, "centre")
		var halves [2]Sum
		want := new(big.Float).SetPrec(4000)
		for i := range rapid.IntRange(0, 30).Draw(t, "terms") {
			mantissa := rapid.Int64Range(-1<<53, 1<<53).Draw(t, "mantissa")
			x := math.Ldexp(float64(mantissa), centre-rapid.IntRange(0, 90).Draw(t, "scale"))
			halves[i%2].Add(x)
			want.Add(want, big.NewFloat(x))
		}
		halves[0].Merge(&halves[1])
		if x, _ := want.Float64(); halves[0].Float64() != x {
			t.Errorf("as float64: got %g, want %g", halves[0].Float64(), x)
		}
		if x, _ := want.Float32(); halves[0].Float32() != x {
			t.Errorf("as float32: got %g, want %g", halves[0].Float32(), x)
		}
	})
}

func TestKnownSums(t *testing.T) {
	inf, most := math.Inf(1), math.MaxFloat64
	for _, c := range []struct {
		terms []float64
		want  float64
	}{
		{[]float64{1e16, 1, -1e16, 1}, 2},
		{[]float64{most, most, -most}, most},
		{[]float64{-most, -most}, -inf},
		{[]float64{1, 0x1p-53}, 1},
		{[]float64{1, 0x1p-53, 0x1p-1074}, 1 + 0x1p-52},
		{[]float64{1, -1}, 0},
		{[]float64{inf, 1}, inf},
		{[]float64{inf, -inf}, math.NaN()},
	} {
		var s Sum
		for _, x := range c.terms {
			s.Add(x)
		}
		if got := s.Float64(); math.Float64bits(got) != math.Float64bits(c.want) && (!math.IsNaN(got) || !math.IsNaN(c.want)) {
			t.Errorf("the sum of %v is %g, want %g", c.terms, got, c.want)
		}
	}
}
