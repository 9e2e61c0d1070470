package stencil_test

import (
	"errors"
	"flag"
	"hash/crc32"
	"regexp"
	"testing"

	"github.com/yonder-hpc/yonder/internal/kernel/driver"
	"github.com/yonder-hpc/yonder/internal/kernel/oracle"
	"github.com/yonder-hpc/yonder/internal/testing/kerneltest"
	"github.com/yonder-hpc/yonder/internal/testing/randkernel"
)

// PoCL takes a third of a second to build each nest, so by default these are few.
var (
	deviceKernels = flag.Int("device-kernels", 6, "how many random kernels to compare on the device")
	deviceSamples = flag.String("device-samples", "^(Sobel|Julia|Equalise|EveryThird|Transpose|LookUps|DivideByZero|Floyd|LevelLists|FourAxes)$",
		"a pattern for the samples to compare on the device")
)

func TestDeviceSamplesMatchTheCPU(t *testing.T) {
	for _, s := range samples(t) {
		if !regexp.MustCompile(*deviceSamples).MatchString(s.name) || testing.Short() && s.name != "EveryThird" {
			continue
		}
		variant := uint64(crc32.ChecksumIEEE([]byte(s.name)))
		t.Run(s.name, func(t *testing.T) {
			program, job, err := s.load(t)
			if err != nil {
				return // refused before any engine is chosen
			}
			if err := kerneltest.CompareOnDevice(t, program, job, kerneltest.DeviceSetups(t, variant)); err != nil {
				t.Error(err)
			}
		})
	}
}

// Without a Go compiler, as in the check for machines with a GPU, the portable engine judges.
func TestDeviceRandomKernelsMatchGo(t *testing.T) {
	count := *deviceKernels
	if testing.Short() {
		count = min(count, 1)
	}
	var jobs []oracle.Job
	for i := range count {
		job := randkernel.Generate(*firstSeed + uint64(i))
		job.Source = kerneltest.WithExactMath(job.Source)
		jobs = append(jobs, job)
	}
	want, err := oracle.Run(t.Context(), jobs)
	if err != nil && !errors.Is(err, oracle.ErrNoGo) {
		t.Fatal(err)
	}
	for i, job := range jobs {
		seed := *firstSeed + uint64(i)
		problem, setups := "", kerneltest.DeviceSetups(t, seed)
		if want != nil {
			problem = compare(t, job, want[i], setups, new(coverage))
		} else if program, err := driver.Load("kernel.go", job.Source, job.Function); err != nil {
			problem = err.Error()
		} else if err := kerneltest.CompareOnDevice(t, program, job, setups); err != nil {
			problem = err.Error()
		}
		if problem != "" {
			t.Errorf("seed %d: %s\nRepeat with -first %[1]d -device-kernels 1.", seed, problem)
		}
	}
}
