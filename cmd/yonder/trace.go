package main

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/yonder-hpc/yonder"
)

type traceFlags struct {
	file    string
	summary bool
}

func (f *traceFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.file, "trace", "", "write a timeline for Perfetto to `FILE`")
	cmd.Flags().BoolVar(&f.summary, "summary", false, "say where each rank's time went")
}

// settings returns the flags as a launched program's environment.
func (f *traceFlags) settings() (env []string) {
	if f.file != "" {
		env = append(env, "YONDER_TRACE="+f.file)
	}
	if f.summary {
		env = append(env, "YONDER_SUMMARY=1")
	}
	return env
}

// runJob is the function of that name, with what the flags ask for.
func (f *traceFlags) runJob(ctx context.Context, ranks int, stderr io.Writer, body func(*yonder.Rank) error) (err error) {
	if *f == (traceFlags{}) {
		return runJob(ctx, ranks, body)
	}
	var summary *yonder.Summary
	if profile := (yonder.Profile{Trace: f.file}); yonder.Launched() {
		summary, err = profile.Join(ctx, body)
	} else {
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
