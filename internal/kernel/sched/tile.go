package sched

import (
	"math"
	"runtime"

	"github.com/klauspost/cpuid/v2"

	"github.com/yonder-hpc/yonder/internal/box"
	"github.com/yonder-hpc/yonder/internal/kernel/engine"
)

// A phase is steps that run together, tile by tile.
//
// The tiles of a column follow each other along the wave, the slowest direction,
// each finding in cache most of what it needs from the last.
type phase struct {
	steps []*step
	// Tile t along a direction covers places from origin + t×size.
	origin, size, count position
	wave                int
	points              int
	pointsPerTile       float64
	thickness           int // that the programs like
	threads             int
	foresight           engine.Foresight
	back                int // rows that a tile shares with the column before it
	fresh               []freshCells
}

// freshCells are the cells of an array that a tile is the first to touch: they
// lie between lead's places and the tile's.
type freshCells struct {
	*Array
	cells box.Box
	lead  position
}

// cacheBytes is the size of the cache that each core has to itself.
var cacheBytes = max(cpuid.CPU.Cache.L2, 512<<10)

// sharedCacheBytes is a core's share of the cache beyond that.
var sharedCacheBytes = cpuid.CPU.Cache.L3 / max(cpuid.CPU.LogicalCores, runtime.NumCPU())

// quickSharedCache says that a few cores share that cache, and reach it nearly as
// fast as their own. One that is spread over a whole chip is only twice as fast as memory.
var quickSharedCache = cpuid.CPU.VendorID == cpuid.AMD

// A thread is worth waking for about this many instructions' worth of lanes.
const workPerThread = 1 << 21

func (q *Queue) newPhase(steps []*step) phase {
	p := phase{steps: steps, size: position{1, 1, 1}, count: position{1, 1, 1}, threads: 1}
	if len(steps) == 0 || q.device != nil {
		return p
	}
	skews := skewer{grain: 16}
	if q.options.Tile > 0 {
		skews.grain = 1
	}
	lo, hi := position{math.MaxInt, math.MaxInt, math.MaxInt}, position{math.MinInt, math.MinInt, math.MinInt}
	footprints := map[*Array]box.Box{}
	var deepest position
	var reach position
	work, touched, loops := 0.0, 0, false
	for _, s := range steps {
		skews.add(s)
		deepest = deepest.atLeast(s.skew)
		for dir := range spaceDims {
			first, end := s.extent(dir)
			lo[dir], hi[dir] = min(lo[dir], first), max(hi[dir], end)
		}
		for _, t := range s.touches {
			footprints[t.array] = footprints[t.array].Hull(t.cells)
			touched += t.cells.Size() * t.array.Type.Size()
			if t.array.dims == s.dims {
				reach = reach.atLeast(t.farthest)
			}
		}
		p.points += s.points.Size()
		work += float64(s.points.Size()) * s.Cost()
		p.thickness = max(p.thickness, s.program.Thickness())
		loops = loops || len(s.Loops) > 0
	}
	if p.threads = len(q.crew.workers); q.options.Tile == 0 {
		p.threads = int(min(float64(p.threads), max(work/workPerThread, 1)))
	}
	p.wave = max(skews.dims-1, 0)
	var extent position
	for dir := range spaceDims {
		p.origin[dir] = lo[dir]
		if dir == 0 {
			p.origin[dir] = box.FloorDiv(lo[dir], skews.grain) * skews.grain
		}
		extent[dir] = hi[dir] - p.origin[dir]
	}
	bytes := 0
	for a, cells := range footprints {
		bytes += cells.Size() * a.Type.Size()
	}
	switch p.size = extent; {
	case q.options.Tile > 0:
		p.size = position{q.options.Tile, q.options.Tile, q.options.Tile}
	case !loops && bytes > p.threads*cacheBytes*3/4:
		// A chain that uses each cell many times can fetch the next tile meanwhile.
		if p.foresight = engine.AlongRows; touched > 2*bytes && p.wave > 0 {
			p.foresight = engine.FromRuns
		}
		p.chooseTiles(extent, deepest, reach, bytes)
		if p.foresight == engine.FromRuns && quickSharedCache && bytes < p.threads*sharedCacheBytes*3/4 {
			p.foresight = engine.InCache
		}
	}
	for dir := range spaceDims {
		p.count[dir] = box.CeilDiv(extent[dir], p.size[dir])
	}
	if p.columns() < p.threads {
		p.size, p.count = extent, position{1, 1, 1}
	}
	p.pointsPerTile = float64(p.points)
	for dir := range spaceDims {
		p.pointsPerTile *= min(float64(p.size[dir])/float64(max(extent[dir]-deepest[dir], 1)), 1)
	}
	p.back = deepest[1]
	p.findFreshCells(footprints)
	return p
}

func (p *phase) columns() int { return p.count[0] * p.count[1] * p.count[2] / p.count[p.wave] }

// chooseTiles sizes tiles so that the stretch of a column between its first
// step and its last fits in the core's cache. Where that would leave them too
// thin to run well, they overflow into the shared cache instead.
func (p *phase) chooseTiles(extent, skew, reach position, bytes int) {
	const (
		pointsPerCall = 4096     // for a call of generated code to pay for itself
		shortestRow   = 4096     // that is cut from a longer one
		shortestRun   = 16 << 10 // of cells, for prefetching along rows
	)
	places := 1
	for dir := range p.wave + 1 {
		places *= max(extent[dir]-skew[dir], 1)
	}
	budget := int(float64(cacheBytes) * 0.75 * float64(places) / float64(bytes))
	if p.wave == 0 {
		p.size[0] = max(budget/4, pointsPerCall) / 64 * 64
		return
	}
	section := budget / (skew[p.wave] + 2*max(reach[p.wave], 1) + p.thickness)
	if p.wave == 1 {
		p.size[0] = evenly(extent[0], min(max(section/2, shortestRow+skew[0]), box.CeilDiv(extent[0], p.threads)), 64)
		p.size[1] = box.CeilDiv(pointsPerCall, p.size[0]*p.thickness) * p.thickness
		if skew[1] == 0 {
			p.size[1] = max(p.size[1], budget/8/p.size[0]/p.thickness*p.thickness)
		}
		return
	}
	p.size[0] = evenly(extent[0], max(section/8, shortestRow/4+skew[0]), 64)
	row := max(min(p.size[0], extent[0]-skew[0]), 1)
	// Each column loads again the rows that it shares with the one before.
	rows := max(section/row, 3*(skew[1]+reach[1]), 8)
	if !quickSharedCache {
		rows = max(section/row-2*reach[1], min(2*(skew[1]+reach[1]), 16), 8)
	}
	switch {
	case p.foresight == engine.AlongRows:
		rows = max(rows, shortestRun/row/max(reach[1]/2, 1))
	case !quickSharedCache && 2*section/row < rows+skew[1]:
		p.foresight = engine.AlongRows // the next tile would only push out this one
	}
	p.size[1] = evenly(extent[1], min(rows, box.CeilDiv(extent[1], p.threads)), 1)
	p.size[2] = box.CeilDiv(pointsPerCall, p.size[0]*p.size[1]*p.thickness) * p.thickness
}

// evenly returns about the least multiple of grain that cuts extent into no more pieces than most does.
func evenly(extent, most, grain int) int {
	return box.CeilDiv(box.CeilDiv(extent, box.CeilDiv(extent, max(most, grain))), grain) * grain
}

func (p *phase) findFreshCells(footprints map[*Array]box.Box) {
	if p.count[p.wave] < 2 || p.foresight != engine.FromRuns {
		return
	}
	for _, s := range p.steps {
		for _, t := range s.touches {
			cells, ok := footprints[t.array]
			if ok && t.array.dims == p.wave+1 && t.array.axes[0] == t.array.Dims-1 && 4*t.cells.Size() > cells.Size() {
				delete(footprints, t.array)
				f := freshCells{Array: t.array, cells: cells}
				for dir := range spaceDims {
					f.lead[dir] = t.farthest[dir] - s.skew[dir]
				}
				p.fresh = append(p.fresh, f)
			}
		}
	}
}

// ahead appends the runs of memory that a tile will be the first to touch.
func (p *phase) ahead(runs [][]byte, tile position) [][]byte {
	for i := range p.fresh {
		f := &p.fresh[i]
		cells := f.cells
		for dir, d := range f.axes[:f.dims] {
			start := p.origin[dir] + tile[dir]*p.size[dir] + f.lead[dir]
			if p.count[dir] > 1 {
				cells.Lo[d], cells.Hi[d] = max(cells.Lo[d], start), min(cells.Hi[d], start+p.size[dir])
				if dir == 1 && p.wave == 2 {
					cells.Lo[d] = max(f.cells.Lo[d], start-p.back)
				}
			}
		}
		if cells.Empty() {
			continue
		}
		// Whole rows make one run.
		starts, last := cells, box.Point{}
		for d := f.Dims - 1; d >= f.Dims-1 || d == f.Dims-2 && p.count[0] == 1; d-- {
			starts.Hi[d], last[d] = starts.Lo[d]+1, cells.Len(d)-1
		}
		length := f.Window.Offset(last) - f.Window.Origin + f.Window.Elem
		for start := range starts.All() {
			runs = append(runs, f.Memory.Local[f.Window.Offset(start):][:length])
		}
	}
	return runs
}
