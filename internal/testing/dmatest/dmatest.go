// Package dmatest has what the tests of queues and workers share.
package dmatest

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/dma"
	"github.com/yonder-hpc/yonder/internal/testing/ranktest"
)

// Each runs body on n ranks: with queues that are shuffled and that are not,
// over shared memory and over the delaying transport.
func Each(t *testing.T, n int, body func(*yonder.Rank, dma.Options) error) {
	t.Helper()
	for seed := range uint64(3) {
		run := func(r *yonder.Rank) error { return body(r, dma.Options{Shuffle: seed}) }
		if err := yonder.Run(t.Context(), n, run); err != nil {
			t.Fatalf("%d ranks, shuffle %d: %v", n, seed, err)
		}
		if err := ranktest.Try(t, n, seed, run); err != nil {
			t.Fatalf("%d delayed ranks, seed and shuffle %d: %v", n, seed, err)
		}
	}
}

// Once runs body on n ranks over shared memory.
func Once(t *testing.T, n int, body func(*yonder.Rank) error) {
	t.Helper()
	if err := yonder.Run(t.Context(), n, body); err != nil {
		t.Fatal(err)
	}
}

// Fails runs body on n ranks, and expects a failure that says all the given things.
func Fails(t *testing.T, n int, body func(*yonder.Rank) error, want ...string) {
	t.Helper()
	Says(t, yonder.Run(t.Context(), n, body), want...)
}

// Says expects an error that says all the given things.
func Says(t *testing.T, err error, want ...string) {
	t.Helper()
	for _, words := range want {
		if err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("got the error %v; want one that says %q", err, words)
		}
	}
}

// Same returns an error that names the first difference, if there is one.
func Same[T comparable](what string, got, want []T) error {
	if len(got) != len(want) {
		return fmt.Errorf("%s has %d elements, want %d", what, len(got), len(want))
	}
	for i := range got {
		if got[i] != want[i] {
			return fmt.Errorf("%s[%d] is %v, want %v", what, i, got[i], want[i])
		}
	}
	return nil
}

// Ramp returns first, first+1 and so on.
func Ramp[T yonder.Real](n int, first T) []T {
	values := make([]T, n)
	for i := range values {
		values[i] = first + T(i)
	}
	return values
}

// A File is a file in memory, of a fixed size.
type File struct {
	Data []byte
	// Before, if not nil, is called before each access, and can delay or fail it.
	Before func(writing bool, offset int64) error

	mu    sync.Mutex
	calls int
}

// Calls returns how many reads and writes there have been.
func (f *File) Calls() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.calls
}

// ReadAt implements io.ReaderAt.
func (f *File) ReadAt(p []byte, offset int64) (int, error) { return f.access(false, p, offset) }

// WriteAt implements io.WriterAt.
func (f *File) WriteAt(p []byte, offset int64) (int, error) { return f.access(true, p, offset) }

func (f *File) access(writing bool, p []byte, offset int64) (n int, err error) {
	if f.Before != nil {
		if err := f.Before(writing, offset); err != nil {
			return 0, err
		}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.calls++
	if rest := f.Data[min(int(offset), len(f.Data)):]; writing {
		n = copy(rest, p)
	} else {
		n = copy(p, rest)
	}
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}
