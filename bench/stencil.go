package main

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/yonder-hpc/yonder/bench/internal/harness"
)

// A stencilRow is one size of a problem of bench/stencil and peers/stencil_PROBLEM.c.
type stencilRow struct {
	name, problem string
	side, steps   int
	// fused lets the peer fuse multiply and add, where that makes it faster. Its
	// cells then differ in their last bits, so only the sums are compared.
	fused bool
}

var stencilRows = []stencilRow{
	{name: "heat3d-512", problem: "heat3d", side: 512, steps: 48},
	{name: "heat3d-128", problem: "heat3d", side: 128, steps: 2400, fused: true},
	{name: "heat-8192", problem: "heat", side: 8192, steps: 48},
	{name: "wave-384", problem: "wave", side: 384, steps: 36},
	{name: "lbm-4096", problem: "lbm", side: 4096, steps: 36},
	{name: "himeno-M", problem: "himeno", side: 128, steps: 72},
}

// A stencilOutcome is what a run prints. The peers give the first three fields.
type stencilOutcome struct {
	Seconds, Sum          float64
	Digest                uint64
	FirstSeconds          float64
	ArrayBytes, PeakBytes float64
}

type stencilBench struct {
	*harness.Env
	ours string
}

// stencilSuite times kernels on two ranks beside tuned C with MPI, then reports
// memory, compile time and growth. Its arguments name the rows to run; with
// none it runs them all.
func stencilSuite(ctx context.Context, env *harness.Env) error {
	b := &stencilBench{Env: env}
	rows := map[string]func(context.Context) error{"memory": b.memory, "compile": b.compile, "growth": b.growth}
	var all []string
	for _, row := range stencilRows {
		all = append(all, row.name)
		rows[row.name] = func(ctx context.Context) error { return b.compare(ctx, row) }
	}
	names, err := chosen(env.Args, append(all, "memory", "compile", "growth"))
	if err != nil {
		return err
	}
	if b.ours, err = env.BuildGo(ctx, "bench/stencil"); err != nil {
		return err
	}
	for _, name := range names {
		if err := rows[name](ctx); err != nil {
			return err
		}
	}
	return nil
}

// chosen returns the rows that args name, or all of them if there are no args.
func chosen(args, all []string) ([]string, error) {
	if len(args) == 0 {
		return all, nil
	}
	for _, name := range args {
		if !slices.Contains(all, name) {
			return nil, fmt.Errorf("no row is named %q; the suite has %v", name, all)
		}
	}
	return args, nil
}

func (b *stencilBench) yonder(row stencilRow) harness.Command {
	return harness.Command{Path: b.ours, Args: []string{row.problem, strconv.Itoa(row.side), strconv.Itoa(row.steps)}, Env: []string{"YONDER_RANKS=2"}}
}

func outcomeOf(ctx context.Context, command harness.Command) (o stencilOutcome, err error) {
	out, err := command.Output(ctx)
	if err != nil {
		return o, err
	}
	err = json.Unmarshal(out, &o)
	return o, err
}

func (b *stencilBench) compare(ctx context.Context, row stencilRow) error {
	onOneHost := func(program string, args ...string) harness.Command { return harness.MPIRun(2, program, args...) }
	return b.compareUnder(ctx, row, harness.MPICC, onOneHost, b.yonder(row))
}

// compareUnder compares ours with the peer that a compiler builds and launch starts.
func (b *stencilBench) compareUnder(ctx context.Context, row stencilRow, compiler string,
	launch func(program string, args ...string) harness.Command, ours harness.Command) error {
	contract := "-ffp-contract=off"
	if row.fused {
		contract = "-ffp-contract=fast"
	}
	peer, err := b.CompileC(ctx, compiler, "stencil_"+row.problem+".c",
		"-DN="+strconv.Itoa(row.side), "-mprefer-vector-width=512", "-fno-strict-aliasing", contract)
	if err != nil {
		return err
	}
	var sums []float64
	timed := func(command harness.Command, exact bool) func(context.Context) ([]harness.Sample, error) {
		return func(ctx context.Context) ([]harness.Sample, error) {
			o, err := outcomeOf(ctx, command)
			if err != nil {
				return nil, err
			}
			if sums = append(sums, o.Sum); math.Abs(o.Sum-sums[0]) > 1e-5*math.Abs(sums[0]) {
				return nil, fmt.Errorf("%s: the sum is %v, but an earlier run gave %v", row.name, o.Sum, sums[0])
			}
			sample := harness.Sample{Case: row.name, Seconds: o.Seconds}
			if exact {
				sample.Check = strconv.FormatUint(o.Digest, 16)
			}
			return []harness.Sample{sample}, nil
		}
	}
	return b.Compare(ctx,
		harness.Contender{Name: "C with MPI", Peer: true, Run: timed(launch(peer, strconv.Itoa(row.steps)), !row.fused)},
		harness.Contender{Name: "Yonder", Run: timed(ours, true)},
	)
}

func (b *stencilBench) memory(ctx context.Context) error {
	row := stencilRows[0]
	o, err := outcomeOf(ctx, b.yonder(row))
	if err == nil {
		fmt.Fprintf(b.Out, "memory of %s: %.0f MiB resident at the peak, %.3f times the arrays' %.0f MiB\n",
			row.name, o.PeakBytes/(1<<20), o.PeakBytes/o.ArrayBytes, o.ArrayBytes/(1<<20))
	}
	return err
}

// compile times Compile and the first call, on small arrays in a new process.
func (b *stencilBench) compile(ctx context.Context) error {
	for _, problem := range []string{"heat", "heat3d", "wave", "lbm", "himeno"} {
		var seconds []float64
		for range b.Rounds {
			o, err := outcomeOf(ctx, b.yonder(stencilRow{problem: problem, side: 32}))
			if err != nil {
				return err
			}
			seconds = append(seconds, o.FirstSeconds)
		}
		fmt.Fprintf(b.Out, "compile and first small call of %s: %.1f ms\n", problem, 1000*middle(seconds))
	}
	return nil
}

// growth compares two sizes of 3-D heat, both far out of cache.
func (b *stencilBench) growth(ctx context.Context) error {
	const smallSide, largeSide, steps = 297, 640, 24
	var times, memories []float64
	for range b.Rounds {
		small, err := outcomeOf(ctx, b.yonder(stencilRow{problem: "heat3d", side: smallSide, steps: steps}))
		if err != nil {
			return err
		}
		large, err := outcomeOf(ctx, b.yonder(stencilRow{problem: "heat3d", side: largeSide, steps: steps}))
		if err != nil {
			return err
		}
		times, memories = append(times, large.Seconds/small.Seconds), append(memories, large.PeakBytes/small.PeakBytes)
	}
	fmt.Fprintf(b.Out, "growth of heat3d from side %d to %d: %.2f times the cells, %.2f times the time, %.2f times the peak memory\n",
		smallSide, largeSide, math.Pow(float64(largeSide)/smallSide, 3), middle(times), middle(memories))
	return nil
}

func middle(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
