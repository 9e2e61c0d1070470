package transport

import (
	"fmt"
	"sync/atomic"

	"github.com/yonder-hpc/yonder/internal/view"
)

// A Kind says what an operation moves.
type Kind uint8

// The kinds of operation.
const (
	NoData     Kind = iota // only the Atomic, if any
	Put                    // Local to Remote
	Get                    // Remote to Local
	Accumulate             // Atomic, with each word of Local as operand, on that word of Remote; both contiguous
	Allocate               // a segment of Remote.Elem bytes, whose key is the Result
)

// An Event is a stage in an operation's life.
type Event uint32

// The events, in the order that they happen.
const (
	Issued   Event = iota + 1
	Reusable       // the source may be overwritten
	Arrived        // the target has applied it, and Local and Result are filled in
)

// A Command is what an operation asks of its target. Remote is in Segment space.
type Command struct {
	Kind   Kind
	Remote view.View
	Atomic Atomic // applied after the data has moved, as a signal is
}

// An Op is the record of one operation.
type Op struct {
	Command
	Origin, Target int
	Local          view.View
	Result         uint64 // the word's value before the Atomic
	Err            error  // why the target refused; set before Arrived
	Until          Event  // the last event that the origin needs to hear of

	// Notify is called at each event, from any goroutine. It must end with Mark.
	Notify func(*Op, Event)

	reached atomic.Uint32
}

// Reach reports an event.
func (op *Op) Reach(event Event) { op.Notify(op, event) }

// Complete reports all the events that the origin needs to hear of.
func (op *Op) Complete() {
	until := op.Until
	op.Reach(Reusable)
	if until == Arrived {
		op.Reach(Arrived)
	}
}

// Mark makes an event visible to Reached. The origin may then reuse op.
func (op *Op) Mark(event Event) { op.reached.Store(uint32(event)) }

// Reached reports whether an event has happened.
func (op *Op) Reached(event Event) bool { return op.reached.Load() >= uint32(event) }

// Apply carries out c on the memory of owner, which is t's rank or a direct
// peer, with data standing for the origin's side. It wakes owner if need be.
func (c *Command) Apply(t Transport, owner int, data *view.View) (result uint64, err error) {
	switch c.Kind {
	case NoData:
	case Allocate:
		key, err := t.Alloc(owner, c.Remote.Elem)
		return uint64(key), err
	default:
		remote := c.Remote
		if remote.Bytes, err = t.Map(owner, Key(remote.Handle)); err != nil {
			return 0, err
		}
		switch c.Kind {
		case Put:
			view.Copy(&remote, data)
		case Get:
			view.Copy(data, &remote)
		default:
			c.Atomic.Accumulate(remote.Bytes[remote.Offset:], data.Bytes[data.Offset:][:data.Size()])
			return 0, nil
		}
	}
	if c.Atomic.Verb == None {
		return 0, nil
	}
	mem, err := t.Map(owner, c.Atomic.Key)
	if err != nil {
		return 0, err
	}
	result = c.Atomic.Apply(mem)
	if c.Atomic.Verb != Load {
		t.Bell(owner).Ring()
	}
	return result, nil
}

// ApplyAtOnce is Issue for a target that t maps.
func ApplyAtOnce(t Transport, op *Op) {
	op.Result, op.Err = op.Apply(t, op.Target, &op.Local)
	op.Complete()
}

// Refusal words the failure of an operation whose origin no longer listens.
func Refusal(origin, target int, err error) string {
	return fmt.Sprintf("rank %d: a transfer to rank %d: %v", origin, target, err)
}
