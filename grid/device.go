package grid

import (
	"slices"

	"github.com/yonder-hpc/yonder/gpu"
	"github.com/yonder-hpc/yonder/internal/box"
	"github.com/yonder-hpc/yonder/internal/device"
	"github.com/yonder-hpc/yonder/internal/dist"
	"github.com/yonder-hpc/yonder/internal/elem"
)

// ToDevice moves arrays, with their ghosts, to each rank's device. They stay there
// until [ToHost], and halo exchanges and kernels work on them there.
//
// Other collective calls work through a copy on the host, which they bring up to
// date first. Calls that reach cells and are not collective panic: Row, At, Rows,
// Fill, Clear, and a Section's Get, Put and Accumulate.
//
// ToDevice is collective and blocks, and may move the arrays' memory. Every rank
// returns the same error, after which the arrays that were on the host still are.
func ToDevice(to *gpu.Device, arrays ...AnyArray) error {
	const op = "ToDevice"
	all := liveTogether(op, arrays)
	d := (*device.Handle[device.Device])(to).Unwrap()
	if d == nil {
		misuse(all[0].Team, op, "the device is nil")
	}
	if slices.ContainsFunc(all, func(a *dist.Array) bool { return a.Device() != nil && a.Device() != d }) {
		misuse(all[0].Team, op, "an array is on another device; call ToHost first")
	}
	all[0].Team.Enter("grid." + op)
	var moved []*dist.Array
	err := dist.Try(func() {
		for _, a := range all {
			if a.Device() == nil {
				a.Reserve(dist.Room{}) // aligns rows, as kernels like them
				a.ToDevice(d)
				moved = append(moved, a)
			}
		}
	})
	for i := 0; err != nil && i < len(moved); i++ {
		moved[i].ToHost()
	}
	return err
}

// ToHost moves arrays back from their devices, and frees their memory there. It
// is collective and blocks.
func ToHost(arrays ...AnyArray) {
	all := liveTogether("ToHost", arrays)
	for _, a := range all {
		a.ToHost()
	}
	all[0].Team.Enter("grid.ToHost")
}

// OnDevice reports whether the array is on a device.
func (a *Array[T]) OnDevice() bool { return a.live("OnDevice").Device() != nil }

func liveTogether(op string, arrays []AnyArray) (all []*dist.Array) {
	if len(arrays) == 0 || slices.Contains(arrays, nil) {
		panic("grid." + op + ": an array is missing or nil")
	}
	for _, a := range arrays {
		all = append(all, a.liveBeside(arrays[0].live(op), op))
	}
	return all
}

// onHost is live for a call that reaches cells and is not collective.
func (a *Array[T]) onHost(op string) *dist.Array {
	d := a.live(op)
	if d.Memory.Device != nil {
		misuse(d.Team, op, "the array is on a device; call grid.ToHost first")
	}
	return d
}

// fresh is live for a collective call that works on the host's copy of the
// cells. One that changes them calls writeBack afterwards.
func (a *Array[T]) fresh(op string) *dist.Array {
	d := a.live(op)
	d.Refresh()
	return d
}

func writeBack(d *dist.Array) {
	if d.Device() != nil {
		d.Upload()
	}
}

// assign is dist.Assign for arrays that may be on a device.
func assign(dst *dist.Array, to dist.Section, src *dist.Array, from dist.Section, axes box.Point) {
	dst.Refresh()
	src.Refresh()
	dist.Assign(dst, to, src, from, axes)
	writeBack(dst)
}

// follow readies an idle halo for the place where its arrays now are.
func (h *Halo) follow(op string) {
	if h.courier.Serves(h.arrays) {
		return
	}
	d := h.arrays[0].Device()
	if slices.ContainsFunc(h.arrays, func(a *dist.Array) bool { return a.Device() != d }) {
		misuse(h.team, op, "the halo's arrays are not all on the host, nor all on one device")
	}
	h.Free()
	h.forward, h.reverse = nil, nil
	if d == nil {
		h.courier = dist.NewCourier(h.team)
	} else {
		check(h.team, op, dist.Try(func() { h.courier = dist.NewDeviceCourier(h.team, d) }))
	}
}

// checkSums reports misuse unless the arrays' device, if they are on one, adds as the CPU does.
func (h *Halo) checkSums(op string) {
	for _, a := range h.arrays {
		if d := a.Device(); d != nil {
			check(h.team, op, d.CheckFloats(a.Type == elem.Float64, a.Type == elem.Float32, false))
		}
	}
}
