package cluster

import (
	"cmp"
	"slices"

	"github.com/yonder-hpc/yonder/internal/transport"
	"github.com/yonder-hpc/yonder/internal/view"
)

// Nothing on this side waits for credit, or for the program of either rank:
// replies are paid for by their requests, and an origin has given MPI its side
// of a payload before the record can come. So floods cannot deadlock.

func (e *engine) receive(buffer []byte) {
	h, frame, err := e.readHeader(buffer)
	if err != nil {
		e.garbled(err)
		return
	}
	if h.kind >= claimFrame {
		e.hearFailure(h.kind, int(h.source), string(frame[headerBytes:]))
		e.recycle(frame)
		return
	}
	p := e.peer(int(h.source))
	p.credit, p.silence = max(p.credit, h.applied), 0
	i, _ := slices.BinarySearchFunc(p.inbox, h.sequence, func(other []byte, sequence uint64) int {
		return cmp.Compare(view.At[header](other, 0).sequence, sequence)
	})
	p.inbox = slices.Insert(p.inbox, i, frame)
	e.applyInbox(p)
}

// applyInbox applies p's frames in order, until one is missing or waits for a payload.
func (e *engine) applyInbox(p *peer) {
	answer := false
	for len(p.inbox) > 0 && p.payload != payloadMoving {
		frame := p.inbox[0]
		h := view.At[header](frame, 0)
		if h.sequence != p.received {
			break
		}
		if records := frame[headerBytes+p.cursor:]; len(records) > 0 {
			r, err := readRecord(records)
			if err != nil {
				e.garbled(err)
				return
			}
			if e.apply(p, r, records); p.payload != payloadMoving {
				p.cursor += r.size()
				answer = answer || r.answer
			}
			continue
		}
		answer = answer || h.kind == pingFrame
		p.left = h.kind == goodbyeFrame
		p.applied += uint64(h.charge)
		p.received++
		p.inbox, p.cursor = slices.Delete(p.inbox, 0, 1), 0
		e.recycle(frame)
	}
	switch {
	case p.saidGoodbye:
	case e.ending.leaving: // p's first frame came late
		e.send(p, goodbyeFrame)
	case answer || p.applied-p.reported >= window/2:
		e.send(p, plainFrame)
	}
}

func (e *engine) apply(p *peer, r *record, b []byte) {
	axes, data := r.split(b)
	if r.reply {
		e.heard(p, r, data)
		return
	}
	var c transport.Command
	if err := e.resolve(&c, r, axes); err != nil {
		e.refuse(p, r, err)
		return
	}
	if r.kind == transport.Put || r.kind == transport.Get {
		c.Kind = transport.NoData // the data moves here, as it may be only part of the view
	}
	switch {
	case r.apart && p.payload == noPayload:
		e.servePayload(p, r.kind, c.Remote.Bytes[r.offset:][:r.bytes])
		return
	case r.apart:
		p.payload = noPayload
	case r.kind == transport.Put:
		view.Unpack(&c.Remote, r.at, data)
	case r.kind == transport.Get:
		_, got := e.add(p, &record{reply: true, bytes: r.bytes})
		view.Pack(got, &c.Remote, r.at)
		if _, err := c.Apply(e, e.rank, nil); err != nil {
			e.fail(transport.Refusal(p.rank, e.rank, err))
		}
		return
	}
	if result, err := c.Apply(e, e.rank, new(view.Of(data))); err != nil {
		e.refuse(p, r, err)
	} else if r.answer {
		e.add(p, &record{reply: true, atomic: transport.Atomic{Operand: result}})
	}
}

func (e *engine) servePayload(p *peer, kind transport.Kind, payload []byte) {
	served := event{kind: payloadServed, peer: p}
	p.payload = payloadMoving
	if e.bulks++; kind == transport.Put {
		e.world.Receive(served, payload, p.rank, putTag)
	} else {
		e.world.Send(served, payload, p.rank, getTag)
		e.counters.count(payload)
	}
}

// refuse tells an origin why a record failed, or fails the job if it would not hear.
func (e *engine) refuse(p *peer, r *record, err error) {
	if !r.answer || r.apart {
		e.fail(transport.Refusal(p.rank, e.rank, err))
		if r.apart { // its payload would be taken for the next one's
			p.payload = payloadMoving
		}
		return
	}
	_, data := e.add(p, &record{reply: true, refused: true, bytes: len(err.Error())})
	copy(data, err.Error())
}
