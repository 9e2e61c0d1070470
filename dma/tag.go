package dma

import (
	"errors"
	"fmt"
	"math/bits"
	"slices"

	"github.com/yonder-hpc/yonder/internal/core"
	"github.com/yonder-hpc/yonder/internal/race"
)

// A Tag groups some of a queue's commands, for ordering and waiting. A program
// may pick its own, counting up from 0, or take them from [Queue.Reserve].
type Tag int

// MaxTags is how many tags a queue has, unless its limits say fewer.
const MaxTags = 64

// A tagSet has one bit for each tag.
type tagSet = uint64

const allTags = ^tagSet(0)

// bit returns the set of one tag, having checked it and that the job is alive.
func (q *Queue) bit(op string, tag Tag) tagSet {
	q.r.Check()
	if uint(tag) >= uint(q.tags) {
		q.badTag(op, tag)
	}
	return 1 << tag
}

func (q *Queue) badTag(op string, tag Tag) {
	err := fmt.Errorf("there is no tag %d; the tags are 0 to %d", tag, q.tags-1)
	if q.tags < MaxTags {
		err = q.limits.breach("tags", "%v", err)
	}
	q.r.Misuse("dma: "+op, "%w", err)
}

func (q *Queue) set(op string, tags []Tag) (set tagSet) {
	for _, tag := range tags {
		set |= q.bit(op, tag)
	}
	return set
}

// Reserve takes the highest tag that is neither reserved nor in use, and
// reports false if there is none.
func (q *Queue) Reserve() (tag Tag, ok bool) {
	free := allTags >> (MaxTags - q.tags) &^ (q.reserved | q.busy.Load() | q.failed.Load())
	if free == 0 {
		return -1, false
	}
	tag = Tag(bits.Len64(free) - 1)
	q.reserved |= 1 << tag
	return tag, true
}

// Release gives back a reserved tag. It does not block; Reserve passes over the
// tag until its commands have ended.
func (q *Queue) Release(tag Tag) {
	set := q.bit("Release", tag)
	if q.reserved&set == 0 {
		q.r.Misuse("dma: Release", "tag %d is not reserved", tag)
	}
	q.reserved &^= set
}

// Wait blocks until every command on the tags has arrived at its destination,
// and returns their errors.
func (q *Queue) Wait(tags ...Tag) error { return q.wait(q.set("Wait", tags)) }

// WaitIdle is Wait on every tag.
func (q *Queue) WaitIdle() error {
	q.r.Check()
	return q.wait(allTags)
}

func (q *Queue) wait(set tagSet) error {
	if q.busy.Load()&set != 0 {
		q.await("the commands on", set, true, func() bool { return q.busy.Load()&set == 0 })
	}
	return q.collect(set)
}

// WaitReusable blocks until every command on the tags has finished reading its
// sources, which may then be overwritten. The data need not have arrived, and
// errors are left for Wait.
func (q *Queue) WaitReusable(tags ...Tag) {
	set := q.set("WaitReusable", tags)
	if q.unread.Load()&set != 0 {
		q.await("the sources of", set, true, func() bool { return q.unread.Load()&set == 0 })
	}
	if race.Enabled {
		q.vouch(set, (*tagLedger).reads)
	}
}

// WaitAny blocks until one of the tags has no command pending, and returns the
// first such, with what Wait would return for it. An idle tag serves at once.
func (q *Queue) WaitAny(tags ...Tag) (Tag, error) {
	set := q.set("WaitAny", tags)
	if set == 0 {
		q.r.Misuse("dma: WaitAny", "it needs at least one tag")
	}
	q.await("any of", set, false, func() bool { return set&^q.busy.Load() != 0 })
	busy := q.busy.Load()
	tag := tags[slices.IndexFunc(tags, func(tag Tag) bool { return busy&(1<<tag) == 0 })]
	return tag, q.collect(1 << tag)
}

// Poll reports whether Wait would return at once, and if so does what it does.
func (q *Queue) Poll(tags ...Tag) (done bool, err error) {
	set := q.set("Poll", tags)
	q.nudge()
	if !q.r.Poll(q.busy.Load()&set == 0) {
		return false, nil
	}
	return true, q.collect(set)
}

// await blocks until done returns true. With help set, done needs all the
// commands on the tags, so the caller may as well make the copies among them.
func (q *Queue) await(what string, set tagSet, help bool, done func() bool) {
	switch {
	case q.shuffler != nil:
		for ran := true; ran && !done(); {
			ran = q.shuffler.runOne()
		}
	case help:
		q.help(set)
	}
	q.r.Await("Queue.Wait", core.Anyone, func() string { return q.describeWait(what, set) }, done)
}

func (q *Queue) describeWait(what string, set tagSet) string {
	words := fmt.Sprintf("waits for %s DMA tags %v", what, members(set&q.busy.Load()))
	if paused := q.paused.Load(); paused != 0 {
		words += fmt.Sprintf(", with lists paused on tags %v", members(paused))
	}
	return words
}

func members(set tagSet) (tags []int) {
	for ; set != 0; set &= set - 1 {
		tags = append(tags, bits.TrailingZeros64(set))
	}
	return tags
}

// A failure is the error of a command, kept until a wait collects it.
type failure struct {
	tag    tagSet
	serial uint64
	err    error
}

// collect ends a wait for some tags, and takes their errors.
func (q *Queue) collect(set tagSet) error {
	if race.Enabled {
		q.vouch(set, (*tagLedger).arrivals)
	}
	if q.failed.Load()&set == 0 {
		return nil
	}
	return q.takeFailures(set)
}

func (q *Queue) takeFailures(set tagSet) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	var errs []error
	q.failures = slices.DeleteFunc(q.failures, func(f failure) bool {
		if f.tag&set != 0 && !slices.Contains(errs, f.err) {
			errs = append(errs, f.err)
		}
		return f.tag&set != 0
	})
	q.failed.And(^set)
	return errors.Join(errs...)
}
