package vector

import (
	"math"
	"slices"

	"github.com/yonder-hpc/yonder/internal/box"
	"github.com/yonder-hpc/yonder/internal/kernel/engine"
	"github.com/yonder-hpc/yonder/internal/kernel/native"
	"github.com/yonder-hpc/yonder/internal/view"
)

// startPrefetch has the code go on with a worker's prefetching.
func (f *function) startPrefetch(p *engine.Prefetch, slots []uint64) {
	idle := uint64(native.Address(f.constants))
	if p.PerPoint == 0 || f.prefetches == 0 {
		slots[aheadSlot/8], slots[aheadStepSlot/8], slots[aheadEndSlot/8], slots[aheadGapSlot/8] = idle, 0, math.MaxUint64, 0
		return
	}
	if len(p.Runs) > 0 {
		p.Bounds, p.Next = p.Bounds[:0], 0
		for _, run := range p.Runs {
			start := uint64(native.Address(run))
			gap := uint64(len(run) / f.partsOfRun())
			p.Bounds = append(p.Bounds, start, start+gap, gap)
		}
		// The last run never ends. It goes on from the one before, which does no harm.
		p.Bounds, p.Runs = append(p.Bounds, p.Bounds[len(p.Bounds)-2], math.MaxUint64, 0), p.Runs[:0]
	}
	slots[aheadSlot/8], slots[aheadEndSlot/8], slots[aheadGapSlot/8] = p.Bounds[p.Next], p.Bounds[p.Next+1], p.Bounds[p.Next+2]
	slots[aheadRunSlot/8] = uint64(native.Address(view.AsBytes(p.Bounds[p.Next:])))
	slots[aheadStepSlot/8] = uint64(min(p.PerPoint*float64(f.turns*f.lanes*f.block.size())/float64(f.prefetches)+1, cacheLine))
	if slots[aheadEndSlot/8] == math.MaxUint64 {
		p.PerPoint = 0
		f.startPrefetch(p, slots)
	}
}

// pausePrefetch notes how far the code got.
func (f *function) pausePrefetch(p *engine.Prefetch, slots []uint64) {
	if slots[aheadStepSlot/8] != 0 {
		p.Next = int(slots[aheadRunSlot/8]-uint64(native.Address(view.AsBytes(p.Bounds)))) / 8
		p.Bounds[p.Next] = slots[aheadSlot/8]
	}
}

// prefetchesPerPass is enough for a chain that uses each line some three times.
func (f *function) prefetchesPerPass() int {
	bytes := 0
	for _, s := range f.sites {
		if s.leads {
			bytes += f.streams[s.stream].steps[f.Lane()] * f.turns * f.lanes * f.block.size()
		}
	}
	return min(box.CeilDiv(bytes, 3*cacheLine), 16)
}

// partsOfRun is how many parts of a run are fetched side by side. The processor's
// own prefetcher then runs ahead of each. Many arrays make runs too short to cut.
func (f *function) partsOfRun() int {
	if f.prefetches > 4 {
		return 1
	}
	return f.prefetches
}

// prefetchesOfTurn shares a pass's prefetches among the turns that cover one cache line.
func prefetchesOfTurn(code []instr, turn, turns int) []instr {
	code = slices.Clone(code)
	seen := 0
	for v := range code {
		if code[v].op != prefetch {
			continue
		}
		if seen++; seen%turns != turn {
			code[v] = instr{}
		}
	}
	return code
}

// lookAhead returns how many bytes ahead of itself a stream prefetches. On short
// rows it is whole rows, which skips their padding and misses none of their lines.
func (w *lowerer) lookAhead(stream int) int {
	leads := 0
	for _, s := range w.sites {
		if s.leads {
			leads++
		}
	}
	// Many streams each go slowly, and share the requests that a core can have open.
	enough := min(max(4096/leads/cacheLine, 4), 16) * cacheLine
	if step := w.streams[stream].steps[w.Row()] * w.block.rows; step > 0 && step < 3*enough {
		return box.CeilDiv(enough, step) * step
	}
	return enough
}
