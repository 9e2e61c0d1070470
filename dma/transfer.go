package dma

import (
	"errors"
	"fmt"
	"io"
	"sync"
	"syscall"

	"github.com/yonder-hpc/yonder/internal/core"
	"github.com/yonder-hpc/yonder/internal/view"
)

// A stage is host memory through which data passes between two other spaces.
type stage [256 << 10]byte

var stages = sync.Pool{New: func() any { return new(stage) }}

// copyInMemory copies between buffers that loads and stores reach.
func copyInMemory(dst, src *buffer) {
	switch {
	case src.size == 0:
	case dst.selection == nil && src.selection == nil:
		view.Move(dst.memory()[dst.offset:], src.memory()[src.offset:][:src.size])
	default:
		to, from := dst.hostView(), src.hostView()
		view.Copy(&to, &from)
	}
}

func (b *buffer) hostView() view.View {
	v := b.view()
	v.Space, v.Bytes = view.Host, b.memory()
	return v
}

// transfer copies between any two buffers. It returns when src is reusable and,
// unless dst is a region, filled. If src is reusable well before, it calls early.
func transfer(r *core.Rank, dst, src *buffer, early func()) error {
	if src.size == 0 {
		return nil
	}
	switch to, from := dst.view(), src.view(); {
	case dst.inMemory() && src.inMemory():
		copyInMemory(dst, src)
		return nil
	case onOneDevice(dst, src):
		return copyOnDevice(step{dst: *dst, src: *src})
	case src.inMemory() && dst.takes(src):
		from = src.hostView()
		return dst.write(&to, &from)
	case dst.inMemory() && src.takes(dst):
		to = dst.hostView()
		return src.read(&to, &from)
	}
	staged := stages.Get().(*stage)
	defer stages.Put(staged)
	for at := 0; at < src.size; at += len(staged) {
		r.Check()
		piece := staged[:min(len(staged), src.size-at)]
		if err := src.load(piece, at); err != nil {
			return err
		}
		if at+len(piece) == src.size {
			early()
		}
		if err := dst.store(at, piece); err != nil {
			return err
		}
	}
	return nil
}

// takes reports whether b can be read into, or written from, host as it lies.
func (b *buffer) takes(host *buffer) bool {
	return b.space != view.File || host.selection == nil || host.selection.layout.Contiguous()
}

// load fills piece with b's bytes from the given one on, counted in index order.
func (b *buffer) load(piece []byte, at int) error { return b.eachCut(piece, at, true) }

// store is the reverse of load.
func (b *buffer) store(at int, piece []byte) error { return b.eachCut(piece, at, false) }

func (b *buffer) eachCut(piece []byte, at int, reading bool) (err error) {
	whole := b.view()
	for len(piece) > 0 && err == nil {
		cut := whole.Cut(at, len(piece))
		host := view.Of(piece[:cut.Size()])
		if reading {
			err = b.read(&host, &cut)
		} else {
			err = b.write(&cut, &host)
		}
		piece, at = piece[host.Elem:], at+host.Elem
	}
	return err
}

// reach returns part of a buffer that is in memory, for a plain copy. The race
// checker would take a put or get to be in order with the rank's others.
func (b *buffer) reach(part view.View) view.View {
	part.Space, part.Bytes = view.Host, b.memory()
	return part
}

// read copies part of b to host memory. With write, it is all that a space provides.
func (b *buffer) read(host, part *view.View) error {
	if b.inMemory() {
		view.Copy(host, new(b.reach(*part)))
		return nil
	}
	switch b.space {
	case view.Segment:
		b.region.GetView(host, b.peer, part)
	case view.File:
		return readFile(b.file, host.Bytes[host.Offset:][:host.Size()], *part)
	case view.Device:
		return b.device.Device.Read(host, b.span(part))
	}
	return nil
}

// write copies host memory to part of b.
func (b *buffer) write(part, host *view.View) error {
	if b.inMemory() {
		view.Copy(new(b.reach(*part)), host)
		return nil
	}
	switch b.space {
	case view.Segment:
		b.region.PutView(b.peer, part, host, nil)
	case view.File:
		return writeFile(b.file.(io.WriterAt), part, host.Bytes[host.Offset:][:host.Size()])
	case view.Device:
		return b.device.Device.Write(host, b.span(part))
	}
	return nil
}

// callBytes is about how much can be read in the time that one call costs.
const callBytes = 4 << 10

// readFile reads the gaps between runs too, where that saves enough calls.
func readFile(f io.ReaderAt, dst []byte, part view.View) error {
	run := part.Run()
	if run == len(dst) {
		return readAt(f, dst, part.Offset)
	}
	if low, high := part.Span(); high-low <= len(stage{}) && high-low <= len(dst)+len(dst)/run*callBytes {
		staged := stages.Get().(*stage)
		defer stages.Put(staged)
		if err := readAt(f, staged[:high-low], low); err != nil {
			return err
		}
		to, from := view.Of(dst), part
		from.Space, from.Bytes, from.Offset = view.Host, staged[:], part.Offset-low
		view.Copy(&to, &from)
		return nil
	}
	half := max(len(dst)/run/2, 1) * run
	for at := 0; at < len(dst); {
		cut := part.Cut(at, min(half, len(dst)-at))
		if err := readFile(f, dst[at:][:cut.Size()], cut); err != nil {
			return err
		}
		at += cut.Size()
	}
	return nil
}

func readAt(f io.ReaderAt, dst []byte, offset int) error {
	n, err := f.ReadAt(dst, int64(offset))
	if n == len(dst) {
		return nil
	}
	if err == nil || errors.Is(err, io.EOF) {
		err = fmt.Errorf("%w: the file is shorter than its buffer", io.ErrUnexpectedEOF)
	}
	return fmt.Errorf("reading %d bytes at offset %d%s: %w", len(dst), offset, nameOf(f), err)
}

// writeFile never touches the gaps between runs, which others may be writing.
func writeFile(f io.WriterAt, part *view.View, src []byte) error {
	run := part.Run()
	for at := 0; at < len(src); at += run {
		offset := part.Cut(at, run).Offset
		n, err := f.WriteAt(src[at:at+run], int64(offset))
		if err == nil && n < run {
			err = io.ErrShortWrite
		} else if errors.Is(err, syscall.EBADF) {
			err = fmt.Errorf("%w: the file is not open for writing", err)
		}
		if err != nil {
			return fmt.Errorf("writing %d bytes at offset %d%s: %w", run, offset, nameOf(f), err)
		}
	}
	return nil
}

func nameOf(file any) string {
	if named, ok := file.(interface{ Name() string }); ok {
		return " of " + named.Name()
	}
	return ""
}
