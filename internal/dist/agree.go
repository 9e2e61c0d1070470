package dist

import (
	"errors"
	"hash/fnv"
	"io/fs"
	"slices"

	"github.com/yonder-hpc/yonder/internal/core"
	"github.com/yonder-hpc/yonder/internal/device"
	"github.com/yonder-hpc/yonder/internal/view"
)

// Barrier completes the caller's puts and waits for every rank.
func (t Team) Barrier() {
	if t.Rank != nil {
		t.Rank.Barrier()
	}
}

// Enter is the Barrier that begins a public collective, whose name reports then use.
func (t Team) Enter(op string) {
	if t.Rank != nil {
		t.Rank.Flush()
		t.Rank.Meet(op)
	}
}

// AllGather returns every rank's value, which holds no pointers. It is collective.
func AllGather[T any](t Team, value T) []T {
	if t.Rank == nil {
		return []T{value}
	}
	all := make([]T, t.Size())
	t.Rank.AllGather(core.TypeOf[T](t.Rank, "AllGather"), 1, view.AsBytes(all), view.BytesOf(&value))
	return all
}

// Same is Enter that also reports misuse of op, unless every rank gives the
// same description of its arguments.
func (t Team) Same(op, arguments string) {
	if t.Rank == nil {
		return
	}
	t.Enter(op)
	digest := fnv.New64a()
	digest.Write([]byte(op + arguments))
	digests := AllGather(t, digest.Sum64())
	if other := slices.IndexFunc(digests, func(d uint64) bool { return d != digests[0] }); other >= 0 {
		call := op + " with " + arguments
		t.Rank.Misuse(op, "rank 0 calls %s, but rank %d calls %s", t.Share(call, 0), other, t.Share(call, other))
	}
}

// Share returns root's text on every rank. It is collective.
func (t Team) Share(text string, root int) string {
	if t.Rank == nil {
		return text
	}
	length := len(text)
	t.Rank.Broadcast(core.TypeOf[int](t.Rank, "Broadcast"), 1, view.BytesOf(&length), root)
	shared := make([]byte, length)
	copy(shared, text)
	t.Rank.Broadcast(core.Byte, length, shared, root)
	return string(shared)
}

// portableErrors are those that errors.Is still finds after Agree, so that all
// ranks take the same branch on them.
var portableErrors = []error{fs.ErrNotExist, fs.ErrPermission, device.ErrMemory}

type sharedError struct {
	text string
	kind error
}

func (e *sharedError) Error() string { return e.text }
func (e *sharedError) Unwrap() error { return e.kind }

// Agree returns, on every rank, the error of the lowest rank that has one. It
// is collective.
func (t Team) Agree(err error) error {
	type outcome struct {
		failed bool
		kind   int8
	}
	outcomes := AllGather(t, outcome{err != nil, int8(slices.IndexFunc(portableErrors, func(kind error) bool { return errors.Is(err, kind) }))})
	first := slices.IndexFunc(outcomes, func(o outcome) bool { return o.failed })
	if first < 0 {
		return nil
	}
	shared := new(sharedError)
	if first == t.ID() {
		shared.text = err.Error()
	}
	shared.text = t.Share(shared.text, first)
	if kind := outcomes[first].kind; kind >= 0 {
		shared.kind = portableErrors[kind]
	}
	return shared
}
