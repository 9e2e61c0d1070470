package main

import (
	"errors"
	"math/bits"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/dma"
	"github.com/yonder-hpc/yonder/offload"
)

// An audit sums up one rank's stretch of a file.
type audit struct {
	count       int
	digest      uint64 // the same for any order of the records
	first, last uint64
	ascends     bool
}

// add does nothing to a nil audit.
func (a *audit) add(records []record) {
	if a == nil {
		return
	}
	for _, r := range records {
		high, low := bits.Mul64(r.key^0x9e3779b97f4a7c15, r.value^0xbf58476d1ce4e5b9)
		a.join(audit{count: 1, digest: high ^ low, first: r.key, last: r.key})
	}
}

func (a *audit) join(next audit) {
	switch {
	case a.count == 0:
		*a = next
	case next.count > 0:
		a.ascends = a.ascends || next.ascends || next.first > a.last
		a.count, a.digest, a.last = a.count+next.count, a.digest+next.digest, next.last
	}
}

// read adds this rank's share of a file.
func (a *audit) read(w *offload.Worker, file dma.Buffer[record]) error {
	part := file.Sub(w.Rank().Share(file.Len()))
	tiles := offload.NewPipeline(w, offload.Chunks(part.Len(), min(w.Available()/4/recordBytes, 1<<15)))
	in := offload.Input(tiles, part)
	return tiles.Run(func(offload.Tile) error {
		a.add(in.Data())
		return nil
	})
}

// judge checks that the output is a descending permutation of the input. It is collective.
func judge(r *yonder.Rank, input, output audit) error {
	all := make([]audit, 2*r.Size())
	yonder.AllGather(r, all, []audit{input, output})
	var whole [2]audit
	for i, a := range all {
		whole[i%2].join(a)
	}
	switch {
	case whole[0].count != whole[1].count || whole[0].digest != whole[1].digest:
		return errors.New("the output's records are not the input's")
	case whole[1].ascends:
		return errors.New("the output is out of order")
	}
	return nil
}
