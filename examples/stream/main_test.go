package main

import (
	"strings"
	"testing"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/dma"
	"github.com/yonder-hpc/yonder/internal/testing/dmatest"
	"github.com/yonder-hpc/yonder/offload"
)

func TestOneRoundReachesEveryTail(t *testing.T) {
	for ranks, n := range map[int]int{1: 4*128 + 31, 3: 2000, 5: 3} {
		dmatest.Each(t, ranks, func(r *yonder.Rank, options dma.Options) error {
			var report strings.Builder
			err := run(r, settings{n, 128, 1, offload.Options{Workers: 3, Queue: options}}, &report)
			if r.ID() == 0 && !strings.Contains(report.String(), "(15, 3, 4)") {
				t.Errorf("the report is %q", &report)
			}
			return err
		})
	}
}

func TestAnUnknownCommandIsNotAcknowledged(t *testing.T) {
	dmatest.Fails(t, 1, func(r *yonder.Rank) error {
		workers := offload.Start(r, offload.Options{}, func(w *offload.Worker) error { return serve(w, [3]dma.Buffer[float32]{}, 1) })
		workers.Inbox(0).Send(4)
		workers.RecvAny()
		t.Error("the command was acknowledged")
		return nil
	}, "worker 0: unknown command 4")
}
