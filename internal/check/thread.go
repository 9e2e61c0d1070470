package check

import (
	"runtime"

	"github.com/yonder-hpc/yonder/internal/race"
)

// A Thread is a goroutine that stands for pending transfers. It works while its
// user waits, but the detector sees no order between the two.
//
// Each belongs to one call stack and is started from it, since the place where
// a goroutine was created is how a report names the line that issued a transfer.
// It is reused, because the detector soon forgets goroutines that have ended.
type Thread struct {
	tasks   chan task
	replies chan reply

	site  uint64
	group any
	taken bool
	uses  int
	next  *Thread
}

type task struct {
	after *Mark
	run   func() int // nil ends the thread
}

type reply struct {
	result   int
	interim  bool
	failed   *Mark // not nil if the task did not return
	panicked any
}

// The detector keeps only the last 60,000 or so steps of each goroutine, and
// drops a race whose earlier access is not among them. So a thread is laid aside
// after this many uses, with its history.
const mostUses = 250

// callStack returns a digest of the caller's stack.
//
//go:norace
func callStack() (digest uint64) {
	var pcs [32]uintptr
	for _, pc := range pcs[:runtime.Callers(3, pcs[:])] {
		digest = (digest<<7 ^ digest>>57 ^ uint64(pc)) * 0x9e3779b97f4a7c15
	}
	return digest
}

// Take returns a thread for the caller's stack and a comparable group. Whatever
// a thread does is ordered after all that it did before, so a group must hold
// only work that the contract orders.
//
//go:norace
func (r *Rank) Take(group any) *Thread {
	site := callStack()
	r.mu.Lock()
	defer r.mu.Unlock()
	var found *Thread
	for link, idle := &r.threads, 0; *link != nil && found == nil; {
		t := *link
		if !t.taken {
			idle++
		}
		switch {
		case !t.taken && t.site == site && t.group == group && t.uses < mostUses:
			*link, found = t.next, t
		case !t.taken && idle >= r.mostIdle:
			*link = t.next
			t.send(task{})
		default:
			link = &t.next
		}
	}
	if found == nil {
		found = r.startThread()
		found.site, found.group = site, group
	}
	found.uses++
	found.taken, found.next, r.threads = true, r.threads, found
	return found
}

// Return ends a Take.
//
//go:norace
func (r *Rank) Return(t *Thread) {
	r.mu.Lock()
	t.taken = false
	r.mu.Unlock()
}

//go:norace
func (r *Rank) startThread() *Thread {
	t := &Thread{tasks: make(chan task, 1), replies: make(chan reply, 1)}
	r.running.Add(1)
	go r.pendingTransfer(t)
	return t
}

// pendingTransfer is the life of a thread, under the name that reports show.
func (r *Rank) pendingTransfer(t *Thread) {
	defer r.running.Done()
	for {
		race.Disable()
		next := <-t.tasks
		race.Enable()
		if next.run == nil {
			return
		}
		next.after.Acquire()
		t.perform(next.run)
	}
}

func (t *Thread) perform(run func() int) {
	var answer reply
	returned := false
	defer func() {
		if !returned {
			answer = reply{panicked: recover(), failed: Now()}
		}
		t.answer(answer)
	}()
	answer.result, returned = run(), true
}

//go:norace
func (t *Thread) send(next task) {
	race.Disable()
	defer race.Enable()
	t.tasks <- next
}

//go:norace
func (t *Thread) answer(r reply) {
	race.Disable()
	defer race.Enable()
	t.replies <- r
}

// Do runs f on t, ordered after a mark that must cover the making of f. It
// returns f's result or passes on its panic. Meanwhile it calls interim for each
// call that f makes of [Thread.Interim].
//
//go:norace
func (t *Thread) Do(after *Mark, f func() int, interim func()) int {
	t.send(task{after, f})
	for {
		race.Disable()
		r := <-t.replies
		race.Enable()
		switch r.failed.Acquire(); {
		case r.interim:
			interim()
		case r.failed == nil:
			return r.result
		case r.panicked == nil:
			runtime.Goexit()
		default:
			panic(r.panicked)
		}
	}
}

// Interim is called by the function that t is running. See [Thread.Do].
func (t *Thread) Interim() { t.answer(reply{interim: true}) }

// Pending makes f's accesses those of a transfer that starts now, after the
// given mark too, and returns the mark of its end. Group is as for Take.
func (r *Rank) Pending(group any, after *Mark, f func()) (done *Mark) {
	t, end := r.Take(group), new(Mark)
	defer r.Return(t)
	work := func() int {
		f()
		end.Release()
		return 0
	}
	t.Do(Join(Now(), after), work, nil)
	return end
}

// Aside runs f on the rank's clerk, a thread that is ordered after all its
// callers and that none of them is ordered after. State that a rank's goroutines
// share can be kept there, and so does not order them. The caller must not
// change what f has read, nor read what it has written.
//
//go:norace
func (r *Rank) Aside(f func() int) int {
	r.clerking.Lock()
	defer r.clerking.Unlock()
	if r.clerk == nil {
		r.clerk = r.startThread()
	}
	return r.clerk.Do(Now(), f, nil)
}

// Close ends the rank's threads, and orders the caller after all that they did.
//
//go:norace
func (r *Rank) Close() {
	for t := r.threads; t != nil; t = t.next {
		t.send(task{})
	}
	if r.clerk != nil {
		r.clerk.send(task{})
	}
	r.threads, r.clerk = nil, nil
	r.running.Wait()
}
