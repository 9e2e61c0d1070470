package view

import (
	"bytes"
	"math"
	"math/rand/v2"
	"testing"
)

// offsets lists a view's bytes one by one, without any of the copier's machinery.
func offsets(v *View) []int {
	starts := []int{v.Offset}
	for d := range v.Dims {
		var next []int
		for _, start := range starts {
			for i := range v.Shape[d] {
				next = append(next, start+i*v.Strides[d])
			}
		}
		starts = next
	}
	var all []int
	for _, start := range starts {
		for i := range v.Elem {
			all = append(all, start+i)
		}
	}
	return all
}

// layOut gives the axes a random order, direction and padding, among guard bytes.
func layOut(random *rand.Rand, elem int, shape []int) View {
	offset, pitch, strides := random.IntN(9), elem, make([]int, len(shape))
	order, dense := random.Perm(len(shape)), random.IntN(2) == 0
	for i, d := range order {
		if dense {
			d = len(shape) - 1 - i
		}
		if random.IntN(3) == 0 {
			pitch += random.IntN(5)
		}
		if strides[d] = pitch; random.IntN(4) == 0 {
			strides[d], offset = -pitch, offset+pitch*max(shape[d]-1, 0)
		}
		pitch *= max(shape[d], 1)
	}
	mem := make([]byte, pitch+8+random.IntN(2))
	for i := range mem {
		mem[i] = byte(random.Uint32())
	}
	return Strided(mem, offset, elem, shape, strides)
}

func TestCopyMatchesByteByByte(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		elem, shape := 1+random.IntN(1+random.IntN(70)), make([]int, random.IntN(6))
		for d := range shape {
			shape[d] = min(random.IntN(20), 1+random.IntN(3))
		}
		src, dst := layOut(random, elem, shape), layOut(random, elem, shape)
		switch size := src.Size(); random.IntN(5) {
		case 0:
			dst = layOut(random, size, nil)
		case 1:
			src = layOut(random, size, nil)
		case 2:
			dst = layOut(random, size/elem, []int{elem})
		}
		for _, v := range []*View{&dst, &src} {
			if err := v.Check(len(v.Bytes)); err != nil {
				t.Fatalf("%+v: %v", v, err)
			}
		}
		want, from := bytes.Clone(dst.Bytes), offsets(&src)
		for i, to := range offsets(&dst) {
			want[to] = src.Bytes[from[i]]
		}
		if Copy(&dst, &src); !bytes.Equal(dst.Bytes, want) {
			t.Fatalf("wrong copy from %+v to %+v", src, dst)
		}
	}
}

func TestCopyDoesNotAllocate(t *testing.T) {
	if n := testing.AllocsPerRun(10, func() {
		var a, b [64]byte
		dst, src := Of(a[:16]), Strided(b[:], 0, 4, []int{2, 2}, []int{32, 8})
		Copy(&dst, &src)
	}); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestMoveAllowsOverlap(t *testing.T) {
	const n = 2*pieceBytes + 5
	for _, c := range []struct{ to, from int }{{0, 9}, {9, 0}, {n - 1, 0}, {n, 0}} {
		mem := make([]byte, 2*n)
		_, _ = rand.NewChaCha8([32]byte{}).Read(mem)
		want := bytes.Clone(mem)
		copy(want[c.to:], mem[c.from:][:n])
		if Move(mem[c.to:], mem[c.from:][:n]); !bytes.Equal(mem, want) {
			t.Errorf("wrong move %+v", c)
		}
	}
}

func TestCheckRefuses(t *testing.T) {
	for name, v := range map[string]View{
		"past the end":     Strided(nil, 1, 4, []int{4}, []int{32}),
		"before the start": Strided(nil, 7, 4, []int{2}, []int{-8}),
		"negative extent":  Strided(nil, 0, 4, []int{-1, 0}, []int{4, 4}),
		"wrapping reach":   Strided(nil, 0, 1, []int{5}, []int{math.MaxInt/2 + 1}),
		"least stride":     Strided(nil, 0, 1, []int{3}, []int{math.MinInt}),
		"wrapping size":    Strided(nil, 0, 1, []int{math.MaxInt / 64, math.MaxInt / 64}, []int{0, 0}),
		"too many axes":    {Elem: 1, Dims: MaxDims + 1},
	} {
		if v.Check(100) == nil {
			t.Errorf("%s: accepted", name)
		}
	}
}
