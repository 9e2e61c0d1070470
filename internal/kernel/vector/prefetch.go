package vector

import (
	"math"

	"github.com/yonder-hpc/yonder/internal/kernel/engine"
	"github.com/yonder-hpc/yonder/internal/kernel/native"
	"github.com/yonder-hpc/yonder/internal/view"
)

// startPrefetch has the code go on with a worker's prefetching.
func (f *function) startPrefetch(p *engine.Prefetch, slots []uint64) {
	idle := uint64(native.Address(f.constants))
	if p.PerPoint == 0 || f.prefetches == 0 {
		slots[aheadSlot/8], slots[aheadStepSlot/8], slots[aheadEndSlot/8] = idle, 0, math.MaxUint64
		return
	}
	if len(p.Runs) > 0 {
		p.Bounds, p.Next = p.Bounds[:0], 0
		for _, run := range p.Runs {
			start := uint64(native.Address(run))
			p.Bounds = append(p.Bounds, start, start+uint64(len(run)))
		}
		// The last run never ends. It goes on from the one before, which does no harm.
		p.Bounds, p.Runs = append(p.Bounds, p.Bounds[len(p.Bounds)-1], math.MaxUint64), p.Runs[:0]
	}
	slots[aheadSlot/8], slots[aheadEndSlot/8] = p.Bounds[p.Next], p.Bounds[p.Next+1]
	slots[aheadRunSlot/8] = uint64(native.Address(view.AsBytes(p.Bounds[p.Next:])))
	slots[aheadStepSlot/8] = uint64(min(p.PerPoint*float64(f.lanes*f.block.size())/float64(f.prefetches)+1, cacheLine))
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
