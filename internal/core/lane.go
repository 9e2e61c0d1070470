package core

import (
	"bytes"
	"fmt"

	"github.com/yonder-hpc/yonder/internal/view"
)

type callKind int32

const (
	barrierCall callKind = iota
	allocCall
	freeCall
	signalCall
	chanCall
	lockCall
	splitCall
	broadcastCall
	reduceCall
	allReduceCall
	scanCall
	exclusiveScanCall
	gatherCall
	scatterCall
	allGatherCall
	allToAllCall
	varyingCall
	replaceCall
	startBarrierCall
	startAllReduceCall
	traceCall
	namedCall
)

func (k callKind) String() string {
	return [...]string{
		"Barrier", "Alloc", "Free", "NewSignal", "NewChan", "NewLock", "Split", "Broadcast", "Reduce", "AllReduce",
		"Scan", "ExclusiveScan", "Gather", "Scatter", "AllGather", "AllToAll", "AllToAllVarying",
		"SendRecvReplace", "StartBarrier", "StartAllReduce", "the start of tracing", "a collective",
	}[k]
}

// A call is what all ranks of a collective must agree on. It heads every message.
type call struct {
	kind   callKind
	root   int32
	length int
	typeID uint64
}

const callBytes = 24

// name returns the memory after the kind, where a namedCall keeps its name.
func (c *call) name() []byte { return view.BytesOf(c)[4:] }

func (c call) String() string {
	switch c.kind {
	case barrierCall, signalCall, splitCall, startBarrierCall, traceCall:
		return c.kind.String()
	case namedCall:
		return string(bytes.TrimRight(c.name(), "\x00"))
	case allocCall, varyingCall:
		return fmt.Sprintf("%v of %s", c.kind, typeName(c.typeID))
	case freeCall:
		return fmt.Sprint(freeWords, " ", c.length)
	case chanCall:
		return fmt.Sprintf("NewChan of %s with capacity %d", typeName(c.typeID), c.length)
	case lockCall:
		return fmt.Sprintf("NewLock on rank %d", c.root)
	case broadcastCall, reduceCall, gatherCall, scatterCall:
		return fmt.Sprintf("%v of %d %s with root %d", c.kind, c.length, typeName(c.typeID), c.root)
	default:
		return fmt.Sprintf("%v of %d %s", c.kind, c.length, typeName(c.typeID))
	}
}

const (
	linksPerTeam = 6 // three in each lane

	shortSlots, shortPayload = 8, 1024 - slotHeader - callBytes
	bulkSlots, bulkPayload   = 8, 32<<10 - slotHeader - callBytes
	// Longer messages take the bulk rings, which most pairs never need.
	longestShort = shortSlots * shortPayload
	longestLoan  = 512 << 10
)

// A lane carries one sequence of collectives.
type lane struct {
	r           *Rank
	short, bulk links
	loans       links // of one slot, which the receiver answers in
	scratch     []byte
	busy        bool
	agreed      uint8 // counts collectives, for the race checker
}

func (r *Rank) openLanes(directory *Region, base int) {
	r.hosts = r.findHosts()
	table := r.size * entryBytes
	for i := range r.lanes {
		r.lanes[i] = lane{
			r:     r,
			short: newLinks(r, directory, base+3*i*table, shortSlots, callBytes+shortPayload),
			bulk:  newLinks(r, directory, base+(3*i+1)*table, bulkSlots, callBytes+bulkPayload),
			loans: newLinks(r, directory, base+(3*i+2)*table, 1, loanAt+longestLoan),
		}
	}
}

// smallBuffer is the most memory that is too little to worry about.
const smallBuffer = 1 << 20

// buffer returns scratch memory, which is the caller's until the next call.
func (l *lane) buffer(bytes int) []byte {
	if bytes <= len(l.scratch) {
		return l.scratch[:bytes]
	}
	l.r.checkMemory("a collective's buffer", bytes)
	b := make([]byte, max(bytes, 16))[:bytes] // the heap aligns nothing smaller
	if bytes <= smallBuffer {
		l.scratch = b
	}
	return b
}

// nobody is the peer of the half of an exchange that does not take place.
const nobody = -1

// A flow is the progress of one message, in pieces that each fill a slot.
type flow struct {
	peer  int
	links *links
	link  *link // nil once it is complete
	done  int
	size  int
	piece int
}

func (l *lane) begin(f *flow, peer, size, grain int) {
	if peer == nobody {
		return
	}
	f.peer, f.links, f.size, f.piece = peer, &l.short, size, shortPayload
	if size > shortPayload {
		if size > longestShort {
			f.links, f.piece = &l.bulk, bulkPayload
		}
		f.piece -= f.piece % grain
	}
	f.link = f.links.with(peer)
}

func (f *flow) next() int { return min(f.piece, f.size-f.done) }

func (f *flow) advance() {
	if f.done += f.next(); f.done == f.size {
		f.link = nil
	}
}

// stream sends src to one rank while it receives size bytes from another. It
// hands take each piece, a whole number of grains. If both are of one size it
// has by then sent that much of src, which take may therefore overwrite.
func (l *lane) stream(c *call, to int, src []byte, from, size, grain int, take func(offset int, piece []byte)) {
	r := l.r
	if l.busy {
		r.Misuse(c.kind.String(), "another goroutine of this rank is in a collective of the same team")
	}
	l.busy = true
	if r.e.tracer != nil {
		l.countSent(c, to, len(src))
	}
	if to == from && to != nobody && size == len(src) && size <= shortPayload && l.swap(c, to, src, take) {
		l.busy = false
		return
	}
	var out, in flow
	l.begin(&out, to, len(src), grain)
	l.begin(&in, from, size, grain)
	push := func(insist bool) bool {
		if out.link == nil {
			return false
		}
		slot := out.links.reserve(out.link, insist)
		if slot == nil {
			return false
		}
		*view.At[call](slot, 0) = *c
		out.links.commit(out.link, callBytes+copy(slot[callBytes:], src[out.done:][:out.next()]))
		out.advance()
		return true
	}
	pull := func() bool {
		if in.link == nil || out.link != nil && in.size == out.size && in.done >= out.done {
			return false
		}
		slot := in.links.peek(in.link)
		if slot == nil {
			return false
		}
		l.compare(c, from, slot)
		if in.size > 0 {
			take(in.done, slot[callBytes:][:in.next()])
		}
		in.links.pop(in.link)
		in.advance()
		return true
	}
	for out.link != nil || in.link != nil {
		if pushed, pulled := push(false), pull(); pushed || pulled || r.e.waiter.Spin(func() bool { return pull() || push(false) }) {
			continue
		}
		needs := from
		if in.link == nil {
			needs = to
		}
		l.await(c, needs, func() bool { return pull() || push(true) })
	}
	l.busy = false
}

// swap is the usual stream, one slot each way with one peer, in the fewest
// steps. It does nothing and reports false if the ring is full.
func (l *lane) swap(c *call, peer int, src []byte, take func(offset int, piece []byte)) bool {
	k := l.short.with(peer)
	slot := l.short.reserve(k, false)
	if slot == nil {
		return false
	}
	*view.At[call](slot, 0) = *c
	l.short.commit(k, callBytes+copy(slot[callBytes:], src))
	if slot = l.short.spin(k); slot == nil {
		l.await(c, peer, func() bool { return l.short.peek(k) != nil })
		slot = l.short.peek(k)
	}
	l.compare(c, peer, slot)
	if len(src) > 0 {
		take(0, slot[callBytes:][:len(src)])
	}
	l.short.pop(k)
	return true
}

func (l *lane) await(c *call, peer int, ready func() bool) {
	l.r.Wait(peer, func() string { return fmt.Sprintf("waits in %v for rank %d", *c, l.r.WorldID(peer)) }, ready)
}

// compare fails the job unless a message from peer belongs to the call c.
func (l *lane) compare(c *call, peer int, message []byte) {
	if theirs := view.At[call](message, 0); *theirs != *c {
		l.r.abort("mismatched collectives: rank %d called %v, but rank %d called %v", l.r.WorldID(peer), *theirs, l.r.e.id, *c)
	}
}

// exchange sends src to one rank and receives dst, which may be src, from another.
func (l *lane) exchange(c *call, to int, src []byte, from int, dst []byte) {
	l.stream(c, to, src, from, len(dst), 1, func(offset int, piece []byte) { copy(dst[offset:], piece) })
}

func (l *lane) send(c *call, to int, src []byte)   { l.exchange(c, to, src, nobody, nil) }
func (l *lane) recv(c *call, from int, dst []byte) { l.exchange(c, nobody, nil, from, dst) }
