package dma

import (
	"math/bits"
	"slices"

	"github.com/yonder-hpc/yonder/internal/race"
	"github.com/yonder-hpc/yonder/internal/trace"
)

type state uint8

const (
	blocked state = iota // by the commands that it follows
	ready
	running
	paused
)

// A command is a descriptor on a queue. Its state, read and err are guarded by
// the queue's mutex, and its progress belongs to whoever is running it.
type command struct {
	steps    []step
	own      [1]step // the steps of a command with no descriptor
	needs    need
	lastRead int
	ports    []*port

	tag        tagSet
	serial     uint64
	follows    uint64 // it follows the commands on its tag up to this serial
	followsAll uint64 // and those on any tag up to this one

	state state
	read  bool  // its sources are reusable
	err   error // of a command that it follows, which drops it

	progress
	edited []Entry // storage for ResumeWith

	name  string // for the timeline
	bytes int

	standIn  *standIn // under the race checker, what runs in this command's place
	playedBy *standIn // if this command is a stand-in's own
}

// inherit drops c if it is ordered after a command that failed.
func (c *command) inherit(f failure) {
	if c.err == nil && (f.serial <= c.followsAll || f.tag == c.tag && f.serial <= c.follows) {
		c.err = f.err
	}
}

// A crew counts a queue's engines: goroutines that run commands until none is
// ready. Copies in memory take one engine between them, as more would only take
// cores from the program. Each other command has its own, so that their delays
// overlap, and one that waits for a peer holds up no other.
type crew struct {
	startEngine func()
	seeking     int  // engines that are about to look for a command
	copying     bool // an engine is making a copy in memory
}

// schedule follows every change to the pending commands. It finds those that
// have become ready, sees that they will be run, and publishes the summaries.
func (q *Queue) schedule() {
	var (
		busy, unread, stopped tagSet
		oldest                [MaxTags]uint64
		waiting, copies       int
	)
	for i, c := range q.pending {
		first := &oldest[bits.TrailingZeros64(c.tag)]
		if *first == 0 {
			*first = c.serial
		}
		if c.state == blocked && *first > c.follows && q.pending[0].serial > c.followsAll && !c.sharesPort(q.pending[:i]) {
			c.state = ready
		}
		busy |= c.tag
		if !c.read {
			unread |= c.tag
		}
		switch {
		case c.state == paused:
			stopped |= c.tag
		case c.state == ready && c.needs == 0:
			copies++
		case c.state == ready:
			waiting++
		}
	}
	q.held.Store(int32(len(q.pending)))
	q.unread.Store(unread)
	q.paused.Store(stopped)
	q.busy.Store(busy)

	if q.shuffler != nil {
		q.shuffler.watch(waiting+copies > 0)
		return
	}
	if copies > 0 && !q.copying {
		waiting++
	}
	for ; q.seeking < waiting; q.seeking++ {
		q.startEngine()
	}
}

// sharesPort reports whether c uses an end of a stream that one of the others does.
func (c *command) sharesPort(others []*command) bool {
	return slices.ContainsFunc(c.ports, func(p *port) bool {
		return slices.ContainsFunc(others, func(other *command) bool { return slices.Contains(other.ports, p) })
	})
}

// claim takes the oldest ready command that suits.
func (q *Queue) claim(suits func(*command) bool) *command {
	for _, c := range q.pending {
		if c.state == ready && suits(c) {
			c.state = running
			return c
		}
	}
	return nil
}

func (q *Queue) engine() {
	q.mu.Lock()
	for {
		c := q.claim(func(c *command) bool { return c.needs != 0 || !q.copying })
		q.seeking--
		if c == nil {
			break
		}
		inMemory := c.needs == 0
		q.copying = q.copying || inMemory
		q.mu.Unlock()
		stopped, err := q.run(c)
		q.mu.Lock()
		q.copying = q.copying && !inMemory
		q.seeking++
		q.settle(c, stopped, err)
	}
	q.mu.Unlock()
}

// help makes, in the caller, the copies on some tags that no engine has begun.
// Their data is more likely to be in this core's cache than in another's.
func (q *Queue) help(set tagSet) {
	for {
		q.mu.Lock()
		c := q.claim(func(c *command) bool { return c.needs == 0 && c.tag&set != 0 })
		q.mu.Unlock()
		if c == nil {
			return
		}
		q.finish(c)
	}
}

// finish runs a claimed command until it ends or pauses.
func (q *Queue) finish(c *command) {
	if q.tracer != nil && q.shuffler == nil {
		defer q.tracer.Begin(trace.Transfer, "help the queue", trace.NoPeer, c.bytes).End()
	}
	stopped, err := q.run(c)
	q.mu.Lock()
	defer q.mu.Unlock()
	q.settle(c, stopped, err)
}

// settle records that a command has paused or ended.
func (q *Queue) settle(c *command, stopped bool, err error) {
	if stopped {
		c.state = paused
	} else {
		i := slices.Index(q.pending, c)
		q.pending = slices.Delete(q.pending, i, i+1)
		if err != nil {
			q.fail(failure{c.tag, c.serial, err})
		}
		*c = command{edited: c.edited}
		q.spare = append(q.spare, c)
	}
	q.schedule()
	q.r.Wake()
}

// fail keeps the oldest failure on each tag, which all that follow the others follow too.
func (q *Queue) fail(f failure) {
	for _, c := range q.pending {
		if c.state == blocked {
			c.inherit(f)
		}
	}
	switch i := slices.IndexFunc(q.failures, func(kept failure) bool { return kept.tag == f.tag }); {
	case i < 0:
		q.failures = append(q.failures, f)
	case f.serial < q.failures[i].serial:
		q.failures[i] = f
	}
	q.failed.Or(f.tag)
}

// markRead records that a running command's sources are reusable.
func (q *Queue) markRead(c *command) {
	if race.Enabled && c.playedBy != nil {
		c.playedBy.markRead()
		return
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	c.read = true
	q.schedule()
	q.r.Wake()
}
