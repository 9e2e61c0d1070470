// Package transport is the boundary between the runtime and whatever carries
// bytes between ranks. A transport allocates segments and either maps them or
// carries operations to them; all else is written once, above it.
package transport

import "github.com/yonder-hpc/yonder/internal/wait"

// A Key names a segment of one rank's memory. Keys are never reused.
type Key uint64

// Home is the key of the segment that every rank has from the start.
const Home Key = 0

// HomeBytes returns the size of each Home segment in a job of so many ranks.
func HomeBytes(ranks int) int { return 2048 + 192*ranks }

// A Transport is one rank's end of a job. Any goroutine may call its methods.
type Transport interface {
	Rank() int
	Size() int

	// Host returns a number shared by the ranks that draw on the same RAM as peer.
	Host(peer int) int
	// Crowded reports whether this host has more rank processes than cores.
	Crowded() bool
	// Direct reports whether loads, stores and CPU atomics on peer's mapped
	// segments may stand in for Issue. It is constant and symmetric.
	Direct(peer int) bool

	// The next five methods take this rank, or a direct peer, as owner.

	// Alloc makes a zeroed segment, aligned to 64 bytes.
	Alloc(owner, bytes int) (Key, error)
	// Free releases a segment. Slices of it stay safe to use, and never show
	// another segment.
	Free(owner int, key Key)
	// Map returns a segment's memory, or an error if it is known to be freed.
	Map(owner int, key Key) ([]byte, error)
	// Unmap gives up this process's mapping of a freed segment, on the same terms.
	Unmap(owner int, key Key)
	// Bell returns the bell on which owner sleeps.
	Bell(owner int) *wait.Bell

	// Issue starts op, and later calls op.Reach for each event up to op.Until,
	// after which it does not touch op or its local memory. Operations to one
	// target take effect in the order issued, whatever the target is doing.
	// Issue may block for back-pressure.
	Issue(op *Op)
	// Progress lends the transport a goroutine that is waiting anyway.
	Progress()
	// Rest says that a goroutine which has been calling Progress is going to sleep.
	Rest()

	// Abort tells the job's other processes why it failed, unless another
	// report came first. It returns whether this one did.
	Abort(report string) (first bool)
	// Aborted returns the first report, if there is one, or else a failure that
	// the transport met by itself, for the caller to pass to Abort.
	Aborted() (report string, ok bool)
	// Close ends this rank's part, once every rank has returned or the job has failed.
	Close() error
}

// A Checked transport has all its ranks in this process, and nothing that it
// does orders them in the race detector's eyes. Its keys are unique in the job,
// and what Alloc makes is out of the detector's sight. Its jobs run the checker.
type Checked interface {
	// AllocWatched is Alloc on this rank, of memory that the detector sees.
	AllocWatched(bytes int) Key
}

// A Lingering transport's Close waits, after a failure, for the process that reports it.
type Lingering interface {
	// Hurry makes this process leave before that one, since it has more to report.
	Hurry()
}
