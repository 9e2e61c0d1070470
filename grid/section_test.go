package grid_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/grid"
)

// section returns random ranges with the given counts, and the flat offsets that they select.
func (c trial) section(shape, counts []int) (ranges []grid.Range, offsets []int) {
	var along [][]int
	for d, n := range counts {
		step := 1 + c.rng.IntN(min((shape[d]-min(n, 1))/max(n-1, 1), 12)+1)
		if (n-1)*step >= shape[d] {
			step--
		}
		length := max((n-1)*step+1, 0)
		lo := c.rng.IntN(shape[d] - length + 1)
		ranges, along = append(ranges, grid.Span(lo, lo+length).By(step)), append(along, between(lo, lo+length, step))
	}
	for _, index := range indices(along...) {
		offsets = append(offsets, flat(shape, index))
	}
	return ranges, offsets
}

func (c trial) counts(shape []int) (counts []int) {
	for _, n := range shape {
		counts = append(counts, n-c.rng.IntN(max(n, 1)))
	}
	return counts
}

func testGetPutAccumulate[T yonder.Real](c trial) error {
	shape := c.shape()
	a, cells := random[T](c, shape, c.layout(shape))
	ranges, offsets := c.section(shape, c.counts(shape))
	s := a.Section(ranges...)
	got, want, fresh := make([]T, s.Len()), make([]T, len(offsets)), make([]T, len(offsets))
	for k, at := range offsets {
		want[k], fresh[k] = cells[at], T(c.rng.IntN(100))
		cells[at] = fresh[k] * T(1+c.Size())
	}
	c.Barrier()
	s.Get(got)
	c.Barrier()
	if c.ID() == c.rng.IntN(c.Size()) {
		s.Put(fresh)
	}
	c.Barrier()
	s.Accumulate(fresh)
	return errors.Join(same("Get", got, want), same("Put and Accumulate", a.AllGather(), cells))
}

func TestGetPutAccumulate(t *testing.T) {
	types := []func(trial) error{
		testGetPutAccumulate[int8], testGetPutAccumulate[uint16], testGetPutAccumulate[int32],
		testGetPutAccumulate[int], testGetPutAccumulate[float32], testGetPutAccumulate[float64],
	}
	forAll(t, func(c trial) error { return types[c.rng.IntN(len(types))](c) })
}

func TestAssign(t *testing.T) {
	forAll(t, func(c trial) error {
		srcShape := c.shape()
		srcCounts := c.counts(srcShape)
		src, srcCells := random[int32](c, srcShape, c.layout(srcShape))
		dst, dstShape, dstCounts, want := src, srcShape, srcCounts, slices.Clone(srcCells)
		if c.rng.IntN(4) > 0 {
			dstCounts, dstShape = slices.DeleteFunc(slices.Clone(srcCounts), func(n int) bool { return n == 1 }), nil
			for len(dstCounts) == 0 || len(dstCounts) < 4 && c.rng.IntN(3) == 0 {
				dstCounts = slices.Insert(dstCounts, c.rng.IntN(len(dstCounts)+1), 1)
			}
			for _, n := range dstCounts {
				dstShape = append(dstShape, n+c.rng.IntN(n+2))
			}
			dst, want = random[int32](c, dstShape, c.layout(dstShape))
		}
		from, fromOffsets := c.section(srcShape, srcCounts)
		to, toOffsets := c.section(dstShape, dstCounts)
		for k, at := range toOffsets {
			want[at] = srcCells[fromOffsets[k]]
		}
		grid.Assign(dst.Section(to...), src.Section(from...))
		return same("Assign", dst.AllGather(), want)
	})
}

func TestTranspose(t *testing.T) {
	forAll(t, func(c trial) error {
		shape := c.shape()
		axes := c.rng.Perm(len(shape))
		permuted := func(index []int) (p []int) {
			for _, e := range axes {
				p = append(p, index[e])
			}
			return p
		}
		src, cells := random[float64](c, shape, c.layout(shape))
		dst, want := random[float64](c, permuted(shape), c.layout(permuted(shape)))
		for at, index := range everyIndex(shape) {
			want[flat(permuted(shape), permuted(index))] = cells[at]
		}
		grid.Transpose(dst, src, axes...)
		return same("Transpose", dst.AllGather(), want)
	})
}

func TestTransposeInPlaceOverManyTiles(t *testing.T) {
	const n = 601
	run(t, 2, func(r *yonder.Rank) {
		a := grid.New[int32](r, n, n)
		a.Fill(func(i []int) int32 { return int32(i[1]*n + i[0]) })
		grid.Transpose(a, a)
		for at, v := range a.Gather(0) {
			if int(v) != at {
				t.Errorf("cell %d is %d", at, v)
				return
			}
		}
	})
}
