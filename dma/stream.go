package dma

import (
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/internal/core"
	"github.com/yonder-hpc/yonder/internal/view"
)

// A Stream carries elements from rank to rank, and the receiver's descriptors
// say where they land. Either side may start first, and the two need not cut
// the sequence alike. A sender can be a bounded amount ahead; then its command
// waits for the receiver.
//
// A queue's sends to one peer run in the order started, and so do its receives
// from one. A send has arrived once the stream has taken its elements. After a
// command fails, the place of later elements between that pair is unspecified.
type Stream[T any] struct {
	packets *core.Chan
	mu      sync.Mutex
	ports   map[portKey]*port
}

type portKey struct {
	peer    int
	sending bool
}

// A port is this rank's end of a stream to, or from, one peer.
type port struct {
	packets *core.Chan
	peer    int
	inUse   atomic.Bool
	packet  packet
	unread  []byte // of a packet received
}

type packet struct {
	size int64
	data [8184]byte
}

const (
	packetHeader  = 8
	streamPackets = 8
)

// NewStream makes a stream between every pair of ranks. It is collective.
func NewStream[T any](r *yonder.Rank) *Stream[T] {
	rank := (*core.Rank)(r)
	// The ranks compare the type's identity, so they must agree on T.
	t := *core.TypeOf[T](rank, "dma.NewStream")
	t.Size = view.SizeOf[packet]()
	return &Stream[T]{packets: rank.NewChan(&t, streamPackets), ports: map[portKey]*port{}}
}

// Free releases the stream, on which no command may be pending. It is collective.
func (s *Stream[T]) Free() { s.packets.Free() }

// NewSend describes sending src's elements to peer.
func (s *Stream[T]) NewSend(peer int, src Buffer[T]) (*Descriptor, error) {
	return s.describe("NewSend", peer, step{action: doSend, src: src.buffer})
}

// NewRecv describes filling dst with the next elements from peer.
func (s *Stream[T]) NewRecv(dst Buffer[T], peer int) (*Descriptor, error) {
	return s.describe("NewRecv", peer, step{action: doReceive, dst: dst.buffer})
}

func (s *Stream[T]) describe(op string, peer int, only step) (*Descriptor, error) {
	if ranks := s.packets.Rank().Size(); peer < 0 || peer >= ranks {
		return nil, fmt.Errorf("dma: %s: there is no rank %d; the ranks are 0 to %d", op, peer, ranks-1)
	}
	if err := checkSides(&only.dst, &only.src); err != nil {
		return nil, fmt.Errorf("dma: %s: %w", op, err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	key := portKey{peer, only.action == doSend}
	if s.ports[key] == nil {
		s.ports[key] = &port{packets: s.packets, peer: peer}
	}
	only.port = s.ports[key]
	return describe(only), nil
}

func (p *port) enter() {
	if !p.inUse.CompareAndSwap(false, true) {
		p.packets.Rank().Misuse("dma: Stream", "two queues are using the stream with rank %d at once, in one direction", p.peer)
	}
}

func (p *port) send(src *buffer) error {
	p.enter()
	defer p.inUse.Store(false)
	r := p.packets.Rank()
	for at := 0; at < src.size; at += len(p.packet.data) {
		size := min(len(p.packet.data), src.size-at)
		if err := src.load(p.packet.data[:size], at); err != nil {
			return err
		}
		p.packet.size = int64(size)
		r.Wait(p.peer, func() string {
			return fmt.Sprintf("waits for rank %d to receive from a DMA stream (%d of %d bytes are sent)", r.WorldID(p.peer), at, src.size)
		}, func() bool { return p.packets.TrySend(p.peer, view.BytesOf(&p.packet)[:packetHeader+size]) })
	}
	return nil
}

func (p *port) receive(dst *buffer) error {
	p.enter()
	defer p.inUse.Store(false)
	r := p.packets.Rank()
	for at := 0; at < dst.size; {
		if len(p.unread) == 0 {
			r.Wait(p.peer, func() string {
				return fmt.Sprintf("waits for rank %d to send on a DMA stream (%d of %d bytes have come)", r.WorldID(p.peer), at, dst.size)
			}, func() bool {
				_, outcome := p.packets.TryRecv(view.BytesOf(&p.packet), p.peer)
				return outcome == core.Received
			})
			p.unread = p.packet.data[:p.packet.size]
		}
		piece := p.unread[:min(len(p.unread), dst.size-at)]
		if err := dst.store(at, piece); err != nil {
			return err
		}
		p.unread, at = p.unread[len(piece):], at+len(piece)
	}
	return nil
}
