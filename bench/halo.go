package main

import (
	"context"
	"errors"

	"github.com/yonder-hpc/yonder/bench/internal/harness"
)

// haloSuite times a periodic face exchange on two ranks. Its arguments name the
// cases to run; with none it runs them all.
func haloSuite(ctx context.Context, env *harness.Env) error {
	mpi, mpiErr := env.CompileC(ctx, harness.MPICC, "halo_mpi.c")
	yonder, yonderErr := env.BuildGo(ctx, "cmd/yonder")
	ours, oursErr := env.BuildGo(ctx, "bench/halo")
	if err := errors.Join(mpiErr, yonderErr, oursErr); err != nil {
		return err
	}
	peer := func(method string) harness.Contender {
		command := harness.MPIRun(2, mpi, append([]string{method}, env.Args...)...)
		return harness.Contender{Name: "MPI " + method, Peer: true, Run: command.Samples}
	}
	goroutines := harness.Command{Path: ours, Args: env.Args, Env: []string{"YONDER_RANKS=2"}}
	processes := harness.Command{Path: yonder, Args: append([]string{"launch", "-n", "2", ours}, env.Args...)}
	return env.Compare(ctx,
		peer("packed"),
		harness.Contender{Name: "goroutines", Run: goroutines.Samples},
		peer("in-place"),
		harness.Contender{Name: "processes", Run: processes.Samples},
	)
}
