package launch_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/yonder-hpc/yonder/internal/launch"
	"github.com/yonder-hpc/yonder/internal/testing/tracetest"
)

func init() { bodies["ring"] = tracetest.Ring }

func TestTraceIsOneFile(t *testing.T) {
	file := filepath.Join(t.TempDir(), "trace.json")
	if status, out := run(t, launch.Job{Ranks: 3, Command: []string{os.Args[0], "ring"}, Env: []string{"YONDER_TRACE=" + file}}); status != 0 || out != "" {
		t.Fatalf("status %d\n%s", status, out)
	}
	tracetest.CheckRing(t, file, 3)
}
