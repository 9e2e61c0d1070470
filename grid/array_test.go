package grid_test

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/grid"
)

func TestEveryCellHasItsOwner(t *testing.T) {
	forAll(t, func(c trial) error {
		shape := c.shape()
		l := c.layout(shape)
		a, cells := random[int16](c, shape, l)
		var want, listed, visited []int
		for at, index := range everyIndex(shape) {
			if a.Owner(index...) != l.owner(index) {
				return fmt.Errorf("rank %d owns %v, want %d", a.Owner(index...), index, l.owner(index))
			}
			if l.owner(index) == c.ID() {
				if want = append(want, at); *a.At(index...) != cells[at] {
					return fmt.Errorf("At%v is %d, want %d", index, *a.At(index...), cells[at])
				}
			}
		}
		var along [][]int
		for d := range shape {
			along = append(along, a.Indices(d))
		}
		for _, index := range indices(along...) {
			listed = append(listed, flat(shape, index))
		}
		for index, row := range a.Rows() {
			visited = append(visited, between(flat(shape, index), flat(shape, index)+len(row), 1)...)
			if err := same("Row", a.Row(index...)[:len(row)], row); err != nil {
				return err
			}
		}
		return errors.Join(same("Indices", listed, want), same("Rows", visited, want), same("Parts", a.Parts(), l.parts))
	})
}

func TestScatterSaveLoadGather(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.npy")
	forAll(t, func(c trial) error {
		shape, root := c.shape(), c.rng.IntN(c.Size())
		a, cells := random[float32](c, shape, c.layout(shape))
		slices.Reverse(cells)
		a.Scatter(cells, root)
		if err := same("AllGather", a.AllGather(), cells); err != nil || c.rng.IntN(4) > 0 {
			return err
		}
		b := grid.Distribute[float32](c.Rank, c.layout(shape).axes...)
		if err := errors.Join(a.Save(path), b.Load(path)); err != nil {
			return err
		}
		if c.ID() != root {
			cells = nil
		}
		return same("Gather", b.Gather(root), cells)
	})
}

func TestLoad(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.npy")
	run(t, 11, func(r *yonder.Rank) {
		if _, err := grid.Load[bool](r, path); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("a missing file gave %v", err)
		}
		a := grid.New[bool](r, 10)
		a.Fill(func(i []int) bool { return i[0]%3 == 0 })
		if err := a.Save(path); err != nil {
			t.Error(err)
		}
		if b, err := grid.Load[bool](r, path); err != nil || !slices.Equal(b.AllGather(), a.AllGather()) {
			t.Errorf("the array came back changed (%v)", err)
		}
		if _, err := grid.Load[int](r, path); err == nil || !strings.Contains(err.Error(), "holds bool, not int64") {
			t.Errorf("the wrong type gave %v", err)
		}
		if err := grid.New[bool](r, 2, 5).Load(path); err == nil || !strings.Contains(err.Error(), "shape [10]") {
			t.Errorf("the wrong shape gave %v", err)
		}
	})
}

func TestAlignedArraysShareCuts(t *testing.T) {
	run(t, 3, func(r *yonder.Rank) {
		a := grid.Distribute[float64](r, grid.Whole(40), grid.Sized(5, 0, 95))
		for _, b := range []*grid.Array[int8]{grid.Aligned[int8](a), grid.Aligned[int8](a, 41, 101), grid.Aligned[int8](a, 9, 40, 100)} {
			want, _ := a.Bounds(1)
			if got, _ := b.Bounds(len(b.Shape()) - 1); got != want {
				t.Errorf("the block of %v starts at %d, want %d", b.Shape(), got, want)
			}
		}
	})
}

func TestACollectiveOnOneRankIsNamedAndReleasesNoBarrier(t *testing.T) {
	type array = *grid.Array[int]
	for name, collective := range map[string]func(*yonder.Rank, array){
		"grid.New":       func(r *yonder.Rank, _ array) { grid.New[int](r, 4) },
		"grid.Sum":       func(_ *yonder.Rank, a array) { grid.Sum(a) },
		"grid.Dot":       func(_ *yonder.Rank, a array) { grid.Dot(a, a) },
		"grid.Max":       func(_ *yonder.Rank, a array) { grid.Max(a) },
		"grid.AllGather": func(_ *yonder.Rank, a array) { a.AllGather() },
		"grid.Transpose": func(_ *yonder.Rank, a array) { grid.Transpose(a, a) },
		"grid.NewHalo":   func(_ *yonder.Rank, a array) { grid.NewHalo(grid.Ghosts{}, a) },
		"grid.ToHost":    func(_ *yonder.Rank, a array) { grid.ToHost(a) },
		"grid.Save":      func(_ *yonder.Rank, a array) { _ = a.Save("") },
		"grid.Load":      func(r *yonder.Rank, _ array) { _, _ = grid.Load[int](r, "") },
	} {
		err := yonder.Run(t.Context(), 2, func(r *yonder.Rank) error {
			if a := grid.New[int](r, 6, 6); r.ID() == 0 {
				collective(r, a)
			}
			r.Barrier()
			t.Errorf("%s released a barrier", name)
			return nil
		})
		if err == nil || !strings.Contains(err.Error(), "rank 0 called "+name) {
			t.Errorf("got %v, want a mismatch with %s", err, name)
		}
	}
}

func TestADeferredFreeDoesNotHideTheCause(t *testing.T) {
	cause := errors.New("no luck")
	err := yonder.Run(t.Context(), 2, func(r *yonder.Rank) error {
		a := grid.New[int](r, 6)
		defer a.Free()
		h := grid.NewHalo(grid.Ghosts{Width: 1}, a)
		defer h.Free()
		if h.Exchange(); r.ID() == 1 {
			return cause
		}
		grid.Sum(a)
		return nil
	})
	if !errors.Is(err, cause) {
		t.Errorf("got %v", err)
	}
}

func TestMisuseIsExplained(t *testing.T) {
	type array = *grid.Array[int]
	one := grid.Ghosts{Width: 1}
	for want, misuse := range map[string]func(*yonder.Rank, array){
		"has 0 axes":                 func(r *yonder.Rank, _ array) { grid.New[int](r) },
		"negative extent":            func(r *yonder.Rank, _ array) { grid.New[int](r, 2, -1) },
		"limit of 2^44":              func(r *yonder.Rank, _ array) { grid.New[int](r, 1<<32, 1<<32) },
		"memory":                     func(r *yonder.Rank, _ array) { grid.New[int](r, 1<<22, 1<<22) },
		"differs from rank 0's":      func(r *yonder.Rank, _ array) { grid.New[int](r, 4+r.ID()) },
		"makes 1 blocks for 2 ranks": func(r *yonder.Rank, _ array) { grid.Distribute[int](r, grid.Whole(4)) },
		"block size is 0":            func(r *yonder.Rank, _ array) { grid.Distribute[int](r, grid.BlockCyclic(4, 2, 0)) },
		"lengths [3 -1]":             func(r *yonder.Rank, _ array) { grid.Distribute[int](r, grid.Sized(3, -1)) },
		"use Indices":                func(r *yonder.Rank, _ array) { grid.Distribute[int](r, grid.Cyclic(4, 2)).Bounds(0) },
		"axis 0 is cyclic":           func(r *yonder.Rank, _ array) { grid.NewHalo(one, grid.Distribute[int](r, grid.Cyclic(4, 2))) },
		"cannot be added":            func(r *yonder.Rank, _ array) { grid.NewHalo(one, grid.New[bool](r, 4)).Accumulate() },
		"has no cells":               func(r *yonder.Rank, _ array) { grid.Max(grid.New[int](r, 0)) },
		"different Ranks":            func(r *yonder.Rank, a array) { grid.Dot(a, grid.New[int](r.Split(0, 0), 8, 6)) },
		"but rank 1 calls":           func(r *yonder.Rank, a array) { a.Gather(r.ID()) },
		"NewHalo: rank 0 calls":      func(r *yonder.Rank, a array) { grid.NewHalo(grid.Ghosts{Width: r.ID()}, a) },
		"the zero value":             func(*yonder.Rank, array) { new(grid.Array[int]).Shape() },
		"array has been freed":       func(_ *yonder.Rank, a array) { a.Free(); a.At(0, 0) },
		"no axis 2":                  func(_ *yonder.Rank, a array) { a.Bounds(2) },
		"index [0 6] is neither":     func(_ *yonder.Rank, a array) { a.At(0, 6) },
		"index [1] is outside":       func(_ *yonder.Rank, a array) { a.Owner(1) },
		"src has length 3":           func(_ *yonder.Rank, a array) { a.Scatter(make([]int, 3), 1) },
		"range [2:9] on axis 0":      func(_ *yonder.Rank, a array) { a.Section(grid.Span(2, 9)) },
		"step on axis 0 is -1":       func(_ *yonder.Rank, a array) { a.Section(grid.All().By(-1)) },
		"slice has length 0":         func(_ *yonder.Rank, a array) { a.Section().Get(nil) },
		"[1 6] cannot be assigned":   func(_ *yonder.Rank, a array) { grid.Assign(a.Section(), a.Section(grid.Index(0))) },
		"not a permutation":          func(_ *yonder.Rank, a array) { grid.Transpose(a, a, 1, 1) },
		"has shape [6 8]":            func(_ *yonder.Rank, a array) { grid.Transpose(a, a) },
		"have 1, 0 and 0 entries":    func(_ *yonder.Rank, a array) { grid.NewHalo(grid.Ghosts{Low: []int{1}}, a) },
		"width is -1":                func(_ *yonder.Rank, a array) { grid.NewHalo(grid.Ghosts{Width: -1}, a) },
		"with its ghosts":            func(_ *yonder.Rank, a array) { grid.NewHalo(grid.Ghosts{Width: 1 << 40}, a) },
		"given twice":                func(_ *yonder.Rank, a array) { grid.NewHalo(one, a, a) },
		"exceed the halo's":          func(_ *yonder.Rank, a array) { grid.NewHalo(one, a).Narrow([]int{2, 0}, nil) },
		"has not been started":       func(_ *yonder.Rank, a array) { grid.NewHalo(one, a).Wait() },
		"started already":            func(_ *yonder.Rank, a array) { h := grid.NewHalo(one, a); h.Start(); h.Start() },
		"halo has been freed":        func(_ *yonder.Rank, a array) { h := grid.NewHalo(one, a); h.Free(); h.Start() },
		"array of the halo":          func(_ *yonder.Rank, a array) { h := grid.NewHalo(one, a); a.Free(); h.Start() },
		"moved or freed after":       func(_ *yonder.Rank, a array) { h := grid.NewHalo(one, a); h.Start(); a.Free(); h.Wait() },
	} {
		err := yonder.Run(t.Context(), 2, func(r *yonder.Rank) error {
			misuse(r, grid.New[int](r, 8, 6))
			return nil
		})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
