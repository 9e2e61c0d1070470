// Package engines finds the engines that this machine's CPU can run.
package engines

import (
	"fmt"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sys/cpu"

	"github.com/yonder-hpc/yonder/internal/kernel/engine"
	"github.com/yonder-hpc/yonder/internal/kernel/native"
	"github.com/yonder-hpc/yonder/internal/kernel/neon"
	"github.com/yonder-hpc/yonder/internal/kernel/vector"
	"github.com/yonder-hpc/yonder/internal/kernel/x86"
)

type candidate struct {
	engine.Engine
	usable bool
}

// candidates lists the best first.
var candidates = []candidate{
	{vector.New(&x86.AVX512), native.Supported && cpu.X86.HasAVX512F && cpu.X86.HasAVX512DQ && cpu.X86.HasAVX512BW && cpu.X86.HasAVX512VL},
	{vector.New(&x86.AVX2), native.Supported && cpu.X86.HasAVX2},
	{vector.New(&neon.Target), native.Supported && runtime.GOARCH == "arm64"},
	{engine.Portable{}, true},
}

// Names returns the names of the engines that this machine can run, best first.
func Names() (names []string) {
	for _, c := range candidates {
		if c.usable {
			names = append(names, c.Name())
		}
	}
	return names
}

// Named returns an engine, or the best one for "auto" or "".
func Named(name string) (engine.Engine, error) {
	if name == "" || name == "auto" {
		name = Names()[0]
	}
	i := slices.IndexFunc(candidates, func(c candidate) bool { return c.Name() == name })
	here := strings.Join(Names(), ", ")
	switch {
	case i < 0:
		return nil, fmt.Errorf("no engine is named %q; this machine runs %s, and a GPU runs cuda or opencl", name, here)
	case !candidates[i].usable:
		return nil, fmt.Errorf("this machine cannot run the %s engine; it runs %s", name, here)
	}
	return candidates[i].Engine, nil
}
