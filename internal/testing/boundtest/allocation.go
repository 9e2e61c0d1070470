// Package boundtest holds tests of hostile input to a bound on memory.
package boundtest

import (
	"fmt"
	"runtime/metrics"
	"sync/atomic"
	"testing"
	"time"
)

// Allocation fails the test if the process allocates more than most bytes before
// the test ends. It panics if that goes on, rather than let the machine run out.
func Allocation(t testing.TB, most int) {
	start := allocated()
	excess := func() error {
		if used := allocated() - start; used > most {
			return fmt.Errorf("runaway allocation: %d bytes, where %d are allowed", used, most)
		}
		return nil
	}
	var ended atomic.Bool
	var watch func()
	const period = 200 * time.Millisecond
	watch = func() {
		if err := excess(); ended.Load() {
			return
		} else if err != nil {
			panic(err)
		}
		time.AfterFunc(period, watch)
	}
	timer := time.AfterFunc(period, watch)
	t.Cleanup(func() {
		ended.Store(true)
		timer.Stop()
		if err := excess(); err != nil {
			t.Error(err)
		}
	})
}

func allocated() int {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return int(sample[0].Value.Uint64())
}
