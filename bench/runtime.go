package main

import (
	"context"
	"errors"

	"github.com/yonder-hpc/yonder/bench/internal/harness"
)

// runtimeSuite times the basic operations on two ranks. Its arguments name the
// cases to run; with none it runs them all.
func runtimeSuite(ctx context.Context, env *harness.Env) error {
	mpi, mpiErr := env.CompileC(ctx, harness.MPICC, "runtime_mpi.c")
	shmem, shmemErr := env.CompileC(ctx, harness.OSHCC, "runtime_shmem.c")
	yonder, yonderErr := env.BuildGo(ctx, "cmd/yonder")
	ours, oursErr := env.BuildGo(ctx, "bench/runtime")
	if err := errors.Join(mpiErr, shmemErr, yonderErr, oursErr); err != nil {
		return err
	}
	goroutines := harness.Command{Path: ours, Args: env.Args, Env: []string{"YONDER_RANKS=2"}}
	processes := harness.Command{Path: yonder, Args: append([]string{"launch", "-n", "2", ours}, env.Args...)}
	return env.Compare(ctx,
		harness.Contender{Name: "Open MPI", Peer: true, Run: harness.MPIRun(2, mpi, env.Args...).Samples},
		harness.Contender{Name: "goroutines", Run: goroutines.Samples},
		harness.Contender{Name: "OpenSHMEM", Peer: true, Run: harness.OSHRun(2, shmem, env.Args...).Samples},
		harness.Contender{Name: "processes", Run: processes.Samples},
	)
}
