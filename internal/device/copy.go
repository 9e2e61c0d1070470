package device

import (
	"cmp"
	_ "embed"
	"fmt"
	"slices"

	"github.com/yonder-hpc/yonder/internal/elem"
	"github.com/yonder-hpc/yonder/internal/view"
)

// A Span is what a view selects of some memory.
type Span struct {
	Memory *Memory
	view.View
}

// Run returns the span of some consecutive bytes.
func (m *Memory) Run(at, bytes int) Span {
	return Span{m, view.View{Space: view.Device, Offset: at, Elem: bytes}}
}

// A Copy is between spans of one size on one device, each taken in index order.
// A destination that selects a byte twice keeps the later value.
type Copy struct {
	Dst, Src Span
	Add      elem.Type // if valid, the source's numbers are added to the destination's
}

//go:embed copy.cl
var copySource string

const (
	memoriesPerLaunch = 16
	maxAxes           = view.MaxDims + 1 // an element's bytes make one more
	sideWords         = 3 + 2*maxAxes
	widestUnit        = 16
	unitsPerThread    = 4

	addIntegers, addFloats = 1, 2
)

// A Batch is copies that run at once, in one launch for each sixteen memories.
// None writes what another touches. It can be run any number of times.
type Batch struct{ launches []launch }

type launch struct {
	memories    []*Memory
	firstGroups []int64 // of each copy, and then the number of groups
	records     []int64
	words       []int64
}

// Add adds a copy. It panics rather than let the device leave its memory.
func (b *Batch) Add(c *Copy) {
	for _, span := range []*Span{&c.Dst, &c.Src} {
		if err := span.Check(span.Memory.Size); err != nil || c.Dst.Size() != c.Src.Size() {
			panic(fmt.Sprintf("device: a copy of %d bytes into %d: %v", c.Src.Size(), c.Dst.Size(), err))
		}
	}
	if c.Src.Size() == 0 {
		return
	}
	if n := len(b.launches); n == 0 || !b.launches[n-1].fits(c) {
		b.launches = append(b.launches, launch{firstGroups: []int64{0}})
	}
	b.launches[len(b.launches)-1].add(c)
}

func (l *launch) fits(c *Copy) bool {
	memories := len(l.memories)
	for _, m := range []*Memory{c.Dst.Memory, c.Src.Memory} {
		if !slices.Contains(l.memories, m) {
			memories++
		}
	}
	return memories <= memoriesPerLaunch && l.firstGroups[len(l.firstGroups)-1] < int64(MaxGroups[0]/2)
}

func (l *launch) add(c *Copy) {
	dst, src := axesOf(&c.Dst.View), axesOf(&c.Src.View)
	unit, adding := min(dst.alignment(c.Dst.Offset), src.alignment(c.Src.Offset)), 0
	if c.Add.IsFloat() {
		unit, adding = c.Add.Size(), addFloats
	} else if c.Add != elem.Invalid {
		unit, adding = c.Add.Size(), addIntegers
	}
	units := c.Src.Size() / unit
	groups, inOrder := min(units/(256*unitsPerThread)+1, MaxGroups[0]/64), 0
	if dst.mayRepeat() {
		groups, inOrder = 1, 1
	}
	l.firstGroups = append(l.firstGroups, l.firstGroups[len(l.firstGroups)-1]+int64(groups))
	l.records = append(l.records, int64(units), int64(unit), int64(adding), int64(inOrder))
	l.addSide(&c.Dst, dst, unit)
	l.addSide(&c.Src, src, unit)
}

func (l *launch) addSide(span *Span, loops axes, unit int) {
	if !slices.Contains(l.memories, span.Memory) {
		l.memories = append(l.memories, span.Memory)
	}
	if loops[0] = (axis{loops[0].count / unit, unit}); loops[0].count == 1 && len(loops) > 1 {
		loops = loops[1:]
	}
	side := [sideWords]int64{int64(slices.Index(l.memories, span.Memory)), int64(span.Offset), int64(len(loops))}
	for d, a := range loops {
		side[3+2*d], side[4+2*d] = int64(a.count), int64(a.stride)
	}
	l.records = append(l.records, side[:]...)
}

type axis struct{ count, stride int }

// axes are the fewest loops that visit a view's bytes, innermost first. The
// first is over consecutive bytes.
type axes []axis

func axesOf(v *view.View) axes {
	loops := axes{{v.Elem, 1}}
	for d := v.Dims - 1; d >= 0; d-- {
		switch inner := &loops[len(loops)-1]; {
		case v.Shape[d] == 1:
		case v.Strides[d] == inner.count*inner.stride:
			inner.count *= v.Shape[d]
		default:
			loops = append(loops, axis{v.Shape[d], v.Strides[d]})
		}
	}
	return loops
}

// alignment returns the widest unit in which the bytes can be moved.
func (loops axes) alignment(offset int) int {
	either := widestUnit | offset | loops[0].count
	for _, a := range loops[1:] {
		either |= a.stride
	}
	return either & -either
}

// mayRepeat reports whether some stride fails to clear the shorter ones' reach.
func (loops axes) mayRepeat() bool {
	size := func(a axis) int { return max(a.stride, -a.stride) }
	reach := 1
	for _, a := range slices.SortedFunc(slices.Values(loops), func(a, b axis) int { return cmp.Compare(size(a), size(b)) }) {
		if a.count > 1 && size(a) < reach {
			return true
		}
		reach += (a.count - 1) * size(a)
	}
	return false
}

// Copy runs a batch, which is not added to afterwards.
func (s *Stream) Copy(b *Batch) (err error) {
	d := s.device
	k := d.copier.Load()
	if k == nil && len(b.launches) > 0 {
		constants := fmt.Sprintf("enum { SIDE_WORDS = %d, INTEGERS = %d, FLOATS = %d };\n", sideWords, addIntegers, addFloats)
		if k, err = d.Build(constants+copySource, memoriesPerLaunch, AnyWords); err != nil {
			return err
		}
		d.copier.Store(k)
	}
	for i := range b.launches {
		l := &b.launches[i]
		copies := len(l.firstGroups) - 1
		if l.words == nil {
			l.words = slices.Concat([]int64{int64(copies)}, l.firstGroups, l.records)
			l.memories = append(l.memories, slices.Repeat(l.memories[:1], memoriesPerLaunch-len(l.memories))...)
		}
		if err := s.Launch(k, [3]int{int(l.firstGroups[copies]), 1, 1}, l.memories, l.words); err != nil {
			return err
		}
	}
	return nil
}
