package core

import (
	"maps"
	"sync"

	"github.com/yonder-hpc/yonder/internal/race"
	"github.com/yonder-hpc/yonder/internal/trace"
	"github.com/yonder-hpc/yonder/internal/transport"
	"github.com/yonder-hpc/yonder/internal/view"
)

var (
	opPool    = sync.Pool{New: func() any { return new(transport.Op) }}
	stagePool = sync.Pool{New: func() any { return new([]byte) }}
)

// unacked describes the operations to one target that are not known to have arrived.
type unacked struct {
	serial uint64 // of the latest
	data   bool   // some are the program's
}

// issue hands one operation to the transport and blocks until the given event.
func (s *segment) issue(c transport.Command, local *view.View, until transport.Event) uint64 {
	e := s.e
	op := e.start(s.owner, &c, local, until)
	if until != transport.Arrived {
		e.mu.Lock()
		e.serial++
		e.unacked[s.owner] = unacked{e.serial, e.unacked[s.owner].data || !s.control}
		e.mu.Unlock()
	}
	return e.finish(op, until)
}

func (e *endpoint) start(target int, c *transport.Command, local *view.View, until transport.Event) *transport.Op {
	op := opPool.Get().(*transport.Op)
	op.Command, op.Origin, op.Target, op.Until, op.Notify = *c, e.id, target, until, e.notify
	if local != nil {
		op.Local = *local
	}
	if observe := e.job.options.Observer; observe != nil {
		op.Until = transport.Arrived
		observe(op, transport.Issued)
	}
	op.Mark(transport.Issued)
	e.transport.Issue(op)
	return op
}

func (e *endpoint) reach(op *transport.Op, event transport.Event) {
	if observe := e.job.options.Observer; observe != nil {
		observe(op, event)
	}
	op.Mark(event)
	e.waiter.Bell.Ring()
}

// finish waits for an event. The operation is in flight, so the rank does not
// count as blocked.
func (e *endpoint) finish(op *transport.Op, event transport.Event) uint64 {
	e.waiter.Until(func() bool { return op.Reached(event) }, e.checkAborted)
	if event != op.Until {
		return 0 // an observer has yet to hear the rest
	}
	if op.Err != nil {
		e.world.abort("a transfer to rank %d: %w", op.Target, op.Err)
	}
	result := op.Result
	*op = transport.Op{}
	opPool.Put(op)
	return result
}

// stage moves a caller's slice through a buffer. Were the transport to see the
// slice, it would escape to the heap in every program, on the direct path too.
// A slice too long for any stack needs no buffer.
func (s *segment) stage(kind transport.Kind, offset int, data []byte, atomic transport.Atomic) {
	c := transport.Command{Kind: kind, Remote: view.View{Space: view.Segment, Handle: uint64(s.key), Offset: offset, Elem: len(data)}, Atomic: atomic}
	if local, ok := view.OffStack(data); ok {
		s.issue(c, &local, completion(kind))
		return
	}
	buffer := stagePool.Get().(*[]byte)
	if cap(*buffer) < len(data) {
		*buffer = make([]byte, len(data))
	}
	local := view.Of((*buffer)[:len(data)])
	if kind != transport.Get {
		copy(local.Bytes, data)
	}
	s.issue(c, &local, completion(kind))
	if kind == transport.Get {
		copy(data, local.Bytes)
	}
	stagePool.Put(buffer)
}

// Flush blocks until this rank's earlier puts, signals and sends have arrived.
func (r *Rank) Flush() {
	e := r.e
	e.check()
	if race.Enabled && e.checker != nil {
		e.checker.AllIssued().Acquire()
		return
	}
	e.fence.Add(1) // drains the store buffer
	if e.indirect {
		r.awaitArrival()
	}
}

func (r *Rank) awaitArrival() {
	if r.e.tracer != nil {
		defer r.begin(trace.Wait, "Flush", Anyone, 0).End()
	}
	r.e.drain(false)
}

// drain sends an empty operation after the outstanding ones to each target,
// and waits for it. With control set it includes the runtime's own.
func (e *endpoint) drain(control bool) {
	if !e.indirect {
		return
	}
	e.mu.Lock()
	targets := maps.Clone(e.unacked)
	e.mu.Unlock()
	maps.DeleteFunc(targets, func(_ int, u unacked) bool { return !control && !u.data })

	var probes []*transport.Op
	for target := range targets {
		probes = append(probes, e.start(target, &transport.Command{}, nil, transport.Arrived))
	}
	for _, op := range probes {
		e.finish(op, transport.Arrived)
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	for target, u := range targets {
		if e.unacked[target] == u {
			delete(e.unacked, target)
		}
	}
}
