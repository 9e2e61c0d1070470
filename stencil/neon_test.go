package stencil_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/yonder-hpc/yonder/internal/kernel/engines"
	"github.com/yonder-hpc/yonder/internal/testing/testenv"
)

// TestNEON builds this package's tests for arm64 and runs the comparisons under
// QEMU, with Go's own arm64 code as the oracle.
func TestNEON(t *testing.T) {
	switch {
	case runtime.GOOS == "linux" && runtime.GOARCH == "arm64":
		if best := engines.Names()[0]; best != "neon" {
			t.Fatalf("the other tests run on the %s engine", best)
		}
		return
	case testing.Short():
		t.Skip("emulation is slow")
	}
	qemu, dir := testenv.Program(t, "qemu-aarch64-static"), t.TempDir()
	if err := os.Symlink(qemu, filepath.Join(dir, "go_linux_arm64_exec")); err != nil {
		t.Fatal(err)
	}
	tests := []string{"TestNEON", "TestSamplesMatchGo", "TestRandomKernelsMatchGo"}
	// A static build needs no arm64 C library.
	cmd := exec.CommandContext(t.Context(), testenv.Program(t, "go"), "test", "-tags=yonder_static", "-count=1", "-short", "-vet=off", "-v",
		"-run=^("+strings.Join(tests, "|")+")$")
	cmd.Env = append(cmd.Environ(), "GOOS=linux", "GOARCH=arm64", "CGO_ENABLED=0", "PATH="+dir+string(os.PathListSeparator)+os.Getenv("PATH"))
	output, err := cmd.CombinedOutput()
	passed := regexp.MustCompile(`(?m)^ *(=== RUN|--- PASS).*\n`)
	for _, name := range tests {
		if err != nil || !strings.Contains(string(output), "--- PASS: "+name+" ") {
			t.Fatalf("%s did not pass on arm64: %v\n%s", name, err, passed.ReplaceAll(output, nil))
		}
	}
}
