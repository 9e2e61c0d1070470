package dist

import (
	"slices"

	"github.com/yonder-hpc/yonder/internal/box"
	"github.com/yonder-hpc/yonder/internal/core"
	"github.com/yonder-hpc/yonder/internal/view"
)

// A Courier runs exchanges one at a time, in the same order on every rank.
//
// A receiver signals that its ghosts are free, and only then does a sender put
// into them and signal back. So a rank that is a step ahead overwrites nothing
// still being read, and ranks with nothing to exchange never wait for each other.
type Courier struct {
	team           Team
	ready, arrived *core.Signal
	links          map[int]*link
	post           *devicePost // nil if the cells are on the host
}

// A link counts the exchanges so far in which a peer was sent to or received from.
type link struct{ peer, sent, received int }

// NewCourier is collective.
func NewCourier(team Team) *Courier {
	c := &Courier{team: team, links: map[int]*link{}}
	if team.Size() > 1 {
		c.ready, c.arrived = team.Rank.NewSignal(), team.Rank.NewSignal()
	}
	return c
}

// Free is collective.
func (c *Courier) Free() {
	if c.post != nil {
		c.post.free()
	}
	if c.ready != nil {
		c.ready.Free()
		c.arrived.Free()
	}
}

func (c *Courier) link(peer int) *link {
	if c.links[peer] == nil {
		c.links[peer] = &link{peer: peer}
	}
	return c.links[peer]
}

// An Exchange is a set of copies between ranks, built once and run many times.
// Every rank adds at least the copies that it sends or receives.
type Exchange struct {
	courier *Courier
	local   []localMove
	sends   []send
	sources []*link
	device  *deviceExchange // takes the place of those three if the cells are on a device
	// Bytes is what this rank sends to others in one run, and Peers to how many.
	Bytes, Peers int
}

type move struct {
	region   *core.Region
	dst, src view.View
}

type send struct {
	*link
	moves   []move
	pending bool
}

// An End is one side of a copy: cells in a window of a rank's memory.
type End struct {
	Rank   int
	Memory *Memory
	Window Window
	Cells  box.Box
}

// End returns the end at cells that a rank stores.
func (a *Array) End(rank int, cells box.Box) End {
	return End{rank, &a.Memory, a.WindowOf(rank), cells}
}

// NewExchange returns an exchange that copies nothing yet.
func (c *Courier) NewExchange() *Exchange {
	if c.post != nil {
		return &Exchange{courier: c, device: &deviceExchange{Courier: c}}
	}
	return &Exchange{courier: c}
}

// Involves reports whether the caller is one of two ranks.
func (x *Exchange) Involves(a, b int) bool {
	return a == x.courier.team.ID() || b == x.courier.team.ID()
}

// Add adds a copy between boxes of one shape.
func (x *Exchange) Add(dst, src End) { x.AddStepped(dst, src, box.Point{1, 1, 1, 1}) }

// AddStepped adds a copy of every steps[d]-th cell along each axis.
func (x *Exchange) AddStepped(dst, src End, steps box.Point) {
	me := x.courier.team.ID()
	if src.Cells.Empty() || !x.Involves(dst.Rank, src.Rank) {
		return
	}
	if x.device != nil {
		x.device.add(&dst, &src, steps)
		x.Bytes, x.Peers = x.device.sentBytes, len(x.device.outgoing)
		return
	}
	if src.Rank != me {
		if from := x.courier.link(src.Rank); !slices.Contains(x.sources, from) {
			x.sources = append(x.sources, from)
		}
		return
	}
	m := move{dst.Memory.Region, dst.Window.SteppedView(nil, dst.Cells, steps), src.Window.SteppedView(src.Memory.Local, src.Cells, steps)}
	if dst.Rank == me {
		m.dst.Bytes = dst.Memory.Local
		x.local = addLocal(x.local, m)
		return
	}
	i := slices.IndexFunc(x.sends, func(s send) bool { return s.peer == dst.Rank })
	if i < 0 {
		i, x.sends = len(x.sends), append(x.sends, send{link: x.courier.link(dst.Rank)})
		x.Peers++
	}
	x.sends[i].moves = append(x.sends[i].moves, m)
	x.Bytes += m.src.Size()
}

// Fill adds the copies that bring a rank these ghosts of a from their owners.
func (x *Exchange) Fill(a *Array, rank int, ghosts box.Box) {
	for _, t := range a.Plan(ghosts, a.Owned(rank)) {
		if x.Involves(rank, t.Owner) {
			x.Add(a.End(rank, t.At), a.End(t.Owner, t.Cells))
		}
	}
}

// Remote reports whether the caller sends to or receives from another rank.
func (x *Exchange) Remote() bool {
	return len(x.sends)+len(x.sources) > 0 || x.device != nil && x.device.remote()
}

// Start begins a run and does not block. Until Wait returns, the caller changes
// no cell that is sent and touches none that is received.
func (x *Exchange) Start() {
	if x.device != nil {
		x.device.start()
		return
	}
	for _, from := range x.sources {
		from.received++
		x.courier.ready.Notify(from.peer)
	}
	for i := range x.sends {
		x.sends[i].sent++
		x.sends[i].pending = true
	}
	for i := range x.local {
		x.Advance()
		x.local[i].run()
	}
	x.Advance()
}

// Advance sends to the peers that have become ready. It does not block.
func (x *Exchange) Advance() {
	for i := range x.sends {
		if s := &x.sends[i]; s.pending && x.courier.ready.Count(s.peer) >= s.sent {
			x.send(s)
		}
	}
}

func (x *Exchange) send(s *send) {
	x.courier.ready.Admit(s.peer, s.sent)
	for i := range s.moves {
		var signal *core.Signal
		if i == len(s.moves)-1 {
			signal = x.courier.arrived
		}
		m := &s.moves[i]
		m.region.PutView(s.peer, &m.dst, &m.src, signal)
	}
	s.pending = false
}

// Wait blocks until all that the caller sends has left and all that it receives
// has arrived.
func (x *Exchange) Wait() {
	if x.device != nil {
		x.device.wait()
		return
	}
	for i := range x.sends {
		if x.Advance(); x.sends[i].pending {
			x.send(&x.sends[i])
		}
	}
	for _, from := range x.sources {
		x.courier.arrived.Wait(from.peer, from.received)
	}
}

// Run is Start and then Wait.
func (x *Exchange) Run() {
	x.Start()
	x.Wait()
}
