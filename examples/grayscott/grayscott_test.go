package grayscott

import (
	"math"
	"testing"

	"github.com/yonder-hpc/yonder/internal/testing/nested"
)

// With no feed and no kill, the reaction turns U into V and the torus loses nothing.
func TestMassIsConserved(t *testing.T) {
	dish := func(seed uint64) [][]float32 { return nested.Random[[][]float32](seed, 0, 0.5, 19, 27) }
	total := func(a [][]float32) (sum float64) {
		for cell := range nested.Cells(a) {
			sum += cell.Float()
		}
		return sum
	}
	u, v := React(dish(1), dish(2), dish(3), dish(4), Params{Du: 0.16, Dv: 0.08}, 50)
	if got, want := total(u)+total(v), total(dish(1))+total(dish(2)); !(math.Abs(got/want-1) < 1e-6) {
		t.Errorf("the mass went from %v to %v", want, got)
	}
	if total(u) > total(dish(1))/100 {
		t.Errorf("%v of U has not reacted", total(u))
	}
}
