package dma_test

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/dma"
	"github.com/yonder-hpc/yonder/internal/testing/boundtest"
	"github.com/yonder-hpc/yonder/internal/testing/dmatest"
	"github.com/yonder-hpc/yonder/internal/view"
)

const (
	fuzzedLength = 60      // elements between the sentinels
	mostModelled = 1 << 12 // elements; a longer selection is checked but not run
)

// A script reads a test's choices from fuzzed bytes, and zeros after them.
type script []byte

func (s *script) choice(n int) int {
	if len(*s) == 0 {
		return 0
	}
	first := int((*s)[0])
	*s = (*s)[1:]
	return first % n
}

// number is mostly small, and otherwise near an integer at which arithmetic overflows.
func (s *script) number() int {
	switch n := s.choice(256); {
	case n < 140:
		return n % 7
	case n < 220:
		return n - 156
	case n < 238:
		return []int{1, -1}[n%2]<<s.choice(64) + s.choice(5) - 2
	default:
		return []int{math.MaxInt, math.MinInt}[n%2]/(1+s.choice(100)) + s.choice(5) - 2
	}
}

// An exactAxis counts without overflow, and strides in bytes.
type exactAxis struct{ count, stride *big.Int }

func product(factors ...int) *big.Int {
	p := big.NewInt(1)
	for _, factor := range factors {
		p.Mul(p, big.NewInt(int64(factor)))
	}
	return p
}

// A selected is a buffer beside the bytes of its memory that it should mean, in order.
type selected[T any] struct {
	dma.Buffer[T]
	bytes []int
	long  bool // too long to list
}

// narrow checks that got selects runs of width bytes from within s, or is
// refused. If mustAccept, it may not be refused without cause.
func (s selected[T]) narrow(got dma.Buffer[T], offset, width *big.Int, axes []exactAxis, mustAccept bool) (selected[T], error) {
	low, high, size := new(big.Int).Set(offset), new(big.Int).Add(offset, width), new(big.Int).Set(width)
	sound := width.Sign() >= 0
	for _, a := range axes {
		sound = sound && a.count.Sign() >= 0
		size.Mul(size, a.count)
		if reach := new(big.Int).Mul(a.stride, new(big.Int).Sub(a.count, product())); reach.Sign() < 0 {
			low.Add(low, reach)
		} else {
			high.Add(high, reach)
		}
	}
	sound = sound && (size.Sign() == 0 || low.Sign() >= 0 && high.Cmp(product(len(s.bytes))) <= 0)
	out := selected[T]{Buffer: got, long: size.Cmp(product(mostModelled, view.SizeOf[T]())) > 0}
	switch {
	case got.Err() != nil && sound && mustAccept && !out.long:
		return out, fmt.Errorf("a sound selection was refused: %w", got.Err())
	case got.Err() != nil:
		return out, nil
	case !sound || size.Cmp(product(got.Len(), view.SizeOf[T]())) != 0:
		return out, fmt.Errorf("%v bytes from %v to %v of %d were accepted as %d elements", size, low, high, len(s.bytes), got.Len())
	case out.long || size.Sign() == 0:
		return out, nil
	}
	offsets := []int{int(offset.Int64())}
	for _, a := range append(axes, exactAxis{width, product()}) {
		offsets = expand(offsets, int(a.count.Int64()), func(i int) int { return i * int(a.stride.Int64()) })
	}
	for _, at := range offsets {
		out.bytes = append(out.bytes, s.bytes[at])
	}
	return out, nil
}

func (s selected[T]) sub(low, high int) (selected[T], error) {
	elem := view.SizeOf[T]()
	return s.narrow(s.Sub(low, high), product(low, elem), new(big.Int).Sub(product(high, elem), product(low, elem)), nil, low < high)
}

func (s selected[T]) strided(in *script) (selected[T], error) {
	elem, offset := view.SizeOf[T](), in.number()
	var axes []dma.Axis
	var exact []exactAxis
	for range in.choice(dma.MaxAxes + 2) {
		a := dma.Axis{Count: in.number(), Stride: in.number()}
		axes, exact = append(axes, a), append(exact, exactAxis{product(a.Count), product(a.Stride, elem)})
	}
	return s.narrow(s.Strided(offset, axes...), product(offset, elem), product(elem), exact, len(axes) <= dma.MaxAxes)
}

func (s selected[T]) section(in *script) (selected[T], error) {
	dims, elem := in.choice(dma.MaxAxes+2), view.SizeOf[T]()
	shape, ranges, exact := make([]int, dims), make([]dma.Range, dims), make([]exactAxis, dims)
	offset, pitch := product(0), product(elem)
	for d := dims - 1; d >= 0; d-- {
		shape[d], ranges[d] = in.number(), dma.Range{Low: in.number(), High: in.number(), Step: in.number()}
		step := product(ranges[d].Step)
		if step.Sign() == 0 {
			step = product(1)
		}
		count, span := product(0), new(big.Int).Sub(product(ranges[d].High), product(ranges[d].Low))
		if span.Sign() == step.Sign() {
			count.Quo(span.Sub(span, product(step.Sign())), step).Add(count, product(1))
		}
		exact[d] = exactAxis{count, step.Mul(step, pitch)}
		offset.Add(offset, new(big.Int).Mul(pitch, product(ranges[d].Low)))
		pitch.Mul(pitch, product(shape[d]))
	}
	return s.narrow(s.Section(shape, ranges...), offset, product(elem), exact, false)
}

func (s selected[T]) increments(in *script) (selected[T], error) {
	unit := []int{view.SizeOf[T](), 1}[in.choice(2)]
	inc := dma.Increments{
		Offset: unit * in.number(), Width: unit * in.number(), InnerCount: in.number(), OuterCount: in.number(),
		InnerStride: unit * in.number(), OuterStride: unit * in.number(),
	}
	pitch := product(inc.InnerCount, inc.InnerStride)
	pitch.Sub(pitch, product(inc.InnerStride)).Add(pitch, product(inc.OuterStride))
	exact := []exactAxis{{product(inc.OuterCount), pitch}, {product(inc.InnerCount), product(inc.InnerStride)}}
	return s.narrow(s.Increments(inc), product(inc.Offset), product(inc.Width), exact, false)
}

// pick selects from a dense buffer in any way.
func (s selected[T]) pick(in *script) (selected[T], error) {
	switch in.choice(5) {
	case 0:
		return s.strided(in)
	case 1:
		return s.section(in)
	case 2:
		return s.increments(in)
	case 3:
		part, err := s.sub(in.number(), in.number())
		if err != nil || part.Err() != nil {
			return part, err
		}
		return part.pick(in)
	}
	return s, nil
}

// guarded returns numbered memory in a slice, a region or a file, and all of it but its ends.
func guarded[T any](r *yonder.Rank, in *script, first byte) (memory []byte, inner selected[T], err error) {
	const length = fuzzedLength + 2*guard
	cells := make([]T, length)
	switch in.choice(3) {
	case 0:
		inner.Buffer = dma.Slice(cells)
	case 1:
		region := yonder.Alloc[T](r, length)
		cells, inner.Buffer = region.Local(), dma.Remote(region, 0)
	case 2:
		inner.Buffer = dma.File[T](&dmatest.File{Data: view.AsBytes(cells)}, 0, length)
	}
	memory = view.AsBytes(cells)
	copy(memory, dmatest.Ramp(len(memory), first))
	inner.bytes = dmatest.Ramp(len(memory), 0)
	inner, err = inner.sub(guard, guard+fuzzedLength)
	return memory, inner, err
}

// A fuzzedTransfer pairs the bytes that a descriptor writes with those that it reads.
type fuzzedTransfer struct {
	*dma.Descriptor // nil if it was refused
	many, one       []int
	long            bool
}

// listed describes a gather from many into one, or the reverse.
func listed[T any](in *script, many, one selected[T], outward bool) (t fuzzedTransfer, err error) {
	var list []dma.Entry
	for range in.choice(6) {
		list = append(list, dma.Entry{Offset: in.number(), Count: in.number()})
	}
	if outward {
		t.Descriptor, _ = dma.NewScatter(many.Buffer, one.Buffer, list)
	} else {
		t.Descriptor, _ = dma.NewGather(one.Buffer, many.Buffer, list)
	}
	for i := 0; i < len(list) && t.Descriptor != nil; i++ {
		run, err := many.sub(list[i].Offset, list[i].Offset+list[i].Count)
		if err = errors.Join(err, run.Err()); err != nil {
			return t, fmt.Errorf("the list %v was accepted: %w", list, err)
		}
		t.many = append(t.many, run.bytes...)
	}
	t.one = one.bytes
	return t, nil
}

// packed describes packing sections of many into one, or the reverse.
func packed[T any](in *script, many, one selected[T], outward bool) (t fuzzedTransfer, err error) {
	var sections []dma.Buffer[T]
	for range in.choice(4) {
		section, err := many.pick(in)
		if err != nil {
			return t, err
		}
		sections, t.many, t.long = append(sections, section.Buffer), append(t.many, section.bytes...), t.long || section.long
	}
	if outward {
		t.Descriptor, _ = dma.NewUnpack(sections, one.Buffer)
	} else {
		t.Descriptor, _ = dma.NewPack(one.Buffer, sections)
	}
	if t.one = one.bytes; t.Descriptor != nil && t.long && !one.long {
		return t, errors.New("sections longer than the packed side were accepted")
	}
	return t, nil
}

// copied describes a copy between a selection of many and one, which is cut to its length if it can be.
func copied[T any](in *script, many, one selected[T], outward bool) (t fuzzedTransfer, err error) {
	if many, err = many.pick(in); err != nil {
		return t, err
	}
	if one.Sub(0, many.Len()).Err() == nil {
		if one, err = one.sub(0, many.Len()); err != nil {
			return t, err
		}
	}
	t = fuzzedTransfer{many: many.bytes, one: one.bytes, long: many.long}
	if outward {
		t.Descriptor, _ = dma.NewCopy(many.Buffer, one.Buffer)
	} else {
		t.Descriptor, _ = dma.NewCopy(one.Buffer, many.Buffer)
	}
	if sound := many.Err() == nil && one.Err() == nil && many.Len() == one.Len(); sound != (t.Descriptor != nil) {
		return t, fmt.Errorf("a copy between %d and %d elements, with the errors %v and %v, gave %v", many.Len(), one.Len(), many.Err(), one.Err(), t.Descriptor) //nolint:errorlint // they may be nil
	}
	return t, nil
}

func checkFuzzedLimits(in *script, t fuzzedTransfer) error {
	all := []*dma.Limits{dma.Cell(), dma.Epiphany()}
	if !t.long { // with no bound on lists, each run is looked at
		all = append(all, &dma.Limits{
			Transfer: in.number(), ListLength: in.number(), Alignment: in.number(),
			Width: in.number(), CountBits: in.number(), StrideBits: in.number(),
		})
	}
	for _, limits := range all {
		err := limits.Check(t.Descriptor)
		if _, breach := errors.AsType[*dma.LimitError](err); err != nil && !breach {
			return fmt.Errorf("%+v gave an error that names no rule: %w", limits, err)
		}
	}
	return nil
}

func runScript[T any](r *yonder.Rank, in *script) error {
	manyMemory, many, manyErr := guarded[T](r, in, 0)
	oneMemory, one, oneErr := guarded[T](r, in, 101)
	one, err := one.pick(in)
	if err := errors.Join(manyErr, oneErr, err); err != nil {
		return err
	}
	describers := []func(*script, selected[T], selected[T], bool) (fuzzedTransfer, error){copied[T], listed[T], packed[T]}
	describe, outward := describers[in.choice(3)], in.choice(2) == 1
	t, err := describe(in, many, one, outward)
	if err != nil || t.Descriptor == nil {
		return err
	}
	if err := checkFuzzedLimits(in, t); err != nil || t.long {
		return err
	}
	if len(t.many) > len(t.one) {
		return fmt.Errorf("%d bytes were accepted for a side of %d", len(t.many), len(t.one))
	}
	wantMany, wantOne := slices.Clone(manyMemory), slices.Clone(oneMemory)
	for i, at := range t.many {
		if outward {
			wantMany[at] = wantOne[t.one[i]]
		} else {
			wantOne[t.one[i]] = wantMany[at]
		}
	}
	q := dma.NewQueue(r, dma.Options{})
	q.Start(t.Descriptor, 0)
	err = q.Wait(0)
	return errors.Join(err, dmatest.Same("the selected side", manyMemory, wantMany), dmatest.Same("the other side", oneMemory, wantOne))
}

// A descriptor is refused, or moves exactly the bytes that exact arithmetic says.
func FuzzDescriptor(f *testing.F) {
	random := rand.New(rand.NewPCG(1, 1))
	for seed := range 180 {
		data := []byte{byte(seed), byte(seed / 3), byte(seed / 9), 4, byte(seed / 2), byte(seed / 6), byte(seed / 18), 1, 1}
		for range 24 {
			data = append(data, byte(random.IntN([]int{4, 256}[seed%2])))
		}
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		boundtest.Allocation(t, 32<<20)
		in := script(data[:min(len(data), 512)])
		run := []func(*yonder.Rank, *script) error{runScript[byte], runScript[[3]byte], runScript[uint64]}[in.choice(3)]
		dmatest.Once(t, 1, func(r *yonder.Rank) error { return run(r, &in) })
	})
}
