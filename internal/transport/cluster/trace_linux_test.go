package cluster_test

import (
	"path/filepath"
	"testing"

	"github.com/yonder-hpc/yonder/internal/tracetest"
)

func init() { programs["ring"] = mainOf(tracetest.Ring) }

func TestTraceIsOneFile(t *testing.T) {
	// Only rank 0 is asked, as when a launcher does not pass the environment on.
	const script = `[ "${OMPI_COMM_WORLD_RANK:-$PMI_RANK}" = 0 ] && export YONDER_TRACE="$1" YONDER_SUMMARY=1; exec "$0" ring`
	eachLauncher(t, func(t *testing.T, l launcher) {
		file := filepath.Join(t.TempDir(), "trace.json")
		l.expect(t, true, `bytes\n +0 +1 +8000\n +1 +2 +8000\n +2 +3 +8000\n +3 +0 +8000\n$`, "2", "sh", "-c", script, self, file)
		tracetest.CheckRing(t, file, 4)
	})
}
