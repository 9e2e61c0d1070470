package core

import (
	"strings"

	"github.com/yonder-hpc/yonder/internal/transport"
)

// freeWords is how reports of mismatches and deadlocks name a call of Free.
const freeWords = "Free of allocation"

// EndFree is deferred by each public Free.
//
// Programs defer Free, so a rank that is on its way out with an error or a panic
// calls it while the others are in some other collective. The job then fails
// with a report that blames Free. Unwinding would discard the rank's own error,
// which is the real cause, so EndFree stops the unwinding. The job has still
// failed, and the rank's next call unwinds.
func (r *Rank) EndFree() {
	if r == nil || !r.e.job.stopped.Load() || !strings.Contains(r.e.job.cause.Error(), freeWords) {
		return
	}
	switch p := recover().(type) {
	case nil:
	case unwind:
		r.e.leftFree.Store(true)
	default:
		panic(p)
	}
}

// reveal makes err the job's report, in place of one that blames Free.
func (j *job) reveal(err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.behindFree == nil {
		j.behindFree = err
	}
	if t, ok := j.endpoints[0].transport.(transport.Lingering); ok {
		t.Hurry()
	}
}
