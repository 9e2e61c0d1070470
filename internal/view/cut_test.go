package view

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// offsetsOf lists the bytes that v selects, in index order.
func offsetsOf(v *View) []int {
	offsets := []int{v.Offset}
	extents, strides := append(v.Shape[:v.Dims:v.Dims], v.Elem), append(v.Strides[:v.Dims:v.Dims], 1)
	for d, n := range extents {
		var next []int
		for _, offset := range offsets {
			for i := range n {
				next = append(next, offset+i*strides[d])
			}
		}
		offsets = next
	}
	return offsets
}

func TestCutsCoverARangeInOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		v := View{Offset: 1000, Elem: 1 + random.IntN(5), Dims: random.IntN(5)}
		for d := range v.Dims {
			v.Shape[d], v.Strides[d] = 1+random.IntN(4), random.IntN(41)-20
		}
		all := offsetsOf(&v)
		if low, high := v.Span(); low != slices.Min(all) || high != slices.Max(all)+1 {
			t.Fatalf("%+v: Span gave %d, %d", v, low, high)
		}
		for i, offset := range all {
			if run := v.Run(); offset != all[i-i%run]+i%run {
				t.Fatalf("%+v: byte %d breaks the runs of %d", v, i, run)
			}
		}
		from := random.IntN(len(all))
		to := from + 1 + random.IntN(len(all)-from)
		var got []int
		pieces := 0
		for ; from+len(got) < to; pieces++ {
			cut := v.Cut(from+len(got), to-from-len(got))
			got = append(got, offsetsOf(&cut)...)
		}
		if !slices.Equal(got, all[from:to]) || pieces > 2*v.Dims+1 {
			t.Fatalf("%+v, bytes %d to %d: %d cuts gave %v, want %v", v, from, to, pieces, got, all[from:to])
		}
	}
}
