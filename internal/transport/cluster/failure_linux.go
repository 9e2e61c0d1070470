package cluster

import (
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/yonder-hpc/yonder/internal/setting"
	"github.com/yonder-hpc/yonder/internal/transport/shm"
)

const (
	// Silence is counted in checks, so that a job that was suspended whole does not see a stall.
	pingChecks, warnChecks = int(time.Second / 2 / checkTime), int(4 * time.Second / checkTime)

	claimTime = time.Second
	// A launcher kills every rank when one exits with a failure. The reporter
	// gives the others time to unwind, and they give it time to be the first out.
	unwindTime, reportTime = 400 * time.Millisecond, 2 * time.Second
)

// Hurry implements transport.Lingering.
func (e *engine) Hurry() {
	e.withLock(func() { e.ending.reporter, e.ending.failedAt = true, time.Now().Add(-unwindTime*3/4) })
}

// fail notes a failure that the engine met, for the runtime to find through Aborted.
func (e *engine) fail(report string) {
	e.fault.CompareAndSwap(nil, &report)
	e.Bell(e.rank).Ring()
}

func (e *engine) Aborted() (report string, ok bool) {
	if report, ok := e.arena.Aborted(); ok {
		return report, true
	}
	if fault := e.fault.Load(); fault != nil {
		return *fault, true
	}
	return "", false
}

// starter is the launcher's process on this host, or a wrapper that it started.
var starter = os.Getppid()

var (
	errOrphaned = errors.New("the process that started this rank has ended")
	errLate     = errors.New("MPI is late")
)

// orphaned reports whether the starter has died. MPICH's launcher then waits for ever, and ends no rank.
func orphaned() bool { return os.Getppid() != starter }

// awaitMPI waits for a blocking call of MPI on another goroutine, which nothing can interrupt.
func awaitMPI(done <-chan error, late <-chan time.Time) error {
	for checks := time.Tick(checkTime); !orphaned(); {
		select {
		case err := <-done:
			return err
		case <-late:
			return errLate
		case <-checks:
		}
	}
	return errOrphaned
}

// check looks for failures that no rank would report.
func (e *engine) check() {
	if _, aborted := e.Aborted(); aborted {
		e.Bell(e.rank).Ring()
		return
	}
	// Unlike mpirun, srun by default lets a job go on when a task dies.
	next := (e.slot(e.rank) + 1) % len(e.local)
	if rank := e.local[next]; errors.Is(unix.Kill(int(e.cards[rank].pid), 0), unix.ESRCH) && e.arena.Phase(next) != shm.Left {
		e.fail(fmt.Sprintf("rank %d exited or was killed in the middle of the job", rank))
	}
	if orphaned() {
		e.fail(fmt.Sprintf("%s: %v", e.name(e.rank), errOrphaned))
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if err := e.world.Err; err != nil {
		e.fail(fmt.Sprintf("%s: %v", e.name(e.rank), err))
	}
	if e.ending.leaving {
		return
	}
	// Ranks that only wait or compute are owed nothing, so each host also watches
	// the next. MPICH's launcher ends only the host of a rank that exits with status 0.
	var watched *peer
	if e.spansHosts() && e.rank == e.local[0] {
		watched = e.peer(e.nextHost)
	}
	for _, p := range e.peers {
		if p == watched || p.owesAnswer() {
			e.countSilence(p)
		} else {
			p.silence = 0
		}
	}
}

func (p *peer) owesAnswer() bool {
	return p.credit != p.spent || p.awaiting.len() > 0 || p.payload == payloadMoving
}

// countSilence notices a peer that does not answer. Its engine answers whatever
// its program does, so the rank is stopped or out of reach.
func (e *engine) countSilence(p *peer) {
	p.silence++
	silent := time.Duration(p.silence) * checkTime
	stall := func() string {
		return fmt.Sprintf("stall: %s has had no answer for %v from %s; the link may be down, or the process stopped",
			e.name(e.rank), silent, e.name(p.rank))
	}
	switch {
	case e.stallTime > 0 && silent >= e.stallTime:
		e.fail(stall())
	case p.silence%pingChecks == 0 && p.silence < warnChecks: // only a second send finds a connection closed
		e.send(p, pingFrame)
	case p.silence == warnChecks:
		fmt.Fprintf(os.Stderr, "yonder: %s; still waiting (see %s)\n", stall(), setting.StallTimeout.Name)
	}
}

// Abort settles which failure came first on this host, and then with rank 0's.
// If that cannot be reached, each host may report its own.
func (e *engine) Abort(report string) (first bool) {
	e.withLock(func() { e.ending.failedAt = time.Now() })
	if !e.arena.Abort(report) {
		return false
	}
	if !e.Direct(0) {
		e.withLock(func() { e.tell(0, claimFrame, report) })
		e.until(claimTime, func() bool { return e.ending.verdict != 0 })
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.ending.verdict == denyFrame {
		return false
	}
	e.ending.reporter = true
	for rank, host := range e.hosts {
		if int(host) == rank && !e.Direct(rank) {
			e.tell(rank, noticeFrame, report)
		}
	}
	return true
}

func (e *engine) tell(rank int, kind frameKind, report string) {
	frame := e.newFrame()
	e.post(append(frame, report[:min(len(report), frameBytes-headerBytes)]...), rank, header{kind: kind})
}

func (e *engine) hearFailure(kind frameKind, source int, report string) {
	switch {
	case kind == grantFrame || kind == denyFrame:
		e.ending.verdict = kind
	case kind == noticeFrame:
		e.arena.Abort(report)
	case e.arena.Abort(report):
		e.tell(source, grantFrame, "")
	default:
		e.tell(source, denyFrame, "")
	}
}
