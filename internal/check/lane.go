package check

import (
	"github.com/yonder-hpc/yonder/internal/race"
	"github.com/yonder-hpc/yonder/internal/view"
)

// A lane is one rank's puts to one target, which take effect in order.
type lane struct {
	latest *Mark // the arrival of them all
	next   *lane // among those that have been used
}

//go:norace
func (r *Rank) advance(l *lane, latest *Mark) {
	if l.latest == nil && latest != nil {
		l.next, r.used = r.used, l
	}
	l.latest = latest
}

// Put makes write's accesses those of a put to target, which is pending until
// the program is ordered after a later mark from Issued, Vouch or AllIssued.
//
//go:norace
func (r *Rank) Put(target int, write func()) {
	r.issuing.Lock()
	defer r.issuing.Unlock()
	l := &r.lanes[target]
	r.advance(l, r.Pending(l, l.latest, write))
}

// Gate orders the puts to target from now on after m, but not the caller.
//
//go:norace
func (r *Rank) Gate(target int, m *Mark) {
	r.issuing.Lock()
	defer r.issuing.Unlock()
	l := &r.lanes[target]
	r.advance(l, Join(l.latest, m))
}

// Issued returns the mark of the arrival of the rank's puts to target so far.
//
//go:norace
func (r *Rank) Issued(target int) *Mark {
	r.issuing.Lock()
	defer r.issuing.Unlock()
	return r.lanes[target].latest
}

// AllIssued is Issued for every target.
//
//go:norace
func (r *Rank) AllIssued() (all *Mark) {
	r.issuing.Lock()
	defer r.issuing.Unlock()
	for l := r.used; l != nil; l = l.next {
		all = Join(all, l.latest)
	}
	return all
}

// Vouch returns what a signal or message to target carries.
func (r *Rank) Vouch(target int) *Mark { return Join(Now(), r.Issued(target)) }

// Touch tells the detector that the caller reads, or writes, exactly the bytes
// that v selects.
func Touch(v *view.View, write bool) {
	size, run := v.Size(), v.Run()
	for at := 0; at < size; at += run {
		if bytes := v.Bytes[v.Cut(at, run).Offset:][:run]; write {
			race.Write(bytes)
		} else {
			race.Read(bytes)
		}
	}
}

// A Mirror stands for some memory as one rank's puts and gets reach it. Lanes
// put all of a rank's transfers in one order, even those of goroutines that
// nothing orders. Such goroutines clash in the mirror instead.
type Mirror struct {
	mu  race.Mutex
	mem []byte
}

// Touch is [Touch] in the mirror of the memory that v lies in.
//
//go:norace
func (m *Mirror) Touch(v view.View, write bool) {
	m.mu.Lock()
	if m.mem == nil {
		m.mem = make([]byte, len(v.Bytes))
	}
	v.Bytes = m.mem
	m.mu.Unlock()
	Touch(&v, write)
}
