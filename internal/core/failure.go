package core

import (
	"context"
	"errors"
	"fmt"
	"path"
	"runtime"
	"runtime/debug"
	"strings"
)

var (
	// ErrDeadlock is wrapped by the report of a deadlock.
	ErrDeadlock = errors.New("deadlock")
	// ErrElsewhere is wrapped by a failure that another process is reporting.
	ErrElsewhere = errors.New("the job failed in another process")
)

// A RankError is a failure of one rank.
type RankError struct {
	Rank int // in the whole job, not in a team
	Err  error
}

func (e *RankError) Error() string { return fmt.Sprintf("rank %d: %v", e.Rank, e.Err) }
func (e *RankError) Unwrap() error { return e.Err }

// An unwind is the panic that takes a goroutine out of a job that has ended.
type unwind struct{ cause error }

func (u unwind) Error() string { return "yonder: the job has ended: " + u.cause.Error() }

// A misuse is the panic for a caller's mistake.
type misuse struct{ *RankError }

// Misuse panics with the rank, the operation, what was wrong and the caller's line.
func (r *Rank) Misuse(op, format string, args ...any) {
	panic(misuse{&RankError{r.e.id, fmt.Errorf("%s: %w%s", op, fmt.Errorf(format, args...), callSite())}})
}

// Fail ends the job with err as this rank's failure, unless it has failed
// already. It returns, so any goroutine may call it.
func (r *Rank) Fail(err error) { r.e.job.fail(&RankError{r.e.id, err}) }

// Check unwinds the calling goroutine if the job has failed or its context has
// ended. Otherwise it costs one load.
func (r *Rank) Check() { r.e.check() }

// abort fails the job for a reason that a caller must not recover from.
func (r *Rank) abort(format string, args ...any) {
	r.Fail(fmt.Errorf("%w%s", fmt.Errorf(format, args...), callSite()))
	r.Check()
}

func (e *endpoint) check() {
	e.order()
	if e.job.stopped.Load() {
		panic(unwind{e.job.cause})
	}
}

// checkAborted is check, after asking the transport whether the job has failed.
func (e *endpoint) checkAborted() {
	if report, ok := e.transport.Aborted(); ok {
		e.job.fail(errors.New(report))
	}
	e.check()
}

// protect runs f and turns however it goes wrong into the job's failure.
func (e *endpoint) protect(f func() error) {
	err := errors.New("the goroutine exited without returning, as runtime.Goexit and t.Fatal make it")
	defer func() {
		switch p := recover().(type) {
		case nil:
		case unwind:
			e.job.fail(&RankError{e.id, p})
			return
		case misuse:
			err = p.Err
		case error:
			err = fmt.Errorf("panic: %w\n\n%s", p, debug.Stack())
		default:
			err = fmt.Errorf("panic: %v\n\n%s", p, debug.Stack())
		}
		switch {
		case err == nil:
		case e.leftFree.Load() && !errors.Is(err, context.Canceled):
			e.job.reveal(&RankError{e.id, err})
		default:
			e.job.fail(&RankError{e.id, err})
		}
	}()
	err = f()
}

const module = "github.com/yonder-hpc/yonder"

// callSite returns " at file:line" for the innermost caller outside the
// library, or nothing on a goroutine that runs only the library.
func callSite() string {
	var pcs [64]uintptr
	frames := runtime.CallersFrames(pcs[:runtime.Callers(2, pcs[:])])
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		if isCallers(frame) {
			return fmt.Sprintf(" at %s:%d", path.Base(frame.File), frame.Line)
		}
	}
	return ""
}

func isCallers(frame runtime.Frame) bool {
	name := frame.Function
	if strings.HasPrefix(name, "runtime.") || strings.HasPrefix(name, "sync.") {
		return false
	}
	inside := strings.HasPrefix(name, module+".") || strings.HasPrefix(name, module+"/")
	return !inside || strings.HasSuffix(frame.File, "_test.go")
}
