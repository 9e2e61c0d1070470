// Package race speaks to Go's race detector. A branch whose condition begins
// with [Enabled] is gone from ordinary builds before inlining and escape
// analysis, so it costs them nothing.
package race

import (
	"runtime"
	"sync"
	"unsafe"
)

// A Mutex orders nothing in the detector's eyes, so what it guards may be touched
// only in functions marked go:norace. Those must not use maps, append or copy,
// which the Go runtime shows to the detector whoever calls them.
type Mutex struct{ mu sync.Mutex }

// Lock locks m.
func (m *Mutex) Lock() {
	if Enabled {
		Disable()
		defer Enable()
	}
	m.mu.Lock()
}

// Unlock unlocks m.
func (m *Mutex) Unlock() {
	if Enabled {
		Disable()
		defer Enable()
	}
	m.mu.Unlock()
}

// Fetch copies src to dst. The detector sees only the write.
//
//go:norace
func Fetch(dst, src []byte) {
	Write(dst[:len(src)])
	for i, b := range src { //nolint:staticcheck // the detector would see copy
		dst[i] = b
	}
}

// Unwatched returns zeroed memory outside the Go heap, where the detector sees
// neither accesses nor atomics. It lasts as long as keeper is reachable.
func Unwatched[T any](keeper *T, bytes int) ([]byte, error) {
	start, err := mapPages(max(bytes, 1))
	if err != nil {
		return nil, err
	}
	mem := unsafe.Slice((*byte)(start), max(bytes, 1))
	runtime.AddCleanup(keeper, unmapPages, mem)
	return mem[:bytes:bytes], nil
}

// A Map is a concurrent map whose use orders nothing. Values must be complete
// without a store that the detector has seen, or be passed on by other means.
type Map struct{ m sync.Map }

// Load returns the value for a key, or nil.
func (m *Map) Load(key any) any {
	Disable()
	defer Enable()
	value, _ := m.m.Load(key)
	return value
}

// Offer gives a key a value unless it has one, and returns the one that it then has.
func (m *Map) Offer(key, value any) any {
	Disable()
	defer Enable()
	value, _ = m.m.LoadOrStore(key, value)
	return value
}

// Delete removes a key.
func (m *Map) Delete(key any) {
	Disable()
	defer Enable()
	m.m.Delete(key)
}
