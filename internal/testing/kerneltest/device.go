package kerneltest

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/yonder-hpc/yonder/internal/kernel/driver"
	"github.com/yonder-hpc/yonder/internal/kernel/front"
	"github.com/yonder-hpc/yonder/internal/kernel/gpuengine"
	"github.com/yonder-hpc/yonder/internal/kernel/ir"
	"github.com/yonder-hpc/yonder/internal/kernel/oracle"
	"github.com/yonder-hpc/yonder/internal/kernel/sched"
	"github.com/yonder-hpc/yonder/internal/testing/gputest"
)

// DeviceSetups returns the tests' device on 1 and 3 ranks. For odd variants they
// take the paths of large problems: several points a thread, deep ghosts, overlap
// and buffers. Both build the same kernels, which is most of a test's time.
func DeviceSetups(t testing.TB, variant uint64) []Setup {
	options := driver.Options{Engine: gputest.Name(t)}
	if variant%2 == 1 {
		options.Tuning = sched.Tuning{Tile: 5, Room: int(variant % 7), NoCopies: variant%4 == 1}
	}
	return []Setup{{Options: options, Ranks: 1}, {Options: options, Ranks: 3, Delay: variant % 3}}
}

var mathCall = regexp.MustCompile(`math\.\w+\(`)

// WithExactMath returns a kernel's source with exact functions in the place of
// those whose last bits a device chooses.
func WithExactMath(source []byte) []byte {
	return mathCall.ReplaceAllFunc(source, func(call []byte) []byte {
		name := string(call[len("math.") : len(call)-1])
		i := slices.IndexFunc(ir.MathFuncs, func(f ir.MathFunc) bool { return f.Name == name })
		exact := "math.Abs("
		switch {
		case name == "Sincos":
			exact = "math.Modf("
		case i < 0 || gpuengine.Exact(name):
			return call
		case ir.MathFuncs[i].Arity == 2:
			exact = "math.Max("
		}
		return fmt.Appendf(nil, "%-*s", len(call), exact) // a job names its exact sums by their offsets
	})
}

// CompareOnDevice returns an error unless a job has the portable engine's bits,
// or its error, in each setup. It needs no Go compiler. A job that turns out to
// run inexact functions on the device is compared WithExactMath.
func CompareOnDevice(t testing.TB, program *front.Program, job oracle.Job, setups []Setup) error {
	want, wantErr := Run(t, program, job, Setup{Ranks: 1, Options: driver.Options{Engine: "portable"}})
	for _, setup := range setups {
		got, err := Run(t, program, job, setup)
		if refusal(err) != refusal(wantErr) {
			return fmt.Errorf("%v: got the error %q, want %q", setup, refusal(err), refusal(wantErr))
		}
		for _, nest := range got.Nests {
			if slices.ContainsFunc(nest.Programs, func(text string) bool { return strings.Contains(text, "are the device's") }) {
				job.Source = WithExactMath(job.Source)
				if program, err = driver.Load("exact.go", job.Source, job.Function); err != nil {
					return err
				}
				return CompareOnDevice(t, program, job, setups)
			}
		}
		if err != nil {
			continue
		}
		if found := driver.Differences(program.Entry, got.Args, got.Results, oracle.Outcome{Args: want.Args, Results: want.Results}); len(found) > 0 {
			return fmt.Errorf("%v: %s", setup, strings.Join(found, "; "))
		}
	}
	return nil
}

var rankPrefix = regexp.MustCompile(`^rank \d+: `)

// refusal returns a job's error without the rank that happened to report it.
func refusal(err error) string {
	if err == nil {
		return ""
	}
	return rankPrefix.ReplaceAllString(err.Error(), "")
}
