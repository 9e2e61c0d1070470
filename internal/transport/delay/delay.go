// Package delay is a transport for tests. It holds operations back and reorders
// them as far as the contract allows, and no rank ever sees another's memory.
package delay

import (
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/yonder-hpc/yonder/internal/transport"
	"github.com/yonder-hpc/yonder/internal/transport/shm"
	"github.com/yonder-hpc/yonder/internal/view"
)

// A lane holds the operations from one rank to another, oldest first.
type lane struct {
	origin, target int
	packets        []*packet
	awaited        int // packets that an origin is blocked on, or that can wake the target
	heldUntil      time.Time
}

type packet struct {
	transport.Command
	data   view.View
	op     *transport.Op // nil once the origin needs to hear no more
	urgent bool
	unread bool // the source has not been read yet
}

type network struct {
	memory []transport.Transport
	hosts  []int

	mu      sync.Mutex
	random  *rand.Rand
	lanes   map[[2]int]*lane
	busy    []*lane
	open    int
	refusal string

	wake chan struct{}
	done chan struct{}
}

type end struct {
	transport.Transport // this rank's own memory
	net                 *network
}

// New returns the ends of a job of n ranks in this process. The seed decides
// the network's choices; goroutine scheduling still varies between runs.
func New(n int, seed uint64) []transport.Transport { return OnHosts(make([]int, n), seed) }

// OnHosts is New for ranks that claim to be on the given hosts.
func OnHosts(hosts []int, seed uint64) []transport.Transport {
	n := len(hosts)
	net := &network{
		hosts:  hosts,
		memory: shm.Goroutines(n),
		random: rand.New(rand.NewPCG(seed, uint64(n))),
		lanes:  map[[2]int]*lane{},
		open:   n,
		wake:   make(chan struct{}, 1),
		done:   make(chan struct{}),
	}
	ends := make([]transport.Transport, n)
	for rank := range ends {
		ends[rank] = &end{net.memory[rank], net}
	}
	go net.run()
	return ends
}

func (e *end) Direct(int) bool   { return false }
func (e *end) Host(peer int) int { return e.net.hosts[peer] }

func (e *end) Map(owner int, key transport.Key) ([]byte, error) {
	if owner != e.Rank() {
		panic("delay: mapping another rank's memory")
	}
	return e.Transport.Map(owner, key)
}

func (e *end) Aborted() (string, bool) {
	e.net.mu.Lock()
	defer e.net.mu.Unlock()
	return e.net.refusal, e.net.refusal != ""
}

func (e *end) Close() error {
	e.net.mu.Lock()
	e.net.open--
	last := e.net.open == 0
	e.net.mu.Unlock()
	if last {
		e.net.nudge()
		<-e.net.done
	}
	return nil
}

func (e *end) Issue(op *transport.Op) {
	n := e.net
	p := &packet{Command: op.Command, op: op, data: view.Of(make([]byte, op.Local.Size()))}
	pair := [2]int{op.Origin, op.Target}

	n.mu.Lock()
	p.unread = n.random.IntN(8) == 0
	n.mu.Unlock()
	p.urgent = p.unread || op.Until == transport.Arrived || op.Atomic.Verb != transport.None && op.Kind != transport.Accumulate
	if !p.unread {
		p.readSource()
	}

	n.mu.Lock()
	l := n.lanes[pair]
	if l == nil {
		l = &lane{origin: pair[0], target: pair[1]}
		n.lanes[pair] = l
	}
	if len(l.packets) == 0 {
		n.busy = append(n.busy, l)
		l.heldUntil = time.Now().Add(time.Duration(n.random.Int64N(int64(longestHold))))
	}
	l.packets = append(l.packets, p)
	if p.urgent {
		l.awaited++
	}
	n.mu.Unlock()
	n.nudge()
}

func (p *packet) readSource() {
	op := p.op
	if p.Kind == transport.Put || p.Kind == transport.Accumulate {
		view.Copy(&p.data, &op.Local)
	}
	if op.Until == transport.Reusable {
		p.op = nil
	}
	op.Reach(transport.Reusable)
}

func (n *network) nudge() {
	select {
	case n.wake <- struct{}{}:
	default:
	}
}

// longestHold bounds how long plain puts stay undelivered when nothing follows them.
const longestHold = 20 * time.Millisecond

func (n *network) run() {
	defer close(n.done)
	retry := time.NewTicker(longestHold / 4)
	defer retry.Stop()
	for {
		l, p, turns, open := n.pick()
		switch {
		case !open:
			return
		case p == nil:
			select {
			case <-n.wake:
			case <-retry.C:
			}
		default:
			for range turns {
				runtime.Gosched()
			}
			n.deliver(l, p)
		}
	}
}

// pick takes the oldest packet of a random lane, and says for how many turns
// of the scheduler the ranks may run ahead of it.
func (n *network) pick() (l *lane, p *packet, turns int, open bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if len(n.busy) == 0 {
		return nil, nil, 0, n.open > 0
	}
	now, first := time.Now(), n.random.IntN(len(n.busy))
	for i := range n.busy {
		i = (first + i) % len(n.busy)
		if l = n.busy[i]; l.awaited == 0 && now.Before(l.heldUntil) {
			continue
		}
		p, l.packets[0] = l.packets[0], nil
		if l.packets = l.packets[1:]; len(l.packets) == 0 {
			n.busy = slices.Delete(n.busy, i, i+1)
		}
		if p.urgent {
			l.awaited--
		}
		if n.random.IntN(8) == 0 {
			turns = n.random.IntN(8)
		}
		break
	}
	return l, p, turns, n.open > 0
}

func (n *network) deliver(l *lane, p *packet) {
	if p.unread {
		p.readSource()
	}
	result, err := p.Apply(n.memory[l.target], l.target, &p.data)
	if p.op == nil {
		if err != nil {
			n.mu.Lock()
			n.refusal = transport.Refusal(l.origin, l.target, err)
			n.mu.Unlock()
		}
		return
	}
	if p.Kind == transport.Get {
		view.Copy(&p.op.Local, &p.data)
	}
	p.op.Result, p.op.Err = result, err
	p.op.Reach(transport.Arrived)
}
