package stencil_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/yonder-hpc/yonder/internal/kernel/driver"
	"github.com/yonder-hpc/yonder/internal/kernel/sched"
	"github.com/yonder-hpc/yonder/internal/testing/kerneltest"
)

func TestAReductionEndsAChainOnlyWhereItIsRead(t *testing.T) {
	all := samples(t)
	for name, fits := range map[string]func(kernels int) bool{
		"LastResidual":   func(kernels int) bool { return kernels >= 8 },
		"InTheCondition": func(kernels int) bool { return kernels == 2 },
	} {
		program, job, err := all[slices.IndexFunc(all, func(s sample) bool { return s.name == name })].load(t)
		if err != nil {
			t.Fatal(err)
		}
		got, err := kerneltest.Run(t, program, job, kerneltest.Setup{Ranks: 2, Options: driver.Options{Tuning: sched.Tuning{Room: 6}}})
		if err != nil || len(got.Nests) != 2 {
			t.Fatalf("%s ran %d nests: %v", name, len(got.Nests), err)
		}
		for pos, nest := range got.Nests {
			if kernels := len(nest.Chain.Kernels); !fits(kernels) {
				t.Errorf("the longest chain of the nest at %v has %d kernels", program.Position(pos), kernels)
			}
		}
	}
}

func TestNeighboursFuseOnlyIfTheyMeetPointByPoint(t *testing.T) {
	all := samples(t)
	program, job, err := all[slices.IndexFunc(all, func(s sample) bool { return s.name == "Neighbours" })].load(t)
	if err != nil {
		t.Fatal(err)
	}
	got, err := kerneltest.Run(t, program, job, kerneltest.Setup{Ranks: 1})
	if err != nil {
		t.Fatal(err)
	}
	fused := 0
	for _, nest := range got.Nests {
		if strings.HasPrefix(nest.Program, "portable") {
			t.Skip("only vector engines fuse")
		}
		if strings.Contains(nest.Program, "fused") {
			fused++
		}
	}
	if fused != 3 || len(got.Nests) != 4 {
		t.Errorf("want the last three of four nests fused:\n%s", got.Explain(program))
	}
}
