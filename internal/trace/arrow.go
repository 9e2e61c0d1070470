package trace

// A Mailbox names one rank's end of a signal or channel, alike on every rank.
type Mailbox struct {
	Rank int
	Key  uint64
}

// A route is the way from one rank to a mailbox. Both ends number its arrivals,
// so they can name an arrow without sending anything.
type route struct {
	from int
	to   Mailbox
}

func (w route) arrow(number int) int64 {
	id := uint64(number)
	for _, field := range [...]uint64{uint64(w.from), uint64(w.to.Rank), w.to.Key} {
		id *= 0x9e3779b97f4a7c15
		id = (id^id>>32)*0xbf58476d1ce4e5b9 + field
	}
	return int64(id)
}

// mostArrows is how many arrows from one sender a wait gets: the latest.
const mostArrows = 16

// within calls f inside the caller's span, or in a new one if it has none.
func (r *Recorder) within(name string, peer int, f func(t *track, start int64)) {
	t := r.track()
	if len(t.open) == 0 {
		r.begin(t, Transfer, name, peer, 0)
		defer r.end(t)
	}
	f(t, t.open[len(t.open)-1].Start)
}

// Depart starts an arrow in the caller's span, for one more arrival at a mailbox.
func (r *Recorder) Depart(to Mailbox) {
	if r.events.limit == 0 {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	w := route{r.rank, to}
	r.sent[w]++
	r.within("TrySend", to.Rank, func(t *track, start int64) {
		r.add(t, event{Start: start + 1, Value: w.arrow(r.sent[w]), Kind: departure})
	})
}

// Received returns how many of a rank's arrivals at a mailbox have had their arrows ended.
func (r *Recorder) Received(at Mailbox, from int) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.received[route{from, at}]
}

// Next stands for one more arrival than there has been.
const Next = -1

// Arrive ends, in the caller's span, the arrows of a rank's arrivals up to the nth.
func (r *Recorder) Arrive(at Mailbox, from, n int) {
	if r.events.limit == 0 {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	w := route{from, at}
	had := r.received[w]
	if n == Next {
		n = had + 1
	}
	if n <= had {
		return
	}
	r.received[w] = n
	r.within("TryRecv", from, func(t *track, _ int64) {
		for number, now := max(had, n-mostArrows)+1, r.now(); number <= n; number++ {
			r.add(t, event{Start: now, Value: w.arrow(number), Kind: arrival})
		}
	})
}

// Forget drops the counts for a mailbox that has been freed.
func (r *Recorder) Forget(box Mailbox, ranks int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.sent, route{r.rank, box})
	for from := 0; from < ranks && box.Rank == r.rank; from++ {
		delete(r.received, route{from, box})
	}
}
