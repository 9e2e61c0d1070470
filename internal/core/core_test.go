package core_test

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/internal/core"
	"github.com/yonder-hpc/yonder/internal/testing/conformance"
	"github.com/yonder-hpc/yonder/internal/transport"
	"github.com/yonder-hpc/yonder/internal/transport/delay"
	"github.com/yonder-hpc/yonder/internal/transport/shm"
	"github.com/yonder-hpc/yonder/internal/view"
)

func TestObserverHearsEachEventInOrder(t *testing.T) {
	for _, ends := range [][]transport.Transport{shm.Goroutines(2), delay.New(2, 1)} {
		var (
			mu     sync.Mutex
			events []transport.Event
		)
		const marked = 12345
		options := core.Options{Observer: func(op *transport.Op, event transport.Event) {
			mu.Lock()
			defer mu.Unlock()
			if op.Kind == transport.Put && op.Remote.Size() == marked && op.Origin == 0 && op.Target == 1 {
				events = append(events, event)
			}
		}}
		err := core.Run(t.Context(), ends, options, func(r *core.Rank) error {
			r.Alloc(marked).Put(1, 0, marked*(1-r.ID()), make([]byte, marked*(1-r.ID())))
			return conformance.All((*yonder.Rank)(r))
		})
		if want := []transport.Event{transport.Issued, transport.Reusable, transport.Arrived}; err != nil || !slices.Equal(events, want) {
			t.Errorf("heard %v and %v, want %v", events, err, want)
		}
	}
}

func TestStridedTransfersDoNotAllocate(t *testing.T) {
	err := core.Run(t.Context(), shm.Goroutines(1), core.Options{}, func(r *core.Rank) error {
		a, s, steps := r.Alloc(256), r.NewSignal(), 0
		if n := testing.AllocsPerRun(10, func() {
			here, there := view.Of(a.Local()[:16]), view.Strided(nil, 64, 4, []int{4}, []int{32})
			a.PutView(0, &there, &here, s)
			steps++
			s.Wait(0, steps)
			a.GetView(&here, 0, &there)
		}); n != 0 {
			t.Errorf("%v allocations", n)
		}
		outside := view.Strided(nil, 200, 4, []int{4}, []int{32})
		a.PutView(0, &outside, new(view.Of(make([]byte, 16))), nil)
		return nil
	})
	if err == nil || !strings.Contains(err.Error(), "spans bytes 200 to 300 of 256") {
		t.Errorf("a put outside the region gave %v", err)
	}
}

func TestHoldKeepsARankFromBlockingAndReturning(t *testing.T) {
	var order []string
	err := core.Run(t.Context(), shm.Goroutines(1), core.Options{}, func(r *core.Rank) error {
		r.Hold()
		r.Defer(func() {
			order = append(order, "deferred")
			time.AfterFunc(800*time.Millisecond, func() {
				order = append(order, "released")
				r.Release()
			})
		})
		return nil
	})
	if want := []string{"deferred", "released"}; err != nil || !slices.Equal(order, want) {
		t.Errorf("got %v and %v, want %v", order, err, want)
	}
}

func TestGraceAbandonsARankThatIgnoresTheFailure(t *testing.T) {
	failure, stuck := errors.New("failure"), make(chan struct{})
	defer close(stuck)
	err := core.Run(t.Context(), shm.Goroutines(2), core.Options{Grace: time.Millisecond}, func(r *core.Rank) error {
		if r.Barrier(); r.ID() == 0 {
			<-stuck
		}
		return failure
	})
	if !errors.Is(err, failure) {
		t.Errorf("got %v", err)
	}
}
