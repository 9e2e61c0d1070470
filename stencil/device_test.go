package stencil_test

import (
	"errors"
	"flag"
	"hash/crc32"
	"testing"

	"github.com/yonder-hpc/yonder/internal/kernel/driver"
	"github.com/yonder-hpc/yonder/internal/kernel/oracle"
	"github.com/yonder-hpc/yonder/internal/kernel/randkernel"
	"github.com/yonder-hpc/yonder/internal/kerneltest"
)

// PoCL takes a third of a second to build each nest, so by default these are few.
var (
	deviceKernels = flag.Int("device-kernels", 8, "how many random kernels to compare on the device")
	deviceSamples = flag.Int("device-samples", 12, "compare one in so many samples on the device")
)

func TestDeviceSamplesMatchTheCPU(t *testing.T) {
	for _, s := range samples(t) {
		variant, every := uint64(crc32.ChecksumIEEE([]byte(s.name))), uint64(max(*deviceSamples, 1))
		if testing.Short() {
			every *= 4
		}
		if (variant>>8)%every != 0 {
			continue
		}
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
		count = min(count, 2)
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
