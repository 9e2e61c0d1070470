package dma

import (
	"fmt"

	"github.com/yonder-hpc/yonder/gpu"
	"github.com/yonder-hpc/yonder/internal/core"
	"github.com/yonder-hpc/yonder/internal/device"
	"github.com/yonder-hpc/yonder/internal/view"
)

// Device returns the buffer of all of b. The device itself packs and unpacks a
// strided selection, so only the selected elements cross to or from the host. A
// device's errors go to the waiter, as a file's do.
func Device[T any](b *gpu.Buffer[T]) Buffer[T] {
	m := (*device.Handle[device.Memory])(b).Unwrap()
	if m == nil {
		return refused[T]("Device: the buffer is nil")
	}
	return Buffer[T]{buffer{space: view.Device, device: m, size: m.Size}}
}

// NewPack describes copying the sections in src, one after another, to consecutive
// places from the start of dst, which is dense and may be longer than they are.
// Sections on one device are packed in one launch, if dst is there or in memory.
func NewPack[T any](dst Buffer[T], src []Buffer[T]) (*Descriptor, error) {
	return newPacking("dma.NewPack", dst, src, true)
}

// NewUnpack is the reverse of [NewPack]. Where sections overlap, an element may
// get its value from any of them.
func NewUnpack[T any](dst []Buffer[T], src Buffer[T]) (*Descriptor, error) {
	return newPacking("dma.NewUnpack", src, dst, false)
}

func newPacking[T any](op string, packed Buffer[T], sections []Buffer[T], packing bool) (*Descriptor, error) {
	if packed.selection != nil {
		return nil, fmt.Errorf("%s: %w", op, packed.selectedTwice("the packed side").Err())
	}
	steps, at := make([]step, len(sections)), 0
	together := len(sections) > 0 && (packed.inMemory() || onOneDevice(&packed.buffer, &sections[0].buffer))
	for i := range sections {
		s, section := &steps[i], &sections[i].buffer
		if s.dst, s.src = *section, packed.part(at, section.size); packing {
			s.dst, s.src = s.src, s.dst
		}
		if err := checkSides(&s.dst, &s.src); err != nil {
			return nil, fmt.Errorf("%s: section %d: %w", op, i, err)
		}
		if at += section.size; at > packed.size {
			return nil, fmt.Errorf("%s: section %d brings the total to %d elements, and the packed side has %d", op, i, at/view.SizeOf[T](), packed.Len())
		}
		together = together && onOneDevice(section, &sections[0].buffer)
	}
	if together {
		steps[0].joined = len(steps) - 1
	}
	return describe(steps...), nil
}

func onOneDevice(a, b *buffer) bool {
	return a.device != nil && b.device != nil && a.device.Device == b.device.Device
}

func (b *buffer) span(part *view.View) device.Span { return device.Span{Memory: b.device, View: *part} }

func (b *buffer) wholeSpan() device.Span { return device.Span{Memory: b.device, View: b.view()} }

// copyOnDevice makes copies whose sides are all on one device.
func copyOnDevice(steps ...step) error {
	var batch device.Batch
	for i := range steps {
		batch.Add(&device.Copy{Dst: steps[i].dst.wholeSpan(), Src: steps[i].src.wholeSpan()})
	}
	return steps[0].dst.device.Device.Copy(&batch)
}

// runJoined runs the steps of a NewPack or NewUnpack as one. The race checker, if
// it is watching, has been told of only the first.
func runJoined(steps []step, checked bool) error {
	for i := 1; checked && i < len(steps); i++ {
		progress{}.touch(&steps[i], true, true)
	}
	first := &steps[0]
	if onOneDevice(&first.dst, &first.src) {
		return copyOnDevice(steps...)
	}
	packing, packed := first.dst.inMemory(), first.src.part(0, 0)
	if packing {
		packed = first.dst.part(0, 0)
	}
	spans := make([]device.Span, len(steps))
	for i := range steps {
		if spans[i] = steps[i].dst.wholeSpan(); packing {
			spans[i] = steps[i].src.wholeSpan()
		}
		packed.size += steps[i].src.size
	}
	if packed.size == 0 {
		return nil
	}
	host := packed.hostView()
	if packing {
		return spans[0].Memory.Device.Read(&host, spans...)
	}
	return spans[0].Memory.Device.Write(&host, spans...)
}

// streamDevice sends or receives a device's buffer by way of a stage, since a
// packet is too small to be worth a transfer of its own.
func streamDevice(r *core.Rank, s *step) (err error) {
	staged := stages.Get().(*stage)
	defer stages.Put(staged)
	size := max(s.dst.size, s.src.size)
	for at := 0; at < size && err == nil; at += len(staged) {
		r.Check()
		piece := staged[:min(len(staged), size-at)]
		host := buffer{bytes: piece, size: len(piece)}
		if s.action == doSend {
			if err = s.src.load(piece, at); err == nil {
				err = s.port.send(&host)
			}
		} else if err = s.port.receive(&host); err == nil {
			err = s.dst.store(at, piece)
		}
	}
	return err
}
