package core

import (
	"reflect"
	"runtime"
	"slices"

	"github.com/yonder-hpc/yonder/internal/check"
	"github.com/yonder-hpc/yonder/internal/transport"
	"github.com/yonder-hpc/yonder/internal/wait"
)

// Starter returns a function that runs f on a new goroutine of this rank, as Go
// does, each time that it is called. Those calls do not allocate.
func (r *Rank) Starter(f func()) (start func()) {
	run := func() {
		defer r.e.children.Done()
		wait.Enter()
		defer wait.Leave()
		defer r.Release()
		// Protect allocates, so it is called only once something has gone wrong.
		returned := false
		defer func() {
			if p := recover(); !returned {
				r.e.protect(func() error {
					if p == nil {
						runtime.Goexit()
					}
					panic(p)
				})
			}
		}()
		f()
		returned = true
	}
	return func() {
		r.Hold()
		r.e.children.Add(1)
		go run()
	}
}

// Finally has audit run once the rank's body and its other goroutines have
// returned. An error from it fails the job.
func (r *Rank) Finally(audit func() error) {
	e := r.e
	last := func() {
		if e.job.stopped.Load() {
			return
		}
		r.wait(Anyone, func() string { return "has returned, and waits for its other goroutines" },
			func() bool { return e.live.Load() == 1 })
		if err := audit(); err != nil {
			r.Fail(err)
		}
	}
	e.locked(func() { e.deferred = slices.Insert(e.deferred, 0, last) })
}

// RegionOf returns the Region inside a pointer to a yonder.Region.
func RegionOf(public any) *Region {
	field := reflect.ValueOf(public).Elem().Field(0)
	if field.Type() != reflect.TypeFor[*Region]() {
		panic("core: a public region must begin with its *Region")
	}
	return (*Region)(field.UnsafePointer())
}

// HoldsPointers reports whether values of T hold pointers.
func HoldsPointers[T any]() bool {
	t := reflect.TypeFor[T]()
	if t.Kind() <= reflect.Complex128 {
		return false
	}
	if types.Load(t) != nil {
		return false
	}
	if hasPointers(t) {
		return true
	}
	describe(t)
	return false
}

// Mapped reports whether loads and stores on what Direct returns may stand in
// for transfers to peer's part.
func (a *Region) Mapped(peer int) bool { return a.part("Direct", peer).direct }

// Confirm blocks until this rank's earlier puts to peer have arrived.
func (a *Region) Confirm(peer int) {
	if s := a.part("Flush", peer); !s.direct {
		s.issue(transport.Command{}, nil, transport.Arrived)
	}
}

// Issued returns the race checker's mark for this rank's puts so far to peer.
func (a *Region) Issued(peer int) *check.Mark {
	return a.r.e.checker.Issued(a.part("Direct", peer).owner)
}

// Shuffle returns the job's Options.Shuffle.
func (r *Rank) Shuffle() uint64 { return r.e.job.options.Shuffle }

// Self returns this rank's number in the whole job.
func (r *Rank) Self() int { return r.e.id }

// Member returns the number in r's team of a rank of the whole job.
func (r *Rank) Member(worldID int) (peer int, ok bool) { return r.teamID(worldID) }
