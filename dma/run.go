package dma

import (
	"fmt"

	"github.com/yonder-hpc/yonder/internal/core"
	"github.com/yonder-hpc/yonder/internal/race"
	"github.com/yonder-hpc/yonder/internal/view"
)

// progress is how far a command has got.
type progress struct {
	step   int
	inList bool
	rest   []Entry // of the list
	done   int     // bytes of the list's consecutive side

	unconfirmed *buffer // where puts have gone that may not have arrived
}

// runInMemory runs steps that have no needs.
func runInMemory(r *core.Rank, steps []step) {
	for i := range steps {
		switch s := &steps[i]; s.action {
		case doCopy:
			copyInMemory(&s.dst, &s.src)
		case doNotify:
			s.signal.Notify(s.peer)
		default:
			done := 0
			for _, e := range s.list {
				dst, src := s.sides(e, done)
				copyInMemory(&dst, &src)
				done += dst.size
			}
		}
		r.Check()
	}
}

// run takes a command to its end, its next pause or its first error.
func (q *Queue) run(c *command) (stopped bool, err error) {
	if race.Enabled && c.standIn != nil {
		return q.runChecked(c.standIn, c.err, func() { q.markRead(c) })
	}
	if q.tracer != nil {
		defer q.beginCommand(c.name, c.bytes).end()
	}
	if c.err != nil {
		return false, c.err
	}
	if c.needs == 0 {
		runInMemory(q.r, c.steps)
		return false, nil
	}
	for ; c.step < len(c.steps); c.step++ {
		if stopped, err = q.runStep(c, &c.steps[c.step]); stopped || err != nil {
			break
		}
		if c.step == c.lastRead && (c.unconfirmed != nil || c.step < len(c.steps)-1) {
			q.markRead(c)
		}
	}
	c.confirm()
	if err != nil {
		err = fmt.Errorf("dma: %w", err)
	}
	return stopped, err
}

func (q *Queue) runStep(c *command, s *step) (stopped bool, err error) {
	q.r.Check()
	if c.unconfirmed != nil && !s.staysBehind(q.r, c.unconfirmed.owner(q.r)) {
		c.confirm()
	}
	if s.dst.space == view.Segment && !s.dst.inMemory() {
		c.unconfirmed = &s.dst
	}
	switch {
	case s.joined > 0:
		c.step += s.joined
		return false, runJoined(c.steps[c.step-s.joined:c.step+1], c.playedBy != nil)
	case s.port != nil && (s.dst.device != nil || s.src.device != nil):
		return false, streamDevice(q.r, s)
	}
	switch s.action {
	case doCopy:
		err = transfer(q.r, &s.dst, &s.src, func() {
			if c.step == c.lastRead {
				q.markRead(c)
			}
		})
	case doGather, doScatter:
		return c.runList(q.r, s)
	case doNotify:
		s.signal.Notify(s.peer)
	case doCall:
		err = s.call()
	case doSend:
		err = s.port.send(&s.src)
	case doReceive:
		err = s.port.receive(&s.dst)
	}
	return false, err
}

// staysBehind reports whether s cannot overtake earlier puts to a rank of the
// job, because all that others can see of it goes to that rank too.
func (s *step) staysBehind(r *core.Rank, target int) bool {
	switch s.action {
	case doNotify:
		return s.signal.Rank().WorldID(s.peer) == target
	case doCopy, doGather, doScatter:
		return s.dst.space == view.Segment && s.dst.owner(r) == target && s.src.space == view.Host && target != r.Self()
	}
	return false
}

// confirm blocks until the command's puts have arrived.
func (p *progress) confirm() {
	if b := p.unconfirmed; b != nil {
		b.region.Confirm(b.peer)
		p.unconfirmed = nil
	}
}

func (p *progress) runList(r *core.Rank, s *step) (stopped bool, err error) {
	if !p.inList {
		p.inList, p.rest, p.done = true, s.list, 0
	}
	for len(p.rest) > 0 {
		e := p.rest[0]
		dst, src := s.sides(e, p.done)
		if err := transfer(r, &dst, &src, func() {}); err != nil {
			return false, err
		}
		p.rest, p.done = p.rest[1:], p.done+dst.size
		if e.Pause {
			return true, nil
		}
	}
	p.inList = false
	return false, nil
}
