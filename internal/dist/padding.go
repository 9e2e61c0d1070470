package dist

// Processors compare only the low bits of addresses in places, and stall on a
// false match: a load waits for an unrelated store, or lines evict each other.
// Either can halve a stencil's speed. These are the periods, in cache lines.
const (
	shortPeriod = 64  // 4 KiB: cache sets, and stores on Intel
	longPeriod  = 512 // 32 KiB: stores and the way predictor on AMD
)

// gap returns how far a number of lines is from a multiple of period.
func gap(lines, period int) int {
	lines &= period - 1
	return min(lines, period-lines)
}

// padStride returns a stride of at least this many lines, and at most 3% more,
// whose first few multiples keep away from those of the periods. It is odd, so
// that the rows of a tile spread over all cache sets.
func padStride(lines int) (best int) {
	const enough = 96 // the rows that a sweep keeps in the first-level cache
	bestScore := -1
	for stride := lines | 1; stride <= (lines+min(lines/32, longPeriod))|1; stride += 2 {
		long, short := enough, 3
		for k := 1; k <= 8; k++ {
			if short = min(short, gap(k*stride, shortPeriod)); k <= 4 {
				long = min(long, gap(k*stride, longPeriod))
			}
		}
		if score := long + 8*short; score > bestScore {
			best, bestScore = stride, score
		}
	}
	return best
}

// stagger returns how many lines apart, within a period, to start arrays with
// these strides, so that a store to one matches no load of a neighbouring cell
// from the three made before or after it.
func stagger(row, plane, period int) (best int) {
	const reach, width = 8, 6 // in cells, and in lines
	var risk [longPeriod]int
	for k := -reach; k <= reach; k++ {
		for r := -reach; r <= reach; r++ {
			weight := 64 >> max(k, -k, r, -r)
			if k == 0 || r == 0 {
				weight = 4*weight + 4
			}
			for near := -width; near <= width && weight > 0; near++ {
				risk[(k*plane+r*row+near)&(period-1)] += weight * (width + 1 - max(near, -near))
			}
		}
	}
	least := -1
	for step := 1; step < period; step += 2 {
		total := 0
		for n, weight := range []int{4, 2, 1} {
			apart := (n + 1) * step
			if total += weight * risk[apart&(period-1)]; gap(apart, shortPeriod) < 4 {
				total += weight * 256
			}
		}
		if least < 0 || total < least {
			best, least = step, total
		}
	}
	return best
}

// staggered moves a window, which ends at end, to the place of the serial-th array made.
func staggered(w Window, end, serial int) (Window, int) {
	period := longPeriod
	switch {
	case end < 4*shortPeriod*cacheLine:
		return w, end
	case end < 8*longPeriod*cacheLine:
		period = shortPeriod
	}
	var strides [2]int
	for i := range min(w.Dims-1, 2) {
		strides[i] = w.Strides[w.Dims-2-i] / cacheLine
	}
	by := (serial*stagger(strides[0], strides[1], period) - w.Origin/cacheLine) & (period - 1) * cacheLine
	w.Origin += by
	return w, end + by
}
