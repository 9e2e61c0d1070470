package dma

import (
	"fmt"
	"math/bits"
	"slices"

	"github.com/yonder-hpc/yonder/internal/check"
	"github.com/yonder-hpc/yonder/internal/view"
)

// Under the race checker each command runs on a check.Thread, as a stand-in that
// is ordered only as the package's contract says. The queue schedules as usual,
// but neither it nor its engines are ever ordered after a stand-in.

// A ledger is a queue's state for the checker. It belongs to the queue's owner.
type ledger struct {
	tags    [MaxTags]tagLedger
	barrier []*check.Mark // what BarrierAll makes commands follow
	ports   map[*port]*check.Mark
}

type tagLedger struct {
	// Commands add themselves to arrived. Once something must follow those, it is
	// sealed, and the next command, which does follow them, begins another.
	arrived *check.Mark
	sealed  bool
	barrier *check.Mark

	read, paused *check.Mark
	unawaited    int
}

// Commands from one line on one tag share a thread, and so seem ordered, if they
// are a multiple of this apart with no wait between.
const threadsPerTag = 31

type threadGroup struct {
	tag  *tagLedger
	turn int
}

// A standIn is one command as the checker runs it.
type standIn struct {
	thread *check.Thread
	after  *check.Mark // for its next stretch of work
	work   func() int

	// These belong to the thread.
	command                     command
	follows                     []*check.Mark
	arrived, read, paused, sent *check.Mark
	failure                     error
}

func (q *Queue) newStandIn(planned command, tag Tag, fenced bool) *standIn {
	l, t, steps := q.ledger, &q.ledger.tags[tag], planned.steps
	s := &standIn{follows: append(slices.Clone(l.barrier), t.barrier), sent: new(check.Mark)}
	s.command = planned
	s.command.playedBy = s
	if fenced {
		s.follows = append(s.follows, t.arrived)
	}
	if fenced || t.sealed || t.arrived == nil {
		t.arrived, t.sealed = new(check.Mark), false
	}
	if t.read == nil {
		t.read, t.paused = new(check.Mark), new(check.Mark)
	}
	s.arrived, s.read, s.paused = t.arrived, t.read, t.paused
	for i := range steps {
		for _, b := range [...]*buffer{&steps[i].dst, &steps[i].src} {
			if b.space == view.Segment && b.size > 0 {
				s.follows = append(s.follows, b.region.Issued(b.peer))
			}
		}
		if p := steps[i].port; p != nil {
			s.follows, l.ports[p] = append(s.follows, l.ports[p]), s.sent
		}
	}
	s.work = func() int { return s.play(q) }
	s.thread = q.r.Checker().Take(threadGroup{t, t.unawaited % threadsPerTag})
	t.unawaited++
	s.setAfter()
	return s
}

// setAfter orders the stand-in after all that the caller has done, this call included.
//
//go:norace
func (s *standIn) setAfter() { s.after = check.Now() }

// How a stretch of a stand-in's work ends.
const (
	ended = iota
	stoppedAtPause
)

// runChecked is run, for an engine or the queue's owner.
func (q *Queue) runChecked(s *standIn, dropped error, markRead func()) (stopped bool, err error) {
	s.setFailure(dropped)
	if stopped = s.thread.Do(s.after, s.work, markRead) == stoppedAtPause; !stopped {
		q.r.Checker().Return(s.thread)
	}
	q.r.Check()
	return stopped, s.getFailure()
}

// The failure passes both ways unseen. Only a wait, which is ordered after the
// stand-in, looks inside it.

//go:norace
func (s *standIn) setFailure(err error) { s.failure = err }

//go:norace
func (s *standIn) getFailure() error { return s.failure }

// play runs on the thread.
func (s *standIn) play(q *Queue) (how int) {
	for _, m := range s.follows {
		m.Acquire()
	}
	c := &s.command
	if q.tracer != nil {
		defer q.beginCommand(c.name, c.bytes).end()
	}
	if c.err = s.getFailure(); c.needs == 0 {
		q.playSteps(c)
	} else {
		q.r.Guard(func() { how = q.playSteps(c) })
	}
	if how == stoppedAtPause {
		s.paused.Release()
		return how
	}
	s.arrived.Release()
	s.sent.Release()
	return how
}

func (q *Queue) playSteps(c *command) int {
	s := c.playedBy
	for ; c.step < len(c.steps) && c.err == nil; c.step++ {
		// Files and streams synchronise with others who use them, so a step's
		// accesses are declared on both sides of that.
		step, before := &c.steps[c.step], c.progress
		roundabout := step.cost().needs != 0
		if roundabout {
			before.touch(step, true, true)
		}
		stopped, err := q.runStep(c, step)
		if roundabout && !c.read {
			before.touch(step, true, false)
		}
		if c.step == c.lastRead && !stopped {
			s.markRead()
		}
		// The write must outlast the source's becoming reusable.
		if roundabout || c.step == c.lastRead {
			before.touch(step, false, true)
		}
		if stopped {
			return stoppedAtPause
		}
		if err != nil {
			c.err = fmt.Errorf("dma: %w", err)
			s.setFailure(c.err)
		}
	}
	if !c.read {
		s.read.Release()
	}
	return ended
}

// markRead runs on the thread.
func (s *standIn) markRead() {
	if c := &s.command; !c.read {
		c.read = true
		if s.read.Release(); c.needs != 0 {
			s.thread.Interim()
		}
	}
}

// touch declares the accesses that a step makes from here to its next pause.
func (p progress) touch(s *step, sources, destinations bool) {
	each := func(dst, src *buffer) {
		if sources {
			src.touch(false)
		}
		if destinations {
			dst.touch(true)
		}
	}
	if s.action != doGather && s.action != doScatter {
		each(&s.dst, &s.src)
		return
	}
	if !p.inList {
		p.rest, p.done = s.list, 0
	}
	for _, e := range p.rest {
		dst, src := s.sides(e, p.done)
		if each(&dst, &src); e.Pause {
			return
		}
		p.done += dst.size
	}
}

func (b *buffer) touch(write bool) {
	if b.size > 0 && b.inMemory() {
		check.Touch(new(b.hostView()), write)
	}
}

// seal is Barrier.
func (t *tagLedger) seal() *check.Mark {
	t.sealed = true
	return t.arrived
}

func (l *ledger) sealAll() {
	l.barrier = nil
	for i := range l.tags {
		if m := l.tags[i].seal(); m != nil {
			l.barrier = append(l.barrier, m)
		}
	}
}

// vouch orders the queue's owner after what it has waited for on some tags.
func (q *Queue) vouch(set tagSet, mark func(*tagLedger) *check.Mark) {
	if q.ledger == nil {
		return
	}
	for ; set != 0; set &= set - 1 {
		mark(&q.ledger.tags[bits.TrailingZeros64(set)]).Acquire()
	}
}

func (t *tagLedger) arrivals() *check.Mark {
	t.unawaited = 0
	return t.arrived
}

func (t *tagLedger) reads() *check.Mark  { return t.read }
func (t *tagLedger) pauses() *check.Mark { return t.paused }
