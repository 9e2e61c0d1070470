package core

import (
	"math/bits"

	"github.com/yonder-hpc/yonder/internal/check"
	"github.com/yonder-hpc/yonder/internal/race"
	"github.com/yonder-hpc/yonder/internal/trace"
	"github.com/yonder-hpc/yonder/internal/view"
)

// In this file count is a length in elements, which ranks must agree on, and
// the slices are those elements' memory. Callers have checked their lengths.

func (r *Rank) rooted(kind callKind, t *Type, count, root int) call {
	r.CheckPeer(kind.String(), root)
	return call{kind, int32(root), count, t.ID}
}

// A tree is this rank's place in the binomial tree under a root. Nodes are
// numbered from the root, and node v leads those from v to v+span, exclusive.
type tree struct{ root, size, node, span int }

func (r *Rank) tree(root int) tree { return newTree(r.id, root, r.size) }

func newTree(id, root, size int) tree {
	t := tree{root: root, size: size, node: (id - root + size) % size}
	if t.span = t.node & -t.node; t.node == 0 {
		t.span = 1 << bits.Len(uint(size-1))
	}
	return t
}

func (t tree) rank(node int) int { return (node + t.root) % t.size }
func (t tree) parent() int       { return t.rank(t.node - t.span) }

// led returns how many nodes there are in the span that starts so far beyond this one.
func (t tree) led(distance, span int) int { return min(span, t.size-t.node-distance) }

// Broadcast copies root's data to every rank's.
func (r *Rank) Broadcast(typ *Type, count int, data []byte, root int) {
	if r.e.tracer != nil {
		defer r.begin(trace.Transfer, "Broadcast", Anyone, len(data)).End()
	}
	l, c := &r.lanes[0], r.rooted(broadcastCall, typ, count, root)
	l.agree(&c, nil, 1, nil)
	for at := 0; at < len(data); at += relayBytes {
		piece := data[at:min(at+relayBytes, len(data))]
		if r.hosts != nil {
			l.broadcastByHost(&c, piece, root)
		} else {
			l.relay(&c, piece, r.tree(root), itself)
		}
	}
}

// relayBytes is the most to relay at a time, so that the levels of a tree work on successive pieces at once.
const relayBytes = bulkSlots / 2 * bulkPayload

func itself(rank int) int { return rank }

// relay passes a piece down a tree, whose members rankOf turns into the team's ranks.
func (l *lane) relay(c *call, piece []byte, t tree, rankOf func(int) int) {
	if t.node != 0 {
		l.recv(c, rankOf(t.parent()), piece)
	}
	for distance := t.span / 2; distance > 0; distance /= 2 {
		if t.led(distance, distance) > 0 {
			l.send(c, rankOf(t.rank(t.node+distance)), piece)
		}
	}
}

// Gather copies each rank's src into root's dst, in rank order.
func (r *Rank) Gather(typ *Type, count int, dst, src []byte, root int) {
	if r.e.tracer != nil {
		defer r.begin(trace.Transfer, "Gather", Anyone, len(src)).End()
	}
	l, c, t, block := &r.lanes[0], r.rooted(gatherCall, typ, count, root), r.tree(root), len(src)
	l.agree(&c, nil, 1, nil)
	if block > longestShort { // bandwidth matters, not hops
		if r.id != root {
			l.send(&c, root, src)
			return
		}
		copy(dst[root*block:], src)
		for node := 1; node < r.size; node++ {
			l.recv(&c, t.rank(node), dst[t.rank(node)*block:][:block])
		}
		return
	}
	blocks := l.buffer(t.led(0, t.span) * block)
	copy(blocks, src)
	for distance := 1; distance < t.span && t.led(distance, distance) > 0; distance *= 2 {
		l.recv(&c, t.rank(t.node+distance), blocks[distance*block:][:t.led(distance, distance)*block])
	}
	if r.id != root {
		l.send(&c, t.parent(), blocks)
		return
	}
	copy(dst, blocks[copy(dst[root*block:], blocks):])
}

// Scatter copies the blocks of root's src to each rank's dst, in rank order.
func (r *Rank) Scatter(typ *Type, count int, dst, src []byte, root int) {
	if r.e.tracer != nil {
		defer r.begin(trace.Transfer, "Scatter", Anyone, len(dst)).End()
	}
	l, c, t, block := &r.lanes[0], r.rooted(scatterCall, typ, count, root), r.tree(root), len(dst)
	l.agree(&c, nil, 1, nil)
	if block > longestShort {
		if r.id != root {
			l.recv(&c, root, dst)
			return
		}
		for node := 1; node < r.size; node++ {
			l.send(&c, t.rank(node), src[t.rank(node)*block:][:block])
		}
		copy(dst, src[root*block:])
		return
	}
	blocks := l.buffer(t.led(0, t.span) * block)
	if r.id == root {
		copy(blocks[copy(blocks, src[root*block:]):], src)
	} else {
		l.recv(&c, t.parent(), blocks)
	}
	for distance := t.span / 2; distance > 0; distance /= 2 {
		if n := t.led(distance, distance); n > 0 {
			l.send(&c, t.rank(t.node+distance), blocks[distance*block:][:n*block])
		}
	}
	copy(dst, blocks)
}

// AllGather copies each rank's src into every rank's dst, in rank order.
func (r *Rank) AllGather(t *Type, count int, dst, src []byte) {
	if r.e.tracer != nil {
		defer r.begin(trace.Transfer, "AllGather", Anyone, len(src)).End()
	}
	copy(dst[r.id*len(src):], src)
	r.lanes[0].allGather(&call{kind: allGatherCall, length: count, typeID: t.ID}, dst)
}

// allGather fills in the other ranks' blocks.
func (l *lane) allGather(c *call, all []byte) {
	l.agree(c, nil, 1, nil)
	if l.r.hosts != nil {
		l.allGatherByHost(c, all)
	} else {
		l.doubleUp(c, all, l.r.id, l.r.size, itself)
	}
}

// doubleUp is Bruck's all-gather among n members, of which member i is rank
// first(i) and has the blocks from there to first(i+1). In each step a member
// doubles the run that it has, which starts at its own and may wrap around.
func (l *lane) doubleUp(c *call, all []byte, id, n int, first func(int) int) {
	block := len(all) / l.r.size
	run := func(low, high int) []byte { return all[first(low)*block : first(min(max(high, 0), n))*block] }
	for have := 1; have < n; have *= 2 {
		next, count := (id+have)%n, min(have, n-have)
		to, from := first((id-have+n)%n), first(next)
		l.exchange(c, to, run(id, id+count), from, run(next, next+count))
		src, dst := run(0, id+count-n), run(0, next+count-n)
		if len(src) == 0 {
			to = nobody
		}
		if len(dst) == 0 {
			from = nobody
		}
		l.exchange(c, to, src, from, dst)
	}
}

// AllToAll copies block j of rank i's src to block i of rank j's dst, which may be src.
func (r *Rank) AllToAll(t *Type, count int, dst, src []byte) {
	if r.e.tracer != nil {
		defer r.begin(trace.Transfer, "AllToAll", Anyone, len(src)).End()
	}
	l, c := &r.lanes[0], call{kind: allToAllCall, length: count, typeID: t.ID}
	l.agree(&c, nil, 1, nil)
	l.allToAll(&c, dst, src)
}

func (l *lane) allToAll(c *call, dst, src []byte) {
	r := l.r
	n, block := r.size, len(src)/r.size
	if n > 4 && block <= 256 {
		l.forwardAll(c, dst, src, block)
		return
	}
	for step := range n {
		peer := (step - r.id + n) % n
		if mine, theirs := dst[peer*block:][:block], src[peer*block:][:block]; peer == r.id {
			copy(mine, theirs)
		} else {
			l.exchange(c, peer, theirs, peer, mine)
		}
	}
}

// AllToAllVarying sends src[j] to rank j, and returns what each rank sent to this one.
func AllToAllVarying[T any](r *Rank, src [][]T) [][]T {
	const op = "AllToAllVarying"
	if r.e.tracer != nil {
		defer r.begin(trace.Transfer, op, Anyone, 0).End()
	}
	t := TypeOf[T](r, op)
	if len(src) != r.size {
		r.Misuse(op, "src has %d slices, not one for each of %d ranks", len(src), r.size)
	}
	l, c, lengths := &r.lanes[0], call{kind: varyingCall, typeID: t.ID}, make([]int, r.size)
	for peer := range src {
		lengths[peer] = len(src[peer])
	}
	l.agree(&c, nil, 1, nil)
	l.allToAll(&c, view.AsBytes(lengths), view.AsBytes(lengths))
	total := 0
	for _, n := range lengths {
		total += n * t.Size
	}
	if total > smallBuffer {
		r.checkMemory(op, total)
	}
	dst := make([][]T, r.size)
	for step := range r.size {
		peer := (step - r.id + r.size) % r.size
		dst[peer] = make([]T, lengths[peer])
		if out, in := view.AsBytes(src[peer]), view.AsBytes(dst[peer]); peer == r.id {
			copy(in, out)
		} else if len(out)+len(in) > 0 {
			l.exchange(&c, peer, out, peer, in)
		}
	}
	return dst
}

// forwardAll is Bruck's all-to-all: a block that must go d ranks onward moves
// once for each bit of d.
func (l *lane) forwardAll(c *call, dst, src []byte, block int) {
	id, n := l.r.id, l.r.size
	scratch := l.buffer(2 * len(src))
	blocks, packed := scratch[:len(src)], scratch[len(src):]
	copy(blocks[copy(blocks, src[id*block:]):], src)
	for bit := 1; bit < n; bit *= 2 {
		size := 0
		for d := bit; d < n; d += 2 * bit {
			size += copy(packed[size:], blocks[d*block:min(d+bit, n)*block])
		}
		l.exchange(c, (id+bit)%n, packed[:size], (id-bit+n)%n, packed[:size])
		size = 0
		for d := bit; d < n; d += 2 * bit {
			size += copy(blocks[d*block:min(d+bit, n)*block], packed[size:])
		}
	}
	for d := range n {
		copy(dst[(id-d+n)%n*block:], blocks[d*block:][:block])
	}
}

// SendRecvReplace sends data to one rank and replaces it with another's. Either may be -1 for none.
func (r *Rank) SendRecvReplace(t *Type, count int, data []byte, to, from int) {
	if r.e.tracer != nil {
		defer r.begin(trace.Transfer, "SendRecvReplace", Anyone, len(data)).End()
	}
	l, c := &r.lanes[0], call{kind: replaceCall, length: count, typeID: t.ID}
	r.Check()
	for _, peer := range [...]int{to, from} {
		if peer != nobody {
			r.CheckPeer(c.kind.String(), peer)
		}
	}
	if race.Enabled && r.e.checker != nil {
		if to != nobody {
			r.replacements(to).Add(r.id, check.Now())
		}
		if from != nobody {
			defer func() { r.replacements(r.id).Take(from).Acquire() }()
		}
	}
	if len(data) > longestShort {
		l.exchange(&c, to, nil, from, nil) // lengths are compared on the ring that both would use
	}
	l.exchange(&c, to, data, from, data)
}
