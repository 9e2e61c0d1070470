package device

import (
	"errors"
	"fmt"
	"sync"

	"github.com/yonder-hpc/yonder/internal/device/driver"
)

// A Stream runs work in order, in the background. Host memory that it is given
// stays in use until Sync returns.
type Stream struct {
	device *Device
	stream driver.Stream

	mu       sync.Mutex
	borrowed [][]byte // kept from the garbage collector
	launches int      // since the last Sync

	launching sync.Mutex
	tables    tables
}

// NewStream returns a stream that keeps no order with any other.
func (d *Device) NewStream() (*Stream, error) {
	s := &Stream{device: d}
	err := d.use(func() (err error) {
		if s.stream, err = d.context.NewStream(); err == nil {
			own(d, d.streams, s)
		}
		return err
	})
	return s, err
}

// Free waits for the device's work and releases the stream, which is not used again.
func (s *Stream) Free() error {
	return errors.Join(s.tables.memory.Free(), s.device.whenIdle(func() error {
		delete(s.device.streams, s)
		return s.stream.Close()
	}))
}

func (s *Stream) do(f func() error, memories ...*Memory) error {
	return s.device.use(func() error {
		s.mu.Lock()
		defer s.mu.Unlock()
		return f()
	}, memories...)
}

// check panics rather than let a device leave its memory.
func (m *Memory) check(at, bytes int) {
	if at < 0 || bytes > m.Size-at {
		panic(fmt.Sprintf("device: %d bytes at %d are outside a buffer of %d", bytes, at, m.Size))
	}
}

// Upload copies src to dst, from the given byte on.
func (s *Stream) Upload(dst *Memory, at int, src []byte) error {
	if dst.check(at, len(src)); len(src) == 0 {
		return nil
	}
	return s.do(func() error {
		s.borrowed = append(s.borrowed, src)
		s.device.counts.toDevice.Add(int64(len(src)))
		return s.stream.Upload(dst.handle, at, src)
	}, dst)
}

// Download fills dst from src, from the given byte on.
func (s *Stream) Download(dst []byte, src *Memory, at int) error {
	if src.check(at, len(dst)); len(dst) == 0 {
		return nil
	}
	return s.do(func() error {
		s.borrowed = append(s.borrowed, dst)
		s.device.counts.toHost.Add(int64(len(dst)))
		return s.stream.Download(dst, src.handle, at)
	}, src)
}

// Move copies a run of bytes to another that it does not overlap, which may be imported.
func (s *Stream) Move(dst *Memory, to int, src *Memory, from, bytes int) error {
	dst.check(to, bytes)
	src.check(from, bytes)
	return s.do(func() error {
		if dst.origin != allocated {
			s.device.counts.toPeers.Add(int64(bytes))
		}
		return s.stream.Move(dst.handle, to, src.handle, from, bytes)
	}, dst, src)
}

// FollowMain makes later work follow all that the main stream has been given so far.
func (s *Stream) FollowMain() error {
	main := s.device.Main
	return s.do(func() error {
		main.mu.Lock()
		defer main.mu.Unlock()
		return s.stream.After(main.stream)
	})
}

// Sync blocks until the stream's work is done.
func (s *Stream) Sync() error { return s.do(s.sync) }

func (s *Stream) sync() error {
	err := s.stream.Sync()
	clear(s.borrowed)
	s.borrowed, s.launches = s.borrowed[:0], 0
	return err
}
