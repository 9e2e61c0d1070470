package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// The stored checkpoints are as releases wrote them, and must never be made again.
// They began from random cells, so a run from these zeros cannot give their results.
func TestACheckpointOfEveryFormatResumes(t *testing.T) {
	for format := 1; format <= checkpointFormat; format++ {
		dir := t.TempDir()
		if err := os.CopyFS(dir, os.DirFS(fmt.Sprint("testdata/formats/checkpoint-", format))); err != nil {
			t.Fatal(err)
		}
		want, err := os.ReadFile(filepath.Join(dir, "results.txt"))
		if err != nil {
			t.Fatal(err)
		}
		var got strings.Builder
		args := []string{"run", filepath.Join(dir, "kernel.go"), "Solve", "u=3x9", "steps=10", "-n", "3", "--checkpoint", filepath.Join(dir, "state"), "--resume"}
		if execute(t.Context(), args, &got, &got) != 0 || got.String() != string(want) {
			t.Errorf("format %d gives\n%swant\n%s", format, &got, want)
		}
	}
}
