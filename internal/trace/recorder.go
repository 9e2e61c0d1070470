// Package trace records where each rank's time goes, and writes a job's
// timeline in the JSON form of Chrome's trace events, which Perfetto opens.
package trace

import (
	"math"
	"slices"
	"strconv"
	"sync"
	"time"
)

// A Kind says what an event is.
type Kind uint8

// The kinds of span, and then of an arrow's ends.
const (
	Compute Kind = iota
	Wait
	Transfer
	departure
	arrival
)

// NoPeer is the peer of a span that has none, or several.
const NoPeer = -1

// A Role says whose time a track shows.
type Role uint8

// The roles.
const (
	Program    Role = iota // a goroutine of the program, which computes between its spans
	Background             // work that goes on beside the program
)

type track struct {
	name  string
	role  Role
	index int // in the log's Tracks, or -1 until it has an event
	busy  bool

	goroutine uintptr
	outer     *track // the one that its goroutine was on before
	borrowed  bool   // for one span, by a goroutine with no track
	since     int64
	open      []openSpan
}

type openSpan struct {
	event
	nested int64 // the time of the spans inside it
}

// A Recorder records one rank. Any of the rank's goroutines may use it.
type Recorder struct {
	rank int

	mu       sync.Mutex
	origin   time.Time
	base     int64 // the job's time at origin
	last     int64
	log      Log
	events   ring
	names    map[string]uint16
	tracks   map[string][]*track // several, if goroutines have wanted a name at once
	current  map[uintptr]*track
	traffic  map[[2]int]int64
	sent     map[route]int
	received map[route]int
	queues   int
}

// NewRecorder returns the recorder of a rank in a job of so many. Unless
// timeline is set it keeps only totals.
func NewRecorder(rank, ranks int, timeline bool) *Recorder {
	r := &Recorder{
		rank: rank, origin: time.Now(), names: map[string]uint16{}, tracks: map[string][]*track{}, current: map[uintptr]*track{},
		traffic: map[[2]int]int64{}, sent: map[route]int{}, received: map[route]int{},
	}
	r.base = r.origin.UnixNano()
	if timeline {
		r.events.limit = max(mostEvents/ranks, 64)
	}
	return r
}

// now never repeats itself, and leaves room for an arrow's end after each time.
func (r *Recorder) now() int64 {
	r.last = max(r.base+int64(time.Since(r.origin)), r.last+2)
	return r.last
}

// Now returns the job's time in nanoseconds.
func (r *Recorder) Now() int64 { return r.base + int64(time.Since(r.origin)) }

// Synchronise sets the clock by another host's, before anything is recorded. It
// calls ask some times, and trusts the answer that came soonest.
func (r *Recorder) Synchronise(times int, ask func() int64) {
	quickest, ahead := int64(math.MaxInt64), int64(0)
	for range times {
		asked := r.Now()
		answer := ask()
		if took := r.Now() - asked; took < quickest {
			quickest, ahead = took, answer-(asked+took/2)
		}
	}
	r.base += ahead
}

// QueueName returns the name for a new queue's track. Names come round again,
// so that tracks are bounded.
func (r *Recorder) QueueName() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.queues++
	return "queue " + strconv.Itoa((r.queues-1)%256)
}

// Enter puts the calling goroutine on a track of the given name, until Leave.
func (r *Recorder) Enter(name string, role Role) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.enter(name, role)
}

func (r *Recorder) enter(name string, role Role) *track {
	alike := r.tracks[name]
	i := slices.IndexFunc(alike, func(t *track) bool { return !t.busy })
	if i < 0 {
		t := &track{name: name, role: role, index: -1}
		if i = len(alike); i > 0 {
			t.name += " (" + strconv.Itoa(i+1) + ")"
		}
		alike = append(alike, t)
		r.tracks[name] = alike
	}
	t, g := alike[i], goroutine()
	t.busy, t.borrowed, t.goroutine, t.outer, r.current[g] = true, false, g, r.current[g], t
	if role == Program {
		t.since = r.now()
	}
	return t
}

// Leave undoes the calling goroutine's latest Enter.
func (r *Recorder) Leave() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.leave(r.current[goroutine()])
}

func (r *Recorder) leave(t *track) {
	if t.busy = false; t.outer != nil {
		r.current[t.goroutine] = t.outer
	} else {
		delete(r.current, t.goroutine)
	}
	if t.role == Program && (t.outer == nil || t.outer.role != Program) {
		r.log.Lifetime += r.now() - t.since
	}
}

// A Span is a stretch of one goroutine's time.
type Span struct {
	r *Recorder
	t *track // nil if the span is part of another
}

// Begin starts a span, which the same goroutine must End. Peer is a rank of the
// job or NoPeer. A wait directly inside another is part of it.
func (r *Recorder) Begin(kind Kind, name string, peer, bytes int) Span {
	r.mu.Lock()
	defer r.mu.Unlock()
	t := r.track()
	if n := len(t.open); kind == Wait && n > 0 && t.open[n-1].Kind == Wait {
		return Span{}
	}
	r.begin(t, kind, name, peer, bytes)
	return Span{r, t}
}

// Send is Begin for a transfer, and counts its bytes from one rank to another.
func (r *Recorder) Send(name string, from, to, bytes int) Span {
	r.mu.Lock()
	defer r.mu.Unlock()
	t := r.track()
	r.count(from, to, bytes)
	r.begin(t, Transfer, name, from+to-r.rank, bytes)
	return Span{r, t}
}

// Count adds to the bytes that have gone from one rank of the job to another.
func (r *Recorder) Count(from, to, bytes int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.count(from, to, bytes)
}

func (r *Recorder) count(from, to, bytes int) {
	if from != to && bytes != 0 {
		r.traffic[[2]int{from, to}] += int64(bytes)
	}
}

func (r *Recorder) track() *track {
	t := r.current[goroutine()]
	if t == nil {
		t = r.enter("other goroutine", Background)
		t.borrowed = true
	}
	return t
}

func (r *Recorder) begin(t *track, kind Kind, name string, peer, bytes int) {
	t.open = append(t.open, openSpan{event: event{Start: r.now(), Value: int64(bytes), Peer: int32(peer), Name: r.intern(name), Kind: kind}})
}

func (r *Recorder) intern(name string) uint16 {
	index, ok := r.names[name]
	if !ok && r.events.limit > 0 {
		if len(r.log.Names) >= math.MaxUint16 && name != "other" {
			return r.intern("other")
		}
		index = uint16(len(r.log.Names))
		r.names[name], r.log.Names = index, append(r.log.Names, name)
	}
	return index
}

// End ends the span.
func (s Span) End() {
	if s.t != nil {
		s.r.mu.Lock()
		defer s.r.mu.Unlock()
		s.r.end(s.t)
	}
}

func (r *Recorder) end(t *track) {
	depth := len(t.open) - 1
	s := t.open[depth]
	s.End, t.open = r.now(), t.open[:depth]
	if depth > 0 {
		t.open[depth-1].nested += s.End - s.Start
	}
	switch own := s.End - s.Start - s.nested; {
	case t.role == Background:
		r.log.Background += own
	case s.Kind == Wait:
		r.log.Wait += own
	case s.Kind == Transfer:
		r.log.Transfer += own
	}
	r.add(t, s.event)
	if depth == 0 && t.borrowed {
		r.leave(t)
	}
}

func (r *Recorder) add(t *track, e event) {
	if r.events.limit == 0 {
		return
	}
	if t.index < 0 {
		t.index, r.log.Tracks = len(r.log.Tracks), append(r.log.Tracks, t.name)
	}
	e.Track = int32(t.index)
	r.events.add(e)
}
