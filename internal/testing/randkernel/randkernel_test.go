package randkernel

import (
	"bytes"
	"flag"
	"math"
	"reflect"
	"slices"
	"testing"

	"github.com/yonder-hpc/yonder/internal/kernel/oracle"
	"github.com/yonder-hpc/yonder/internal/testing/testenv"
)

var (
	firstSeed = flag.Uint64("seed", 0, "the first seed")
	seedCount = flag.Uint64("seeds", 300, "how many seeds to run")
)

func TestSeedDecidesAll(t *testing.T) {
	for seed := range uint64(30) {
		if !reflect.DeepEqual(Generate(seed), Generate(seed)) || bytes.Equal(Generate(seed).Source, Generate(seed+1).Source) {
			t.Errorf("seed %d does not give one kernel of its own", seed)
		}
	}
}

// varied reports whether a kernel put several different finite numbers into an array.
func varied(after oracle.Value, before []byte) bool {
	seen, t := map[uint64]bool{}, after.Type
	for at := 0; at < len(after.Data) && len(seen) < 3; at += t.Size() {
		bits := t.Load(after.Data[at:])
		if x := t.Float(bits); !math.IsNaN(x) && !math.IsInf(x, 0) && (before == nil || bits != t.Load(before[at:])) {
			seen[bits] = true
		}
	}
	return len(seen) == 3
}

func TestKernelsRun(t *testing.T) {
	testenv.Program(t, "go")
	var jobs []oracle.Job
	for n := range *seedCount {
		jobs = append(jobs, Generate(*firstSeed+n))
	}
	count := len(jobs)
	var summing []int // the jobs that run again, with ordinary sums
	for i, job := range jobs {
		if len(job.ExactSums) > 0 && len(summing) < 40 {
			job.ExactSums = nil
			jobs, summing = append(jobs, job), append(summing, i)
		}
	}
	outcomes, err := oracle.Run(t.Context(), jobs)
	if err != nil {
		t.Fatal(err)
	}
	lively, dependent, sensitive := 0, 0, 0
	for i, o := range outcomes[:count] {
		if o.Panic != "" {
			t.Errorf("seed %d: %s\n%s", *firstSeed+uint64(i), o.Panic, jobs[i].Source)
		}
		changed := slices.ContainsFunc(o.Results, func(v oracle.Value) bool { return varied(v, nil) })
		for k, v := range o.Args {
			changed = changed || varied(v, jobs[i].Args[k].Data)
		}
		if changed {
			lively++
		}
		if HasDependence(jobs[i]) {
			dependent++
		}
	}
	for k, i := range summing {
		if !slices.EqualFunc(outcomes[i].Results, outcomes[count+k].Results, func(a, b oracle.Value) bool { return oracle.Diff(a, b) == "" }) {
			sensitive++
		}
	}
	t.Logf("of %d kernels, %d have varied output and %d a dependence; exact sums matter to %d of %d", count, lively, dependent, sensitive, len(summing))
	if lively < count*8/10 || dependent == 0 || dependent > count/5 || sensitive < len(summing)/3 || sensitive == 0 {
		t.Error("too many kernels would test nothing")
	}
}
