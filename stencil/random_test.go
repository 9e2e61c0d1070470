package stencil_test

import (
	"flag"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/yonder-hpc/yonder/internal/kernel/driver"
	"github.com/yonder-hpc/yonder/internal/kernel/engines"
	"github.com/yonder-hpc/yonder/internal/kernel/oracle"
	"github.com/yonder-hpc/yonder/internal/kernel/sched"
	"github.com/yonder-hpc/yonder/internal/testing/kerneltest"
	"github.com/yonder-hpc/yonder/internal/testing/randkernel"
)

var (
	firstSeed   = flag.Uint64("first", 1, "the seed of the first random kernel")
	kernelCount = flag.Int("kernels", 200, "how many random kernels to compare")
)

// randomSetups returns the default on one or two ranks, then each engine with a
// random rank count, split and number of threads, in tiny tiles, and last
// a run with tiles so small that several threads have some.
func randomSetups(seed uint64) (setups []kerneltest.Setup) {
	random := rand.New(rand.NewPCG(seed, 0))
	setups = append(setups, kerneltest.Setup{Ranks: 1 + random.IntN(2)})
	for _, engine := range engines.Names() {
		setup := kerneltest.Setup{Options: driver.Options{Engine: engine, Threads: 1 + random.IntN(3)}, Ranks: []int{1, 1, 2, 2, 3, 3, 4, 6, 7}[random.IntN(9)]}
		setup.Tuning = sched.Tuning{Room: random.IntN(9), Tile: 2 + random.IntN(6), NoCopies: random.IntN(2) == 0}
		if axes := [2]int{random.IntN(12), random.IntN(12)}; random.IntN(2) == 0 {
			setup.Split = func(shapes [][]int) []int {
				dims := len(slices.MaxFunc(append(shapes, []int{0}), func(a, b []int) int { return len(a) - len(b) }))
				split, even := slices.Repeat([]int{1}, dims), 2-setup.Ranks%2
				split[axes[0]%dims] *= even
				split[axes[1]%dims] *= setup.Ranks / even
				return split
			}
		}
		if random.IntN(8) == 0 {
			setup.Delay = seed
		}
		setups = append(setups, setup)
	}
	crew := driver.Options{Threads: 2 + random.IntN(2), Tuning: sched.Tuning{Room: 8, Tile: 2 + random.IntN(2)}}
	return append(setups, kerneltest.Setup{Options: crew, Ranks: 1 + random.IntN(2)})
}

func TestRandomKernelsMatchGo(t *testing.T) {
	first, count := *firstSeed, *kernelCount
	if few := 16; testing.Short() && count > few {
		first, count = first+uint64(count-few), few
	}
	var jobs []oracle.Job
	for i := range count {
		jobs = append(jobs, randkernel.Generate(first+uint64(i)))
	}
	want, err := oracle.Run(t.Context(), jobs)
	if err != nil {
		t.Fatal(err)
	}
	var seen coverage
	for i, job := range jobs {
		seed := first + uint64(i)
		if problem := compare(t, job, want[i], randomSetups(seed), &seen); problem != "" {
			t.Errorf("seed %d: %s\nRepeat with -first %[1]d -kernels 1.", seed, problem)
			if count == 1 {
				t.Logf("%s", job.Source)
				for _, arg := range job.Args {
					t.Log(arg.Type, arg.Shape)
				}
			}
		}
	}
	if t.Logf("%d kernels: %+v", count, seen); count >= 100 && min(seen.tiled, seen.threaded, seen.exchanged) < count/3 {
		t.Errorf("too few runs took the paths of large problems: %+v", seen)
	}
}

// coverage counts runs, and those in which rank 0 had tiles, shared them among
// threads, and exchanged cells.
type coverage struct{ runs, tiled, threaded, exchanged int }

func (c *coverage) add(report *driver.Report) {
	var tiled, threaded, exchanged int
	for _, nest := range report.Nests {
		if chain := nest.Chain; chain.Tile != nil {
			tiled, threaded = 1, max(threaded, min(chain.Threads-1, 1))
		}
		exchanged = max(exchanged, min(nest.Chain.Peers, 1))
	}
	*c = coverage{c.runs + 1, c.tiled + tiled, c.threaded + threaded, c.exchanged + exchanged}
}

// compare returns the first way in which a job's runs differ from Go's.
func compare(t *testing.T, job oracle.Job, want oracle.Outcome, setups []kerneltest.Setup, seen *coverage) string {
	program, err := driver.Load("kernel.go", job.Source, job.Function)
	if err != nil {
		return err.Error()
	}
	for _, setup := range setups {
		got, err := kerneltest.Run(t, program, job, setup)
		if err != nil {
			return setup.String() + ": " + err.Error()
		}
		seen.add(&got.Report)
		if found := driver.Differences(program.Entry, got.Args, got.Results, want); len(found) > 0 {
			return setup.String() + ": " + strings.Join(found, "; ")
		}
	}
	return ""
}
