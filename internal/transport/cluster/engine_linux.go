package cluster

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/yonder-hpc/yonder/internal/mpi"
	"github.com/yonder-hpc/yonder/internal/transport"
	"github.com/yonder-hpc/yonder/internal/transport/shm"
	"github.com/yonder-hpc/yonder/internal/wait"
)

// An engine is one rank's end of the job. Goroutines that wait drive it, and
// a goroutine of its own does while none waits.
type engine struct {
	rank int
	settings
	layout
	arena  *shm.Arena
	memory transport.Transport // of this host, whose ranks it numbers by slot

	segmentsMu sync.Mutex
	segments   map[transport.Key][]byte // this rank's, as the arena takes a system call to find one

	napper  wait.Napper
	lent    atomic.Bool // a waiter has polled since the engine's goroutine last looked
	fault   atomic.Pointer[string]
	quit    atomic.Bool
	stopped chan struct{}

	mu       sync.Mutex // guards the rest, and MPI
	world    *mpi.World[event]
	peers    map[int]*peer
	open     []*peer // may have a frame that is not yet sent
	blocked  []*peer // have a backlog
	spare    [][]byte
	unposted []*peer // need a new receive
	accepted int     // frames that a probe has found and MPI is receiving
	sending  int     // frames that MPI has yet to send
	bulks    int     // payloads in flight
	polls    uint64
	counters counters
	ending   ending
}

// An event is the end of something that MPI was doing.
type event struct {
	kind  eventKind
	peer  *peer
	frame []byte
	piece *piece
}

type eventKind uint8

const (
	collectiveDone eventKind = iota
	frameSent
	frameReceived
	payloadMoved  // on the origin's side
	payloadServed // on the target's
)

func (e *engine) Rank() int            { return e.rank }
func (e *engine) Size() int            { return len(e.cards) }
func (e *engine) Host(peer int) int    { return int(e.hosts[peer]) }
func (e *engine) Crowded() bool        { return e.crowding > 1 }
func (e *engine) Direct(peer int) bool { return e.hosts[peer] == e.hosts[e.rank] }
func (e *engine) slot(rank int) int    { return int(e.slots[rank]) }
func (e *engine) Rest()                { e.napper.Rouse() }

func (e *engine) Bell(owner int) *wait.Bell { return e.memory.Bell(e.slot(owner)) }

func (e *engine) Unmap(owner int, key transport.Key) { e.memory.Unmap(e.slot(owner), key) }

func (e *engine) Alloc(owner, bytes int) (transport.Key, error) {
	return e.memory.Alloc(e.slot(owner), bytes)
}

func (e *engine) Free(owner int, key transport.Key) {
	e.segmentsMu.Lock()
	defer e.segmentsMu.Unlock()
	delete(e.segments, key)
	e.memory.Free(e.slot(owner), key)
}

func (e *engine) Map(owner int, key transport.Key) (mem []byte, err error) {
	if owner != e.rank {
		return e.memory.Map(e.slot(owner), key)
	}
	e.segmentsMu.Lock()
	defer e.segmentsMu.Unlock()
	mem, ok := e.segments[key]
	if !ok {
		if mem, err = e.memory.Map(e.slot(owner), key); err == nil {
			e.segments[key] = mem
		}
	}
	return mem, err
}

func (e *engine) spansHosts() bool { return len(e.local) < len(e.cards) }

func (e *engine) start() {
	e.segments, e.peers, e.stopped = map[transport.Key][]byte{}, map[int]*peer{}, make(chan struct{})
	if e.spansHosts() {
		// A rank bound to one core has GOMAXPROCS 1, and would serve other hosts
		// only when Go preempts it. This leaves the choice to the kernel.
		e.napper.MakeRoom()
	}
	go e.serve()
}

// Progress does one turn of the engine's work, unless another goroutine is at it.
func (e *engine) Progress() {
	if !e.lent.Load() {
		e.lent.Store(true)
		reschedule()
	}
	if e.mu.TryLock() {
		e.poll(e.polls%pollsPerProbe == 0)
		e.mu.Unlock()
	}
}

// reschedule is called every few milliseconds by whoever polls. Go's monitor
// takes the processor from a goroutine that has run for 10 ms and is in a C call,
// and then stays alert: it interrupts the rank's core some sixty times.
func reschedule() { runtime.Gosched() }

// A rank keeps a receive posted for each of its first peers. It finds the frames
// of others by probing, which is slower, and which a waiter does only now and then.
const mostPosted, pollsPerProbe = 64, 8

// poll sends what has been held back, and acts on what MPI has finished.
func (e *engine) poll(probe bool) (busy bool) {
	if e.ending.closed {
		return false
	}
	e.polls++
	e.flush()
	return e.reap(probe)
}

func (e *engine) reap(probe bool) (busy bool) {
	// Receives are renewed here rather than as they end, when a waiter is in a hurry.
	for _, p := range e.unposted {
		frame := e.newFrame()[:frameBytes]
		e.world.Receive(event{kind: frameReceived, peer: p, frame: frame}, frame, p.rank, frameTag)
	}
	e.unposted = e.unposted[:0]
	if busy = probe && e.accepted < mostAccepted && e.world.Probe(frameTag); busy {
		frame := e.newFrame()[:frameBytes]
		e.world.Accept(event{kind: frameReceived, frame: frame}, frame)
		e.accepted++
	}
	events := e.world.Completed()
	for _, ev := range events {
		switch ev.kind {
		case collectiveDone:
			e.ending.barriers++
		case frameSent:
			e.sending--
			e.recycle(ev.frame)
		case frameReceived:
			if ev.peer != nil {
				e.unposted = append(e.unposted, ev.peer)
			} else {
				e.accepted--
			}
			e.receive(ev.frame)
		case payloadMoved:
			e.bulks--
			ev.peer.silence = 0
			e.moved(ev.peer, ev.piece)
		case payloadServed:
			e.bulks--
			ev.peer.silence, ev.peer.payload = 0, payloadDone
			e.applyInbox(ev.peer)
		}
	}
	if len(events) > 0 {
		e.resume()
	}
	return busy || len(events) > 0
}

const (
	// Naps grow with the time since there was work, so the delay that they add
	// stays in proportion to it. The longest is for a rank with a core to itself.
	shortestNap, longestNap = 50 * time.Microsecond, 2 * time.Millisecond
	napsPerIdleTime         = 4
	// While the rank sleeps its core is free, and polling for this long keeps up with a stream.
	eagerTime = 200 * time.Microsecond
	checkTime = 100 * time.Millisecond
)

// serve is the engine's goroutine.
func (e *engine) serve() {
	defer close(e.stopped)
	worked, checked, scheduled := time.Now(), time.Now(), time.Now()
	idleNap := longestNap * time.Duration(e.crowding)
	for roused := false; !e.quit.Load(); {
		now := time.Now()
		if now.Sub(checked) >= checkTime {
			e.check()
			checked = now
		}
		if now.Sub(scheduled) >= longestNap {
			reschedule()
			scheduled = now
		}
		if !e.spansHosts() {
			time.Sleep(checkTime / 4)
			continue
		}
		if e.lent.Swap(false) && !roused {
			roused = e.napper.Nap(longestNap)
			continue
		}
		e.mu.Lock()
		busy, moving := e.poll(true), e.bulks > 0
		e.mu.Unlock()
		if busy || roused {
			worked = now
		}
		switch idle := now.Sub(worked); {
		case busy || !e.Crowded() && e.Bell(e.rank).Armed() && (idle < eagerTime || moving && idle < checkTime):
			roused = false
		case moving:
			roused = e.napper.Nap(shortestNap)
		default:
			roused = e.napper.Nap(min(max(idle/napsPerIdleTime, shortestNap), idleNap))
		}
	}
}
