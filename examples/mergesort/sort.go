package main

import (
	"slices"

	"github.com/yonder-hpc/yonder/dma"
	"github.com/yonder-hpc/yonder/offload"
)

// A record is as it lies in a file.
type record struct{ key, value uint64 }

const recordBytes = 16

// sortBlocks sorts each block of records in [low, high).
func sortBlocks(w *offload.Worker, dst, src dma.Buffer[record], low, high, block int, made *audit) error {
	tiles := offload.NewPipeline(w, offload.Chunks(high-low, block))
	in, out := offload.Input(tiles, src.Sub(low, high)), offload.Output(tiles, dst.Sub(low, high))
	return tiles.Run(func(offload.Tile) error {
		radixSort(out.Data(), in.Data())
		made.add(out.Data())
		return nil
	})
}

// radixSort puts src's records in dst, stably and in descending order. It overwrites src.
func radixSort(dst, src []record) {
	var counts [8][256]int
	for _, r := range src {
		for digit := range counts {
			counts[digit][byte(^r.key>>(8*digit))]++
		}
	}
	to, from := dst, src
	for digit := range counts {
		next := &counts[digit]
		if slices.Contains(next[:], len(src)) {
			continue
		}
		place := 0
		for i, count := range next {
			next[i], place = place, place+count
		}
		for _, r := range from {
			i := byte(^r.key >> (8 * digit))
			to[next[i]] = r
			next[i]++
		}
		to, from = from, to
	}
	copy(dst, from)
}

// A reader hands out a run, and fetches the next piece while one is being used.
type reader struct {
	q       *dma.Queue
	tag     dma.Tag
	buffers [2][]record
	rest    dma.Buffer[record] // not yet asked for
	coming  []record           // in buffers[0]
	ready   []record
}

func (r *reader) open(run dma.Buffer[record]) {
	r.rest, r.ready = run, nil
	r.prefetch()
}

func (r *reader) prefetch() {
	r.buffers[0], r.buffers[1] = r.buffers[1], r.buffers[0]
	r.coming = r.buffers[0][:min(len(r.buffers[0]), r.rest.Len())]
	dma.Copy(r.q, dma.Slice(r.coming), r.rest.Sub(0, len(r.coming)), r.tag)
	r.rest = r.rest.Sub(len(r.coming), r.rest.Len())
}

// refill leaves ready empty only at the end of the run.
func (r *reader) refill() error {
	if len(r.ready) > 0 || len(r.coming) == 0 {
		return nil
	}
	err := r.q.Wait(r.tag)
	r.ready = r.coming
	r.prefetch()
	return err
}

// mergeRuns writes records [low, high) of what merging each pair of src's runs
// gives. Any range will do, so ranks share even the last pair evenly.
func mergeRuns(w *offload.Worker, dst, src dma.Buffer[record], low, high, run int, made *audit) error {
	defer w.Release(w.Mark())
	// Six buffers must fit, and small ones stay in the processor's cache.
	piece := min((w.Available()/6-offload.Alignment)/recordBytes, 1<<15)
	var left, right reader
	for tag, r := range []*reader{&left, &right} {
		*r = reader{q: w.Queue(), tag: dma.Tag(tag), buffers: [2][]record{offload.Alloc[record](w, piece), offload.Alloc[record](w, piece)}}
	}
	at, pairEnd := low, low
	tiles := offload.NewPipeline(w, offload.Chunks(high-low, piece))
	merged := offload.Output(tiles, dst.Sub(low, high))
	err := tiles.Run(func(offload.Tile) error {
		for out := merged.Data(); len(out) > 0; {
			if at == pairEnd {
				start := at - at%(2*run)
				middle := min(start+run, src.Len())
				pairEnd = min(middle+run, src.Len())
				a, b := src.Sub(start, middle), src.Sub(middle, pairEnd)
				taken, err := takenFromFirst(w, a, b, at-start)
				if err != nil {
					return err
				}
				left.open(a.Sub(taken, a.Len()))
				right.open(b.Sub(at-start-taken, b.Len()))
			}
			for _, r := range []*reader{&left, &right} {
				if err := r.refill(); err != nil {
					return err
				}
			}
			n := mergeSome(out, &left, &right)
			out, at = out[n:], at+n
		}
		made.add(merged.Data())
		return nil
	})
	if err != nil {
		return err
	}
	return w.Queue().WaitIdle() // for what the readers fetched in vain
}

// mergeSome fills out until it or a reader's piece ends. Ties go to the left.
func mergeSome(out []record, left, right *reader) (n int) {
	a, b := left.ready, right.ready
	var i, j int
	switch {
	case len(a) == 0:
		j = copy(out, b)
	case len(b) == 0:
		i = copy(out, a)
	default:
		for i < len(a) && j < len(b) && i+j < len(out) {
			// Random keys defeat branch prediction, so the choice is an index.
			heads, pick := [2]*record{&a[i], &b[j]}, 0
			if b[j].key > a[i].key {
				pick = 1
			}
			out[i+j] = *heads[pick]
			i, j = i+1-pick, j+pick
		}
	}
	left.ready, right.ready = a[i:], b[j:]
	return i + j
}

// takenFromFirst returns how many of the first n records of the merge of a and b are a's.
func takenFromFirst(w *offload.Worker, a, b dma.Buffer[record], n int) (int, error) {
	const tag = 2
	q, pair := w.Queue(), make([]record, 2)
	low, high := max(n-b.Len(), 0), min(n, a.Len())
	for low < high {
		i := (low + high) / 2
		dma.Copy(q, dma.Slice(pair[:1]), a.Sub(i, i+1), tag)
		dma.Copy(q, dma.Slice(pair[1:]), b.Sub(n-i-1, n-i), tag)
		if err := q.Wait(tag); err != nil {
			return 0, err
		}
		if pair[1].key > pair[0].key {
			high = i
		} else {
			low = i + 1
		}
	}
	return low, nil
}
