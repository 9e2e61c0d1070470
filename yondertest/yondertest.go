// Package yondertest runs a test's body in the ways that expose a program which
// assumes more order than Yonder promises.
package yondertest

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/internal/core"
	"github.com/yonder-hpc/yonder/internal/race"
	"github.com/yonder-hpc/yonder/internal/setting"
	"github.com/yonder-hpc/yonder/internal/transport/delay"
)

// Options say which jobs to run. The zero value is ready to use.
type Options struct {
	Ranks []int // the sizes of the jobs; nil means 1, 2, 3 and 5
	Seeds int   // how many delayed jobs of each size; zero means 3
}

// Run is [Options.Run] with the defaults.
func Run(t testing.TB, body func(*yonder.Rank) error) {
	t.Helper()
	Options{}.Run(t, body)
}

// Run runs body in jobs of each size. The first is an ordinary one, which a race
// build checks. In the others a random seed delays and reorders puts, signals
// and DMA commands as far as the contract allows, and ranks share no memory.
//
// Run ends the test at the first job that fails, makes t fail or has a race,
// and names its size and seed. The environment variable YONDER_SEED sets the
// first seed. It repeats the network's choices but not the Go scheduler's.
func (o Options) Run(t testing.TB, body func(*yonder.Rank) error) {
	t.Helper()
	if o.Ranks == nil {
		o.Ranks = []int{1, 2, 3, 5}
	}
	if o.Seeds < 0 {
		t.Fatalf("yondertest: Seeds is %d, which is negative", o.Seeds)
	} else if o.Seeds == 0 {
		o.Seeds = 3
	}
	first, err := firstSeed()
	if err != nil {
		t.Fatal(err)
	}
	for _, n := range o.Ranks {
		try(t, fmt.Sprintf("%d ranks", n), func() error { return yonder.Run(t.Context(), n, body) })
		for i := range uint64(o.Seeds) {
			seed := first + i
			try(t, fmt.Sprintf("%d delayed ranks, YONDER_SEED=%d", n, seed), func() error {
				return core.Run(t.Context(), delay.New(n, seed), core.Options{Shuffle: seed<<1 | 1},
					func(r *core.Rank) error { return body((*yonder.Rank)(r)) })
			})
		}
	}
}

func firstSeed() (uint64, error) {
	text := setting.Seed.Get()
	if text == "" {
		return uint64(rand.Uint32()), nil
	}
	seed, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		return 0, fmt.Errorf("yondertest: %s is %q, not a whole number", setting.Seed.Name, text)
	}
	return seed, nil
}

func try(t testing.TB, name string, job func() error) {
	t.Helper()
	failed, races := t.Failed(), race.Reports()
	switch err := job(); {
	case err != nil:
		t.Fatalf("on %s: %v", name, err)
	case race.Reports() > races:
		t.Fatalf("on %s: the race detector reported a race", name)
	case t.Failed() && !failed:
		t.Fatalf("on %s: the test failed", name)
	}
}
