package dma

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/internal/core"
	"github.com/yonder-hpc/yonder/internal/view"
)

// A Descriptor is a checked piece of work for a queue. It never changes, so it
// can be started any number of times, on any queue of the rank that built it,
// and starting it does not allocate.
type Descriptor struct {
	steps []step
	cost
	lastRead int     // the last step that reads a source
	ports    []*port // the ends of streams that it uses
}

// A cost says how a command may be run.
type cost struct {
	bytes  int
	pieces int
	needs  need
}

type need uint8

const (
	needsTime     need = 1 << iota // it waits for a file, a device or a transport
	needsOthers                    // it can wait for the program, here or on another rank
	needsChecking                  // it can fail or pause, which must not go unnoticed
)

type action uint8

const (
	doCopy action = iota
	doGather
	doScatter
	doNotify
	doCall
	doSend
	doReceive
)

// A step is one link of a chain.
type step struct {
	action   action
	dst, src buffer
	list     []Entry
	elem     int // the size of a list's elements
	signal   *core.Signal
	peer     int // in the signal's team
	call     func() error
	port     *port
	joined   int // how many of the next steps a device runs together with this one
}

func describe(steps ...step) *Descriptor {
	d := &Descriptor{steps: steps}
	for i := range steps {
		s := &steps[i]
		c := s.cost()
		d.bytes, d.pieces, d.needs = min(d.bytes+c.bytes, mostBytes), d.pieces+c.pieces, d.needs|c.needs
		if s.action != doNotify && s.action != doCall {
			d.lastRead = i
		}
		if s.port != nil && !slices.Contains(d.ports, s.port) {
			d.ports = append(d.ports, s.port)
		}
	}
	return d
}

func (s *step) cost() cost {
	c := cost{bytes: max(s.dst.size, s.src.size), pieces: 1, needs: s.dst.needs() | s.src.needs()}
	switch s.action {
	case doGather, doScatter:
		c.bytes, c.pieces = 0, len(s.list)
		for _, e := range s.list {
			c.bytes += e.Count * s.elem
			if e.Pause {
				c.needs |= needsTime | needsChecking
			}
		}
	case doCall:
		c.needs |= needsOthers | needsChecking
	case doSend, doReceive:
		c.needs |= needsOthers
	}
	return c
}

func (b *buffer) needs() need {
	switch {
	case b.inMemory():
		return 0
	case b.space == view.File || b.space == view.Device:
		return needsTime | needsChecking
	}
	return needsTime
}

func checkSource(src *buffer) error {
	if err := src.err(); err != nil {
		return fmt.Errorf("the source: %w", err)
	}
	return nil
}

func checkDestination(dst *buffer) error {
	if err := dst.err(); err != nil {
		return fmt.Errorf("the destination: %w", err)
	}
	if _, writable := dst.file.(io.WriterAt); dst.space == view.File && !writable {
		return fmt.Errorf("the destination is a %T, which has no WriteAt method", dst.file)
	}
	return nil
}

func checkSides(dst, src *buffer) error {
	if err := checkDestination(dst); err != nil {
		return err
	}
	return checkSource(src)
}

func checkCopy(dst, src *buffer, elem int) error {
	if err := checkSides(dst, src); err != nil {
		return err
	}
	if dst.size != src.size {
		return fmt.Errorf("the destination has %d elements and the source %d", dst.size/elem, src.size/elem)
	}
	return nil
}

// NewCopy describes a copy of src's elements to dst's, each taken in order. The
// two have one length, but their shapes may differ. If they share memory, the
// values that arrive are unspecified.
func NewCopy[T any](dst, src Buffer[T]) (*Descriptor, error) {
	if err := checkCopy(&dst.buffer, &src.buffer, view.SizeOf[T]()); err != nil {
		return nil, fmt.Errorf("dma.NewCopy: %w", err)
	}
	return describe(step{dst: dst.buffer, src: src.buffer}), nil
}

// NewChain describes one command that runs the links in order: each begins once
// the one before has arrived. It panics if a link is nil.
func NewChain(links ...*Descriptor) *Descriptor {
	var steps []step
	for i, link := range links {
		if link == nil {
			panic(fmt.Sprintf("dma.NewChain: link %d is nil", i))
		}
		steps = append(steps, link.steps...)
	}
	return describe(steps...)
}

// NewCall describes a call of f on one of the queue's goroutines. It moves
// nothing, but is tagged, ordered and chained like a transfer. An error from f
// goes to the waiter, and a panic fails the job. f must not use the queue.
func NewCall(f func() error) *Descriptor {
	if f == nil {
		panic("dma.NewCall: the function is nil")
	}
	return describe(step{action: doCall, call: f})
}

// NewNotify describes one arrival of a signal at peer.
func NewNotify(signal *yonder.Signal, peer int) (*Descriptor, error) {
	if signal == nil {
		return nil, errors.New("dma.NewNotify: the signal is nil")
	}
	s := (*core.Signal)(signal)
	if ranks := s.Rank().Size(); peer < 0 || peer >= ranks {
		return nil, fmt.Errorf("dma.NewNotify: there is no rank %d; the ranks are 0 to %d", peer, ranks-1)
	}
	return describe(step{action: doNotify, signal: s, peer: peer}), nil
}

// Signal returns a descriptor that does what d does and then, once the data has
// arrived, adds one arrival to sender on each rank that holds one of d's
// sources, and one to receiver on each rank that holds one of its destinations.
// Slices, files and devices are held by this rank. Either signal may be nil.
func (d *Descriptor) Signal(sender, receiver *yonder.Signal) (*Descriptor, error) {
	toReceivers, err := d.notices((*core.Signal)(receiver), func(s *step) (*buffer, bool) { return &s.dst, s.action == doSend })
	if err != nil {
		return nil, fmt.Errorf("dma: Signal: the receiver's signal: %w", err)
	}
	toSenders, err := d.notices((*core.Signal)(sender), func(s *step) (*buffer, bool) { return &s.src, s.action == doReceive })
	if err != nil {
		return nil, fmt.Errorf("dma: Signal: the sender's signal: %w", err)
	}
	return describe(slices.Concat(d.steps, toReceivers, toSenders)...), nil
}

// notices returns a step that notifies each rank that holds one side of d.
func (d *Descriptor) notices(signal *core.Signal, side func(*step) (b *buffer, streamed bool)) ([]step, error) {
	if signal == nil {
		return nil, nil
	}
	var steps []step
	r, told := signal.Rank(), map[int]bool{}
	for i := range d.steps {
		s := &d.steps[i]
		if s.action == doNotify || s.action == doCall {
			continue
		}
		b, streamed := side(s)
		if streamed {
			return nil, errors.New("the far end of a stream has a descriptor of its own, which can signal it")
		}
		owner := b.owner(r)
		peer, ok := r.Member(owner)
		if !ok {
			return nil, fmt.Errorf("its team does not include rank %d of the job", owner)
		}
		if !told[peer] {
			told[peer] = true
			steps = append(steps, step{action: doNotify, signal: signal, peer: peer})
		}
	}
	return steps, nil
}

// Must returns d, and panics if err is not nil. It is for descriptors that can
// be refused only through a mistake in the program.
func Must(d *Descriptor, err error) *Descriptor {
	if err != nil {
		panic(err)
	}
	return d
}
