package main

import (
	"bytes"
	"strings"
	"testing"

	"github.com/yonder-hpc/yonder/internal/clib"
	"github.com/yonder-hpc/yonder/internal/kernel/engines"
)

func TestDoctorSaysWhatIsMissingAndSucceeds(t *testing.T) {
	t.Setenv("YONDER_MPI_LIBRARY", "/no/libmpi.so")
	cause := "YONDER_MPI_LIBRARY: /no/libmpi.so"
	if clib.Unsupported != nil {
		cause = clib.Unsupported.Error()
	}
	var stdout, stderr bytes.Buffer
	status := execute(t.Context(), []string{"doctor"}, &stdout, &stderr)
	for _, want := range []string{"CPU engine: " + engines.Names()[0] + "\n", "MPI: none\n  " + cause, "need no MPI"} {
		if status != 0 || !strings.Contains(stdout.String(), want) {
			t.Errorf("status %d and\n%s%s\nwant %q", status, &stdout, &stderr, want)
		}
	}
}
