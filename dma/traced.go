package dma

import (
	"github.com/yonder-hpc/yonder/internal/trace"
	"github.com/yonder-hpc/yonder/internal/view"
)

// A commandSpan is a stretch of a command's work, on its queue's track.
type commandSpan struct {
	tracer  *trace.Recorder
	command trace.Span
}

var actionNames = [...]string{"copy", "gather", "scatter", "notify", "call", "send", "receive"}

// label names a command for the timeline, and counts what it moves between
// ranks with plain copies. The runtime counts the rest.
func (q *Queue) label(steps []step) (name string) {
	for i := range steps {
		s := &steps[i]
		q.countMapped(s, s.cost().bytes)
	}
	if len(steps) == 1 {
		return actionNames[steps[0].action]
	}
	return "chain"
}

func (q *Queue) countMapped(s *step, bytes int) {
	holder := func(b *buffer) int {
		if b.space == view.Segment && b.inMemory() {
			return b.owner(q.r)
		}
		return q.r.Self()
	}
	q.tracer.Count(holder(&s.src), holder(&s.dst), bytes)
}

func (q *Queue) beginCommand(name string, bytes int) commandSpan {
	q.tracer.Enter(q.track, trace.Background)
	return commandSpan{q.tracer, q.tracer.Begin(trace.Transfer, name, trace.NoPeer, bytes)}
}

func (s commandSpan) end() {
	s.command.End()
	s.tracer.Leave()
}

// startWatched starts a command in a job that is traced or checked.
func (q *Queue) startWatched(op string, d *Descriptor, tag Tag, fenced bool) {
	planned := command{steps: d.steps, needs: d.needs, lastRead: d.lastRead, ports: d.ports, bytes: d.bytes}
	if q.tracer != nil {
		defer q.tracer.Begin(trace.Transfer, op, trace.NoPeer, d.bytes).End()
		planned.name = q.label(d.steps)
	}
	if q.ledger != nil {
		planned.standIn = q.newStandIn(planned, tag, fenced)
	}
	if q.atOnce(d.cost, 1<<tag) {
		_, _ = q.run(new(planned)) // it can neither pause nor fail
		return
	}
	c := q.vacancy()
	*c = planned
	q.enqueue(c, tag, fenced)
}

// copyWatched is apart from copy so that its descriptor does not weigh on that frame.
//
//go:noinline
func (q *Queue) copyWatched(op string, dst, src *buffer, total cost, tag Tag, fenced bool) {
	q.startWatched(op, &Descriptor{steps: []step{{dst: *dst, src: *src}}, cost: total}, tag, fenced)
}
