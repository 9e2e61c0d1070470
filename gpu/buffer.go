package gpu

import (
	"fmt"
	"math"
	"reflect"

	"github.com/yonder-hpc/yonder/internal/core"
	"github.com/yonder-hpc/yonder/internal/device"
	"github.com/yonder-hpc/yonder/internal/view"
)

// A Buffer is elements in a device's memory. T holds no pointers.
type Buffer[T any] device.Handle[device.Memory]

func (b *Buffer[T]) memory() *device.Memory {
	m := (*device.Handle[device.Memory])(b).Unwrap()
	if m == nil {
		panic("gpu: the buffer is nil or the zero value; make one with gpu.Alloc")
	}
	return m
}

func bytesFor[T any](op string, length int) (int, error) {
	switch size := view.SizeOf[T](); {
	case size == 0 || core.HoldsPointers[T]():
		return 0, fmt.Errorf("gpu.%s: the element type %v must have a size and hold no pointers", op, reflect.TypeFor[T]())
	case length < 0 || length > math.MaxInt/2/size:
		return 0, fmt.Errorf("gpu.%s: the length %d is out of range", op, length)
	default:
		return length * size, nil
	}
}

// Alloc returns a buffer of zeros.
func Alloc[T any](d *Device, length int) (*Buffer[T], error) {
	bytes, err := bytesFor[T]("Alloc", length)
	if err != nil {
		return nil, err
	}
	m, err := d.inner().Alloc(bytes)
	if err != nil {
		return nil, err
	}
	return (*Buffer[T])(device.Wrap(m)), nil
}

// Len returns the number of elements.
func (b *Buffer[T]) Len() int { return b.memory().Size / view.SizeOf[T]() }

// Put copies src into the buffer from an offset on, and blocks until it has
// arrived. It panics if src does not fit there.
func (b *Buffer[T]) Put(offset int, src []T) error {
	host, span := b.beside("Put", offset, src)
	return span.Memory.Device.Write(&host, span)
}

// Get copies elements from an offset on, and blocks until dst is filled. It
// panics if there are too few.
func (b *Buffer[T]) Get(dst []T, offset int) error {
	host, span := b.beside("Get", offset, dst)
	return span.Memory.Device.Read(&host, span)
}

func (b *Buffer[T]) beside(op string, offset int, s []T) (view.View, device.Span) {
	if offset < 0 || len(s) > b.Len()-offset {
		panic(fmt.Sprintf("gpu: %s: offset %d with count %d is out of range: the buffer's length is %d", op, offset, len(s), b.Len()))
	}
	host := view.Of(view.AsBytes(s))
	return host, b.memory().Run(offset*view.SizeOf[T](), host.Elem)
}

// Free waits for the device's work and releases the buffer, after which copies
// that use it fail. A second Free does nothing.
func (b *Buffer[T]) Free() error { return b.memory().Free() }

// Pinned is host memory that a device copies to and from at full speed.
type Pinned[T any] struct{ pinned *device.Pinned }

// AllocPinned returns pinned memory, zeroed. T holds no pointers.
func AllocPinned[T any](d *Device, length int) (*Pinned[T], error) {
	bytes, err := bytesFor[T]("AllocPinned", length)
	if err != nil {
		return nil, err
	}
	p, err := d.inner().Pin(bytes)
	if err != nil {
		return nil, err
	}
	return &Pinned[T]{p}, nil
}

// Slice returns the memory. After Free it is an ordinary slice.
func (p *Pinned[T]) Slice() []T { return view.As[T](p.pinned.Bytes) }

// Free waits for the device's work and unpins the memory. A second Free does nothing.
func (p *Pinned[T]) Free() error { return p.pinned.Free() }
