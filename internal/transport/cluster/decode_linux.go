package cluster

import (
	"errors"
	"fmt"

	"github.com/yonder-hpc/yonder/internal/transport"
	"github.com/yonder-hpc/yonder/internal/view"
)

// Origins check their operations, so these checks fail only if a message was
// damaged, or came from another program. That ends the job with a report, and
// nothing outside a segment is touched.

// readHeader returns the header of a message in a buffer, and the message.
func (e *engine) readHeader(buffer []byte) (h *header, frame []byte, err error) {
	h = view.At[header](buffer, 0)
	if h.kind > noticeFrame || h.source < 0 || int(h.source) >= e.Size() || int(h.length) < headerBytes || int(h.length) > len(buffer) {
		return nil, nil, fmt.Errorf("its header is %+v", *h)
	}
	return h, buffer[:h.length], nil
}

// readRecord returns the record that starts b.
func readRecord(b []byte) (*record, error) {
	if len(b) < recordBytes {
		return nil, errors.New("it ends in the middle of a record")
	}
	r := view.At[record](b, 0)
	if !r.wellFormed() || r.size() > len(b) {
		return nil, fmt.Errorf("it has the record %+v in %d bytes", *r, len(b))
	}
	return r, nil
}

func (r *record) wellFormed() bool {
	flag := func(b *bool) byte { return view.BytesOf(b)[0] }
	if flag(&r.apart)|flag(&r.answer)|flag(&r.reply)|flag(&r.refused)|flag(&r.atomic.Narrow) > 1 ||
		r.dims > view.MaxDims || r.atomic.Verb > transport.Xor || min(r.at, r.bytes, r.elem) < 0 ||
		r.atomic.Tally != 0 && (r.atomic.Tally < 0 || r.atomic.Tally%8 != 0 || r.kind == transport.Accumulate) {
		return false
	}
	if r.apart {
		return r.movesData() && r.kind != transport.Accumulate && r.dims == 0 && r.bytes > 0 && r.bytes <= payloadBytes
	}
	if r.kind == transport.Accumulate && (r.dims != 0 || (r.offset|r.bytes)&(r.wordBytes()-1) != 0 || r.elem != r.bytes) {
		return false
	}
	return r.kind <= transport.Allocate && r.bytes <= frameBytes-headerBytes-recordBytes
}

func (r *record) movesData() bool {
	return r.kind == transport.Put || r.kind == transport.Get || r.kind == transport.Accumulate
}

func (r *record) wordBytes() int {
	if r.atomic.Narrow {
		return 4
	}
	return 8
}

// resolve fills in a record's command, and checks it against this rank's segments.
func (e *engine) resolve(c *transport.Command, r *record, axes []int) (err error) {
	c.Kind, c.Atomic = r.kind, r.atomic
	c.Remote = view.Strided(nil, r.offset, r.elem, axes[:r.dims], axes[r.dims:])
	c.Remote.Handle = uint64(r.key)
	if r.movesData() && r.bytes == 0 && r.kind == transport.Accumulate {
		c.Remote.Offset = 0 // an empty view lies anywhere
	}
	if r.movesData() {
		if c.Remote.Bytes, err = e.Map(e.rank, r.key); err != nil {
			return err
		}
		if err := c.Remote.Check(len(c.Remote.Bytes)); err != nil {
			return err
		}
		if size := c.Remote.Size(); r.at > size-r.bytes {
			return fmt.Errorf("%d bytes from byte %d are not in a view of %d", r.bytes, r.at, size)
		}
	}
	if r.atomic.Verb == transport.None || r.kind == transport.Accumulate {
		return nil
	}
	words, err := e.Map(e.rank, r.atomic.Key)
	if at := r.atomic.Offset; err == nil && (at < 0 || at > len(words)-r.wordBytes()-int(r.atomic.Tally) || at&(r.wordBytes()-1) != 0) {
		err = fmt.Errorf("byte %d is not the start of a word in a segment of %d", at, len(words))
	}
	return err
}

// garbled fails the job for a message that makes no sense.
func (e *engine) garbled(err error) {
	e.fail(fmt.Sprintf("%s cannot read a message, as %v; do all ranks run the same program?", e.name(e.rank), err))
}
