package trace

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/yonder-hpc/yonder/internal/view"
)

// mostEvents bounds a job's timeline, at 40 bytes an event. Ranks share it equally.
const mostEvents = 1 << 19

// An event is a span, or an arrow's end. It holds no pointers.
type event struct {
	Start, End  int64 // in nanoseconds
	Value       int64 // a span's bytes, or an arrow's number
	Peer, Track int32
	Name        uint16
	Kind        Kind
}

// A ring keeps the first quarter of its limit of events, and then the latest.
type ring struct {
	limit   int
	events  []event
	dropped int
}

func (g *ring) add(e event) {
	if len(g.events) < g.limit {
		if len(g.events) == cap(g.events) {
			g.events = append(make([]event, 0, min(max(4*len(g.events), 64), g.limit)), g.events...)
		}
		g.events = append(g.events, e)
		return
	}
	g.events[g.oldest()] = e
	g.dropped++
}

func (g *ring) first() int  { return g.limit / 4 }
func (g *ring) oldest() int { return g.first() + g.dropped%(g.limit-g.first()) }

// A Log is all that one rank recorded. Times are in nanoseconds.
type Log struct {
	Lifetime       int64 // of the program's goroutines, in all
	Wait, Transfer int64 // parts of that
	Background     int64
	Traffic        []Traffic

	Names, Tracks    []string
	Dropped          int   // events
	GapStart, GapEnd int64 // when those happened
	events           []event
}

// Traffic is the bytes that have gone from one rank to another.
type Traffic struct {
	From, To int
	Bytes    int64
}

// Log returns what has been recorded, and is called once. A span that is
// still open, as one may be if the job failed, is shown as ending now.
func (r *Recorder) Log() *Log {
	r.mu.Lock()
	defer r.mu.Unlock()
	now, lifetime := r.now(), r.log.Lifetime
	for _, t := range r.current {
		for ; t != nil; t = t.outer {
			for _, s := range t.open {
				s.End = now
				r.add(t, s.event)
			}
			if t.role == Program && t.outer == nil {
				lifetime += now - t.since
			}
		}
	}
	log, g := r.log, r.events
	log.Lifetime, log.Names, log.Tracks = lifetime, slices.Clone(log.Names), slices.Clone(log.Tracks)
	log.events, r.events.events, r.events.dropped = g.events, nil, 0
	if log.Dropped = g.dropped; g.dropped > 0 {
		before, after := g.events[g.first()-1], g.events[g.oldest()]
		log.GapStart, log.GapEnd = max(before.Start, before.End), max(after.Start, after.End)
	}
	for pair, bytes := range r.traffic {
		log.Traffic = append(log.Traffic, Traffic{pair[0], pair[1], bytes})
	}
	return &log
}

// Encode returns the log in a form for another process of the same program: a
// line of JSON, and then the events as they lie in memory.
func (l *Log) Encode() []byte {
	head, _ := json.Marshal(l) // numbers and strings cannot fail
	return slices.Concat(head, []byte("\n"), view.AsBytes(l.events))
}

// Decode is the reverse of Encode.
func Decode(encoded []byte) (*Log, error) {
	head, events, _ := bytes.Cut(encoded, []byte("\n"))
	l := &Log{events: make([]event, len(events)/view.SizeOf[event]())}
	copy(view.AsBytes(l.events), events)
	return l, json.Unmarshal(head, l)
}
