package cluster_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/yonder-hpc/yonder/internal/testing/tracetest"
)

func init() { programs["ring"] = mainOf(tracetest.Ring) }

func TestTraceIsOneFile(t *testing.T) {
	// Only rank 0 is asked, as when a launcher does not pass the environment on.
	const script = `[ "${PMIX_RANK:-$PMI_RANK}" = 0 ] && export YONDER_TRACE="$1" YONDER_SUMMARY=1; exec "$0" ring`
	eachLauncher(t, func(t *testing.T, l launcher) {
		file := filepath.Join(t.TempDir(), "trace.json")
		l.expect(t, true, `bytes\n +0 +1 +8000\n +1 +2 +8000\n +2 +3 +8000\n +3 +0 +8000\n$`, "2", "sh", "-c", script, self, file)
		// On a busy machine the other host's clocks may be set so badly that arrows
		// go backward and are left out. The errors cancel around the ring.
		const steps = 10
		timeline := tracetest.Read(t, file)
		if near := timeline.Count("rank 0/main/PutSignal -> rank 1/main/Signal.Wait"); near != steps || len(timeline.Arrows) < 2*steps {
			t.Errorf("there are %d arrows, %d of them on rank 0's host", len(timeline.Arrows), near)
		}
		for rank := range 4 {
			if n := timeline.Count(fmt.Sprintf("rank %d/main/Signal.Wait", rank)); n != steps {
				t.Errorf("rank %d has %d waits, want %d", rank, n, steps)
			}
		}
	})
}
