package dist

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/yonder-hpc/yonder/internal/core"
	"github.com/yonder-hpc/yonder/internal/device"
	"github.com/yonder-hpc/yonder/internal/view"
)

// A devicePost carries a courier's messages from device to device.
//
// A receiver invites each message, saying where its inbox is. The sender copies
// to the inbox on the device if its own device can reach that, and otherwise
// through both hosts. Either way a header, put to the host's inbox, says which.
// Boxes grow on one rank at a time, so no exchange is collective.
type devicePost struct {
	team   Team
	device *device.Device
	side   *device.Stream

	outbox, inbox Memory
	pinned        *device.Pinned   // the outbox on the host
	retired       []*device.Memory // inboxes that peers may still map
	invitation    invitation       // to this rank's inbox
	invitations   Memory           // the latest from each peer
	routes        map[int]*route
	processes     []uint64 // of each rank
}

type invitation struct {
	at      int
	host    core.Handle
	address device.Address
}

// A route leads to a peer's inbox.
type route struct {
	invitation
	host   *core.Region
	direct *device.Memory // nil if the way is through the hosts
}

// A header's last byte says whether the message has gone straight to the device.
const headerBytes = 64

var thisProcess = rand.Uint64()

// NewDeviceCourier returns a courier for cells on each rank's device, or
// abandons. It is collective.
func NewDeviceCourier(team Team, d *device.Device) *Courier {
	side, err := d.NewStream()
	team.Abandon(err)
	c := NewCourier(team)
	c.post = &devicePost{
		team: team, device: d, side: side, routes: map[int]*route{},
		invitations: team.Alloc(team.Size() * view.SizeOf[invitation]()), processes: AllGather(team, thisProcess),
	}
	return c
}

// Device returns the device whose cells c moves, or nil for the host.
func (c *Courier) Device() *device.Device {
	if c.post == nil {
		return nil
	}
	return c.post.device
}

// Serves reports whether the arrays' cells are all where c moves cells.
func (c *Courier) Serves(arrays []*Array) bool {
	return !slices.ContainsFunc(arrays, func(a *Array) bool { return a.Device() != c.Device() })
}

// free is collective.
func (p *devicePost) free() {
	for _, r := range p.routes {
		p.team.Must(r.direct.Free())
	}
	p.invitations.Free() // after which no peer maps an inbox
	for _, m := range p.retired {
		p.team.Must(m.Free())
	}
	p.inbox.Free()
	p.team.Must(cmp.Or(p.outbox.Device.Free(), p.pinned.Free(), p.side.Free()))
}

// reserve makes sure of the boxes' sizes. No message is under way.
func (p *devicePost) reserve(outgoing, incoming int) {
	var err error
	if had := len(p.outbox.Local); outgoing > had {
		size := max(outgoing, 2*had)
		p.team.Must(cmp.Or(p.outbox.Device.Free(), p.pinned.Free()))
		p.pinned, err = p.device.Pin(size)
		p.team.Must(err)
		p.outbox.Local = p.pinned.Bytes
		p.outbox.Device, err = p.device.Alloc(size)
		p.team.Must(err)
	}
	if had := len(p.inbox.Local); incoming > had {
		r, size := p.team.Rank, max(incoming, 2*had)
		if had > 0 {
			p.retired = append(p.retired, p.inbox.Device)
			p.inbox.Region.Free()
		}
		region := r.AllocAlone(core.Byte, size)
		p.inbox = Memory{Local: region.Local(), Region: region}
		p.inbox.Device, err = p.device.Alloc(size)
		p.team.Must(err)
		otherProcesses := false
		for peer, process := range p.processes {
			otherProcesses = otherProcesses || r.SharesHost(peer) && process != thisProcess
		}
		p.invitation = invitation{host: region.Handle(core.Byte), address: p.inbox.Device.Export(otherProcesses)}
	}
}

func (p *devicePost) invite(m *message, ready *core.Signal) {
	p.invitation.at = m.at
	bytes := view.BytesOf(&p.invitation)
	p.invitations.Region.PutSignal(m.peer, p.team.ID()*len(bytes), len(bytes), bytes, ready)
}

// dispatch starts an invited message on its way out of the device.
func (p *devicePost) dispatch(m *message) {
	r, invited := p.team.Rank, view.As[invitation](p.invitations.Local)[m.peer]
	to := p.routes[m.peer]
	if to == nil || to.invitation.host != invited.host {
		if to != nil {
			p.team.Must(to.direct.Free())
		}
		to = &route{host: r.Open(core.Byte, invited.host)}
		if p.routes[m.peer] = to; r.SharesHost(m.peer) {
			to.direct = p.device.Import(invited.address, p.processes[m.peer] != thisProcess)
		}
	}
	if to.invitation = invited; to.direct != nil {
		p.team.Must(p.side.Move(to.direct, to.at, p.outbox.Device, m.at, m.size))
	} else {
		p.team.Must(p.side.Download(p.outbox.Local[m.at:][:m.size], p.outbox.Device, m.at))
	}
}

// deliver completes a message whose dispatch is done.
func (p *devicePost) deliver(m *message, arrived *core.Signal) {
	to, bytes := p.routes[m.peer], p.outbox.Local[m.at-headerBytes:][:headerBytes+m.size]
	if bytes[headerBytes-1] = 0; to.direct != nil {
		bytes[headerBytes-1], bytes = 1, bytes[:headerBytes]
	}
	to.host.PutSignal(m.peer, to.at-headerBytes, len(bytes), bytes, arrived)
}

// accept starts a delivered message on its way into the device, unless it is there.
func (p *devicePost) accept(m *message) {
	if p.inbox.Local[m.at-1] == 0 {
		p.team.Must(p.side.Upload(p.inbox.Device, m.at, p.inbox.Local[m.at:][:m.size]))
	}
}
