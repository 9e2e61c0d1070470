package dma

import (
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"reflect"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/internal/core"
	"github.com/yonder-hpc/yonder/internal/device"
	"github.com/yonder-hpc/yonder/internal/view"
)

// A Buffer is one side of a transfer: a sequence of elements in a slice, a
// region, a file or a device. T holds no pointers. The zero value is empty.
//
// A buffer is dense until [Buffer.Strided], [Buffer.Section] or
// [Buffer.Increments] selects from it, and only a dense one can be selected
// from. A call that makes no sense gives a buffer that every transfer refuses,
// with the reason that [Buffer.Err] returns.
type Buffer[T any] struct{ buffer }

// A buffer counts in bytes.
type buffer struct {
	space        view.Space
	bytes        []byte       // in Host space
	region       *core.Region // in Segment space
	peer         int
	file         io.ReaderAt // in File space
	offset, size int
	selection    *selection // nil if the buffer is dense and sound
	// In Device space. It also pads: copies of a size that 16 does not divide end in a move that stalls.
	device *device.Memory
}

// A selection is a strided layout, or the reason that a buffer is refused.
type selection struct {
	layout view.View
	err    error
}

// mostBytes keeps sums of offsets, sizes and strides far from overflow.
const mostBytes = math.MaxInt / 32

func refused[T any](format string, args ...any) Buffer[T] {
	return Buffer[T]{buffer{selection: &selection{err: fmt.Errorf(format, args...)}}}
}

func movable[T any]() bool { return view.SizeOf[T]() > 0 && !core.HoldsPointers[T]() }

func immovable[T any]() Buffer[T] {
	return refused[T]("the element type %v must have a size and hold no pointers", reflect.TypeFor[T]())
}

// Slice returns the buffer of all of s.
func Slice[T any](s []T) (b Buffer[T]) {
	b.hold(s) // Slice inlines, so the buffer is built where the caller wants it
	return
}

func (b *Buffer[T]) hold(s []T) {
	if !movable[T]() {
		*b = immovable[T]()
		return
	}
	b.bytes = view.AsBytes(s)
	b.size = len(b.bytes)
}

// Remote returns the buffer of peer's part of a region. The peer may be this
// rank. The region must not be freed while a command uses it.
func Remote[T any](a *yonder.Region[T], peer int) Buffer[T] {
	if a == nil {
		return refused[T]("Remote: the region is nil")
	}
	if !movable[T]() {
		return immovable[T]()
	}
	region := core.RegionOf(a)
	if ranks := region.Rank().Size(); peer < 0 || peer >= ranks {
		return refused[T]("Remote: there is no rank %d; the ranks are 0 to %d", peer, ranks-1)
	}
	return Buffer[T]{buffer{space: view.Segment, region: region, peer: peer, size: a.Len(peer) * view.SizeOf[T]()}}
}

// File returns the buffer of length elements that begin at a byte offset in f,
// in this machine's byte order. To be a destination, f must also be an
// io.WriterAt. Queues call f from several goroutines at once, as both interfaces
// allow. Reading past the end of f is an error that wraps io.ErrUnexpectedEOF.
func File[T any](f io.ReaderAt, offset int64, length int) Buffer[T] {
	switch {
	case f == nil || f == (*os.File)(nil):
		return refused[T]("File: the file is nil")
	case !movable[T]():
		return immovable[T]()
	case offset < 0 || offset > mostBytes:
		return refused[T]("File: the offset %d is out of range", offset)
	case length < 0 || length > mostBytes/view.SizeOf[T]():
		return refused[T]("File: the length %d is out of range", length)
	}
	return Buffer[T]{buffer{space: view.File, file: f, offset: int(offset), size: length * view.SizeOf[T]()}}
}

// Sink is [File] for something that can only be written.
func Sink[T any](w io.WriterAt, offset int64, length int) Buffer[T] {
	if w == nil || w == (*os.File)(nil) {
		return refused[T]("Sink: the writer is nil")
	}
	return File[T](writeOnly{w}, offset, length)
}

type writeOnly struct{ io.WriterAt }

func (writeOnly) ReadAt([]byte, int64) (int, error) { return 0, errors.New("a Sink cannot be read") }

// Len returns the number of elements.
func (b Buffer[T]) Len() int { return b.size / max(view.SizeOf[T](), 1) }

// Err returns the reason that transfers refuse b, if they do.
func (b Buffer[T]) Err() error { return b.err() }

// Sub returns elements low up to, but not including, high.
func (b Buffer[T]) Sub(low, high int) Buffer[T] {
	if b.selection != nil {
		return b.selectedTwice("Sub")
	}
	if low < 0 || high < low || high > b.Len() {
		return refused[T]("Sub: low %d and high %d are out of range for %d elements", low, high, b.Len())
	}
	return Buffer[T]{b.part(low*view.SizeOf[T](), (high-low)*view.SizeOf[T]())}
}

// Bytes returns the same memory as bytes, for transfers that ignore the
// boundaries of elements or join buffers of two types.
func (b Buffer[T]) Bytes() Buffer[byte] { return Buffer[byte](b) }

var errStrided = errors.New("the buffer is strided; it must be dense")

func (b Buffer[T]) selectedTwice(op string) Buffer[T] {
	if b.err() != nil {
		return b
	}
	return refused[T]("%s: %w", op, errStrided)
}

func (b *buffer) err() error {
	if b.selection == nil {
		return nil
	}
	return b.selection.err
}

// part returns some of the bytes of a dense buffer.
func (b *buffer) part(offset, size int) buffer {
	p := *b
	p.offset, p.size = b.offset+offset, size
	return p
}

func (b *buffer) view() view.View {
	if b.selection == nil {
		return view.View{Space: b.space, Bytes: b.bytes, Offset: b.offset, Elem: b.size}
	}
	v := b.selection.layout
	v.Space, v.Bytes = b.space, b.bytes
	return v
}

// inMemory reports whether loads and stores reach b.
func (b *buffer) inMemory() bool {
	return b.space == view.Host || b.space == view.Segment && (b.size == 0 || b.region.Mapped(b.peer))
}

// memory returns the bytes in which a buffer that is in memory lies.
func (b *buffer) memory() []byte {
	if b.space == view.Host {
		return b.bytes
	}
	mem, _ := b.region.Direct(b.peer)
	return mem
}

// owner returns the rank of the whole job that holds b, where r holds all but regions.
func (b *buffer) owner(r *core.Rank) int {
	if b.space == view.Segment {
		return b.region.Rank().WorldID(b.peer)
	}
	return r.Self()
}
