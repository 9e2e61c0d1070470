package dist

import (
	"cmp"
	"slices"

	"github.com/yonder-hpc/yonder/internal/box"
	"github.com/yonder-hpc/yonder/internal/device"
	"github.com/yonder-hpc/yonder/internal/view"
)

// A deviceExchange moves cells that are on devices. One launch packs all that
// leaves and makes the copies within the rank, a message goes to each peer, and
// one launch unpacks all that came. The launches are on the device's main stream.
// The messages go beside it, so kernels that are given to it in between overlap them.
//
// The two ranks of a pair must add their copies in the same order.
type deviceExchange struct {
	*Courier
	local              []crossing
	outgoing, incoming []*message
	sentBytes          int

	pack, unpack batch
}

// A crossing is a copy between memories whose twins are looked up when it runs.
type crossing struct {
	to, from *Memory
	dst, src view.View
}

// A message is all that goes from one rank to another.
type message struct {
	*link
	parts    []part
	at, size int // in the outbox or inbox, after a header
}

type part struct {
	memory *Memory
	cells  view.View
	at     int // in the message
}

// A batch remembers the twins that its copies were made for.
type batch struct {
	device.Batch
	twins map[*Memory]*device.Memory
}

func (b *batch) current() bool {
	for m, twin := range b.twins {
		if m.Device != twin {
			return false
		}
	}
	return b.twins != nil
}

func (b *batch) add(c *crossing) {
	b.twins[c.to], b.twins[c.from] = c.to.Device, c.from.Device
	b.Add(&device.Copy{Dst: spanOf(c.to.Device, c.dst), Src: spanOf(c.from.Device, c.src)})
}

func (x *deviceExchange) add(dst, src *End, steps box.Point) {
	cells := func(e *End) view.View { return e.Window.SteppedView(nil, e.Cells, steps) }
	switch me := x.team.ID(); {
	case src.Rank != me:
		x.include(&x.incoming, src.Rank, part{memory: dst.Memory, cells: cells(dst)})
	case dst.Rank != me:
		x.sentBytes += x.include(&x.outgoing, dst.Rank, part{memory: src.Memory, cells: cells(src)})
	default:
		x.local = append(x.local, crossing{dst.Memory, src.Memory, cells(dst), cells(src)})
	}
}

func (x *deviceExchange) include(messages *[]*message, peer int, p part) (bytes int) {
	i := slices.IndexFunc(*messages, func(m *message) bool { return m.peer == peer })
	if i < 0 {
		i, *messages = len(*messages), append(*messages, &message{link: x.link(peer)})
	}
	m := (*messages)[i]
	p.at = box.CeilDiv(m.size, p.cells.Elem) * p.cells.Elem
	m.parts, m.size = append(m.parts, p), p.at+p.cells.Size()
	return p.cells.Size()
}

func (x *deviceExchange) remote() bool { return len(x.outgoing)+len(x.incoming) > 0 }

// place gives messages their places in a box, and returns its size.
func place(messages []*message) (size int) {
	for _, m := range messages {
		m.at = size + headerBytes
		size = box.CeilDiv(m.at+m.size, cacheLine) * cacheLine
	}
	return size
}

func (x *deviceExchange) build() {
	p := x.post
	x.pack, x.unpack = batch{twins: map[*Memory]*device.Memory{}}, batch{twins: map[*Memory]*device.Memory{}}
	for i := range x.local {
		x.pack.add(&x.local[i])
	}
	for _, m := range x.outgoing {
		for _, part := range m.parts {
			x.pack.add(&crossing{&p.outbox, part.memory, view.View{Offset: m.at + part.at, Elem: part.cells.Size()}, part.cells})
		}
	}
	for _, m := range x.incoming {
		for _, part := range m.parts {
			x.unpack.add(&crossing{part.memory, &p.inbox, part.cells, view.View{Offset: m.at + part.at, Elem: part.cells.Size()}})
		}
	}
}

func (x *deviceExchange) start() {
	p := x.post
	p.reserve(place(x.outgoing), place(x.incoming))
	if !x.pack.current() || !x.unpack.current() {
		x.build()
	}
	if x.team.Must(p.device.Main.Copy(&x.pack.Batch)); x.remote() {
		x.team.Must(p.side.FollowMain())
	}
}

func (x *deviceExchange) wait() {
	if !x.remote() {
		return
	}
	p := x.post
	x.team.Must(p.side.Sync()) // the outbox is packed, and the last exchange is out of the inbox
	for _, m := range x.incoming {
		m.received++
		p.invite(m, x.ready)
	}
	for _, m := range x.outgoing {
		m.sent++
		x.ready.Wait(m.peer, m.sent)
		p.dispatch(m)
	}
	x.team.Must(p.side.Sync())
	for _, m := range x.outgoing {
		p.deliver(m, x.arrived)
	}
	for _, m := range x.incoming {
		x.arrived.Wait(m.peer, m.received)
		p.accept(m)
	}
	x.team.Must(cmp.Or(p.side.Sync(), p.device.Main.Copy(&x.unpack.Batch)))
}
