package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/internal/core"
	"github.com/yonder-hpc/yonder/internal/dist"
	"github.com/yonder-hpc/yonder/internal/kernel/driver"
	"github.com/yonder-hpc/yonder/internal/kernel/eval"
	"github.com/yonder-hpc/yonder/internal/kernel/front"
	"github.com/yonder-hpc/yonder/internal/kernel/oracle"
)

type runFlags struct {
	driver.Options
	job                jobFlags
	ranks              int
	split              string
	outputs, snapshots []string
	explain, verify    bool
	every              int
	checkpoint         string
	resume             bool
}

func runCommand() *cobra.Command {
	var flags runFlags
	cmd := &cobra.Command{
		Use:   "run FILE FUNCTION [NAME=VALUE...]",
		Short: "Run a Go function's loops on many ranks, in vector code",
		Long: `Run calls a function of a Go file, with its arrays spread over the ranks.

Give each scalar as NAME=VALUE, and a struct's as NAME.FIELD=VALUE. An array is a
.npy file, or a shape such as 512x512 for zeros. One left out is zeros, shaped like
the first given with as many dimensions. Scalar results are printed, one to a line.`,
		Example: `  yonder run heat.go Heat u=plate.npy next=plate.npy k=0.2 steps=1000 -n 4 -o out=result.npy
  yonder run heat.go Heat u=plate.npy k=0.2 steps=1000 --every 50 --snapshot u=heat.gif`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) < 2 {
				return errors.New("run needs a Go file and a function's name; see yonder run --help")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("ranks") && flags.ranks < 1 {
				return fmt.Errorf("-n is %d; want at least 1", flags.ranks)
			}
			return runKernel(cmd.Context(), &flags, args, cmd.OutOrStdout(), cmd.ErrOrStderr())
		},
	}
	f := cmd.Flags()
	f.IntVarP(&flags.ranks, "ranks", "n", 0, "how many ranks (default: the launcher's, or one for each core)")
	f.StringArrayVarP(&flags.outputs, "output", "o", nil, "save a result or parameter, as `NAME=FILE` ending in "+formatList)
	f.StringVar(&flags.Engine, "engine", "auto", "auto, portable, avx2, avx512, neon, opencl or cuda")
	f.IntVar(&flags.Threads, "threads", 0, "cores for each rank (default: its share)")
	f.StringVar(&flags.split, "split", "", "ranks along each axis, such as 2x2")
	f.BoolVar(&flags.explain, "explain", false, "say how each nest ran, and why if slowly")
	f.BoolVar(&flags.verify, "verify", false, "compare with the Go compiler's result, bit for bit")
	f.IntVar(&flags.every, "every", 0, "time steps between snapshots and checkpoints")
	f.StringArrayVar(&flags.snapshots, "snapshot", nil, "save a variable in numbered files or one GIF, as `NAME=FILE`")
	f.StringVar(&flags.checkpoint, "checkpoint", "", "keep the latest state in this `DIRECTORY`")
	f.BoolVar(&flags.resume, "resume", false, "go on from the checkpoint, on any number of ranks")
	flags.job.add(cmd)
	addCompletions(cmd)
	return cmd
}

// A call is a checked command line.
type call struct {
	*runFlags
	source          []byte
	program         *front.Program
	params, results []driver.Leaf
	arguments       []argument
	parts           []int // of --split
	saves, films    []target
	stdout, stderr  io.Writer
}

func runKernel(ctx context.Context, flags *runFlags, args []string, stdout, stderr io.Writer) error {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	c := &call{runFlags: flags, stdout: stdout, stderr: stderr}
	unfit := c.prepare(args[0], args[1], args[2:])
	if unfit != nil && !yonder.Launched() {
		return unfit
	}
	ranks := c.ranks
	if ranks == 0 {
		ranks = runtime.GOMAXPROCS(0)
	}
	err := flags.job.run(ctx, ranks, stderr, func(r *yonder.Rank) error {
		team := dist.Team{Rank: (*core.Rank)(r)}
		if err := team.Agree(unfit); err != nil {
			return err
		}
		if c.ranks != 0 && c.ranks != r.Size() {
			return fmt.Errorf("the flags ask for %d ranks, but the launcher started %d", c.ranks, r.Size())
		}
		return c.run(team)
	})
	if errors.Is(err, context.Canceled) && ctx.Err() != nil {
		return fmt.Errorf("stopped: %w", context.Cause(ctx))
	}
	if failure, ok := errors.AsType[*yonder.RankError](err); ok {
		return failure.Err
	}
	return err
}

func (c *call) prepare(file, function string, assignments []string) (err error) {
	if c.source, err = readSource(file); err != nil {
		return err
	}
	if c.program, err = driver.Load(file, c.source, function); err != nil {
		return err
	}
	c.params, c.results = driver.Leaves(c.program.Entry.Params, "parameter"), driver.Leaves(c.program.Entry.Results, "result")
	if c.arguments, err = parseArguments(function, c.params, assignments); err != nil {
		return err
	}
	for _, check := range []func() error{c.Check, c.parseSplit, c.parseTargets, c.checkSaving} {
		if err := check(); err != nil {
			return err
		}
	}
	return nil
}

func readSource(file string) ([]byte, error) {
	f, err := os.Open(file)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, front.MaxSource+1))
}

// run is one rank's part of the command.
func (c *call) run(team dist.Team) error {
	if err := c.checkWritable(team); err != nil {
		return err
	}
	recorder := &recorder{call: c, team: team}
	args, state, err := recorder.start()
	if err != nil {
		return err
	}
	session, err := driver.Open(c.program, team, c.Options)
	if err != nil {
		return err
	}
	job := oracle.Job{Source: c.source, Function: c.program.Entry.Name}
	if c.verify {
		job.Args = driver.Collect(c.params, args)
	}

	var report driver.Report
	hooks, bar := recorder.hooks(), newProgress(team, c.stderr)
	if hooks.Progress = bar.show; team.ID() == 0 {
		report.Warn = func(n eval.Note) {
			fmt.Fprintf(c.stderr, "%s: warning: this loop runs on one lane of one rank, because %s\n", c.program.Position(n.Pos), n.Text)
		}
	}
	results, err := func() ([]eval.Value, error) {
		defer bar.clear()
		return session.Call(args, hooks, state, &report)
	}()
	if c.explain && team.ID() == 0 {
		fmt.Fprint(c.stderr, report.Explain(c.program))
	}
	if err == nil && c.verify {
		job.ExactSums = report.ExactSums(c.program)
		err = c.compareWithGo(team, job, args, results)
	}
	if err != nil {
		return err
	}
	if err := recorder.finish(args, results); err != nil {
		return err
	}
	return c.printResults(team, results)
}

func (c *call) printResults(team dist.Team, results []eval.Value) error {
	for i, leaf := range c.results {
		if leaf.Type.Kind == front.Scalar && team.ID() == 0 {
			if _, err := fmt.Fprintf(c.stdout, "%s = %s\n", leaf.Name, leaf.Type.Elem.Format(results[i].Bits)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *call) compareWithGo(team dist.Team, job oracle.Job, args, results []eval.Value) error {
	gotArgs, gotResults := driver.Collect(c.params, args), driver.Collect(c.results, results)
	if team.ID() != 0 {
		return team.Agree(nil)
	}
	want, err := oracle.Run(team.Rank.Context(), []oracle.Job{job})
	if err != nil {
		return team.Agree(fmt.Errorf("--verify: %w", err))
	}
	if found := driver.Differences(c.program.Entry, gotArgs, gotResults, want[0]); len(found) > 0 {
		return team.Agree(fmt.Errorf("--verify: the Go compiler's result differs: %s", found[0]))
	}
	fmt.Fprintln(c.stderr, "verified: every array and result has the Go compiler's bits")
	return team.Agree(nil)
}
