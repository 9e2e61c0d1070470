package main

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/internal/setting"
)

// jobFlags ask for a record of a job.
type jobFlags struct {
	trace   string
	summary bool
}

func (f *jobFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.trace, "trace", "", "write a timeline for Perfetto to `FILE`")
	cmd.Flags().BoolVar(&f.summary, "summary", false, "say where each rank's time went")
}

// settings returns the flags as a launched program's environment.
func (f jobFlags) settings() (env []string) {
	if f.trace != "" {
		env = append(env, setting.Trace.Name+"="+f.trace)
	}
	if f.summary {
		env = append(env, setting.Summary.Name+"=1")
	}
	return env
}

// run runs body as this process's rank if a launcher started it, and otherwise
// on goroutine ranks.
func (f jobFlags) run(ctx context.Context, ranks int, stderr io.Writer, body func(*yonder.Rank) error) (err error) {
	var summary *yonder.Summary
	switch profile, plain := (yonder.Profile{Trace: f.trace}), f == (jobFlags{}); {
	case plain && yonder.Launched():
		err = yonder.Join(ctx, body)
	case plain:
		err = yonder.Run(ctx, ranks, body)
	case yonder.Launched():
		summary, err = profile.Join(ctx, body)
	default:
		summary, err = profile.Run(ctx, ranks, body)
	}
	if errors.Is(err, yonder.ErrElsewhere) {
		return exitStatus(1)
	}
	if f.summary && summary != nil && err == nil {
		fmt.Fprint(stderr, summary)
	}
	return err
}
