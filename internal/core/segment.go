package core

import (
	"github.com/yonder-hpc/yonder/internal/race"
	"github.com/yonder-hpc/yonder/internal/transport"
	"github.com/yonder-hpc/yonder/internal/view"
	"github.com/yonder-hpc/yonder/internal/wait"
)

// A segment is a piece of one rank's memory as this rank reaches it: by
// direct access, or through the transport. Its callers have checked the bounds.
type segment struct {
	mem     []byte // if direct, or this rank's own
	length  int    // in its region's elements
	direct  bool
	plain   bool // direct, and neither traced nor checked
	control bool // carries the runtime's own traffic, which Flush need not await
	owner   int  // a rank of the job
	key     transport.Key
	bell    *wait.Bell // if direct
	e       *endpoint
}

func (r *Rank) attach(op string, owner int, key transport.Key, length int) segment {
	e := r.e
	s := segment{length: length, direct: e.direct(owner), owner: owner, key: key, e: e}
	s.plain = s.direct && e.tracer == nil && e.checker == nil
	if s.direct || owner == e.id {
		var err error
		if s.mem, err = e.transport.Map(owner, key); err != nil {
			r.Misuse(op, "%w", err)
		}
		s.bell = e.transport.Bell(owner)
	}
	return s
}

// detach gives up the segment, and frees it if it is this rank's.
func (s *segment) detach() {
	if s.e.tracer != nil {
		s.e.tracer.Forget(s.mailbox(), s.e.world.size)
	}
	if race.Enabled && s.e.checker != nil {
		s.forget()
	}
	if s.owner == s.e.id {
		s.e.transport.Free(s.owner, s.key)
	}
	if s.bell != nil {
		s.e.transport.Unmap(s.owner, s.key)
	}
}

// allocForProgram is allocOn this rank, for memory that the program will touch.
func (r *Rank) allocForProgram(op string, bytes int) transport.Key {
	if checked, ok := r.e.transport.(transport.Checked); ok {
		return checked.AllocWatched(bytes)
	}
	return r.allocOn(op, r.e.id, bytes)
}

// allocOn makes a segment in any rank's memory, whatever that rank is doing.
func (r *Rank) allocOn(op string, owner, bytes int) transport.Key {
	e := r.e
	if owner != e.id && !e.direct(owner) {
		target := segment{owner: owner, e: e}
		return transport.Key(target.issue(transport.Command{Kind: transport.Allocate, Remote: view.View{Elem: bytes}}, nil, transport.Arrived))
	}
	key, err := e.transport.Alloc(owner, bytes)
	if err != nil {
		r.abort("%s: %w", op, err)
	}
	return key
}

func (s *segment) word(verb transport.Verb, offset int, operand uint64) transport.Atomic {
	return transport.Atomic{Verb: verb, Key: s.key, Offset: offset, Operand: operand}
}

func (s *segment) get(dst []byte, offset int) {
	if race.Enabled && s.e.checker != nil {
		s.beforeGet(view.View{Offset: offset, Elem: len(dst)})
	}
	if s.direct {
		view.Move(dst, s.mem[offset:][:len(dst)])
		return
	}
	s.stage(transport.Get, offset, dst, transport.Atomic{})
}

// post applies an atomic without waiting for it, and wakes the owner.
func (s *segment) post(verb transport.Verb, offset int, operand uint64) {
	a := s.word(verb, offset, operand)
	if !s.direct {
		s.issue(transport.Command{Atomic: a}, nil, transport.Reusable)
		return
	}
	a.Apply(s.mem)
	s.bell.Ring()
}

// publish is post for a word that only this goroutine writes.
func (s *segment) publish(offset int, value uint64) {
	if !s.direct {
		s.post(transport.Swap, offset, value)
		return
	}
	wait.Publish(view.At[uint64](s.mem, offset), value)
	s.bell.Ring()
}

func (s *segment) fetch(verb transport.Verb, offset int, operand uint64) uint64 {
	a := s.word(verb, offset, operand)
	return s.atomic(&a)
}

func (s *segment) atomic(a *transport.Atomic) uint64 {
	if !s.direct {
		a.Key = s.key
		return s.issue(transport.Command{Atomic: *a}, nil, transport.Arrived)
	}
	old := a.Apply(s.mem)
	if a.Verb != transport.Load {
		s.bell.Ring()
	}
	return old
}

// transfer moves strided data, and then has the transport apply an atomic,
// which a caller with direct access does itself.
func (s *segment) transfer(kind transport.Kind, local, remote *view.View, then transport.Atomic) {
	there := *remote
	if race.Enabled && s.e.checker != nil {
		if kind == transport.Put {
			s.checkedPut(there, local)
			return
		}
		s.beforeGet(there)
	}
	if !s.direct {
		there.Space, there.Handle, there.Bytes = view.Segment, uint64(s.key), nil
		s.issue(transport.Command{Kind: kind, Remote: there, Atomic: then}, local, completion(kind))
		return
	}
	there.Bytes = s.mem
	if kind == transport.Get {
		view.Copy(local, &there)
	} else {
		view.Copy(&there, local)
	}
}

// completion returns the event at which a blocking transfer returns.
func completion(kind transport.Kind) transport.Event {
	if kind == transport.Get {
		return transport.Arrived
	}
	return transport.Reusable
}
