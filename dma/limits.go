package dma

import (
	"fmt"

	"github.com/yonder-hpc/yonder/internal/view"
)

// Limits are the rules of a scratchpad machine, for checking here a program
// that is meant to run there. A zero field sets no rule.
type Limits struct {
	Machine string // for messages
	Tags    int
	Depth   int
	Store   int // bytes in an offload worker's local store

	// These rules are for an engine that moves contiguous runs. A strided copy
	// counts as a list of its runs, whose other side must be consecutive.
	Transfer   int // the most bytes in a run
	ListLength int // the most runs in a list
	// Alignment makes each run a multiple of this size, aligned to it on both
	// sides; or else a smaller power of two, aligned to its own size, and at
	// addresses that are equal modulo Alignment.
	Alignment int

	// These rules are for an engine with two nested loops, as [Increments]
	// describes. A dense copy takes the widest unit that its addresses and size allow.
	Width      int // a unit is a power of two up to this size, and aligned
	CountBits  int // of an unsigned count
	StrideBits int // of a signed stride, which may be shifted left by as many
}

// Cell returns the limits of the Cell Broadband Engine's memory flow controller.
func Cell() *Limits {
	return &Limits{Machine: "Cell", Tags: 32, Depth: 16, Store: 256 << 10, Transfer: 16384, ListLength: 2048, Alignment: 16}
}

// Epiphany returns the limits of an Epiphany core, with a tag for each channel.
func Epiphany() *Limits {
	return &Limits{Machine: "Epiphany", Tags: 2, Depth: 2, Store: 32 << 10, Width: 8, CountBits: 16, StrideBits: 16}
}

// A LimitError is a breach of a rule of [Limits].
type LimitError struct {
	Machine string
	Rule    string // such as "transfer size" or "alignment"
	Detail  string
}

func (e *LimitError) Error() string {
	machine := e.Machine
	if machine == "" {
		machine = "machine"
	}
	return fmt.Sprintf("the %s's %s rule is broken: %s", machine, e.Rule, e.Detail)
}

func (l *Limits) breach(rule, format string, args ...any) error {
	return &LimitError{l.Machine, rule, fmt.Sprintf(format, args...)}
}

func (l *Limits) atMost(rule, what string, value, limit int) error {
	if limit > 0 && value > limit {
		return l.breach(rule, "%s is %d, and the limit is %d", what, value, limit)
	}
	return nil
}

// Check returns an error that wraps a [LimitError] if d breaks a rule. Slices
// are judged by their addresses, and regions and files by their offsets.
func (l *Limits) Check(d *Descriptor) (err error) {
	for i := range d.steps {
		switch s := &d.steps[i]; s.action {
		case doCopy:
			err = l.checkCopy(&s.dst, &s.src)
		case doGather, doScatter:
			err = l.checkList(s, s.list, 0)
		case doSend:
			err = l.checkCopy(&buffer{size: s.src.size}, &s.src)
		case doReceive:
			err = l.checkCopy(&s.dst, &buffer{size: s.dst.size})
		}
		if err != nil && len(d.steps) > 1 {
			return fmt.Errorf("link %d: %w", i, err)
		}
	}
	return err
}

func (l *Limits) checkList(s *step, list []Entry, done int) error {
	if err := l.atMost("list length", "the number of elements", len(list), l.ListLength); err != nil {
		return err
	}
	for i, e := range list {
		dst, src := s.sides(e, done)
		if err := l.checkCopy(&dst, &src); err != nil {
			return fmt.Errorf("list entry %d: %w", i, err)
		}
		done += dst.size
	}
	return nil
}

// addressed returns b's view with an address, or what serves as one, for its offset.
func (b *buffer) addressed() view.View {
	v := b.view()
	v.Offset += view.Address(b.bytes)
	return v
}

func (l *Limits) checkCopy(dst, src *buffer) error {
	if src.size == 0 {
		return nil
	}
	to, from := dst.addressed(), src.addressed()
	if l.Transfer > 0 || l.ListLength > 0 || l.Alignment > 0 {
		if err := l.checkRuns(&to, &from); err != nil {
			return err
		}
	}
	if l.Width > 0 || l.CountBits > 0 || l.StrideBits > 0 {
		return l.checkLoops(&to, &from)
	}
	return nil
}

func (l *Limits) checkRuns(dst, src *view.View) error {
	if !dst.Contiguous() && !src.Contiguous() {
		return l.breach("list", "both sides are strided, and one must be consecutive")
	}
	size, run := src.Size(), min(dst.Run(), src.Run())
	if err := l.atMost("transfer size", "the number of bytes", run, l.Transfer); err != nil {
		return err
	}
	if err := l.atMost("list length", "the number of runs", size/run, l.ListLength); err != nil {
		return err
	}
	if l.Alignment <= 0 {
		return nil
	}
	if run%l.Alignment != 0 && (run > l.Alignment || run&(run-1) != 0) {
		return l.breach("transfer size", "%d bytes are neither a multiple of %d nor a smaller power of two", run, l.Alignment)
	}
	for at := 0; at < size; at += run {
		to, from := dst.Cut(at, run).Offset%l.Alignment, src.Cut(at, run).Offset%l.Alignment
		if to != from || to%min(run, l.Alignment) != 0 {
			return l.breach("alignment", "%d bytes go from an address that is %d modulo %d to one that is %d", run, from, l.Alignment, to)
		}
	}
	return nil
}

func (l *Limits) checkLoops(dst, src *view.View) error {
	if dst.Dims == 0 && src.Dims == 0 {
		either := dst.Offset | src.Offset | src.Elem
		width := min(either&-either, max(l.Width, 1))
		return l.checkCount("the count", src.Elem/width)
	}
	if dst.Dims > 0 && src.Dims > 0 && (dst.Elem != src.Elem || dst.Dims != src.Dims || dst.Shape != src.Shape) {
		return l.breach("shape", "the two sides differ in their counts or width")
	}
	width := dst.Elem
	if dst.Dims == 0 {
		width = src.Elem
	}
	if l.Width > 0 && (width > l.Width || width&(width-1) != 0) {
		return l.breach("width", "a unit of %d bytes is not a power of two up to %d", width, l.Width)
	}
	if err := l.checkSide("destination", dst, width); err != nil {
		return err
	}
	return l.checkSide("source", src, width)
}

func (l *Limits) checkSide(side string, v *view.View, width int) error {
	if v.Dims > 2 {
		return l.breach("shape", "the %s has %d axes, and the limit is 2", side, v.Dims)
	}
	if l.Width > 0 && (v.Offset|v.Strides[0]|v.Strides[1])%width != 0 {
		return l.breach("alignment", "the %s's address and strides are not all multiples of the width, %d", side, width)
	}
	rewind := 0 // how far the inner loop has moved when the outer stride is added
	for d := v.Dims - 1; d >= 0; d-- {
		loop := "inner"
		if d < v.Dims-1 {
			loop = "outer"
		}
		if err := l.checkCount("the "+loop+" count", v.Shape[d]); err != nil {
			return err
		}
		if stride := v.Strides[d] - rewind; v.Shape[d] > 1 && !l.holdsStride(stride) {
			return l.breach("stride field", "the %s's %s stride, %d, does not fit in %d signed bits", side, loop, stride, l.StrideBits)
		}
		rewind = (v.Shape[d] - 1) * v.Strides[d]
	}
	return nil
}

func (l *Limits) checkCount(what string, count int) error {
	if l.CountBits > 0 && count>>l.CountBits != 0 {
		return l.breach("count field", "%s, %d, does not fit in %d bits", what, count, l.CountBits)
	}
	return nil
}

func (l *Limits) holdsStride(stride int) bool {
	bits := l.StrideBits
	fits := func(n int) bool { return n>>(bits-1) == 0 || n>>(bits-1) == -1 }
	return bits <= 0 || fits(stride) || stride>>bits<<bits == stride && fits(stride>>bits)
}
