package cluster

import (
	"errors"
	"fmt"
	"sync"

	"github.com/yonder-hpc/yonder/internal/transport"
	"github.com/yonder-hpc/yonder/internal/view"
)

// A piece is a record that its origin is waiting to hear of.
type piece struct {
	op         *transport.Op
	at         int
	replyBytes int
	last       bool
	moving     bool // MPI has its payload
	unheard    bool // its reply is to come
}

var piecePool = sync.Pool{New: func() any { return new(piece) }}

const (
	// So many signals to a peer go at once. Further ones before the rank next
	// waits are a stream, and share frames.
	longestBurst = 2
	reapSends    = 8
)

// Issue never blocks. An operation for which there is no room waits in a
// backlog, and its origin waits for it to become reusable.
func (e *engine) Issue(op *transport.Op) {
	if e.Direct(op.Target) {
		transport.ApplyAtOnce(e, op)
		return
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.ending.closed {
		return
	}
	e.counters.operations++
	p := e.peer(op.Target)
	p.backlog.push(op)
	if p.backlog.len() == 1 && !e.advance(p) {
		e.blocked = append(e.blocked, p)
	}
	if e.sending >= reapSends {
		e.reap(true)
	}
}

func (e *engine) resume() {
	blocked := e.blocked[:0]
	for _, p := range e.blocked {
		if !e.advance(p) {
			blocked = append(blocked, p)
		}
	}
	e.blocked = blocked
}

// advance sends as much of p's backlog as there is room for, and reports whether that was all.
func (e *engine) advance(p *peer) bool {
	for p.backlog.len() > 0 {
		if p.spent+uint64(p.charge)-p.credit >= window || e.sending >= mostSending {
			if p.frame != nil {
				e.send(p, plainFrame)
			}
			return false
		}
		e.encode(p, p.backlog.first())
	}
	return true
}

// nextRecord describes the piece of op that starts so many bytes in.
func nextRecord(op *transport.Op, at int) (r record, last bool) {
	remote, left := &op.Remote, op.Local.Size()-at
	r = record{kind: op.Kind, key: transport.Key(remote.Handle), offset: remote.Offset, elem: remote.Elem, dims: uint8(remote.Dims), at: at}
	contiguous := op.Kind != transport.Allocate && remote.Contiguous()
	if contiguous {
		r.offset, r.dims, r.at = remote.Offset+at, 0, 0
	}
	room := frameBytes - headerBytes - r.size()
	r.bytes = min(left, room)
	if at+left > room && contiguous && op.Kind != transport.Accumulate && op.Local.Contiguous() {
		r.bytes, r.apart = min(left, payloadBytes), true
	}
	if contiguous {
		r.elem = r.bytes
	}
	if last = r.bytes == left; last || op.Kind == transport.Accumulate {
		r.atomic = op.Atomic
	}
	r.answer = op.Kind == transport.Get || last && op.Until == transport.Arrived
	return r, last
}

func (e *engine) encode(p *peer, op *transport.Op) {
	at := p.progress
	r, last := nextRecord(op, at)
	if p.progress += r.bytes; last {
		p.progress = 0
		p.backlog.pop()
	}
	axes, data := e.add(p, &r)
	copy(axes[copy(axes, op.Remote.Shape[:r.dims]):], op.Remote.Strides[:r.dims])
	view.Pack(data, &op.Local, at)
	if p.charge += recordBytes; r.apart {
		p.charge += r.bytes / payloadsPerCharge
	} else {
		p.charge += r.bytes
	}

	switch signals := r.atomic.Verb != transport.None && r.kind != transport.Accumulate; {
	case r.apart || r.answer || signals && e.startsBurst(p):
		e.send(p, plainFrame)
	case signals && !p.urgent:
		p.urgent = true
		e.napper.Rouse()
	}
	if !r.apart && !r.answer {
		if last {
			op.Complete()
		}
		return
	}
	w := piecePool.Get().(*piece)
	if *w = (piece{op, at, 0, last, r.apart, r.answer}); r.kind == transport.Get && !r.apart {
		w.replyBytes = r.bytes
	}
	p.awaiting.push(w)
	if !r.apart {
		return
	}
	payload, moved := op.Local.Bytes[op.Local.Offset+at:][:r.bytes], event{kind: payloadMoved, peer: p, piece: w}
	if e.bulks++; r.kind == transport.Get {
		e.world.Receive(moved, payload, p.rank, getTag)
	} else {
		e.world.Send(moved, payload, p.rank, putTag)
		e.counters.count(payload)
	}
}

func (e *engine) startsBurst(p *peer) bool {
	if p.burstPoll != e.polls {
		p.burst, p.burstPoll = 0, e.polls
	}
	p.burst++
	return p.burst <= longestBurst
}

func (e *engine) moved(p *peer, w *piece) {
	w.moving = false
	e.retire(p)
}

// heard takes the reply to the oldest piece that needs one.
func (e *engine) heard(p *peer, r *record, data []byte) {
	for _, w := range p.awaiting.all() {
		if !w.unheard {
			continue
		}
		if r.refused {
			w.op.Err = errors.New(string(data))
		} else if len(data) == w.replyBytes {
			view.Unpack(&w.op.Local, w.at, data)
		} else {
			break
		}
		w.unheard, w.op.Result = false, r.atomic.Operand
		e.retire(p)
		return
	}
	e.garbled(fmt.Errorf("it has a reply of %d bytes that was not asked for", len(data)))
}

// retire reports the operations whose pieces are all finished.
func (e *engine) retire(p *peer) {
	for p.awaiting.len() > 0 {
		w := p.awaiting.first()
		if w.moving || w.unheard {
			return
		}
		if p.awaiting.pop(); w.last {
			w.op.Complete()
		}
		*w = piece{}
		piecePool.Put(w)
	}
}
