package dist

import (
	"cmp"
	"errors"

	"github.com/yonder-hpc/yonder/internal/box"
	"github.com/yonder-hpc/yonder/internal/device"
	"github.com/yonder-hpc/yonder/internal/view"
)

// A deviceFailure is the panic with which every rank abandons work on its device.
type deviceFailure struct{ error }

// Try returns the error with which f abandons its work on a device, if it does.
// Every rank gets the same one.
func Try(f func()) (err error) {
	defer func() {
		switch p := recover().(type) {
		case nil:
		case deviceFailure:
			err = p.error
		default:
			panic(p)
		}
	}()
	f()
	return nil
}

// Abandon unwinds every rank to its Try if any has an error. It is collective.
func (t Team) Abandon(err error) {
	if err := t.Agree(err); err != nil {
		panic(deviceFailure{err})
	}
}

// Must is for a device's errors where the ranks do not meet, so one ends the job.
func (t Team) Must(err error) {
	switch {
	case err == nil:
	case t.Rank == nil:
		panic(deviceFailure{err})
	default:
		t.Rank.Fail(err)
		t.Rank.Check()
	}
}

// OpenDevice opens each rank's device, which is closed when the rank ends. It is
// collective, and every rank returns the same error.
func (t Team) OpenDevice(name string) (*device.Device, error) {
	if t.Rank == nil {
		return device.Open(name, 0)
	}
	d, err := device.Open(name, t.Rank.PlaceOnHost())
	if err == nil {
		t.Rank.Last(func() {
			if err := d.Close(); err != nil {
				t.Rank.Fail(err)
			}
		})
	}
	if err := t.Agree(err); err != nil {
		return nil, err
	}
	return d, nil
}

// allocOn returns zeroed memory on each rank's device, or abandons. It is collective.
func (t Team) allocOn(d *device.Device, bytes int) *device.Memory {
	m, err := d.Alloc(bytes)
	if err := t.Agree(err); err != nil {
		panic(deviceFailure{errors.Join(err, m.Free())})
	}
	return m
}

// Twin gives m a zeroed twin on a device, or abandons. It is collective.
func (t Team) Twin(m *Memory, d *device.Device) { m.Device = t.allocOn(d, len(m.Local)) }

// LeaveDevice frees m's twin, if it has one, and with it the cells there.
func (m *Memory) LeaveDevice() {
	team := Team{}
	if m.Region != nil {
		team.Rank = m.Region.Rank()
	}
	twin := m.Device
	m.Device = nil
	team.Must(twin.Free())
}

// Device returns the device that has the array's cells, or nil if the host has.
func (a *Array) Device() *device.Device {
	if a.Memory.Device == nil {
		return nil
	}
	return a.Memory.Device.Device
}

func spanOf(m *device.Memory, v view.View) device.Span {
	v.Space, v.Bytes = view.Device, nil
	return device.Span{Memory: m, View: v}
}

// stored returns the cells that this rank stores. Where the gaps between them are
// the array's own, it takes those too, since one run crosses to a device fastest.
func (a *Array) stored() view.View {
	v := a.View(a.Window.Cells)
	if v.Size() > 0 && (a.Memory.Region != nil || a.Window.Padded) {
		low, high := v.Span()
		return view.View{Bytes: v.Bytes, Offset: low, Elem: high - low}
	}
	return v
}

// ToDevice moves the cells from the host to a device, or abandons. It is collective.
func (a *Array) ToDevice(d *device.Device) {
	a.Team.Barrier() // puts to the host's memory arrive before it is copied
	a.Team.Twin(&a.Memory, d)
	a.Upload()
}

// Upload replaces the cells on the device with the host's.
func (a *Array) Upload() {
	v, d := a.stored(), a.Device()
	a.Team.Must(cmp.Or(d.Main.Sync(), d.Write(&v, spanOf(a.Memory.Device, v))))
	a.HostStale = false
}

// Refresh brings the host's copy of this rank's cells up to date.
func (a *Array) Refresh() {
	if a.HostStale {
		a.download(a.stored())
		a.HostStale = false
	}
}

// RefreshCell is Refresh for one cell.
func (a *Array) RefreshCell(cell box.Point) {
	a.download(view.View{Bytes: a.Memory.Local, Offset: a.Window.Offset(cell), Elem: a.Type.Size()})
}

func (a *Array) download(v view.View) {
	d := a.Device()
	a.Team.Must(cmp.Or(d.Main.Sync(), d.Read(&v, spanOf(a.Memory.Device, v))))
}

// ToHost moves the cells back from the device, if they are on one.
func (a *Array) ToHost() {
	a.Refresh()
	a.Memory.LeaveDevice()
}

// growOnDevice is Reserve for an array on a device. It abandons, leaving the
// array as it was, if the device cannot hold the old cells and the new at once.
func (a *Array) growOnDevice(room Room) {
	if a.Room.Covers(room) {
		return
	}
	grown := *a
	grown.Room = a.Room.Join(room)
	_, bytes := grown.layOut(a.Team.ID())
	d := a.Device()
	twin := a.Team.allocOn(d, bytes+cacheLine)
	old, stored := a.Memory, a.Window.Cells
	src := a.View(stored)
	a.Room = grown.Room
	a.allocate()
	a.Memory.Device = twin
	dst := a.View(stored)
	if !a.HostStale {
		view.Copy(&dst, &src)
	}
	var batch device.Batch
	batch.Add(&device.Copy{Dst: spanOf(twin, dst), Src: spanOf(old.Device, src)})
	a.Team.Must(d.Main.Copy(&batch))
	old.Free()
	a.Moves++
}

// finishOnDevice completes a run whose exchange has been waited for.
func (h *Halo) finishOnDevice() {
	main := h.courier.post.device.Main
	// Sums into one cell keep the host's order, so each begins a new batch.
	var batch device.Batch
	first := 0
	for i, u := range h.unpacks {
		for _, earlier := range h.unpacks[first:i] {
			if earlier.array == u.array && earlier.to.Overlaps(u.to) {
				h.courier.team.Must(main.Copy(&batch))
				batch, first = device.Batch{}, i
				break
			}
		}
		batch.Add(&device.Copy{Dst: spanOf(u.array.Memory.Device, u.cells), Src: h.inbox.Device.Run(u.at, u.packed.Elem), Add: u.array.Type})
	}
	h.courier.team.Must(cmp.Or(main.Copy(&batch), main.Sync()))
	for _, a := range h.arrays {
		a.HostStale = true
	}
}
