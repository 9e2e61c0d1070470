package stencil_test

import (
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/yonder-hpc/yonder/internal/kernel/driver"
	"github.com/yonder-hpc/yonder/internal/kernel/sched"
	"github.com/yonder-hpc/yonder/internal/testing/kerneltest"
	"github.com/yonder-hpc/yonder/internal/testing/testenv"
)

// A run of many steps allocates what one of fewer does, give or take the plans
// for its last steps and the runtime's own needs.
func TestSteadyTimeStepsAllocateNothing(t *testing.T) {
	testenv.SkipIfRace(t)
	const fewer, more = 300, 1300
	all, small := samples(t), sizes
	defer func() { sizes = small }()
	names := strings.Fields("Box27 ShallowWater Sponge Mur OwnMax RunningEnergy Methods RotatedLevels FaceScatter ModuloLevels")
	if testing.Short() {
		names = names[:1]
	}
	for _, name := range names {
		for _, setup := range []kerneltest.Setup{{Ranks: 1}, {Ranks: 2, Options: driver.Options{Threads: 2, Tuning: sched.Tuning{Room: 4, Tile: 16}}}} {
			allocations := func(steps int) int {
				sizes = strings.NewReplacer("L", "99", "N", "20", "M", "35", "P", "5", "Q", "6", "R", "17", "S", strconv.Itoa(steps), "T", strconv.Itoa(steps))
				program, job, err := all[slices.IndexFunc(all, func(s sample) bool { return s.name == name })].load(t)
				var before, after runtime.MemStats
				if runtime.ReadMemStats(&before); err == nil {
					_, err = kerneltest.Run(t, program, job, setup)
				}
				if runtime.ReadMemStats(&after); err != nil {
					t.Fatal(err)
				}
				return int(after.Mallocs - before.Mallocs)
			}
			allocations(fewer) // generates the code
			if extra := allocations(more) - allocations(fewer); extra > (more-fewer)/2 {
				t.Errorf("%s on %d ranks allocates %.1f times a step", name, setup.Ranks, float64(extra)/(more-fewer))
			}
		}
	}
}
