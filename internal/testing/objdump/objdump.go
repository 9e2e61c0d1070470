// Package objdump disassembles generated code with GNU objdump, for tests.
package objdump

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/yonder-hpc/yonder/internal/testing/testenv"
)

// X86 returns the instructions of some amd64 code, in Intel's syntax.
func X86(t testing.TB, code []byte) []string {
	return disassemble(t, code, "x86_64-linux-gnu-objdump", "-mi386:x86-64", "-Mintel")
}

// ARM64 returns the instructions of some arm64 code.
func ARM64(t testing.TB, code []byte) []string {
	return disassemble(t, code, "aarch64-linux-gnu-objdump", "-maarch64")
}

var instruction = regexp.MustCompile(`(?m)^ *[0-9a-f]+:\t(.*?)(?:// .*)?$`)

// disassemble drops addresses and comments, and leaves single spaces.
func disassemble(t testing.TB, code []byte, program string, flags ...string) (lines []string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "code")
	if err := os.WriteFile(path, code, 0o600); err != nil {
		t.Fatal(err)
	}
	text, err := exec.Command(testenv.Program(t, program), append(flags, "-Dz", "-bbinary", "--no-show-raw-insn", path)...).Output()
	if err != nil {
		t.Fatalf("%s: %v", program, err)
	}
	for line := range strings.Lines(string(text)) {
		if match := instruction.FindStringSubmatch(line); match != nil {
			lines = append(lines, strings.Join(strings.Fields(match[1]), " "))
		}
	}
	return lines
}

// Compare fails the test at the first instruction that is not the one wanted.
func Compare(t testing.TB, got, want []string) {
	t.Helper()
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			t.Fatalf("instruction %d is %q, want %q", i, got[i], want[i])
		}
	}
	if len(got) != len(want) || len(got) == 0 {
		t.Fatalf("there are %d instructions, want %d", len(got), len(want))
	}
}
