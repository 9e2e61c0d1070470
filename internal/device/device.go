package device

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/yonder-hpc/yonder/internal/device/driver"
)

// A context is what all of a process's handles on one device share.
type context struct {
	driver.Context
	handles   int
	kernels   map[string]driver.Kernel // by source
	allocated atomic.Int64
}

var contexts = map[string]*context{} // by ID

// A Device is a handle on a device. It owns what is made with it, and is safe
// for concurrent use.
type Device struct {
	Info
	// Main runs kernels, and the copies that must keep their order with them.
	Main *Stream

	context *context
	counts  struct{ toDevice, toHost, toPeers, launches, allocated atomic.Int64 }
	copier  atomic.Pointer[Kernel]

	life   sync.RWMutex // is written to release anything, and read to use it
	closed bool

	mu       sync.Mutex
	streams  map[*Stream]bool
	memories map[*Memory]bool
	pins     map[*Pinned]bool
	stages   []*stage // that are idle
}

// Stats counts what a handle has done. All but Launches are in bytes.
type Stats struct{ ToDevice, ToHost, ToPeers, Launches, Allocated int64 }

// Open returns a new handle on the device that Find finds.
func Open(name string, place int) (*Device, error) {
	info, err := Find(name, place)
	if err != nil {
		return nil, err
	}
	d := &Device{Info: info, streams: map[*Stream]bool{}, memories: map[*Memory]bool{}, pins: map[*Pinned]bool{}}
	if d.context, err = retain(info); err != nil {
		return nil, d.failure(err)
	}
	if d.Main, err = d.NewStream(); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

func retain(info Info) (*context, error) {
	loading.Lock()
	defer loading.Unlock()
	c := contexts[ID(info)]
	if c == nil {
		opened, err := apis[info.API].Open(info.Index)
		if err != nil {
			return nil, err
		}
		c = &context{Context: opened, kernels: map[string]driver.Kernel{}}
		contexts[ID(info)] = c
	}
	c.handles++
	return c, nil
}

func (d *Device) String() string { return fmt.Sprintf("%s (%s)", ID(d.Info), d.Name) }

// Stats returns the totals so far.
func (d *Device) Stats() Stats {
	c := &d.counts
	return Stats{c.toDevice.Load(), c.toHost.Load(), c.toPeers.Load(), c.launches.Load(), c.allocated.Load()}
}

// failure names the device in an error, unless that is nil.
func (d *Device) failure(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%v: %w", d, err)
}

var (
	errClosed = errors.New("the device has been closed")
	errFreed  = errors.New("the buffer has been freed")
)

// use runs f while the device, and these memories, cannot be released.
func (d *Device) use(f func() error, memories ...*Memory) error {
	d.life.RLock()
	defer d.life.RUnlock()
	if d.closed {
		return d.failure(errClosed)
	}
	for _, m := range memories {
		if m != nil && m.freed {
			return d.failure(errFreed)
		}
	}
	return d.failure(f())
}

// whenIdle runs f once no stream has work, unless the device has been closed.
func (d *Device) whenIdle(f func() error) (err error) {
	d.life.Lock()
	defer d.life.Unlock()
	if d.closed {
		return nil
	}
	for s := range d.streams {
		err = errors.Join(err, s.sync())
	}
	return d.failure(errors.Join(err, f()))
}

// Close waits for the handle's work and releases all that it owns. A second call does nothing.
func (d *Device) Close() error {
	return d.whenIdle(func() (err error) {
		d.closed = true
		lent := false
		for m := range d.memories {
			if lent = lent || m.lent; !m.lent {
				err = errors.Join(err, m.release())
			}
		}
		for p := range d.pins {
			err = errors.Join(err, p.unpin())
		}
		for s := range d.streams {
			err = errors.Join(err, s.stream.Close())
		}
		if lent { // another process may still map it, so only this one's exit may free it
			return err
		}
		loading.Lock()
		defer loading.Unlock()
		if d.context.handles--; d.context.handles > 0 {
			return err
		}
		delete(contexts, ID(d.Info))
		return errors.Join(err, d.context.Close())
	})
}

// own adds to one of the device's sets. The caller is in use.
func own[T comparable](d *Device, set map[T]bool, member T) {
	d.mu.Lock()
	defer d.mu.Unlock()
	set[member] = true
}
