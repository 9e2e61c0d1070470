package core

import (
	"slices"

	"github.com/yonder-hpc/yonder/internal/check"
	"github.com/yonder-hpc/yonder/internal/race"
	"github.com/yonder-hpc/yonder/internal/transport"
	"github.com/yonder-hpc/yonder/internal/view"
)

// This file is the contract as the race checker hears it. In a checked job the
// runtime's own memory is out of the detector's sight, so the order given here
// is all that there is. Callers test race.Enabled and the endpoint's checker.

// Checker returns the rank's race checker, or nil if the job runs without one.
func (r *Rank) Checker() *check.Rank { return r.e.checker }

// Guard runs f, on a goroutine that the checker started, and turns however it
// goes wrong into the job's failure.
func (r *Rank) Guard(f func()) {
	r.e.protect(func() error {
		f()
		return nil
	})
}

// shared returns the checker's T for a segment, which is the same on every rank.
func shared[T any](s *segment) *T { return check.Shared[T](s.e.checker, s.owner, uint64(s.key)) }

func (s *segment) forget() {
	check.Forget[check.Mirror](s.e.checker, s.e.id, uint64(s.key))
	if s.owner == s.e.id {
		check.Forget[check.Log](s.e.checker, s.owner, uint64(s.key))
		check.Forget[check.Mark](s.e.checker, s.owner, uint64(s.key))
	}
}

// unseen runs f, whose atomics must not order a checked rank's goroutines.
func (e *endpoint) unseen(f func()) {
	if race.Enabled && e.checker != nil {
		race.Disable()
		defer race.Enable()
	}
	f()
}

// aside runs f, on the terms of check.Rank.Aside.
func (e *endpoint) aside(f func()) {
	if race.Enabled && e.checker != nil {
		e.checker.Aside(func() int {
			f()
			return 0
		})
		return
	}
	f()
}

// locked is aside with e.mu held.
func (e *endpoint) locked(f func()) {
	e.aside(func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		f()
	})
}

func (e *endpoint) countAwake(change int32) {
	if race.Enabled && e.checker != nil {
		e.checker.CountAwake(change)
	}
}

// mayExplain keeps a checked job's waits from wording themselves until it may be
// deadlocked, because package fmt's pool of buffers orders its callers.
func (e *endpoint) mayExplain() bool { return !race.Enabled || e.checker == nil || e.checker.Stalled() }

func (s *segment) mirror(there view.View, write bool) {
	several := false
	if s.e.unseen(func() { several = s.e.live.Load() > 1 }); several {
		check.Shared[check.Mirror](s.e.checker, s.e.id, uint64(s.key)).Touch(there, write)
	}
}

// checkedPut reads the source now, and leaves the write pending.
func (s *segment) checkedPut(there view.View, src *view.View) {
	staged := view.Of(make([]byte, src.Size()))
	view.Copy(&staged, src)
	there.Bytes = s.mem
	s.mirror(there, true)
	s.e.checker.Put(s.owner, func() { view.Copy(&there, &staged) })
}

func (s *segment) checkedPutBytes(offset int, src []byte) {
	staged, dst := slices.Clone(src), s.mem[offset:]
	s.mirror(view.View{Bytes: s.mem, Offset: offset, Elem: len(src)}, true)
	s.e.checker.Put(s.owner, func() { copy(dst, staged) })
}

func (s *segment) checkedAccumulate(each transport.Atomic, offset int, src []byte) {
	staged := slices.Clone(src)
	s.e.checker.Put(s.owner, func() { each.Accumulate(s.mem[offset:], staged) })
}

// beforeGet precedes a get, whose end shows that the earlier puts have arrived.
func (s *segment) beforeGet(there view.View) {
	there.Bytes = s.mem
	s.mirror(there, false)
	s.e.checker.Issued(s.owner).Acquire()
}

// recordChecked is Signal.record.
func (s *Signal) recordChecked(peer int) {
	r, counters := s.region.r, &s.region.parts[peer]
	shared[check.Log](counters).Add(r.id, r.e.checker.Vouch(counters.owner))
	counters.post(transport.Add, 8*r.id, 1)
	if s.total != nil {
		counters.post(transport.Add, 8*len(s.from), 1)
	}
}

func (s *Signal) log() *check.Log { return shared[check.Log](&s.region.parts[s.region.r.id]) }

// vouch follows a Count of at least n.
func (s *Signal) vouch(peer, n int) {
	if race.Enabled && s.region.r.e.checker != nil {
		s.log().Await(peer, n)
	}
}

// Admit is Wait for a signal on which each arrival from peer admits some puts to
// it. It promises to order those puts, and not the caller. It is called once for each n.
func (s *Signal) Admit(peer, n int) {
	s.await("wait for the receiver", peer, n)
	if r := s.region.r; race.Enabled && r.e.checker != nil {
		r.e.checker.Gate(r.WorldID(peer), s.log().Take(peer))
	}
}

// gifts are the marks that one rank leaves for a team's collectives, by lane and
// parity. Every collective has a meeting, so no rank gets two ahead of another.
type gifts struct {
	own    [2][2]check.Mark
	pooled [2][2]check.Mark // every rank's, in rank 0's gifts
}

// checkedAgree is agree, with order only from those that give to those that receive.
func (l *lane) checkedAgree(c *call, data []byte, elem int, fold Fold) {
	r, which := l.r, 0
	if l == &r.lanes[1] {
		which = 1
	}
	l.agreed++
	of := func(peer int) *gifts { return shared[gifts](&l.short.directory.parts[peer]) }
	first, end := 0, 0 // the givers
	switch c.kind {
	case broadcastCall, scatterCall:
		first, end = int(c.root), int(c.root)+1
	case reduceCall, gatherCall:
		if r.id == int(c.root) {
			end = r.size
		}
	case scanCall, exclusiveScanCall:
		end = r.id
	default:
		race.Write(data)
		pool := &of(0).pooled[which][l.agreed%2]
		pool.Release()
		l.meet(c, data, elem, fold)
		pool.Acquire()
		return
	}
	of(r.id).own[which][l.agreed%2].Release()
	l.meet(c, data, elem, fold)
	for giver := first; giver < end; giver++ {
		of(giver).own[which][l.agreed%2].Acquire()
	}
}

// replacements returns the log of what SendRecvReplace has sent to a rank.
func (r *Rank) replacements(peer int) *check.Log {
	return shared[check.Log](&r.lanes[0].short.directory.parts[peer])
}

// A channel's rings are the clerk's, and its messages are copied to and from it.

// forgetUnseen marks as freed a region that the clerk has read.
//
//go:norace
func (a *Region) forgetUnseen() { a.parts, a.local = nil, nil }

func (c *Chan) log(receiver int) *check.Log {
	return shared[check.Log](&c.links.directory.parts[receiver])
}

func (c *Chan) checkedPush(peer int, message []byte, insist bool) Outcome {
	r, staged := c.links.r, slices.Clone(message)
	vouched := r.e.checker.Vouch(r.WorldID(peer))
	return Outcome(r.e.checker.Aside(func() int {
		return int(c.pushTo(peer, staged, insist, vouched))
	}))
}

func (c *Chan) checkedClose(peer int) {
	r := c.links.r
	vouched := r.e.checker.Vouch(r.WorldID(peer))
	r.e.checker.Aside(func() int {
		if !c.links.with(peer).closed {
			c.log(peer).Add(r.id, vouched)
		}
		c.closeTo(peer)
		return 0
	})
}

// A delivery is written on the clerk and read by its caller, out of the detector's sight.
type delivery struct {
	from    int
	vouched *check.Mark
}

//go:norace
func (d *delivery) set(from int, vouched *check.Mark) { d.from, d.vouched = from, vouched }

func (c *Chan) checkedPull(dst []byte, peer int) (from int, outcome Outcome, vouched *check.Mark) {
	r, staged, got := c.links.r, make([]byte, len(dst)), new(delivery)
	outcome = Outcome(r.e.checker.Aside(func() int {
		from, outcome := c.pullAny(staged, peer)
		var vouched *check.Mark
		switch log := c.log(r.id); outcome {
		case Received:
			vouched = log.Take(from)
		case Closed:
			for sender := range r.size {
				if peer == Anyone || peer == sender {
					vouched = check.Join(vouched, log.Peek(sender))
				}
			}
		}
		got.set(from, vouched)
		return int(outcome)
	}))
	if outcome == Received {
		race.Fetch(dst, staged)
	}
	return got.from, outcome, got.vouched
}
