package sched

import (
	"fmt"
	"go/token"
	"path/filepath"
	"slices"
)

// A Chain tells how some kernels ran on this rank, for people and for tests.
type Chain struct {
	Kernels      []Placed
	Bytes, Peers int   // that this rank sends for it, and to how many
	Tile         []int // extents, slowest first, or nil if it is not tiled
	Threads      int
	Overlapped   bool // the interior runs while the exchange is in flight
}

// A Placed tells how one kernel of a chain ran.
type Placed struct {
	Pos      token.Pos
	Points   int      // on all ranks
	Program  string   // empty if this rank has no part in it
	Split    []int    // ranks along each axis of the array that places it
	Buffered []string // arrays whose cells are moved to where it runs
	Copied   []string // arrays of which every rank needs all
	OneRank  bool
}

func (p *plan) describe(steps []*step) {
	c := &p.chain
	c.Bytes, c.Peers = p.fetch.Bytes+p.store.Bytes, max(p.fetch.Peers, p.store.Peers)
	main := &p.late
	if c.Overlapped = len(p.early.steps) > 0; c.Overlapped {
		main = &p.early
	}
	if c.Threads = main.threads; main.count != (position{1, 1, 1}) {
		c.Tile = slices.Clone(main.size[:main.wave+1])
		slices.Reverse(c.Tile)
	}
	for _, k := range p.kernels {
		c.Kernels = append(c.Kernels, k.describe())
	}
	for _, s := range steps {
		for entry := s.entry - s.fused; entry <= s.entry; entry++ {
			if c.Kernels[entry].Program = s.program.Describe(); s.fused > 0 {
				c.Kernels[entry].Program += ", fused with its neighbours"
			}
		}
	}
}

func (k *Kernel) describe() Placed {
	placed := Placed{Pos: k.Pos, Points: k.Domain.Size(), OneRank: k.shareAxis == oneRank}
	for i, a := range k.Accesses {
		if i == k.anchor {
			for d := range a.Dims {
				placed.Split = append(placed.Split, k.arrayOf(i).Parts(d))
			}
		}
		if k.buffered[i] && !slices.Contains(placed.Buffered, a.Name) {
			placed.Buffered = append(placed.Buffered, a.Name)
		}
		if k.arrayOf(i).Ranks() > 1 && !k.arrayOf(i).Small() && k.indirect(a.Array) && !slices.Contains(placed.Copied, a.Name) {
			placed.Copied = append(placed.Copied, a.Name)
		}
	}
	return placed
}

// traceName names a chain after its first loop nest.
func (q *Queue) traceName(p *plan) string {
	if p.name == "" {
		p.name = "kernel"
		if i := slices.IndexFunc(p.kernels, func(k *Kernel) bool { return k.Pos.IsValid() }); i >= 0 && q.Position != nil {
			at := q.Position(p.kernels[i].Pos)
			p.name = fmt.Sprintf("kernel %s:%d", filepath.Base(at.Filename), at.Line)
		}
	}
	return p.name
}
