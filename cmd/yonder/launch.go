package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/yonder-hpc/yonder/internal/launch"
)

func launchCommand() *cobra.Command {
	var job launch.Job
	var tracing jobFlags
	cmd := &cobra.Command{
		Use:   "launch [flags] PROGRAM [ARG...]",
		Short: "Run a program's ranks as processes on this host",
		Long: `Launch runs PROGRAM once for each rank, over shared memory. It forwards signals,
keeps lines of output whole and gives its input to rank 0. When a rank fails the
job ends, and no process outlives the launcher.`,
		Example: "  yonder launch -n 4 --prefix ./ring",
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("launch needs a program to run, as in: yonder launch -n 4 ./prog")
			}
			job.Env = tracing.settings()
			job.Command, job.Stdin, job.Stdout, job.Stderr = args, os.Stdin, cmd.OutOrStdout(), cmd.ErrOrStderr()
			status, err := job.Run(cmd.Context())
			if err != nil {
				fmt.Fprintln(job.Stderr, "yonder:", advise(err, args[0]))
			}
			if status != 0 {
				return exitStatus(status)
			}
			return nil
		},
	}
	cmd.Flags().SetInterspersed(false)
	cmd.Flags().IntVarP(&job.Ranks, "ranks", "n", runtime.GOMAXPROCS(0), "how many ranks")
	cmd.Flags().BoolVar(&job.Prefix, "prefix", false, "start each line of output with its rank")
	tracing.add(cmd)
	return cmd
}

// advise adds the remedy for a program that was named as "go run" would take it.
func advise(err error, program string) error {
	switch _, absent := os.Stat(program); {
	case filepath.Ext(program) == ".go":
		return fmt.Errorf("%w; launch takes a program that go build has made", err)
	case errors.Is(err, exec.ErrNotFound) && absent == nil:
		return fmt.Errorf("%w; for the one in this directory, write ./%s", err, program)
	}
	return err
}
