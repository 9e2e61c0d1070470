package offload

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/yonder-hpc/yonder/dma"
	"github.com/yonder-hpc/yonder/internal/view"
)

// A Cache keeps recently used lines of an array in a worker's local store. It
// belongs to that worker. It does not see what others write until [Cache.Clear],
// and others may not see what it writes until [Cache.Flush], without which the
// worker must not end. It writes back only the elements that were set, so
// caches may share a line.
type Cache[T any] struct {
	w        *Worker
	array    dma.Buffer[T]
	readOnly error
	tag      dma.Tag
	length   int // of a line
	ways     int
	lines    []line[T]
	latest   *line[T]
	clock    uint64
	stats    CacheStats
}

type line[T any] struct {
	first int // the index of data[0] in the array
	data  []T // empty if the line holds nothing
	dirty []bool
	set   bool   // some of dirty is true
	used  uint64 // by the cache's clock
}

// CacheOptions give a cache's geometry.
type CacheOptions struct {
	Line  int // elements in a line, which begins at a multiple of this index
	Lines int
	// Ways is how many lines can hold a given element, of which the least recently
	// used gives way. It divides Lines. Zero means 4, or else 2 or 1.
	Ways int
}

// CacheStats counts a cache's accesses, and the lines that it has written back.
type CacheStats struct{ Hits, Misses, WriteBacks int64 }

// NewCache makes a cache of a dense array. Its lines stay in the local store
// until the worker releases them, and it keeps a tag until [Cache.Close].
func NewCache[T any](w *Worker, array dma.Buffer[T], options CacheOptions) (*Cache[T], error) {
	ways := cmp.Or(options.Ways, min(options.Lines&-options.Lines, 4))
	err := checkArray(array, false)
	switch {
	case err != nil:
	case options.Line < 1 || options.Lines < 1:
		err = fmt.Errorf("it has %d Lines, and a Line has %d elements; both must be positive", options.Lines, options.Line)
	case ways < 1 || options.Lines%ways != 0:
		err = fmt.Errorf("its %d Ways do not divide its %d Lines", ways, options.Lines)
	case options.Line > w.Available()/max(view.SizeOf[T](), 1)/options.Lines:
		err = fmt.Errorf("%d lines of %d elements do not fit in the %d bytes left in the local store", options.Lines, options.Line, w.Available())
	}
	if err != nil {
		return nil, fmt.Errorf("offload.NewCache: %w", err)
	}
	tag, ok := w.queue.Reserve()
	if !ok {
		return nil, errors.New("offload.NewCache: the worker's queue has no free tag")
	}
	c := &Cache[T]{
		w: w, array: array, readOnly: checkArray(array, true), tag: tag,
		length: options.Line, ways: ways, lines: make([]line[T], options.Lines),
	}
	memory := Alloc[T](w, options.Lines*options.Line)
	for i := range c.lines {
		c.lines[i].data = memory[i*c.length:][:0:c.length]
	}
	c.latest = &c.lines[0]
	return c, nil
}

// Get returns element i. On a miss it blocks until the line has been fetched.
// It panics if i is out of range.
func (c *Cache[T]) Get(i int) (v T, err error) {
	l, err := c.find("Get", i)
	if err != nil {
		return v, err
	}
	return l.data[i-l.first], nil
}

// Set sets element i in the cache, blocking as Get does.
func (c *Cache[T]) Set(i int, v T) error {
	if c.readOnly != nil {
		return fmt.Errorf("offload: Cache.Set: %w", c.readOnly)
	}
	l, err := c.find("Set", i)
	if err != nil {
		return err
	}
	if l.dirty == nil {
		l.dirty = make([]bool, c.length)
	}
	if !l.set {
		c.w.dirty++
	}
	l.data[i-l.first], l.dirty[i-l.first], l.set = v, true, true
	return nil
}

func (l *line[T]) holds(i int) bool { return uint(i-l.first) < uint(len(l.data)) }

func (c *Cache[T]) find(op string, i int) (*line[T], error) {
	if c.latest.holds(i) {
		c.stats.Hits++
		return c.latest, nil
	}
	if c.lines == nil {
		c.w.misuse("Cache."+op, "the cache is closed")
	}
	if i < 0 || i >= c.array.Len() {
		c.w.misuse("Cache."+op, "index %d is out of range for %d elements", i, c.array.Len())
	}
	number := i / c.length
	set := c.lines[number%(len(c.lines)/c.ways)*c.ways:][:c.ways]
	chosen := &set[0]
	for way := range set {
		if l := &set[way]; l.holds(i) {
			chosen = l
			break
		} else if l.used < chosen.used {
			chosen = l
		}
	}
	if chosen.holds(i) {
		c.stats.Hits++
	} else if err := c.refill(chosen, number*c.length); err != nil {
		return nil, err
	}
	c.clock++
	chosen.used, c.latest = c.clock, chosen
	return chosen, nil
}

func (c *Cache[T]) refill(l *line[T], first int) error {
	c.stats.Misses++
	if err := c.writeBack(l); err != nil {
		return err
	}
	data := l.data[:min(c.length, c.array.Len()-first)]
	l.first, l.data, l.used = first, data[:0], 0
	dma.Copy(c.w.queue, dma.Slice(data), c.array.Sub(first, first+len(data)), c.tag)
	if err := c.w.queue.Wait(c.tag); err != nil {
		return err
	}
	l.data = data
	return nil
}

// writeBack leaves a line dirty if it fails, so that nothing set is lost.
func (c *Cache[T]) writeBack(l *line[T]) error {
	if !l.set {
		return nil
	}
	for low := 0; low < len(l.data); low++ {
		high := low
		for high < len(l.data) && l.dirty[high] {
			high++
		}
		if high > low {
			dma.Copy(c.w.queue, c.array.Sub(l.first+low, l.first+high), dma.Slice(l.data[low:high]), c.tag)
		}
		low = high
	}
	if err := c.w.queue.Wait(c.tag); err != nil {
		return err
	}
	clear(l.dirty)
	l.set = false
	c.w.dirty--
	c.stats.WriteBacks++
	return nil
}

// Flush blocks until every element that was set has arrived in the array.
func (c *Cache[T]) Flush() error {
	for i := range c.lines {
		if err := c.writeBack(&c.lines[i]); err != nil {
			return err
		}
	}
	return nil
}

// Clear is Flush, and then forgets every line.
func (c *Cache[T]) Clear() error {
	if err := c.Flush(); err != nil {
		return err
	}
	for i := range c.lines {
		l := &c.lines[i]
		l.data, l.used = l.data[:0], 0
	}
	return nil
}

// Close is Flush, and then gives back the cache's tag. If it fails, the cache stays open.
func (c *Cache[T]) Close() error {
	if err := c.Clear(); err != nil || c.lines == nil {
		return err
	}
	c.lines = nil
	c.w.queue.Release(c.tag)
	return nil
}

// Stats returns the counts so far.
func (c *Cache[T]) Stats() CacheStats { return c.stats }
