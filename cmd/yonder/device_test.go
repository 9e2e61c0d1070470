package main

import (
	"testing"

	"github.com/yonder-hpc/yonder/internal/testing/gputest"
)

func TestRunOnOpenCL(t *testing.T) {
	if gputest.Name(t) != "opencl" || testing.Short() {
		t.Skip("it builds kernels in a cache of its own, with OpenCL")
	}
	runScripts(t, "testdata/opencl", "")
}
