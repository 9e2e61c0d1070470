package dma

import (
	"cmp"
	"fmt"
	"math/bits"
	"sync"
	"sync/atomic"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/internal/check"
	"github.com/yonder-hpc/yonder/internal/core"
	"github.com/yonder-hpc/yonder/internal/race"
	"github.com/yonder-hpc/yonder/internal/trace"
	"github.com/yonder-hpc/yonder/internal/view"
)

// Options adjust a queue. The zero value is ready to use.
type Options struct {
	// Depth is how many commands can be pending before starting another blocks.
	// It is at most 1024. Zero means 16, or what Limits allows.
	Depth int
	// Limits, if not nil, makes the queue panic at whatever breaks them.
	Limits *Limits
	// Shuffle, if not zero, seeds a mode for tests in which commands are held
	// back and run in any order that their fences allow.
	Shuffle uint64
}

const (
	maxDepth     = 1024
	defaultDepth = 16
)

// A Queue runs commands in the background. It belongs to one goroutine at a
// time, and a rank can have any number. An idle queue has no goroutines, and
// needs no closing. None of its methods is collective.
type Queue struct {
	r        *core.Rank
	depth    int
	tags     int
	limits   *Limits
	shuffler *shuffler
	tracer   *trace.Recorder // nil unless the job is traced
	track    string
	watched  bool    // traced, or checked for races
	ledger   *ledger // nil without the race checker

	reserved tagSet
	stats    Stats
	serial   uint64          // of the latest command
	barriers [MaxTags]uint64 // for each tag, the latest command that its barriers follow
	barrier  uint64          // the same for barriers across tags
	audited  bool

	// These sets of tags summarise what mu guards, for waits to poll.
	busy, unread, paused, failed atomic.Uint64
	held                         atomic.Int32 // len(pending)

	mu       sync.Mutex
	pending  []*command // oldest first
	spare    []*command
	failures []failure
	crew
}

// Stats counts what has been started on a queue.
type Stats struct{ Commands, Bytes int64 }

// NewQueue makes a queue. It is not collective.
func NewQueue(r *yonder.Rank, options Options) *Queue {
	q := &Queue{r: (*core.Rank)(r), depth: options.Depth, tags: MaxTags}
	if q.depth < 0 || q.depth > maxDepth {
		q.r.Misuse("dma.NewQueue", "the depth %d is not from 0 to %d", q.depth, maxDepth)
	}
	if options.Limits != nil {
		limits := *options.Limits
		q.limits = &limits
		if limits.Tags > 0 {
			q.tags = min(limits.Tags, MaxTags)
		}
		if q.depth == 0 {
			q.depth = min(max(limits.Depth, 0), maxDepth)
		}
		if err := limits.atMost("queue depth", "the depth", q.depth, limits.Depth); err != nil {
			q.r.Misuse("dma.NewQueue", "%w", err)
		}
	}
	if q.depth == 0 {
		q.depth = defaultDepth
	}
	if q.r.Checker() != nil {
		q.ledger = &ledger{ports: map[*port]*check.Mark{}}
	}
	if q.tracer = q.r.Tracer(); q.tracer != nil {
		q.track = q.tracer.QueueName()
	}
	q.watched = q.tracer != nil || q.ledger != nil
	q.startEngine = q.r.Starter(q.engine)
	if seed := cmp.Or(options.Shuffle, q.r.Shuffle()); seed != 0 {
		q.shuffler = newShuffler(q, seed)
	}
	return q
}

// Stats returns the totals so far.
func (q *Queue) Stats() Stats { return q.stats }

// Room returns how many commands can be started without blocking.
func (q *Queue) Room() int { return q.depth - int(q.held.Load()) }

// Start starts d on a tag, in no order with other commands. It blocks only
// while the queue is full. Until a wait says otherwise, the program must not
// write d's sources nor touch its destinations.
func (q *Queue) Start(d *Descriptor, tag Tag) { q.start("Start", d, tag, false) }

// StartFenced is Start for a command that begins only once the earlier commands
// on its tag have arrived. Later commands may still overtake it.
func (q *Queue) StartFenced(d *Descriptor, tag Tag) { q.start("StartFenced", d, tag, true) }

// Barrier makes the commands that are started on tag from now on begin only
// once those started on it so far have arrived. It does not block.
func (q *Queue) Barrier(tag Tag) {
	q.bit("Barrier", tag)
	q.barriers[tag] = q.serial
	if race.Enabled && q.ledger != nil {
		q.ledger.tags[tag].barrier = q.ledger.tags[tag].seal()
	}
}

// BarrierAll makes all commands that are started from now on begin only once
// all those started so far have arrived. It does not block.
func (q *Queue) BarrierAll() {
	q.barrier = q.serial
	if race.Enabled && q.ledger != nil {
		q.ledger.sealAll()
	}
}

// Copy starts a copy of src to dst, as [NewCopy] and [Queue.Start] would, but
// with no descriptor to allocate. It panics where NewCopy returns an error.
func Copy[T any](q *Queue, dst, src Buffer[T], tag Tag) {
	q.copy("Copy", &dst.buffer, &src.buffer, view.SizeOf[T](), tag, false)
}

// CopyFenced is [Copy] with the order of [Queue.StartFenced].
func CopyFenced[T any](q *Queue, dst, src Buffer[T], tag Tag) {
	q.copy("CopyFenced", &dst.buffer, &src.buffer, view.SizeOf[T](), tag, true)
}

// Below these sizes, handing a copy to another core takes longer than making it.
const (
	smallBytes  = 32 << 10
	smallPieces = 256
)

// atOnce reports whether a command on a tag can run in the caller.
func (q *Queue) atOnce(c cost, set tagSet) bool {
	if c.needs != 0 || c.bytes > smallBytes || c.pieces > smallPieces || q.shuffler != nil {
		return false
	}
	// A command that fails is in the failed set before it leaves the busy one.
	unsettled := q.busy.Load() | q.failed.Load()
	if unsettled == 0 {
		q.barrier = 0
	}
	return unsettled&set == 0 && q.barrier == 0
}

func (q *Queue) count(c cost) {
	q.stats.Commands++
	q.stats.Bytes += int64(c.bytes)
}

func (q *Queue) start(op string, d *Descriptor, tag Tag, fenced bool) {
	set := q.bit(op, tag)
	if d == nil {
		q.r.Misuse("dma: "+op, "the descriptor is nil")
	}
	if q.limits != nil {
		if err := q.limits.Check(d); err != nil {
			q.r.Misuse("dma: "+op, "%w", err)
		}
	}
	q.count(d.cost)
	if q.watched {
		q.startWatched(op, d, tag, fenced)
		return
	}
	if q.atOnce(d.cost, set) {
		runInMemory(q.r, d.steps)
		return
	}
	c := q.vacancy()
	c.steps, c.needs, c.lastRead, c.ports = d.steps, d.needs, d.lastRead, d.ports
	q.enqueue(c, tag, fenced)
}

func (q *Queue) copy(op string, dst, src *buffer, elem int, tag Tag, fenced bool) {
	set := q.bit(op, tag)
	total := cost{bytes: src.size}
	plainSlices := dst.space == view.Host && src.space == view.Host && dst.selection == nil && src.selection == nil
	if !plainSlices || dst.size != src.size || q.limits != nil {
		err := checkCopy(dst, src, elem)
		if err == nil && q.limits != nil {
			err = q.limits.checkCopy(dst, src)
		}
		if err != nil {
			q.r.Misuse("dma."+op, "%w", err)
		}
		total.needs = dst.needs() | src.needs()
	}
	q.count(total)
	if q.watched {
		q.copyWatched(op, dst, src, total, tag, fenced)
		return
	}
	if q.atOnce(total, set) {
		copyInMemory(dst, src)
		return
	}
	c := q.vacancy()
	c.own[0].dst, c.own[0].src = *dst, *src
	c.steps, c.needs = c.own[:], total.needs
	q.enqueue(c, tag, fenced)
}

// vacancy blocks while the queue is full, and returns a blank command.
func (q *Queue) vacancy() *command {
	if q.Room() == 0 {
		q.await("room behind", q.busy.Load(), false, func() bool { return q.Room() > 0 })
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	last := len(q.spare) - 1
	if last < 0 {
		return new(command)
	}
	c := q.spare[last]
	q.spare = q.spare[:last]
	return c
}

func (q *Queue) enqueue(c *command, tag Tag, fenced bool) {
	if c.needs&needsChecking != 0 && !q.audited {
		q.audited = true
		q.r.Finally(q.audit)
	}
	c.tag, c.follows, c.followsAll = 1<<tag, q.barriers[tag], q.barrier
	if fenced {
		c.follows = q.serial
	}
	q.serial++
	c.serial = q.serial

	q.mu.Lock()
	defer q.mu.Unlock()
	for _, f := range q.failures {
		c.inherit(f)
	}
	q.pending = append(q.pending, c)
	q.schedule()
}

// audit reports what a rank left undone on the queue when it returned.
func (q *Queue) audit() error {
	if set := q.paused.Load(); set != 0 {
		return fmt.Errorf("dma: the rank returned with a list paused on tag %d", bits.TrailingZeros64(set))
	}
	if err := q.collect(allTags); err != nil {
		return fmt.Errorf("an error that no wait collected: %w", err)
	}
	return nil
}
