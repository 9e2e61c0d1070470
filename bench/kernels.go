package main

import (
	"context"
	"fmt"
	"math"
	"reflect"
	"runtime"
	"slices"
	"time"

	"github.com/yonder-hpc/yonder/bench/internal/harness"
	"github.com/yonder-hpc/yonder/examples"
	"github.com/yonder-hpc/yonder/examples/acoustic"
	"github.com/yonder-hpc/yonder/examples/cg"
	"github.com/yonder-hpc/yonder/examples/edges"
	"github.com/yonder-hpc/yonder/examples/fdtd"
	"github.com/yonder-hpc/yonder/examples/grayscott"
	"github.com/yonder-hpc/yonder/examples/lbm"
	"github.com/yonder-hpc/yonder/examples/life"
	"github.com/yonder-hpc/yonder/examples/multigrid"
	"github.com/yonder-hpc/yonder/internal/testing/nested"
	"github.com/yonder-hpc/yonder/stencil"
)

// A simulation is an example's kernel, with seeded arguments for a grid of side n.
type simulation struct {
	name, file, function string
	compiled             any // the function as Go compiles it
	side                 int
	args                 func(n int) []any
	// sums marks a kernel that Go rounds differently, so that only its results
	// are compared, to six digits.
	sums bool
}

var (
	floats  = nested.Random[[][]float32]
	doubles = nested.Random[[][]float64]
	pixels  = nested.Random[[][]uint8]
	volume  = nested.Random[[][][]float32]
)

var simulations = []simulation{
	{"life", "life/life.go", "Life", life.Life, 1024, func(n int) []any {
		return []any{pixels(1, 0, 1.5, n, n), pixels(2, 0, 0, n, n), 60}
	}, false},
	{"grayscott", "grayscott/grayscott.go", "React", grayscott.React, 1024, func(n int) []any {
		p := grayscott.Params{Du: 0.16, Dv: 0.08, Feed: 0.055, Kill: 0.062}
		return []any{floats(1, 0.5, 1, n, n), floats(2, 0, 0.5, n, n), floats(3, 0, 0, n, n), floats(4, 0, 0, n, n), p, 40}
	}, false},
	{"lbm", "lbm/lbm.go", "Flow", lbm.Flow, 512, func(n int) []any {
		return []any{volume(1, 0.1, 0.12, 9, n, n), volume(1, 0.1, 0.12, 9, n, n), nested.Random[[][]bool](2, 0, 1.02, n, n), float32(1.25), 40}
	}, false},
	{"fdtd", "fdtd/fdtd.go", "Maxwell", fdtd.Maxwell, 1024, func(n int) []any {
		return []any{
			doubles(1, -1, 1, n+1, n+1), doubles(2, -1, 1, n, n+1), doubles(3, -1, 1, n+1, n),
			doubles(4, 1, 3, n+1, n+1), doubles(5, 0, 0.01, n+1, n+1), n / 8, 1.0, 18.0, 100,
		}
	}, false},
	{"acoustic", "acoustic/shot.go", "Shot", acoustic.Shot, 1024, func(n int) []any {
		fade := func() []float32 { return nested.Random[[]float32](4, 0.999, 1, n) }
		g := acoustic.Geometry{SourceZ: n / 8, SourceX: n / 2, ReceiverZ: n/8 + 2, Period: 30}
		return []any{floats(1, -1, 1, n, n), floats(2, -1, 1, n, n), floats(3, 0.1, 0.3, n, n), floats(5, 0, 0, 120, n), fade(), fade(), g}
	}, false},
	{"cg", "cg/cg.go", "Solve", cg.Solve, 512, func(n int) []any {
		return []any{doubles(1, -1, 1, n, n), doubles(2, -1, 1, n, n), 1e-9, 300}
	}, true},
	{"multigrid", "multigrid/multigrid.go", "Solve", multigrid.Solve, 1024, func(n int) []any {
		return []any{doubles(1, -1, 1, n+1, n+1), doubles(2, -1, 1, n+1, n+1), 1e-9, 20}
	}, false},
	{"edges", "edges/edges.go", "Edges", edges.Edges, 3072, func(n int) []any {
		return []any{pixels(1, 0, 256, n, n), pixels(2, 0, 0, n, n), floats(3, 0, 0, n, n), floats(4, 0, 0, n, n), float32(60)}
	}, false},
}

// kernelsSuite times the example simulations on one core, on plain slices,
// beside the same functions compiled by Go. Its arguments name the simulations
// to run; with none it runs them all. Results are compared bit for bit, so the
// suite needs a target on which Go does not fuse multiply and add, as amd64 is
// by default.
func kernelsSuite(ctx context.Context, env *harness.Env) error {
	var all []string
	for _, s := range simulations {
		all = append(all, s.name)
	}
	names, err := chosen(env.Args, all)
	if err != nil {
		return err
	}
	kernels := map[string]*stencil.Kernel{}
	for _, name := range names {
		start := time.Now()
		if kernels[name], err = simulations[slices.Index(all, name)].compile(); err != nil {
			return err
		}
		fmt.Fprintf(env.Out, "compile and first small call of %s: %.1f ms\n", name, 1000*time.Since(start).Seconds())
	}
	each := func(call func(simulation, []any) ([]any, error)) func(context.Context) ([]harness.Sample, error) {
		return func(ctx context.Context) (samples []harness.Sample, err error) {
			for _, name := range names {
				s := simulations[slices.Index(all, name)]
				args := s.args(s.side)
				runtime.GC()
				start := time.Now()
				results, err := call(s, args)
				if err != nil {
					return nil, err
				}
				samples = append(samples, harness.Sample{Case: name, Seconds: time.Since(start).Seconds(), Check: s.check(args, results)})
			}
			return samples, ctx.Err()
		}
	}
	return env.Compare(ctx,
		harness.Contender{Name: "Go", Peer: true, Run: each(simulation.callCompiled)},
		harness.Contender{Name: "Yonder", Run: each(func(s simulation, args []any) ([]any, error) { return kernels[s.name].CallLocal(args...) })},
	)
}

// compile returns the kernel for one core, after a first call on a small grid.
func (s simulation) compile() (*stencil.Kernel, error) {
	source, err := examples.Kernels.ReadFile(s.file)
	if err != nil {
		return nil, err
	}
	kernel, err := stencil.Compile(s.file, source, s.function)
	if err != nil {
		return nil, err
	}
	if kernel, err = kernel.With(stencil.Options{Threads: 1}); err != nil {
		return nil, err
	}
	_, err = kernel.CallLocal(s.args(32)...)
	return kernel, err
}

func (s simulation) callCompiled(args []any) (results []any, _ error) {
	var values []reflect.Value
	for _, arg := range args {
		values = append(values, reflect.ValueOf(arg))
	}
	for _, result := range reflect.ValueOf(s.compiled).Call(values) {
		results = append(results, result.Interface())
	}
	return results, nil
}

// check digests every number that a call may have changed or returned.
func (s simulation) check(args, results []any) string {
	if s.sums {
		return fmt.Sprintf("%.6v", results)
	}
	var digest uint64
	for _, value := range slices.Concat(args, results) {
		for cell := range nested.Cells(value) {
			digest *= 0x9e3779b97f4a7c15
			switch {
			case cell.CanFloat():
				digest += math.Float64bits(cell.Float())
			case cell.CanInt():
				digest += uint64(cell.Int())
			case cell.CanUint():
				digest += cell.Uint()
			}
			digest ^= digest >> 32
		}
	}
	return fmt.Sprintf("%x", digest)
}
