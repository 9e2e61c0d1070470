package core

import "slices"

// SharesHost reports whether a rank of the team is on the caller's host.
func (r *Rank) SharesHost(peer int) bool { return r.host(peer) == r.host(r.id) }

// PlaceOnHost returns how many of the whole job's ranks before this one share its host.
func (r *Rank) PlaceOnHost() (place int) {
	for peer := range r.e.id {
		if r.e.world.SharesHost(peer) {
			place++
		}
	}
	return place
}

// Last has release run when the rank ends, however it does: after its other
// goroutines have returned, unless the job has failed.
func (r *Rank) Last(release func()) {
	e := r.e
	last := func() {
		defer release()
		if !e.job.stopped.Load() {
			r.Wait(Anyone, func() string { return "has returned, and waits for its other goroutines" },
				func() bool { return e.live.Load() == 1 })
		}
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.deferred = slices.Insert(e.deferred, 0, last)
}
