package dma

import (
	"fmt"
	"slices"

	"github.com/yonder-hpc/yonder/internal/view"
)

// An Entry is one run of a gather or scatter list.
type Entry struct {
	Offset, Count int  // in elements of the listed buffer
	Pause         bool // once this run has arrived, the list waits for [Queue.Resume]
}

// NewGather describes a copy of the listed runs of src to consecutive places
// from the start of dst, which may be longer than they are. Both buffers are
// dense. The descriptor keeps a copy of the list.
func NewGather[T any](dst, src Buffer[T], list []Entry) (*Descriptor, error) {
	return newList("dma.NewGather", step{action: doGather, dst: dst.buffer, src: src.buffer, elem: view.SizeOf[T]()}, list)
}

// NewScatter describes a copy of consecutive elements from the start of src to
// the listed runs of dst, in order. It is otherwise like [NewGather].
func NewScatter[T any](dst, src Buffer[T], list []Entry) (*Descriptor, error) {
	return newList("dma.NewScatter", step{action: doScatter, dst: dst.buffer, src: src.buffer, elem: view.SizeOf[T]()}, list)
}

func newList(op string, s step, list []Entry) (*Descriptor, error) {
	err := checkSides(&s.dst, &s.src)
	if err == nil {
		err = s.checkList(list, 0)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", op, err)
	}
	s.list = slices.Clone(list)
	return describe(s), nil
}

// checkList checks a list that begins after done bytes of the consecutive side.
func (s *step) checkList(list []Entry, done int) error {
	if s.dst.selection != nil || s.src.selection != nil {
		return errStrided
	}
	listed, consecutive := s.src.size/max(s.elem, 1), s.dst.size/max(s.elem, 1)
	if s.action == doScatter {
		listed, consecutive = consecutive, listed
	}
	total := done / max(s.elem, 1)
	for i, e := range list {
		switch {
		case e.Offset < 0 || e.Offset > listed:
			return fmt.Errorf("list entry %d: Offset %d is outside the buffer's %d elements", i, e.Offset, listed)
		case e.Count < 0 || e.Count > listed-e.Offset:
			return fmt.Errorf("list entry %d: Count %d at Offset %d is outside the buffer's %d elements", i, e.Count, e.Offset, listed)
		case e.Count > consecutive-total:
			return fmt.Errorf("list entry %d: Count %d brings the total to %d, and the consecutive side has %d elements", i, e.Count, total+e.Count, consecutive)
		}
		total += e.Count
	}
	return nil
}

// sides returns the buffers of a list entry that follows done bytes.
func (s *step) sides(e Entry, done int) (dst, src buffer) {
	offset, size := e.Offset*s.elem, e.Count*s.elem
	if s.action == doGather {
		return s.dst.part(done, size), s.src.part(offset, size)
	}
	return s.dst.part(offset, size), s.src.part(done, size)
}

// WaitPaused blocks until a list on tag has paused, and returns true, or until
// the tag has no command pending, and returns false and what [Queue.Wait] would.
// The runs up to the marked one have then arrived.
func (q *Queue) WaitPaused(tag Tag) (paused bool, err error) {
	set := q.bit("WaitPaused", tag)
	q.await("a pause on", set, false, func() bool { return (q.paused.Load()|^q.busy.Load())&set != 0 })
	if q.paused.Load()&set != 0 {
		q.vouch(set, (*tagLedger).pauses)
		return true, nil
	}
	return false, q.collect(set)
}

// Paused reports whether a list on tag has paused. It does not block.
func (q *Queue) Paused(tag Tag) bool {
	set := q.bit("Paused", tag)
	q.nudge()
	paused := q.paused.Load()&set != 0
	if paused {
		q.vouch(set, (*tagLedger).pauses)
	}
	return q.r.Poll(paused)
}

// Resume lets the oldest paused list on tag go on. It does not block, and
// panics if there is none.
func (q *Queue) Resume(tag Tag) { q.resume(q.pausedOn("Resume", tag)) }

// ResumeWith is Resume with rest in place of the entries that remain, for this
// run only. If rest is refused, the list stays paused.
func (q *Queue) ResumeWith(tag Tag, rest []Entry) error {
	queued := q.pausedOn("ResumeWith", tag)
	c := queued
	if c.standIn != nil {
		c = &c.standIn.command
	}
	s := &c.steps[c.step]
	err := s.checkList(rest, c.done)
	if err == nil && q.limits != nil {
		err = q.limits.checkList(s, rest, c.done)
	}
	if err != nil {
		return fmt.Errorf("dma: ResumeWith: %w", err)
	}
	before := q.stats.Bytes
	for _, e := range c.rest {
		q.stats.Bytes -= int64(e.Count * s.elem)
	}
	for _, e := range rest {
		q.stats.Bytes += int64(e.Count * s.elem)
	}
	if q.tracer != nil {
		q.countMapped(s, int(q.stats.Bytes-before))
	}
	c.edited = append(c.edited[:0], rest...)
	c.rest = c.edited
	q.resume(queued)
	return nil
}

func (q *Queue) pausedOn(op string, tag Tag) *command {
	set := q.bit(op, tag)
	q.mu.Lock()
	defer q.mu.Unlock()
	i := slices.IndexFunc(q.pending, func(c *command) bool { return c.tag == set && c.state == paused })
	if i < 0 {
		q.r.Misuse("dma: "+op, "no list on tag %d has paused", tag)
	}
	q.vouch(set, (*tagLedger).pauses)
	return q.pending[i]
}

func (q *Queue) resume(c *command) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if c.state = ready; c.standIn != nil {
		c.standIn.setAfter()
	}
	q.schedule()
}
