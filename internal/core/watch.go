package core

import (
	"bytes"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/yonder-hpc/yonder/internal/transport"
	"github.com/yonder-hpc/yonder/internal/view"
)

// A watcher ticks quickly while a wait is settling or a deadlock is suspected.
// That sets how soon failures are noticed, never whether there is one.
const quickTick, slowTick = 30 * time.Millisecond, 120 * time.Millisecond

// Waking a thread is most of what an idle rank costs, so settled sleepers are
// woken only once in this many ticks, in case a ring missed them.
const ticksPerRecheck = 32

// watch runs beside each rank. At every tick it looks for failures and publishes
// whether the rank is blocked.
func (e *endpoint) watch(quit <-chan struct{}) error {
	ticker := time.NewTicker(slowTick)
	defer ticker.Stop()
	var detector deadlockDetector
	for tick := 1; ; tick++ {
		select {
		case <-quit:
			return nil
		case <-ticker.C:
		}
		e.checkAborted()
		counted := e.publishQuiet()
		e.markOrphans()
		began, wake := e.nextRound(counted)
		if wake || tick%ticksPerRecheck == 0 {
			e.waiter.Bell.Ring()
		}
		if e.id == 0 && detector.look(e) {
			e.job.fail(e.deadlockReport())
			return nil
		}
		if began || detector.waves > 0 {
			ticker.Reset(quickTick)
		} else {
			ticker.Reset(slowTick)
		}
	}
}

// nextRound begins a round, unless the last is still to be counted. Wake says
// that some sleeper has yet to say what it waits for, or to learn that it
// waits in vain.
func (e *endpoint) nextRound(counted bool) (began, wake bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	began = counted || slices.ContainsFunc(e.sleepers, func(s *sleeper) bool { return s.doing == "" })
	if began {
		e.unseen(func() { e.round.Add(1) })
	}
	return began, slices.ContainsFunc(e.sleepers, func(s *sleeper) bool {
		return s.doing == "" && s.settled(e.round.Load()) || s.orphaned.Load()
	})
}

// publishQuiet counts the rounds in which every goroutine of the rank stayed
// asleep and found its condition false, with nothing in flight.
func (e *endpoint) publishQuiet() (counted bool) {
	e.mu.Lock()
	epoch := uint64(e.epoch) << 32
	blocked, checked := len(e.sleepers) == int(e.live.Load()), true
	for _, s := range e.sleepers {
		blocked = blocked && s.doing != ""
		checked = checked && s.checked == e.round.Load()
	}
	last := e.status.quiet.Load()
	began := blocked && (last>>32<<32 != epoch || uint32(last) == 0)
	var doing []string
	if began {
		for _, s := range e.sleepers {
			doing = append(doing, s.doing)
		}
	}
	e.mu.Unlock()

	switch {
	case !blocked:
		e.status.quiet.Store(epoch)
	case began:
		e.drain(true)
		clear(e.status.report[:])
		copy(e.status.report[:], strings.Join(doing, "; another goroutine "))
		e.status.quiet.Store(epoch + 1)
	case checked:
		e.status.quiet.Store(last + 1)
	}
	return blocked && (began || checked)
}

// markOrphans tells sleepers that the rank they need has returned.
func (e *endpoint) markOrphans() {
	var needed []int
	e.mu.Lock()
	for _, s := range e.sleepers {
		if s.needs != Anyone && s.settled(e.round.Load()) {
			needed = append(needed, s.needs)
		}
	}
	e.mu.Unlock()
	for _, peer := range needed {
		if e.homes.parts[peer].fetch(transport.Load, returnedAt, 0) == 0 {
			continue
		}
		e.mu.Lock()
		for _, s := range e.sleepers {
			if s.needs == peer {
				s.orphaned.Store(true)
			}
		}
		e.mu.Unlock()
	}
}

// A deadlockDetector proves a deadlock from waves of reads of every rank's
// quiet word. Two waves with the same epochs show an instant, between them, at
// which all ranks were blocked with nothing in flight. Two further rounds on
// each rank show that every condition was false after that instant. Nothing is
// left that could change one.
type deadlockDetector struct {
	waves    int
	baseline []uint64
}

func (d *deadlockDetector) look(e *endpoint) (deadlocked bool) {
	var wave []uint64
	for peer, answer := range e.survey(transport.Command{Atomic: transport.Atomic{Verb: transport.Load, Offset: quietAt}}) {
		quiet := answer.word
		if uint32(quiet) == 0 || d.waves > 0 && quiet>>32 != d.baseline[peer]>>32 {
			d.waves = 0
			return false
		}
		wave = append(wave, quiet)
	}
	for range e.survey(transport.Command{Atomic: transport.Atomic{Verb: transport.Add, Offset: dismissedAt}}) {
		continue // adding nothing wakes each rank's sleepers, to check again
	}
	if d.waves++; d.waves <= 2 {
		d.baseline = wave
		return false
	}
	return slices.EqualFunc(wave, d.baseline, func(now, then uint64) bool { return now >= then+2 })
}

// An answer is what a command found: its atomic's old word, and the data that it got.
type answer struct {
	word uint64
	data []byte
}

// survey applies a command to each rank's home segment, and yields the answers
// in order. It asks ever more ranks at a time, so that stopping early costs
// little and a large job does not wait for each in turn.
func (e *endpoint) survey(c transport.Command) iter.Seq2[int, answer] {
	const mostAsked = 1024
	return func(yield func(int, answer) bool) {
		for first, size := 0, e.world.size; first < size; {
			ops := make([]*transport.Op, min(first+1, mostAsked, size-first))
			answers := make([]answer, len(ops))
			for i := range ops {
				answers[i].data = make([]byte, c.Remote.Size())
				ops[i] = e.start(first+i, &c, new(view.Of(answers[i].data)), transport.Arrived)
			}
			for i, op := range ops {
				answers[i].word = e.finish(op, transport.Arrived)
			}
			for _, a := range answers {
				if !yield(first, a) {
					return
				}
				first++
			}
		}
	}
}

// In a job of more than mostListed ranks, neighbours that wait alike share a line.
const mostListed = 16

func (e *endpoint) deadlockReport() error {
	doing := make([]string, len(e.homes.parts))
	report := view.View{Space: view.Segment, Offset: reportAt, Elem: len(e.status.report)}
	for peer, answer := range e.survey(transport.Command{Kind: transport.Get, Remote: report}) {
		doing[peer] = string(bytes.TrimRight(answer.data, "\x00"))
	}
	var lines strings.Builder
	for first := 0; first < len(doing); {
		last := first
		for len(doing) > mostListed && last+1 < len(doing) && doing[last+1] == doing[first] {
			last++
		}
		if last == first {
			fmt.Fprintf(&lines, "\n  rank %d %s", first, doing[first])
		} else {
			fmt.Fprintf(&lines, "\n  each of rank %d to rank %d %s", first, last, doing[first])
		}
		first = last + 1
	}
	return fmt.Errorf("%w: no rank can go on%s", ErrDeadlock, lines.String())
}
