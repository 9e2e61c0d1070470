package boundtest

import (
	"context"
	"os"
	"os/exec"
	"runtime/debug"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/yonder-hpc/yonder/internal/race"
)

const (
	childMark = "YONDER_TEST_CAPPED"
	mostBytes = 1 << 30
	hangLimit = 3 * time.Minute
)

// Capped runs a top-level test's body in a child process that has 1 GiB of
// memory, so that a runaway fails the test and harms nothing else.
func Capped(t *testing.T, body func(*testing.T)) {
	if race.Enabled {
		t.Skip("the race detector maps more memory than the cap")
	}
	if os.Getenv(childMark) == t.Name() {
		// Unlike the address space, this leaves out what Go only reserves.
		if err := syscall.Setrlimit(syscall.RLIMIT_DATA, &syscall.Rlimit{Cur: mostBytes, Max: mostBytes}); err != nil {
			t.Fatal(err)
		}
		debug.SetMemoryLimit(mostBytes / 2)
		body(t)
		return
	}
	ctx, cancel := context.WithTimeout(t.Context(), hangLimit)
	defer cancel()
	child := exec.CommandContext(ctx, os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	child.Env = append(child.Environ(), childMark+"="+t.Name())
	output, err := child.CombinedOutput()
	if t.Logf("%.20000s", output); err != nil || !strings.Contains(string(output), "--- PASS: "+t.Name()+" ") {
		t.Fatalf("the capped process did not pass: %v", err)
	}
}
