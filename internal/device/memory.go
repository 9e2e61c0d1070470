package device

import (
	"errors"
	"fmt"
	"os"

	"github.com/yonder-hpc/yonder/internal/device/driver"
	"github.com/yonder-hpc/yonder/internal/sysmem"
	"github.com/yonder-hpc/yonder/internal/view"
)

// Memory is an allocation on a device.
type Memory struct {
	Device *Device
	Size   int

	handle driver.Memory
	freed  bool
	lent   bool // to another process
	origin origin
}

type origin uint8

const (
	allocated origin = iota
	otherRank        // in this process
	otherProcess
)

// reserved is how much an allocation takes. Drivers refuse an empty one.
func reserved(bytes int) int { return (bytes + 128) &^ 127 }

// Alloc returns zeroed memory.
func (d *Device) Alloc(bytes int) (*Memory, error) {
	m := &Memory{Device: d, Size: bytes}
	if err := d.use(m.allocate); err != nil {
		return nil, err
	}
	// OpenCL may put off allocating until the first use.
	err := d.Main.do(func() error { return errors.Join(d.Main.stream.Zero(m.handle, reserved(bytes)), d.Main.sync()) }, m)
	if err != nil {
		return nil, errors.Join(err, m.Free())
	}
	return m, nil
}

func (m *Memory) allocate() (err error) {
	d, size := m.Device, reserved(min(m.Size, m.Device.MaxAlloc))
	taken := int(d.context.allocated.Add(int64(size))) - size
	switch {
	case m.Size > d.Memory-taken:
		err = ErrMemory
	case m.Size >= d.MaxAlloc:
		err = fmt.Errorf("%w: the limit for one buffer is %s", ErrMemory, inGiB(d.MaxAlloc))
	default:
		if m.handle, err = d.context.Alloc(size); errors.Is(err, ErrMemory) {
			err = fmt.Errorf("%w: %w", ErrMemory, err)
		}
	}
	if err != nil {
		d.context.allocated.Add(int64(-size))
		return fmt.Errorf("allocating %d bytes, with %s of its %s taken by this process: %w", m.Size, inGiB(taken), inGiB(d.Memory), err)
	}
	d.counts.allocated.Add(int64(m.Size))
	own(d, d.memories, m)
	return nil
}

func inGiB(bytes int) string { return fmt.Sprintf("%.2f GiB", float64(bytes)/(1<<30)) }

// Free waits for the device's work and releases the memory, if it is not nil and
// has not been released. No other process may still map it.
func (m *Memory) Free() error {
	if m == nil {
		return nil
	}
	return m.Device.whenIdle(m.release)
}

func (m *Memory) release() error {
	d := m.Device
	if m.freed {
		return nil
	}
	m.freed = true
	delete(d.memories, m)
	switch m.origin {
	case otherRank:
		return nil
	case otherProcess:
		return d.context.Context.(driver.Sharer).Unmap(m.handle)
	}
	d.context.allocated.Add(int64(-reserved(m.Size)))
	d.counts.allocated.Add(int64(-m.Size))
	return d.context.Free(m.handle)
}

// An Address lets other ranks on the host copy to some memory. It holds no
// pointers, and the zero value leads nowhere.
type Address struct {
	address driver.Address
	size    int
}

// Export returns the memory's address, or the zero one if the device cannot share
// it. If it is for other processes, only Free or the process's exit releases it.
func (m *Memory) Export(otherProcesses bool) (a Address) {
	sharer, ok := m.Device.context.Context.(driver.Sharer)
	if !ok || m.Device.use(func() (err error) {
		a.address, err = sharer.Export(m.handle, otherProcesses)
		a.size, m.lent = m.Size, otherProcesses && err == nil
		return err
	}, m) != nil {
		return Address{}
	}
	return a
}

// Import returns memory that stands for another rank's in [Stream.Move], or nil
// if this device cannot reach it.
func (d *Device) Import(a Address, fromOtherProcess bool) (imported *Memory) {
	sharer, ok := d.context.Context.(driver.Sharer)
	if !ok || a.size == 0 {
		return nil
	}
	m := &Memory{Device: d, Size: a.size, origin: otherRank}
	if fromOtherProcess {
		m.origin = otherProcess
	}
	_ = d.use(func() error { // a closed device reaches nothing
		if m.handle, ok = sharer.Import(&a.address, fromOtherProcess); ok {
			own(d, d.memories, m)
			imported = m
		}
		return nil
	})
	return imported
}

// Pinned is host memory that a device reaches directly. It is on the Go heap,
// so it outlives its pinning harmlessly, and the race detector sees it.
type Pinned struct {
	Bytes  []byte
	device *Device
	unpin  func() error
}

// Pin returns zeroed, pinned memory.
func (d *Device) Pin(bytes int) (*Pinned, error) {
	if err := sysmem.Check(bytes, 0); err != nil {
		return nil, err
	}
	page := os.Getpagesize()
	size := (bytes + page) &^ (page - 1)
	pages := view.Align(make([]byte, size+page), page)[:size]
	p := &Pinned{Bytes: pages[:bytes:bytes], device: d}
	err := d.use(func() (err error) {
		if p.unpin, err = d.context.Pin(pages); err == nil {
			own(d, d.pins, p)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return p, nil
}

// Free waits for the device's work and unpins the memory, if it is not nil and is still pinned.
func (p *Pinned) Free() error {
	if p == nil {
		return nil
	}
	return p.device.whenIdle(func() error {
		if !p.device.pins[p] {
			return nil
		}
		delete(p.device.pins, p)
		return p.unpin()
	})
}
