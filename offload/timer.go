package offload

import (
	"sync/atomic"
	"time"

	"github.com/yonder-hpc/yonder/internal/core"
)

// A Timer counts down to zero and stops there. It belongs to its worker.
type Timer struct {
	r      *core.Rank
	set    time.Time
	length time.Duration
}

// NewTimer returns a timer that is counting down from d.
func (w *Worker) NewTimer(d time.Duration) *Timer { return &Timer{w.group.r, time.Now(), d} }

// Set starts the timer again from d.
func (t *Timer) Set(d time.Duration) { t.set, t.length = time.Now(), d }

// Elapsed returns the time since the timer was set, which goes on past zero.
func (t *Timer) Elapsed() time.Duration { return time.Since(t.set) }

// Remaining returns the timer's count.
func (t *Timer) Remaining() time.Duration {
	elapsed := t.Elapsed()
	return max(t.length, elapsed) - elapsed
}

// Wait blocks until the count is zero.
func (t *Timer) Wait() {
	var expired atomic.Bool
	t.r.Hold() // a rank with a timer running is not deadlocked
	alarm := time.AfterFunc(t.Remaining(), func() {
		expired.Store(true)
		t.r.Release()
	})
	defer alarm.Stop() // in case the job fails first
	t.r.Wait(core.Anyone, func() string { return "waits for a timer" }, expired.Load)
}
