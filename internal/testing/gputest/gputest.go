// Package gputest finds the device that tests run on.
package gputest

import (
	"cmp"
	"os"
	"sync"
	"testing"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/gpu"
	"github.com/yonder-hpc/yonder/internal/testing/testenv"
)

// Setting is the environment variable that names the device, by default "opencl".
// Where it is set, the examples' kernels are tested on that device instead of the CPU.
const Setting = "YONDER_TEST_DEVICE"

// Chosen returns the device that the environment names, or "".
func Chosen() string { return os.Getenv(Setting) }

func name() string { return cmp.Or(Chosen(), "opencl") }

// kept is a handle that stays open, and so keeps built kernels from test to test.
var kept = sync.OnceValues(func() (*gpu.Device, error) { return gpu.Open(name()) })

// Name returns the name of the device, or skips the test if there is none.
func Name(t testing.TB) string {
	t.Helper()
	if _, err := kept(); err != nil {
		testenv.Missing(t, "a device: "+err.Error())
	}
	return name()
}

// Open returns a new handle on the device, and closes it after the test.
func Open(t testing.TB) *gpu.Device {
	t.Helper()
	d := Must(gpu.Open(Name(t)))
	t.Cleanup(func() { Check(d.Close()) })
	return d
}

// OpenFor returns a rank's device, once Name has found that there is one.
func OpenFor(r *yonder.Rank) *gpu.Device { return Must(gpu.OpenFor(r, name())) }

// Check panics with an error, which on a rank fails the job.
func Check(err error) {
	if err != nil {
		panic(err)
	}
}

// Must is Check for a call that also returns a value.
func Must[T any](value T, err error) T {
	Check(err)
	return value
}
