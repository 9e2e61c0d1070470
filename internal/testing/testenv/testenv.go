// Package testenv finds the outside programs that some tests compare against.
package testenv

import (
	"os"
	"os/exec"
	"testing"

	"github.com/yonder-hpc/yonder/internal/race"
)

// Missing skips the test for want of what, or fails it where
// YONDER_TEST_NO_SKIP is set, as it is in CI.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("YONDER_TEST_NO_SKIP") != "" {
		t.Fatalf("this test needs %s", what)
	}
	t.Skipf("this test needs %s", what)
}

// Program returns the path of the named program, or calls Missing.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, name)
	}
	return path
}

// NumPy returns the path of a Python that has NumPy, or calls Missing.
func NumPy(t testing.TB) string {
	t.Helper()
	// The system's Python has the packaged NumPy even when another leads the path.
	for _, python := range []string{"python3", "/usr/bin/python3"} {
		if exec.Command(python, "-c", "import numpy").Run() == nil {
			return python
		}
	}
	Missing(t, "Python with NumPy")
	return ""
}

// SkipIfRace skips a test that measures the heap, which the race checker uses too.
func SkipIfRace(t testing.TB) {
	t.Helper()
	if race.Enabled {
		t.Skip("the race checker allocates")
	}
}
