//go:build race

package core

// order makes up for the race detector's not seeing atomics in memory that
// processes share. Transfers call it before they start and waits after they
// end, so goroutines that are ordered through such memory are not reported.
func (e *endpoint) order() {
	if e.waiter.Bell.Shared() {
		e.fence.Add(1)
	}
}
