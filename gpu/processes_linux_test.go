package gpu_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/gpu"
	"github.com/yonder-hpc/yonder/grid"
	"github.com/yonder-hpc/yonder/internal/launch"
	"github.com/yonder-hpc/yonder/internal/testing/gputest"
	"github.com/yonder-hpc/yonder/internal/testing/testenv"
)

func TestMain(m *testing.M) {
	switch {
	case yonder.Launched():
		yonder.Main(launchedRank)
	case len(os.Args) > 1 && os.Args[1] == "open":
		_, err := gpu.Open(os.Args[2])
		fmt.Print(err)
		os.Exit(0)
	}
	// The race detector otherwise holds each process for a second as it exits.
	gputest.Check(os.Setenv("GORACE", "atexit_sleep_ms=0"))
	m.Run()
}

func launchedRank(r *yonder.Rank) error {
	direct, err := steadySteps(r)
	if err := errors.Join(err, checkDirect(r, direct)); err != nil {
		return err
	}
	const width = 12 // more than a block
	a := plate(r)
	h := grid.NewHalo(grid.Ghosts{Width: width, Periodic: []bool{true, true}}, a)
	gputest.Check(grid.ToDevice(gputest.OpenFor(r), a))
	h.Exchange()
	h.Free()
	grid.ToHost(a)
	top, bottom := a.Bounds(0)
	for i := top - width; i < bottom+width; i++ {
		for j := -width; j < columns+width; j++ {
			if got, want := *a.At(i, j), cell((i+rows)%rows, (j+columns)%columns); got != want {
				return fmt.Errorf("the cell or ghost at %d, %d is %v, want %v", i, j, got, want)
			}
		}
	}
	return nil
}

func TestDevicesOfSeveralProcesses(t *testing.T) {
	gputest.Name(t)
	var out bytes.Buffer
	status, err := launch.Job{Ranks: 3, Command: os.Args[:1], Stdout: &out, Stderr: &out}.Run(t.Context())
	if status != 0 || err != nil {
		t.Errorf("status %d, %v\n%s", status, err, &out)
	}
}

func expectSuccess(t *testing.T, cmd *exec.Cmd) {
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v: %v\n%s", cmd, err, out)
	}
}

func TestHalosOverMPI(t *testing.T) {
	if gputest.Name(t); os.Geteuid() != 0 {
		testenv.Missing(t, "root, to make network namespaces")
	}
	expectSuccess(t, exec.CommandContext(t.Context(), "../scripts/two-hosts", testenv.Program(t, "mpirun.openmpi"), "2,1", os.Args[0]))
}

func TestCUDAOnAStandIn(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds a library")
	}
	if os.Getenv("CUDA_HOME") == "" {
		t.Skip("this test needs CUDA_HOME to name a toolkit with NVRTC and cuda.h")
	}
	testenv.Program(t, "g++")
	expectSuccess(t, exec.CommandContext(t.Context(), "../scripts/cuda-standin", os.Args[0], "-test.run", "Device"))
}

func TestMissingDriversAreExplained(t *testing.T) {
	gputest.Name(t)
	for api, wants := range map[string][]string{
		"opencl": {"no OpenCL device: install", "no OpenCL driver"},
		"cuda":   {"no CUDA driver: libcuda.so.1", "NO_DEVICE", "STUB_LIBRARY"},
	} {
		cmd := exec.CommandContext(t.Context(), os.Args[0], "open", api)
		cmd.Env = append(cmd.Environ(), "OCL_ICD_VENDORS="+t.TempDir(), "CUDA_VISIBLE_DEVICES=")
		out, err := cmd.CombinedOutput()
		explained := false
		for _, want := range wants {
			explained = explained || strings.Contains(string(out), want)
		}
		if err != nil || !explained {
			t.Errorf("opening %s gave %q, %v; want one of %q", api, out, err, wants)
		}
	}
}
