package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"time"

	"github.com/yonder-hpc/yonder/bench/internal/harness"
)

// dmaSuite times queues, streams and the examples built on them. Its arguments
// name the parts to run; with none it runs them all.
func dmaSuite(ctx context.Context, env *harness.Env) error {
	names := []string{"copy", "strided", "hiding", "cannon", "mergesort"}
	for _, arg := range env.Args {
		if !slices.Contains(names, arg) {
			return fmt.Errorf("the suite has no part %q, only %v", arg, names)
		}
	}
	program, err := env.BuildGo(ctx, "bench/dma")
	if err != nil {
		return err
	}
	s := dmaParts{env, program}
	for i, part := range []func(context.Context) error{s.copies, s.strided, s.hiding, s.cannon, s.mergesort} {
		if len(env.Args) == 0 || slices.Contains(env.Args, names[i]) {
			if err := part(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

type dmaParts struct {
	*harness.Env
	program string
}

func (s dmaParts) contender(ranks int, name string) harness.Command {
	return harness.Command{Path: s.program, Args: []string{name}, Env: []string{fmt.Sprint("YONDER_RANKS=", ranks), "GOMAXPROCS=2"}}
}

func (s dmaParts) copies(ctx context.Context) error {
	return s.Compare(ctx,
		harness.Contender{Name: "copy, or a channel", Peer: true, Run: s.contender(1, "plain").Samples},
		harness.Contender{Name: "queue", Run: s.contender(1, "queued").Samples})
}

func (s dmaParts) strided(ctx context.Context) error {
	mpi, mpiErr := s.CompileC(ctx, harness.MPICC, "dma_mpi.c")
	yonder, yonderErr := s.BuildGo(ctx, "cmd/yonder")
	if err := errors.Join(mpiErr, yonderErr); err != nil {
		return err
	}
	processes := harness.Command{Path: yonder, Args: []string{"launch", "-n", "2", s.program, "strided"}}
	return s.Compare(ctx,
		harness.Contender{Name: "Open MPI", Peer: true, Run: harness.MPIRun(2, mpi).Samples},
		harness.Contender{Name: "goroutines", Run: s.contender(2, "strided").Samples},
		harness.Contender{Name: "processes", Run: processes.Samples})
}

func (s dmaParts) hiding(ctx context.Context) error {
	var hidden []float64
	for range s.Rounds {
		samples, err := s.contender(1, "hiding").Samples(ctx)
		if err != nil {
			return err
		}
		hidden = append(hidden, 100*(1-samples[1].Seconds/samples[0].Seconds))
	}
	slices.Sort(hidden)
	fmt.Fprintf(s.Out, "two buffers hide %.1f%% of the delay (%.1f-%.1f)\n", hidden[s.Rounds/2], hidden[0], hidden[s.Rounds-1])
	return nil
}

func (s dmaParts) cannon(ctx context.Context) error {
	sgemm, err := s.CompileC(ctx, "gcc", "dma_sgemm.c", "-lopenblas")
	if err != nil {
		return err
	}
	// OpenBLAS is not marked as a peer, so that both ratios are to gonum.
	return s.Compare(ctx,
		harness.Contender{Name: "gonum", Peer: true, Run: s.contender(1, "gonum").Samples},
		harness.Contender{Name: "cannon", Run: s.contender(1, "cannon").Samples},
		harness.Contender{Name: "OpenBLAS", Run: harness.Command{Path: sgemm, Env: []string{"OPENBLAS_NUM_THREADS=2"}}.Samples})
}

// mergesort runs once, as its figure is memory. The example checks its own output.
func (s dmaParts) mergesort(ctx context.Context) error {
	program, err := s.BuildGo(ctx, "examples/mergesort")
	if err != nil {
		return err
	}
	in, err := os.Create(filepath.Join(s.Dir, "records"))
	if err != nil {
		return err
	}
	_, err = io.CopyN(in, rand.NewChaCha8([32]byte{}), 2<<30)
	if err := errors.Join(err, in.Close()); err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, program, in.Name(), filepath.Join(s.Dir, "sorted"))
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), "YONDER_RANKS=2"), s.Out, s.Log
	start := time.Now()
	if err := cmd.Run(); err != nil {
		return err
	}
	// The field is in KiB on Linux, and reached by name so that every system builds this.
	peak := reflect.ValueOf(cmd.ProcessState.SysUsage()).Elem().FieldByName("Maxrss").Int()
	fmt.Fprintf(s.Out, "mergesort of 2 GiB: %.1f s, at most %.0f MiB resident\n", time.Since(start).Seconds(), float64(peak)/1024)
	return nil
}
