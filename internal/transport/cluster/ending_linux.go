package cluster

import (
	"errors"
	"fmt"
	"os"
	"time"
)

// ending is how far this rank has come in leaving the job.
type ending struct {
	verdict  frameKind // rank 0's answer to this rank's claim, or zero
	reporter bool      // this rank reports the job's failure
	failedAt time.Time
	barriers int
	leaving  bool // no rank has an operation in flight
	closed   bool // MPI must not be called
}

func (e *engine) withLock(f func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	f()
}

// until polls until done, which runs under the lock, or until a limit that is not zero.
func (e *engine) until(limit time.Duration, done func() bool) (ok bool) {
	for start := time.Now(); limit == 0 || time.Since(start) < limit; {
		e.withLock(func() {
			e.poll(true)
			ok = done() || e.world.Err != nil
		})
		if ok {
			return true
		}
		time.Sleep(shortestNap * time.Duration(e.crowding))
	}
	return false
}

// Close leaves a job that has succeeded cleanly. After a failure it leaves MPI
// as it is, since other ranks may never come, and the launcher ends the job.
func (e *engine) Close() (err error) {
	_, aborted := e.arena.Aborted()
	if !aborted {
		err = e.leave()
		_, aborted = e.arena.Aborted()
	}
	if aborted {
		linger := reportTime
		e.withLock(func() {
			if e.ending.reporter {
				linger = unwindTime - time.Since(e.ending.failedAt)
			}
		})
		time.Sleep(linger)
	}
	e.quit.Store(true)
	e.napper.Rouse()
	<-e.stopped
	e.withLock(func() { e.ending.closed = true })
	if e.printCounters {
		fmt.Fprintf(os.Stderr, "yonder: rank %d: %s\n", e.rank, e.counters.describe(len(e.peers)))
	}
	err = errors.Join(err, e.memory.Close())
	if aborted || err != nil {
		return err
	}
	return e.finalize()
}

// In MPI_Finalize, MPICH 4 over TCP has each rank that it has sent to confirm
// that, and then answers nobody. So a rank hangs if a peer finishes before it
// starts. That cannot happen if the peer needs its confirmation too, and it gives
// none early. Goodbyes see to the first, and a time without polling to the second.
const quietTime = 50 * time.Millisecond

// finalize gives up on a library that hangs, since the job's work is done.
func (e *engine) finalize() error {
	if e.spansHosts() {
		time.Sleep(quietTime * time.Duration(e.crowding))
	}
	done := make(chan error, 1)
	go func() { done <- e.world.Finalize() }()
	var late <-chan time.Time
	if e.stallTime > 0 {
		late = time.After(e.stallTime)
	}
	err := awaitMPI(done, late)
	if errors.Is(err, errLate) {
		fmt.Fprintf(os.Stderr, "yonder: %s has finished, and leaves MPI_Finalize after waiting %v for it\n", e.name(e.rank), e.stallTime)
		return nil
	}
	return err
}

// leave serves other ranks until all are leaving, and then leaves no message unreceived.
func (e *engine) leave() error {
	steps := []struct {
		begin func()
		done  func() bool
	}{
		{func() { e.world.Barrier(event{}) }, func() bool { return e.ending.barriers == 1 }},
		{e.sayGoodbye, e.heardGoodbyes},
		{func() { e.world.Barrier(event{}) }, func() bool { return e.ending.barriers == 2 }},
	}
	for _, step := range steps {
		e.withLock(step.begin)
		ok := e.until(e.stallTime, func() bool {
			_, aborted := e.Aborted()
			return aborted || step.done()
		})
		if report, aborted := e.Aborted(); aborted {
			return errors.New(report)
		}
		if !ok {
			return fmt.Errorf("stall: %s has waited %v for the other ranks to leave the job", e.name(e.rank), e.stallTime)
		}
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.ending.closed = true
	e.world.Drain()
	return e.world.Err
}

func (e *engine) sayGoodbye() {
	e.ending.leaving = true
	for distance := 1; e.spansHosts() && distance < e.Size(); distance *= 2 {
		e.peer((e.rank + distance) % e.Size()) // MPI's collectives send this way only
	}
	for _, p := range e.peers {
		e.send(p, goodbyeFrame)
	}
}

func (e *engine) heardGoodbyes() bool {
	for _, p := range e.peers {
		if !p.left {
			return false
		}
	}
	return e.sending == 0
}
