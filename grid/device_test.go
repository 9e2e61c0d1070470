package grid_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/gpu"
	"github.com/yonder-hpc/yonder/grid"
	"github.com/yonder-hpc/yonder/internal/testing/gputest"
	"github.com/yonder-hpc/yonder/internal/testing/ranktest"
)

// forAllOnDevice is forAll for cases that need a device.
func forAllOnDevice(t *testing.T, property func(trial, *gpu.Device) error) {
	gputest.Name(t)
	cases := 40
	if testing.Short() {
		cases = 8
	}
	for _, ranks := range []int{1, 3, 4} {
		body := func(first, n int) func(*yonder.Rank) error {
			return func(r *yonder.Rank) error {
				d := gputest.OpenFor(r)
				for seed := first; seed < first+n; seed++ {
					if err := property(trial{r, rand.New(rand.NewPCG(uint64(seed), uint64(ranks)))}, d); err != nil {
						return fmt.Errorf("seed %d: %w", seed, err)
					}
				}
				return nil
			}
		}
		if err := yonder.Run(t.Context(), ranks, body(0, cases)); err != nil {
			t.Fatalf("%d ranks: %v", ranks, err)
		}
		ranktest.Delayed(t, ranks, uint64(ranks), body(cases, cases/4))
	}
}

func TestDeviceHaloExchange(t *testing.T) {
	forAllOnDevice(t, func(c trial, d *gpu.Device) error {
		u, v, h, covered := c.staggeredPair()
		for step := range 4 {
			u.prepare(u.ghosts)
			v.prepare(v.ghosts)
			if step != 2 { // that one is on the host
				gputest.Check(grid.ToDevice(d, u.Array, v.Array))
			}
			if step == 1 { // perhaps move u's memory on the device
				grid.NewHalo(c.ghosts(u.layout), u.Array).Free()
			}
			h.Exchange()
			grid.ToHost(u.Array, v.Array)
			if err := errors.Join(u.verify(u.ghosts), v.verify(v.ghosts)); err != nil {
				return fmt.Errorf("step %d with %+v: %w", step, covered, err)
			}
		}
		h.Free()
		return errors.Join(same("u", u.AllGather(), u.cells), same("v", v.AllGather(), v.cells))
	})
}

// Sums of thirds are rounded, so they show the order in which ghosts are added.
func reverseAsOnHost[T yonder.Real](c trial, d *gpu.Device) error {
	shape := c.shape()
	host := newField[T](c, shape)
	device, ghosts := grid.Aligned[T](host.Array), c.ghosts(host.layout)
	for _, a := range []*grid.Array[T]{host.Array, device} {
		h := grid.NewHalo(ghosts, a)
		if a.Fill(func(index []int) T { return host.cells[flat(shape, index)] / 3 }); a == device {
			gputest.Check(grid.ToDevice(d, a))
		}
		for range 3 { // with no barrier, so a rank that overwrote a slower one's inbox would be caught
			h.Exchange()
			h.Accumulate()
		}
		h.Free()
	}
	defer device.Free()
	return same("Accumulate", device.AllGather(), host.AllGather())
}

func TestDeviceHaloAccumulate(t *testing.T) {
	forAllOnDevice(t, func(c trial, d *gpu.Device) error {
		return []func(trial, *gpu.Device) error{
			reverseAsOnHost[float32], reverseAsOnHost[float64], reverseAsOnHost[int8], reverseAsOnHost[uint16], reverseAsOnHost[int32], reverseAsOnHost[int],
		}[c.rng.IntN(6)](c, d)
	})
}

func TestDeviceExchangeMovesOnlyFaces(t *testing.T) {
	gputest.Name(t)
	for _, ranks := range []int{1, 3} {
		err := yonder.Run(t.Context(), ranks, func(r *yonder.Rank) error {
			d, axes := gputest.OpenFor(r), []grid.Axis{grid.Block(30, ranks), grid.Block(20, 1), grid.Block(10, 1)}
			u, v := grid.Distribute[float64](r, axes...), grid.Distribute[int16](r, axes...)
			h := grid.NewHalo(grid.Ghosts{Width: 2, Periodic: []bool{true, true, true}, FacesOnly: true}, u, v)
			gputest.Check(grid.ToDevice(d, u, v))
			h.Exchange()
			before := d.Stats()
			h.Exchange()
			after := d.Stats()
			faces, launches := int64(2*2*20*10*(8+2)), int64(2)
			if ranks == 1 {
				faces, launches = 0, 1
			}
			// A face goes straight to a neighbour's device, if CUDA can reach it, or else by the host.
			across := after.ToPeers - before.ToPeers
			got := []int64{after.Launches - before.Launches, after.ToHost - before.ToHost, after.ToDevice - before.ToDevice}
			return same("launches, and bytes down and up", got, []int64{launches, faces - across, faces - across})
		})
		if err != nil {
			t.Errorf("%d ranks: %v", ranks, err)
		}
	}
}

func TestDeviceArraysInCollectiveCalls(t *testing.T) {
	gputest.Name(t)
	path := filepath.Join(t.TempDir(), "a.npy")
	ranktest.Delayed(t, 3, 1, func(r *yonder.Rank) error {
		d, a, b := gputest.OpenFor(r), counting(r, 6), grid.New[int](r, 6)
		h := grid.NewHalo(grid.Ghosts{Low: []int{0}, High: []int{1}}, a, b)
		gputest.Check(grid.ToDevice(d, a, b))
		double := func() { // cells 2 and 4, on the device
			h.Exchange()
			h.Accumulate()
		}
		double()
		found := []int{grid.Sum(a)}
		double()
		found = append(found, grid.Max(a))
		double()
		grid.Assign(b.Section(grid.Span(0, 3)), a.Section(grid.Span(2, 5)))
		double()
		found = append(found, grid.Dot(a, b))
		double()
		gputest.Check(a.Save(path))
		gputest.Check(b.Load(path))
		a.Scatter([]int{5, 4, 3, 2, 1, 0}, 1)
		double()
		return errors.Join(
			same("Sum, Max and Dot", found, []int{21, 16, 1*3 + 32*64}),
			same("Scatter", a.AllGather(), []int{5, 4, 6, 2, 2, 0}), same("Save and Load", b.AllGather(), []int{0, 1, 128, 3, 256, 5}),
			same("OnDevice", []bool{a.OnDevice(), counting(r, 1).OnDevice()}, []bool{true, false}),
		)
	})
}

func TestDeviceMisuse(t *testing.T) {
	gputest.Name(t)
	for want, misuse := range map[string]func(r *yonder.Rank, a *grid.Array[int]){
		"grid.At: the array is on a device; call grid.ToHost first": func(_ *yonder.Rank, a *grid.Array[int]) { a.At(0) },
		"grid.Rows: the array is on a device":                       func(_ *yonder.Rank, a *grid.Array[int]) { a.Fill(nil) },
		"grid.Get: the array is on a device":                        func(_ *yonder.Rank, a *grid.Array[int]) { a.Section().Get(make([]int, 4)) },
		"the device is nil":                                         func(_ *yonder.Rank, a *grid.Array[int]) { _ = grid.ToDevice(nil, a) },
		"on another device":                                         func(r *yonder.Rank, a *grid.Array[int]) { _ = grid.ToDevice(gputest.OpenFor(r), a) },
		"not all on the host, nor all on one device": func(r *yonder.Rank, a *grid.Array[int]) {
			grid.NewHalo(grid.Ghosts{Width: 1}, a, counting(r, 4)).Exchange()
		},
		"moved or freed after the halo was started": func(_ *yonder.Rank, a *grid.Array[int]) {
			h := grid.NewHalo(grid.Ghosts{Width: 1}, a)
			h.Start()
			grid.ToHost(a)
			h.Wait()
		},
	} {
		devices := make([]*gpu.Device, 2)
		err := yonder.Run(t.Context(), 2, func(r *yonder.Rank) error {
			devices[r.ID()] = gputest.OpenFor(r)
			a := counting(r, 4)
			gputest.Check(grid.ToDevice(devices[r.ID()], a))
			misuse(r, a)
			return nil
		})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got the error %v; want one that says %q", err, want)
		}
		for _, d := range devices {
			if held := d.Stats().Allocated; held != 0 {
				t.Errorf("after %q a device holds %d bytes", want, held)
			}
		}
	}
}
