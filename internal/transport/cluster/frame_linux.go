package cluster

import (
	"fmt"

	"github.com/yonder-hpc/yonder/internal/transport"
	"github.com/yonder-hpc/yonder/internal/view"
)

// A frame is one MPI message: a header, and then records, each followed by its
// axes and its data. A long contiguous payload is a message of its own instead,
// straight from the memory on one side to that on the other.

// MPI's tags.
const (
	frameTag = iota
	putTag
	getTag
)

const (
	frameBytes   = 63 << 10 // Open MPI sends up to 64 KiB over TCP without a handshake
	mostAccepted = 32
	mostSpare    = 32
	mostOpen     = 16  // frames being filled
	mostSending  = 256 // frames with MPI, beyond which operations wait

	// Operations to a peer wait while it has this much unapplied. The charge is
	// for the bytes that they and their replies carry, and more for each frame,
	// which takes a whole buffer however short it is.
	window      = 1 << 20
	frameCharge = window / 64

	// Payloads take no buffer. Their length and charge let two be in flight, so
	// that even a slow link shows signs of life.
	payloadBytes      = 32 << 20
	payloadsPerCharge = payloadBytes / (window / 2)
)

type frameKind uint32

const (
	plainFrame   frameKind = iota
	pingFrame              // also asks for a frame in return
	goodbyeFrame           // is the last
	// These take effect as they come, and carry a report instead of records.
	claimFrame  // asks rank 0 whether this failure is the first
	grantFrame  // says that it is
	denyFrame   // says that it is not
	noticeFrame // says that the job has failed
)

type header struct {
	kind     frameKind
	source   int32
	length   int32
	charge   int32
	sequence uint64 // MPI matches messages in order, but may complete them in any
	applied  uint64 // the sum of the charges of the opposite frames that have taken effect
}

// A record is a piece of an operation, or the reply to one.
type record struct {
	kind    transport.Kind
	dims    uint8
	apart   bool // the data is a payload
	answer  bool // it needs a reply
	reply   bool // it is one, with the result as the atomic's operand
	refused bool // and its data says why

	key          transport.Key
	offset, elem int
	at, bytes    int // which of the view's bytes
	atomic       transport.Atomic
}

var headerBytes, recordBytes = view.SizeOf[header](), view.SizeOf[record]()

func padded(bytes int) int { return (bytes + 7) &^ 7 }

// carried returns how many bytes of data follow the record and its axes.
func (r *record) carried() int {
	if r.apart || r.kind == transport.Get {
		return 0
	}
	return r.bytes
}

func (r *record) size() int { return recordBytes + 16*int(r.dims) + padded(r.carried()) }

// split returns the shape and strides, and the data, of a record that starts b.
func (r *record) split(b []byte) (axes []int, data []byte) {
	dataAt := recordBytes + 16*int(r.dims)
	return view.As[int](b[recordBytes:dataAt]), b[dataAt:][:r.carried()]
}

// A peer is this rank's state for a rank on another host that it has dealt with.
type peer struct {
	rank int

	frame         []byte // being filled, or nil
	charge        int    // of that frame
	urgent        bool   // it holds a reply, or should go for another reason
	sent          uint64 // frames
	spent, credit uint64 // the charges of all frames sent, and of those known to be applied
	backlog       queue[*transport.Op]
	progress      int // how many bytes of the first of those are on their way
	awaiting      queue[*piece]
	burst         int // frames sent at once since the engine's poll burstPoll
	burstPoll     uint64

	inbox             [][]byte // frames received and not yet applied, by sequence
	received          uint64   // frames applied
	cursor            int      // the next record in the first of the inbox
	payload           payloadState
	applied, reported uint64

	silence           int // checks for which it has owed an answer
	saidGoodbye, left bool
}

type payloadState uint8

const (
	noPayload payloadState = iota
	payloadMoving
	payloadDone
)

// A queue reuses its memory once it has emptied.
type queue[T any] struct {
	items []T
	head  int
}

func (q *queue[T]) len() int { return len(q.items) - q.head }
func (q *queue[T]) first() T { return q.items[q.head] }
func (q *queue[T]) all() []T { return q.items[q.head:] }
func (q *queue[T]) push(v T) { q.items = append(q.items, v) }

func (q *queue[T]) pop() {
	if q.head++; 2*q.head >= len(q.items) {
		n := copy(q.items, q.items[q.head:])
		clear(q.items[n:])
		q.items, q.head = q.items[:n], 0
	}
}

func (e *engine) peer(rank int) *peer {
	p := e.peers[rank]
	if p == nil {
		p = &peer{rank: rank}
		if e.peers[rank] = p; len(e.peers) <= mostPosted {
			e.unposted = append(e.unposted, p)
		}
	}
	return p
}

func (e *engine) newFrame() []byte {
	if n := len(e.spare); n > 0 {
		frame := e.spare[n-1]
		e.spare = e.spare[:n-1]
		return frame[:headerBytes]
	}
	e.counters.buffers++
	e.counters.mostBuffers = max(e.counters.mostBuffers, e.counters.buffers)
	return make([]byte, headerBytes, frameBytes)
}

func (e *engine) recycle(frame []byte) {
	if len(e.spare) < mostSpare {
		e.spare = append(e.spare, frame)
	} else {
		e.counters.buffers--
	}
}

// add appends a record to p's frame, and returns the memory for what follows it.
func (e *engine) add(p *peer, r *record) (axes []int, data []byte) {
	if p.frame != nil && len(p.frame)+r.size() > frameBytes {
		e.send(p, plainFrame)
	}
	if p.frame == nil {
		if len(e.open) == mostOpen {
			e.flush()
		}
		p.frame, e.open = e.newFrame(), append(e.open, p)
	}
	at := len(p.frame)
	p.frame = p.frame[:at+r.size()]
	*view.At[record](p.frame, at) = *r
	return r.split(p.frame[at:])
}

func (e *engine) flush() {
	for _, p := range e.open {
		if p.frame != nil {
			e.send(p, plainFrame)
		}
	}
	e.open = e.open[:0]
}

// send sends p's frame, or an empty one.
func (e *engine) send(p *peer, kind frameKind) {
	frame := p.frame
	if frame == nil {
		frame = e.newFrame()
	}
	if p.charge > 0 {
		p.charge += frameCharge
	}
	e.post(frame, p.rank, header{kind: kind, charge: int32(p.charge), sequence: p.sent, applied: p.applied})
	p.sent++
	p.saidGoodbye = kind == goodbyeFrame
	p.spent += uint64(p.charge)
	p.frame, p.charge, p.urgent, p.reported = nil, 0, false, p.applied
}

func (e *engine) post(frame []byte, to int, h header) {
	h.source, h.length = int32(e.rank), int32(len(frame))
	*view.At[header](frame, 0) = h
	sound := e.world.Err == nil
	if e.world.Send(event{kind: frameSent, frame: frame}, frame, to, frameTag); sound && e.world.Err != nil {
		e.fail(fmt.Sprintf("%s has lost %s, which may have died: %v", e.name(e.rank), e.name(to), e.world.Err))
	}
	e.sending++
	e.counters.count(frame)
}
