package offload

import (
	"cmp"
	"fmt"
	"sync/atomic"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/dma"
	"github.com/yonder-hpc/yonder/internal/box"
	"github.com/yonder-hpc/yonder/internal/core"
	"github.com/yonder-hpc/yonder/internal/sysmem"
	"github.com/yonder-hpc/yonder/internal/trace"
)

// Options describe a group of workers. The zero value is ready to use.
type Options struct {
	Workers int // zero means 1
	// Store is the size in bytes of each local store. Zero means 256 KiB, or what
	// Queue.Limits allows.
	Store int
	Queue dma.Options
	// Inbox and Outbox are the depths of the mailboxes. Zero means 4 and 1.
	Inbox, Outbox int
	// Registers are the modes of each worker's signal registers.
	Registers [2]Mode
}

const (
	defaultStore = 256 << 10
	mostWorkers  = 1 << 16
	mostStore    = 1 << 40
)

// settle checks o and fills in its defaults.
func (o *Options) settle() error {
	for _, field := range []struct {
		name        string
		value, most int64
	}{
		{"Workers", int64(o.Workers), mostWorkers}, {"Store", int64(o.Store), mostStore},
		{"Inbox", int64(o.Inbox), mostLetters}, {"Outbox", int64(o.Outbox), mostLetters},
		{"Registers[0]", int64(o.Registers[0]), int64(Or)}, {"Registers[1]", int64(o.Registers[1]), int64(Or)},
	} {
		if field.value < 0 || field.value > field.most {
			return fmt.Errorf("%s is %d, which is not from 0 to %d", field.name, field.value, field.most)
		}
	}
	if limits := o.Queue.Limits; limits != nil && limits.Store > 0 {
		if o.Store = cmp.Or(o.Store, limits.Store); o.Store > limits.Store {
			return &dma.LimitError{
				Machine: limits.Machine, Rule: "local store size",
				Detail: fmt.Sprintf("Store is %d bytes, and the limit is %d", o.Store, limits.Store),
			}
		}
	}
	o.Workers, o.Store = cmp.Or(o.Workers, 1), cmp.Or(o.Store, defaultStore)
	o.Inbox, o.Outbox = cmp.Or(o.Inbox, 4), cmp.Or(o.Outbox, 1)
	return sysmem.Check(o.Workers*o.Store, 0)
}

// A Group is a rank's handle on some workers. Any of the rank's goroutines, the
// workers included, may use it.
type Group struct {
	r       *core.Rank
	workers []*Worker
	running atomic.Int32
	turn    atomic.Uint32 // where RecvAny starts to look
}

// A Worker is one worker's handle on itself. It belongs to the worker's goroutine.
type Worker struct {
	group *Group
	id    int
	rank  *yonder.Rank
	queue *dma.Queue
	store store
	dirty int // cache lines that have yet to be written back

	inbox, outbox Mailbox
	registers     [2]Register
}

// Start starts workers that each run body. It does not block and is not
// collective. A worker ends once body has returned and its queue is idle.
func Start(r *yonder.Rank, options Options, body func(*Worker) error) *Group {
	g := &Group{r: (*core.Rank)(r)}
	if err := options.settle(); err != nil {
		g.r.Misuse("offload.Start", "%w", err)
	}
	for id := range options.Workers {
		queue := options.Queue
		if queue.Shuffle != 0 {
			queue.Shuffle = cmp.Or(queue.Shuffle+uint64(id)<<32, 1)
		}
		w := &Worker{group: g, id: id, queue: dma.NewQueue(r, queue), store: newStore(options.Store)}
		w.inbox.open(w, "inbox", options.Inbox)
		w.outbox.open(w, "outbox", options.Outbox)
		for i, mode := range options.Registers {
			w.registers[i] = Register{worker: w, number: i, mode: mode}
		}
		g.workers = append(g.workers, w)
	}
	g.running.Store(int32(options.Workers))
	for _, w := range g.workers {
		r.Go(func(r *yonder.Rank) error { return w.run(r, body) })
	}
	return g
}

// Run is [Start] followed by [Group.Wait]. It returns no error, because a
// worker's fails the job and so unwinds the caller.
func Run(r *yonder.Rank, options Options, body func(*Worker) error) { Start(r, options, body).Wait() }

func (w *Worker) run(r *yonder.Rank, body func(*Worker) error) error {
	w.rank = r
	if tracer := w.group.r.Tracer(); tracer != nil {
		tracer.Enter(fmt.Sprint("worker ", w.id), trace.Program)
		defer tracer.Leave()
	}
	err := body(w)
	if err == nil {
		err = w.queue.WaitIdle()
	}
	if err == nil && w.dirty > 0 {
		err = fmt.Errorf("it ended with %d cache lines that were set and not flushed", w.dirty)
	}
	if err != nil {
		return fmt.Errorf("worker %d: %w", w.id, err)
	}
	w.inbox.abandon()
	w.outbox.Close()
	w.group.running.Add(-1) // the goroutine's end wakes the waiters
	return nil
}

// Wait closes the inboxes, and blocks until every worker has ended. The caller
// then sees all that they wrote, and all that their queues moved has arrived.
func (g *Group) Wait() {
	for _, w := range g.workers {
		w.inbox.Close()
	}
	g.r.Await("Group.Wait", core.Anyone, func() string { return fmt.Sprintf("waits for %d of its workers to end", g.running.Load()) },
		func() bool { return g.running.Load() == 0 })
}

// Size returns the number of workers.
func (g *Group) Size() int { return len(g.workers) }

func (g *Group) worker(op string, id int) *Worker {
	if id < 0 || id >= len(g.workers) {
		g.r.Misuse("offload: "+op, "there is no worker %d; the workers are 0 to %d", id, len(g.workers)-1)
	}
	return g.workers[id]
}

// Inbox returns the mailbox that carries values to a worker.
func (g *Group) Inbox(worker int) *Mailbox { return &g.worker("Inbox", worker).inbox }

// Outbox returns the mailbox that carries values from a worker. It closes when the worker ends.
func (g *Group) Outbox(worker int) *Mailbox { return &g.worker("Outbox", worker).outbox }

// Register returns signal register 0 or 1 of a worker.
func (g *Group) Register(worker, number int) *Register {
	return g.worker("Register", worker).Register(number)
}

// RecvAny blocks until any outbox holds a value, and takes it, favouring no
// worker. It reports false once all the outboxes are closed and empty.
func (g *Group) RecvAny() (v uint64, worker int, ok bool) {
	first := int(g.turn.Load())
	g.r.Await("Group.RecvAny", core.Anyone, func() string { return "waits for a value in any worker's outbox" }, func() bool {
		drained := true
		for i := range g.workers {
			worker = (first + i) % len(g.workers)
			var closed bool
			if v, ok, closed = g.workers[worker].outbox.take(); ok {
				return true
			}
			drained = drained && closed
		}
		return drained
	})
	if !ok {
		return 0, -1, false
	}
	g.turn.Store(uint32(worker + 1))
	return v, worker, true
}

// ID returns the worker's number, from 0 to Group().Size()-1.
func (w *Worker) ID() int { return w.id }

// Group returns the worker's group.
func (w *Worker) Group() *Group { return w.group }

// Rank returns the worker's own handle on its rank.
func (w *Worker) Rank() *yonder.Rank { return w.rank }

// Queue returns the worker's queue.
func (w *Worker) Queue() *dma.Queue { return w.queue }

// Inbox returns the mailbox that carries values to the worker.
func (w *Worker) Inbox() *Mailbox { return &w.inbox }

// Outbox returns the mailbox that carries values from the worker.
func (w *Worker) Outbox() *Mailbox { return &w.outbox }

// Register returns the worker's signal register 0 or 1.
func (w *Worker) Register(number int) *Register {
	if number < 0 || number >= len(w.registers) {
		w.misuse("Register", "there is no register %d; the registers are 0 and 1", number)
	}
	return &w.registers[number]
}

// Share returns the worker's part of n items, from low up to but not including
// high. The first n mod Size workers take one more than the others.
func (w *Worker) Share(n int) (low, high int) {
	if n < 0 {
		w.misuse("Share", "the number of items, %d, is negative", n)
	}
	return box.Share(n, w.id, w.group.Size())
}

func (w *Worker) misuse(op, format string, args ...any) {
	w.group.r.Misuse(fmt.Sprintf("worker %d: offload: %s", w.id, op), format, args...)
}
