package device

import (
	"cmp"

	"github.com/yonder-hpc/yonder/internal/view"
)

// A stage serves one blocking transfer at a time. Strided data is packed in its
// memory on the device, and crosses to or from its pinned twin in one run.
type stage struct {
	*Stream
	packed *Memory
	pinned *Pinned
}

const stageBytes = 4 << 20

// staged runs f with an idle stage, and waits for what f has given its stream.
func (d *Device) staged(f func(*stage) error) (err error) {
	s := new(stage)
	d.mu.Lock()
	if n := len(d.stages); n > 0 {
		s, d.stages = d.stages[n-1], d.stages[:n-1]
	}
	d.mu.Unlock()
	if s.Stream == nil {
		if s.Stream, err = d.NewStream(); err != nil {
			return err
		}
	}
	err = cmp.Or(f(s), s.Sync())
	d.mu.Lock()
	defer d.mu.Unlock()
	d.stages = append(d.stages, s)
	return err
}

// Copy runs a batch in no order with any stream, and blocks until it is done.
func (d *Device) Copy(b *Batch) error { return d.staged(func(s *stage) error { return s.Copy(b) }) }

// Read copies the spans, one after another, to host memory of their total size.
// It keeps no order with any stream, and blocks until dst is filled.
func (d *Device) Read(dst *view.View, spans ...Span) error { return d.transfer(dst, spans, true) }

// Write is the reverse of Read. The spans do not overlap each other.
func (d *Device) Write(src *view.View, spans ...Span) error { return d.transfer(src, spans, false) }

func (d *Device) transfer(host *view.View, spans []Span, reading bool) error {
	size := host.Size()
	if size == 0 {
		return nil
	}
	return d.staged(func(s *stage) (err error) {
		if len(spans) == 1 && spans[0].Contiguous() && host.Contiguous() {
			if reading {
				return s.Download(host.Bytes[host.Offset:][:size], spans[0].Memory, spans[0].Offset)
			}
			return s.Upload(spans[0].Memory, spans[0].Offset, host.Bytes[host.Offset:][:size])
		}
		if s.packed == nil {
			s.packed, err = d.Alloc(stageBytes)
		}
		if s.pinned == nil && err == nil {
			s.pinned, err = d.Pin(stageBytes)
		}
		rest := remainder{spans: spans}
		for at := 0; at < size && err == nil; {
			batch, bytes := s.nextPiece(&rest, reading)
			if piece := s.pinned.Bytes[:bytes]; !reading {
				view.Pack(piece, host, at)
				err = cmp.Or(s.Upload(s.packed, 0, piece), s.Copy(batch), s.Sync())
			} else if err = cmp.Or(s.Copy(batch), s.Download(piece, s.packed, 0), s.Sync()); err == nil {
				view.Unpack(host, at, piece)
			}
			at += bytes
		}
		return err
	})
}

// A remainder is what is left of some spans.
type remainder struct {
	spans []Span
	done  int // bytes of the first
}

// nextPiece returns the copies that pack or unpack as much as the stage holds.
func (s *stage) nextPiece(rest *remainder, packing bool) (batch *Batch, bytes int) {
	batch = new(Batch)
	for len(rest.spans) > 0 && bytes < stageBytes {
		whole := &rest.spans[0]
		if rest.done == whole.Size() {
			rest.spans, rest.done = rest.spans[1:], 0
			continue
		}
		cut := Span{whole.Memory, whole.Cut(rest.done, stageBytes-bytes)}
		c := Copy{Dst: cut, Src: s.packed.Run(bytes, cut.Size())}
		if packing {
			c.Dst, c.Src = c.Src, c.Dst
		}
		batch.Add(&c)
		rest.done, bytes = rest.done+cut.Size(), bytes+cut.Size()
		if !packing && rest.done < whole.Size() && axesOf(&whole.View).mayRepeat() {
			break // its next cut may have to overwrite this one
		}
	}
	return batch, bytes
}
