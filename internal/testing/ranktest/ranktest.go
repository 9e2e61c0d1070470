// Package ranktest runs test bodies on ranks.
package ranktest

import (
	"testing"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/internal/core"
	"github.com/yonder-hpc/yonder/internal/transport/delay"
)

// Try runs body on n ranks over the delaying transport, and returns the job's failure.
// An even number lie two to a host, which changes collectives and the order of blocks.
func Try(t testing.TB, n int, seed uint64, body func(*yonder.Rank) error) error {
	hosts := make([]int, n)
	for rank := 0; rank < n && n%2 == 0; rank++ {
		hosts[rank] = rank / 2
	}
	return core.Run(t.Context(), delay.OnHosts(hosts, seed), core.Options{}, func(r *core.Rank) error {
		return body((*yonder.Rank)(r))
	})
}

// Delayed is Try that fails the test if the job fails.
func Delayed(t testing.TB, n int, seed uint64, body func(*yonder.Rank) error) {
	t.Helper()
	if err := Try(t, n, seed, body); err != nil {
		t.Fatalf("%d delayed ranks, seed %d: %v", n, seed, err)
	}
}
