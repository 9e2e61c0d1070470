package dist

import (
	"slices"

	"github.com/yonder-hpc/yonder/internal/box"
	"github.com/yonder-hpc/yonder/internal/check"
	"github.com/yonder-hpc/yonder/internal/race"
	"github.com/yonder-hpc/yonder/internal/view"
)

// Ghosts says which cells around a block a halo covers.
type Ghosts struct {
	Low, High box.Point
	Periodic  [box.MaxDims]bool
	Corners   bool
}

// Room returns the room that the ghosts need. They lie past the ends of the
// array even where it is not periodic, for the user's boundary values.
func (g *Ghosts) Room() Room {
	var room Room
	for d := range room.Width {
		room.Width[d] = max(g.Low[d], g.High[d])
		room.Wraps[d] = room.Width[d] > 0
	}
	return room
}

// plan returns the transfers that fill a rank's ghosts. An empty block has none.
func (g *Ghosts) plan(l *Layout, rank int) []Transfer {
	block := l.Owned(rank)
	if block.Empty() {
		return nil
	}
	if g.Corners {
		return l.Plan(g.hull(l, block), block)
	}
	var transfers []Transfer
	for d := range l.Dims {
		transfers = append(transfers, l.Plan(g.grow(l, block, d), block)...)
	}
	return transfers
}

func (g *Ghosts) grow(l *Layout, b box.Box, axis int) box.Box {
	b.Lo[axis] -= g.Low[axis]
	b.Hi[axis] += g.High[axis]
	if !g.Periodic[axis] {
		b.Lo[axis], b.Hi[axis] = max(b.Lo[axis], 0), min(b.Hi[axis], l.Len(axis))
	}
	return b
}

func (g *Ghosts) hull(l *Layout, b box.Box) box.Box {
	for d := range l.Dims {
		b = g.grow(l, b, d)
	}
	return b
}

// readers returns, in order, the ranks whose ghosts may mirror a rank's cells.
func (g *Ghosts) readers(l *Layout, rank int) []int {
	mirrored := Ghosts{Low: g.High, High: g.Low, Periodic: g.Periodic}
	ranks := []int{rank}
	for _, t := range l.Plan(mirrored.hull(l, l.Owned(rank))) {
		ranks = append(ranks, t.Owner)
	}
	slices.Sort(ranks)
	return slices.Compact(ranks)
}

// A Halo copies some arrays' cells into their ghosts or, in reverse, adds the
// ghosts into the cells. The arrays have room for the ghosts.
//
// Cells go straight to their place unless they are to be added, or lie in short
// rows on another rank, where each would drag a cache line back and forth. Those
// are packed into the receiver's inbox.
type Halo struct {
	courier *Courier
	arrays  []*Array
	ghosts  Ghosts
	reverse bool
	inbox   Memory

	moves    int // the arrays' total when the following were built
	exchange *Exchange
	unpacks  []unpack
	scratch  []byte
	pending  *check.Mark // the run in progress, under the race checker
}

// A parcel is one box of an array on its way to a rank.
type parcel struct {
	array    *Array
	sender   int
	from, to box.Box
	packed   Window // its place in the inbox, if it has one
}

type unpack struct {
	array         *Array
	cells, packed view.View
	to            box.Box
	at            int // in the inbox
}

// NewHalo is collective.
func (c *Courier) NewHalo(arrays []*Array, ghosts Ghosts, reverse bool) *Halo {
	h := &Halo{courier: c, arrays: arrays, ghosts: ghosts, reverse: reverse}
	_, bytes := h.parcels(c.team.ID())
	if h.inbox = c.team.Alloc(bytes); c.post != nil && reverse {
		c.team.Twin(&h.inbox, c.post.device)
	}
	h.build()
	return h
}

// Free is collective.
func (h *Halo) Free() { h.inbox.Free() }

// parcels lists what a rank receives, in an order that every rank can work out.
func (h *Halo) parcels(rank int) (parcels []parcel, inboxBytes int) {
	for _, a := range h.arrays {
		if !h.reverse {
			for _, t := range h.ghosts.plan(&a.Layout, rank) {
				parcels = append(parcels, parcel{array: a, sender: t.Owner, from: t.Cells, to: t.At})
			}
			continue
		}
		for _, reader := range h.ghosts.readers(&a.Layout, rank) {
			for _, t := range h.ghosts.plan(&a.Layout, reader) {
				if t.Owner == rank {
					parcels = append(parcels, parcel{array: a, sender: reader, from: t.At, to: t.Cells})
				}
			}
		}
	}
	for i := range parcels {
		p := &parcels[i]
		dims, size := p.array.Dims, p.array.Type.Size()
		if h.reverse || h.courier.post == nil && p.sender != rank && p.to.Len(dims-1)*size < cacheLine && p.to.Size() > p.to.Len(dims-1) {
			p.packed = denseWindow(p.to, dims, size, inboxBytes)
			inboxBytes += box.CeilDiv(p.to.Size()*size, cacheLine) * cacheLine
		}
	}
	return parcels, inboxBytes
}

// receivers returns the caller and every rank that it may send to.
func (h *Halo) receivers() []int {
	me := h.courier.team.ID()
	ranks := []int{me}
	for _, a := range h.arrays {
		if !h.reverse {
			ranks = append(ranks, h.ghosts.readers(&a.Layout, me)...)
			continue
		}
		for _, t := range h.ghosts.plan(&a.Layout, me) {
			ranks = append(ranks, t.Owner)
		}
	}
	slices.Sort(ranks)
	return slices.Compact(ranks)
}

func (h *Halo) build() {
	h.moves, h.exchange, h.unpacks = h.totalMoves(), h.courier.NewExchange(), nil
	for _, rank := range h.receivers() {
		parcels, _ := h.parcels(rank)
		for _, p := range parcels {
			dst := p.array.End(rank, p.to)
			if p.packed.Dims > 0 {
				dst = End{rank, &h.inbox, p.packed, p.to}
				if rank == h.courier.team.ID() {
					packed := view.Of(h.inbox.Local[p.packed.Offset(p.to.Lo):][:p.to.Size()*p.packed.Elem])
					h.unpacks = append(h.unpacks, unpack{p.array, p.array.View(p.to), packed, p.to, p.packed.Offset(p.to.Lo)})
					if h.reverse && len(h.scratch) < packed.Elem {
						h.scratch = make([]byte, packed.Elem)
					}
				}
			}
			h.exchange.Add(dst, p.array.End(p.sender, p.from))
		}
	}
}

func (h *Halo) totalMoves() (moves int) {
	for _, a := range h.arrays {
		moves += a.Moves
	}
	return moves
}

// Stale reports whether an array has moved or been freed since the last Start.
func (h *Halo) Stale() bool { return h.moves != h.totalMoves() || !h.courier.Serves(h.arrays) }

// Start begins a run and does not block. No array has been freed.
func (h *Halo) Start() {
	if h.Stale() {
		h.build()
	}
	h.exchange.Start()
	if r := h.courier.team.Rank; race.Enabled && r != nil && r.Checker() != nil && h.courier.post == nil {
		h.pending = r.Checker().Pending(h, nil, h.touch)
	}
}

// touch declares the accesses that a run makes on its own goroutine, at whatever
// time suits it, as those of a transfer that lasts from Start to Wait.
func (h *Halo) touch() {
	for _, s := range h.exchange.sends {
		for i := range s.moves {
			check.Touch(&s.moves[i].src, false)
		}
	}
	for i := range h.exchange.local {
		for _, m := range [...]*move{&h.exchange.local[i].move, h.exchange.local[i].twin} {
			if m != nil {
				check.Touch(&m.src, false)
				check.Touch(&m.dst, true)
			}
		}
	}
	for i := range h.unpacks {
		if !h.reverse {
			check.Touch(&h.unpacks[i].cells, true)
		}
	}
}

// Wait blocks until the caller's part of the run is complete.
func (h *Halo) Wait() {
	if race.Enabled {
		h.pending.Acquire()
	}
	if h.exchange.Wait(); h.courier.post != nil {
		h.finishOnDevice()
		return
	}
	for i := range h.unpacks {
		u := &h.unpacks[i]
		if !h.reverse {
			view.Copy(&u.cells, &u.packed)
			continue
		}
		sums := view.Of(h.scratch[:u.packed.Elem])
		view.Copy(&sums, &u.cells)
		add(u.array.Type, sums.Bytes, u.packed.Bytes)
		view.Copy(&u.cells, &sums)
	}
}
