package core

import (
	"github.com/yonder-hpc/yonder/internal/trace"
	"github.com/yonder-hpc/yonder/internal/transport"
	"github.com/yonder-hpc/yonder/internal/view"
)

// Tracing asks for a record of a job. Between hosts, rank 0's choice holds for
// all, since a launcher need not give each the same environment.
type Tracing struct {
	Totals   bool
	Timeline bool
	// Logs is filled in, by rank, in rank 0's process. If the job fails it has
	// nil for the ranks of other processes.
	Logs []*trace.Log
}

// Tracer returns the rank's recorder, or nil if the job is not traced.
func (r *Rank) Tracer() *trace.Recorder { return r.e.tracer }

// startTracing comes before the program has attached any segment.
func (e *endpoint) startTracing() {
	switch wanted := e.job.options.Tracing; {
	case wanted == nil:
	case e.indirect:
		e.tracer = e.agreeOnTracing(wanted)
	case wanted.Totals || wanted.Timeline:
		e.tracer = trace.NewRecorder(e.id, e.world.size, wanted.Timeline)
	}
	e.traced.Store(e.tracer != nil)
}

// agreeOnTracing gives ranks on several hosts rank 0's choice, and its clock.
func (e *endpoint) agreeOnTracing(wanted *Tracing) *trace.Recorder {
	r := e.world
	choice, c := [2]bool{wanted.Totals, wanted.Timeline}, call{kind: traceCall}
	r.lanes[0].relay(&c, view.BytesOf(&choice), r.tree(0), itself)
	if !choice[0] && !choice[1] {
		return nil
	}
	tracer := trace.NewRecorder(e.id, r.size, choice[1])
	const exchanges = 8
	var now int64
	for peer := range r.size {
		switch {
		case !choice[1] || r.host(peer) == r.host(0):
		case e.id == 0:
			for range exchanges {
				r.lanes[0].recv(&c, peer, nil)
				now = tracer.Now()
				r.lanes[0].send(&c, peer, view.BytesOf(&now))
			}
		case e.id == peer:
			tracer.Synchronise(exchanges, func() int64 {
				r.lanes[0].exchange(&c, 0, nil, 0, view.BytesOf(&now))
				return now
			})
		}
	}
	r.lanes[0].meet(&c, nil, 1, nil)
	return tracer
}

// offerLog leaves the log of a rank that has returned where rank 0 can get it.
func (e *endpoint) offerLog() {
	if e.tracer == nil || e.id == 0 || len(e.job.endpoints) == e.world.size {
		return
	}
	r, encoded := e.world, e.tracer.Log().Encode()
	s := r.attach("tracing", e.id, r.allocOn("tracing", e.id, len(encoded)), len(encoded))
	copy(s.mem, encoded)
	e.status.logBytes.Store(uint64(len(encoded)))
	e.status.logKey.Store(uint64(s.key))
}

// fetchLogs runs on rank 0, once all have returned and before they are dismissed.
func (e *endpoint) fetchLogs() {
	if e.tracer == nil || len(e.job.endpoints) == e.world.size {
		return
	}
	r, logs := e.world, make([]*trace.Log, e.world.size)
	for peer := 1; peer < r.size; peer++ {
		home := &e.homes.parts[peer]
		key, bytes := home.fetch(transport.Load, logKeyAt, 0), int(home.fetch(transport.Load, logBytesAt, 0))
		if bytes == 0 {
			r.abort("rank %d has kept no trace; all ranks on a host need the same settings", peer)
		}
		s, encoded := r.attach("tracing", peer, transport.Key(key), bytes), make([]byte, bytes)
		s.get(encoded, 0)
		var err error
		if logs[peer], err = trace.Decode(encoded); err != nil {
			r.abort("the trace of rank %d: %w", peer, err)
		}
	}
	e.job.mu.Lock()
	defer e.job.mu.Unlock()
	e.job.fetchedLogs = logs
}

// collectLogs ends a job's tracing. The caller holds j.mu.
func (j *job) collectLogs() {
	first := j.endpoints[0]
	if j.options.Tracing == nil || first.id != 0 || !first.traced.Load() {
		return
	}
	logs := j.fetchedLogs
	if logs == nil {
		logs = make([]*trace.Log, first.world.size)
	}
	for _, e := range j.endpoints {
		if e.traced.Load() {
			logs[e.id] = e.tracer.Log()
		}
	}
	j.options.Tracing.Logs = logs
}

// traceBody runs the program's part of a goroutine.
func (e *endpoint) traceBody(track string, body func() error) error {
	if e.tracer != nil {
		e.tracer.Enter(track, trace.Program)
		defer e.tracer.Leave()
	}
	return body()
}

// begin starts a span of a traced rank. The peer is one of the team, or Anyone.
func (r *Rank) begin(kind trace.Kind, name string, peer, bytes int) trace.Span {
	return r.e.tracer.Begin(kind, name, r.WorldID(peer), bytes)
}

// sending starts the span of a transfer to a segment, and fetching of one from it.

func (s *segment) sending(name string, bytes int) trace.Span {
	return s.e.tracer.Send(name, s.e.id, s.owner, bytes)
}

func (s *segment) fetching(name string, bytes int) trace.Span {
	return s.e.tracer.Send(name, s.owner, s.e.id, bytes)
}

func (s *segment) mailbox() trace.Mailbox { return trace.Mailbox{Rank: s.owner, Key: uint64(s.key)} }

func (s *segment) getTraced(dst []byte, offset int) {
	if s.e.tracer != nil {
		defer s.fetching("Get", len(dst)).End()
	}
	s.get(dst, offset)
}

var verbNames = [...]string{
	transport.Load: "Load", transport.Swap: "Swap", transport.CompareAndSwap: "CompareAndSwap", transport.Add: "FetchAdd",
	transport.AddFloat: "FetchAdd", transport.And: "FetchAnd", transport.Or: "FetchOr", transport.Xor: "FetchXor",
}

func (s *segment) tracedAtomic(a *transport.Atomic) (old uint64) {
	bytes, begin := 8, s.sending
	if a.Narrow {
		bytes = 4
	}
	if a.Verb == transport.Load {
		begin = s.fetching
	}
	defer begin(verbNames[a.Verb], bytes).End()
	return s.atomic(a)
}

// recordTraced is record, with an arrow from the caller's span if the job is traced.
func (s *Signal) recordTraced(peer int, carried bool) {
	if tracer := s.region.r.e.tracer; tracer != nil {
		tracer.Depart(s.region.parts[peer].mailbox())
	}
	s.record(peer, carried)
}

// countSent counts the data of a collective, but not the runtime's own.
func (l *lane) countSent(c *call, to, bytes int) {
	if to != nobody && c.kind >= broadcastCall && c.kind < traceCall {
		l.r.e.tracer.Count(l.r.e.id, l.r.WorldID(to), bytes)
	}
}

// endArrows ends a Wait. Which senders made up n arrivals is not kept, so where
// more have come the arrows go to each sender in turn.
func (s *Signal) endArrows(peer, n int) {
	r := s.region.r
	if r.e.job.stopped.Load() {
		return
	}
	tracer, box := r.e.tracer, s.region.parts[r.id].mailbox()
	if peer != Anyone {
		tracer.Arrive(box, r.WorldID(peer), max(n, 0))
		return
	}
	type sender struct{ rank, taken, come int }
	var senders []sender
	for peer := range s.from {
		if come := int(s.from[peer].Load()); come > 0 {
			senders = append(senders, sender{r.WorldID(peer), tracer.Received(box, r.WorldID(peer)), come})
			n -= senders[len(senders)-1].taken
		}
	}
	for more := true; more && n > 0 && len(senders) > 0; {
		more = false
		share := max(n/len(senders), 1)
		for i := range senders {
			if got := min(share, n, senders[i].come-senders[i].taken); got > 0 {
				senders[i].taken, n, more = senders[i].taken+got, n-got, true
			}
		}
	}
	for _, from := range senders {
		tracer.Arrive(box, from.rank, from.taken)
	}
}
