package dma_test

import (
	"bytes"
	"errors"
	"math"
	"testing"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/dma"
	"github.com/yonder-hpc/yonder/internal/testing/dmatest"
	"github.com/yonder-hpc/yonder/internal/view"
)

func TestBadBuffersAreRefusedByField(t *testing.T) {
	b := dma.Slice(make([]float32, 100))
	inc := func(change func(*dma.Increments)) dma.Buffer[float32] {
		i := dma.Increments{Width: 8, InnerCount: 5, OuterCount: 10, InnerStride: 8, OuterStride: 8}
		change(&i)
		return b.Increments(i)
	}
	if err := inc(func(*dma.Increments) {}).Err(); err != nil {
		t.Fatal(err)
	}
	for want, bad := range map[string]dma.Buffer[float32]{
		"low 5 and high 101":    b.Sub(5, 101),
		"low -1":                b.Sub(-1, 3).Sub(0, 0).Strided(0),
		"offset 100 is outside": b.Strided(100, dma.Axis{Count: 1}),
		"axis 0, with Count -1 and Stride 1, has a neg":     b.Strided(0, dma.Axis{Count: -1, Stride: 1}),
		"axis 0, with Count 11 and Stride 10, reaches":      b.Strided(0, dma.Axis{Count: 11, Stride: 10}, dma.Axis{Count: 2, Stride: 1}),
		"Stride -3, reaches element -1":                     b.Strided(5, dma.Axis{Count: 3, Stride: -3}),
		"reaches element 10 of the buffer's 10":             b.Sub(20, 30).Strided(0, dma.Axis{Count: 11, Stride: 1}),
		"Stride 4611686018427387904, overflows":             b.Strided(0, dma.Axis{Count: 5, Stride: 1 << 62}),
		"Stride -9223372036854775808, overflows":            b.Strided(0, dma.Axis{Count: 3, Stride: math.MinInt}),
		"axis 0, with Count 4294967296 and Stride 0, overf": b.Strided(0, dma.Axis{Count: 1 << 32}, dma.Axis{Count: 1 << 32}),
		"9 axes":                               b.Strided(0, make([]dma.Axis, 9)...),
		"must be dense":                        b.Strided(0, dma.Axis{Count: 2, Stride: 2}).Sub(0, 1),
		"on axis 1, the range's High, 11":      b.Section([]int{10, 10}, dma.Range{High: 10}, dma.Range{High: 11}),
		"on axis 0, the range's Low, 10":       b.Section([]int{10}, dma.Range{Low: 10, Step: -1}),
		"the shape has 110 elements":           b.Section([]int{11, 10}, dma.Range{High: 1}, dma.Range{High: 1}),
		"on axis 0 is negative or overflows":   b.Section([]int{1 << 32, 1 << 32}, dma.Range{}, dma.Range{}),
		"2 axes and there are 1 ranges":        b.Section([]int{2, 2}, dma.Range{}),
		"InnerCount 0 is less than 1":          inc(func(i *dma.Increments) { i.InnerCount = 0 }),
		"OuterStride 6 is not a whole":         inc(func(i *dma.Increments) { i.OuterStride = 6 }),
		"OuterCount 11 with OuterStride 8":     inc(func(i *dma.Increments) { i.OuterCount = 11 }),
		"InnerCount 5 with InnerStride -8":     inc(func(i *dma.Increments) { i.InnerStride = -8 }),
		"InnerStride 1099511627776 overflows":  inc(func(i *dma.Increments) { i.InnerCount, i.InnerStride = 1<<40, 1<<40 }),
		"Offset 396 with Width 8":              inc(func(i *dma.Increments) { i.Offset = 396 }),
		"File: the offset -1":                  dma.File[float32](&dmatest.File{}, -1, 1),
		"File: the length 9223372036854775807": dma.File[float32](&dmatest.File{}, 0, math.MaxInt),
		"File: the file is nil":                dma.File[float32](nil, 0, 1),
		"Remote: the region is nil":            dma.Remote[float32](nil, 0),
	} {
		_, err := dma.NewCopy(bad, b)
		dmatest.Says(t, err, "the destination", want)
		_, err = dma.NewGather(b, bad, nil)
		dmatest.Says(t, err, "the source", want)
	}
}

func TestBadDescriptorsAreRefused(t *testing.T) {
	b := dma.Slice(make([]int16, 10))
	refused := func(_ *dma.Descriptor, err error) error { return err }
	for want, err := range map[string]error{
		"has 10 elements and the source 9":     refused(dma.NewCopy(b, b.Sub(0, 9))),
		"no WriteAt":                           refused(dma.NewCopy(dma.File[int16](bytes.NewReader(nil), 0, 10), b)),
		"*int must have a size and hold no":    refused(dma.NewCopy(dma.Slice([]*int{nil}), dma.Slice([]*int{nil}))),
		"entry 1: Offset -1":                   refused(dma.NewGather(b, b, []dma.Entry{{}, {Offset: -1}})),
		"entry 0: Count 9223372036854775807":   refused(dma.NewScatter(b, b, []dma.Entry{{Offset: 1, Count: math.MaxInt}})),
		"entry 1: Count 6 brings the total to": refused(dma.NewGather(b, b, []dma.Entry{{Count: 5}, {Count: 6}})),
		"must be dense":                        refused(dma.NewGather(b, b.Strided(0), nil)),
		"the signal is nil":                    refused(dma.NewNotify(nil, 0)),
	} {
		dmatest.Says(t, err, want)
	}
}

func TestMisuseNamesTheCallAndTheLine(t *testing.T) {
	b := dma.Slice(make([]byte, 8))
	for want, misuse := range map[string]func(*yonder.Rank, *dma.Queue){
		"no tag 64":                    func(_ *yonder.Rank, q *dma.Queue) { dma.Copy(q, b, b, 64) },
		"no tag -1":                    func(_ *yonder.Rank, q *dma.Queue) { _ = q.Wait(-1) },
		"8 elements and the source 7":  func(_ *yonder.Rank, q *dma.Queue) { dma.Copy(q, b, b.Sub(0, 7), 0) },
		"the descriptor is nil":        func(_ *yonder.Rank, q *dma.Queue) { q.Start(nil, 0) },
		"tag 3 is not reserved":        func(_ *yonder.Rank, q *dma.Queue) { q.Release(3) },
		"no list on tag 2 has paused":  func(_ *yonder.Rank, q *dma.Queue) { q.Resume(2) },
		"at least one tag":             func(_ *yonder.Rank, q *dma.Queue) { _, _ = q.WaitAny() },
		"the depth -1":                 func(r *yonder.Rank, _ *dma.Queue) { dma.NewQueue(r, dma.Options{Depth: -1}) },
		"no rank 1; the ranks are 0 t": func(r *yonder.Rank, q *dma.Queue) { dma.Copy(q, b, dma.Remote(yonder.Alloc[byte](r, 8), 1), 0) },
		"has been freed": func(r *yonder.Rank, q *dma.Queue) {
			a := yonder.Alloc[byte](r, 8)
			d := dma.Must(dma.NewCopy(dma.Remote(a, 0), b))
			a.Free()
			q.Start(d, 0)
			_ = q.Wait(0)
		},
	} {
		dmatest.Fails(t, 1, func(r *yonder.Rank) error {
			misuse(r, dma.NewQueue(r, dma.Options{}))
			return nil
		}, "rank 0", want, "refuse_test.go")
	}
}

func aligned(n int) dma.Buffer[byte] { return dma.Slice(view.Align(make([]byte, n+128), 128)[:n]) }

func TestLimitsNameTheRule(t *testing.T) {
	a, b := aligned(1<<20), aligned(1<<20)
	dense := func(to, from, size int) *dma.Descriptor {
		return dma.Must(dma.NewCopy(a.Sub(to, to+size), b.Sub(from, from+size)))
	}
	strided := func(src dma.Buffer[byte]) *dma.Descriptor { return dma.Must(dma.NewCopy(a.Sub(0, src.Len()), src)) }
	rows := func(count, size, pitch int) dma.Buffer[byte] {
		return b.Strided(0, dma.Axis{Count: count, Stride: pitch}, dma.Axis{Count: size, Stride: 1})
	}
	list := func(n, size int) *dma.Descriptor {
		elements := make([]dma.Entry, n)
		for i := range elements {
			elements[i] = dma.Entry{Offset: 32 * i, Count: size}
		}
		return dma.Must(dma.NewGather(a, b, elements))
	}
	loops := func(offset, width, inner, outer, innerStride, outerStride int) *dma.Descriptor {
		return strided(b.Increments(dma.Increments{
			Offset: offset, Width: width, InnerCount: inner, OuterCount: outer, InnerStride: innerStride, OuterStride: outerStride,
		}))
	}
	// A tile of side 8 in a float32 matrix, whose outer stride is 4(side-8+2).
	tile := func(side int) *dma.Descriptor { return loops(0, 8, 4, 8, 8, 4*(side-8+2)) }
	cell, epiphany := dma.Cell(), dma.Epiphany()
	for i, c := range []struct {
		limits *dma.Limits
		d      *dma.Descriptor
		rule   string
	}{
		{cell, dense(16, 32, 16384), ""},
		{cell, dense(4, 20, 4), ""},
		{cell, dense(3, 7, 0), ""},
		{cell, dense(0, 0, 16400), "transfer size"},
		{cell, dense(0, 0, 12), "transfer size"},
		{cell, dense(0, 0, 24), "transfer size"},
		{cell, dense(0, 0, 4*3*1364), ""},              // four rows of an RGB image
		{cell, dense(0, 0, 4*3*1368), "transfer size"}, // and of one a little wider
		{cell, dense(8, 8, 16), "alignment"},
		{cell, dense(4, 8, 4), "alignment"},
		{cell, dense(2, 2, 4), "alignment"},
		{cell, list(2048, 16), ""},
		{cell, list(2049, 16), "list length"},
		{cell, list(2, 8), "alignment"},
		{cell, strided(rows(2048, 32, 64)), ""},
		{cell, strided(rows(2049, 32, 64)), "list length"},
		{cell, strided(rows(4, 32, 72)), "alignment"},
		{cell, dma.Must(dma.NewCopy(rows(2, 16, 32), rows(2, 16, 48))), "list"},
		{cell, dma.NewChain(dense(0, 0, 17), dense(0, 0, 16)), "transfer size"},
		{epiphany, dense(8, 16, 8*65535), ""},
		{epiphany, dense(8, 16, 8*65536), "count field"},
		{epiphany, dense(1, 16, 65536), "count field"},
		{epiphany, loops(1600, 4, 100, 3, -4, -4), ""},
		{epiphany, loops(0, 1, 65536, 1, 1, 1), "count field"},
		{epiphany, loops(0, 1, 1, 65536, 1, 1), "count field"},
		{epiphany, loops(40000, 4, 2, 1, -32768, 0), ""},
		{epiphany, loops(40000, 4, 2, 1, -32772, 0), "stride field"},
		{epiphany, loops(0, 4, 2, 1, 3<<16, 0), ""},
		{epiphany, tile(8196), ""},
		{epiphany, tile(8198), "stride field"},
		{epiphany, loops(0, 3, 2, 2, 3, 3), "width"},
		{epiphany, loops(0, 16, 2, 2, 16, 16), "width"},
		{epiphany, loops(2, 4, 2, 2, 4, 4), "alignment"},
		{epiphany, strided(b.Section([]int{4, 4, 4}, dma.Range{High: 2}, dma.Range{High: 2}, dma.Range{High: 2})), "shape"},
	} {
		err := c.limits.Check(c.d)
		breach, _ := errors.AsType[*dma.LimitError](err)
		if c.rule == "" && err != nil || c.rule != "" && (breach == nil || breach.Rule != c.rule) {
			t.Errorf("case %d: got %v; want the rule %q", i, err, c.rule)
		}
	}

	for want, breach := range map[string]func(*yonder.Rank, *dma.Queue){
		"the Cell's tags rule":          func(_ *yonder.Rank, q *dma.Queue) { q.Start(dense(0, 0, 16), 32) },
		"the Cell's alignment rule":     func(_ *yonder.Rank, q *dma.Queue) { q.Start(dense(1, 0, 16), 31) },
		"the Cell's transfer size rule": func(_ *yonder.Rank, q *dma.Queue) { dma.Copy(q, a, b, 0) },
		"the Cell's queue depth rule":   func(r *yonder.Rank, _ *dma.Queue) { dma.NewQueue(r, dma.Options{Depth: 17, Limits: cell}) },
	} {
		dmatest.Fails(t, 1, func(r *yonder.Rank) error {
			breach(r, dma.NewQueue(r, dma.Options{Limits: cell}))
			return nil
		}, want)
	}
}
