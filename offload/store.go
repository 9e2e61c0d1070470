package offload

import (
	"github.com/yonder-hpc/yonder/internal/core"
	"github.com/yonder-hpc/yonder/internal/view"
)

// Alignment is the boundary, in bytes, on which [Alloc] places slices. It keeps
// a buffer that is being filled off the cache lines of one that is being used.
const Alignment = 128

type store struct {
	memory []byte
	used   int
}

func newStore(size int) store {
	return store{memory: view.Align(make([]byte, size+Alignment), Alignment)[:size]}
}

// next returns the offset of the next allocation.
func (s *store) next() int { return min((s.used+Alignment-1)&^(Alignment-1), len(s.memory)) }

// Alloc takes n zeroed elements from a worker's local store. It panics if they
// do not fit, or hold pointers.
func Alloc[T any](w *Worker, n int) []T {
	size := core.TypeOf[T](w.group.r, "offload.Alloc").Size
	switch {
	case n < 0:
		w.misuse("Alloc", "the length %d is negative", n)
	case n == 0 || size == 0:
		return make([]T, n)
	case n > w.Available()/size:
		w.misuse("Alloc", "the local store is full: %d elements of %d bytes are wanted, and %d of its %d bytes are left",
			n, size, w.Available(), len(w.store.memory))
	}
	taken := w.store.memory[w.store.next():][:n*size]
	w.store.used = w.store.next() + len(taken)
	clear(taken)
	return view.As[T](taken)
}

// Available returns how many bytes the next Alloc can take.
func (w *Worker) Available() int { return len(w.store.memory) - w.store.next() }

// A Mark is a level of a local store.
type Mark struct{ used int }

// Mark returns the local store's level, for Release.
func (w *Worker) Mark() Mark { return Mark{w.store.used} }

// Release gives back all that was allocated since the mark, which no pending
// command may use.
func (w *Worker) Release(mark Mark) {
	if mark.used > w.store.used {
		w.misuse("Release", "the mark is at byte %d, but the store has been released to byte %d", mark.used, w.store.used)
	}
	w.store.used = mark.used
}
