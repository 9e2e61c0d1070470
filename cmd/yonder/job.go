package main

import (
	"context"
	"errors"

	"github.com/yonder-hpc/yonder"
)

// runJob runs body as this process's rank if a launcher started it, and
// otherwise on goroutine ranks.
func runJob(ctx context.Context, ranks int, body func(*yonder.Rank) error) error {
	if !yonder.Launched() {
		return yonder.Run(ctx, ranks, body)
	}
	err := yonder.Join(ctx, body)
	if errors.Is(err, yonder.ErrElsewhere) {
		return exitStatus(1)
	}
	return err
}
