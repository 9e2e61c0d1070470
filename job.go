package yonder

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"time"

	"github.com/yonder-hpc/yonder/internal/core"
	"github.com/yonder-hpc/yonder/internal/mpi"
	"github.com/yonder-hpc/yonder/internal/race"
	"github.com/yonder-hpc/yonder/internal/setting"
	"github.com/yonder-hpc/yonder/internal/sysmem"
	"github.com/yonder-hpc/yonder/internal/transport"
	"github.com/yonder-hpc/yonder/internal/transport/cluster"
	"github.com/yonder-hpc/yonder/internal/transport/shm"
)

// A RankError is a job's failure that began on one rank. It has two fields:
//
//	Rank int   // in the whole job, not in a team
//	Err  error // what the rank returned, or its panic or misuse; Unwrap returns it
type RankError = core.RankError

var (
	// ErrDeadlock is wrapped by the error of a job in which no rank can go on.
	ErrDeadlock = core.ErrDeadlock
	// ErrElsewhere is wrapped by Join's error when another process of the job
	// met the failure first. That process reports it, so this one need not.
	ErrElsewhere = core.ErrElsewhere
)

// mostGoroutineRanks bounds the memory that ranks spend on knowing each other.
const mostGoroutineRanks = 1024

// Run runs body on n goroutine ranks and waits for them all. It returns the
// first failure: a *RankError, a deadlock, or the end of ctx.
func Run(ctx context.Context, n int, body func(*Rank) error) error {
	_, err := Profile{}.run(ctx, func() ([]transport.Transport, error) { return goroutineRanks(n) }, core.Options{}, false, body)
	return err
}

func goroutineRanks(n int) ([]transport.Transport, error) {
	if n < 1 || n > mostGoroutineRanks {
		return nil, fmt.Errorf("a job needs 1 to %d goroutine ranks, not %d", mostGoroutineRanks, n)
	}
	if err := sysmem.Check(n*transport.HomeBytes(n), 0); err != nil {
		return nil, fmt.Errorf("%d goroutine ranks: %w", n, err)
	}
	if !race.Enabled {
		return shm.Goroutines(n), nil
	}
	switch choice := setting.Check.Get(); choice {
	case "", "on":
		return shm.Checked(n)
	case "off":
		return shm.Goroutines(n), nil
	default:
		return nil, fmt.Errorf("%s is %q; want on or off", setting.Check.Name, choice)
	}
}

// Launched reports whether "yonder launch", mpirun or srun started this process
// as one rank of a job.
func Launched() bool { return shm.Launched() || mpi.Launched() }

// Join runs body as this process's rank of the job that launched it, which it
// can do once. With no launcher it runs YONDER_RANKS goroutine ranks, by default
// GOMAXPROCS. It is meant for a program that then exits: after a failure it
// does not wait long for ranks that are busy outside Yonder.
func Join(ctx context.Context, body func(*Rank) error) error {
	_, err := Profile{}.run(ctx, ownRanks, core.Options{Grace: grace}, false, body)
	return err
}

const grace = 200 * time.Millisecond

func ownRanks() ([]transport.Transport, error) {
	if shm.Launched() {
		end, err := shm.JoinLauncher()
		return []transport.Transport{end}, err
	}
	if mpi.Launched() {
		end, err := cluster.Join()
		return []transport.Transport{end}, err
	}
	text := setting.Ranks.Get()
	if text == "" {
		return goroutineRanks(runtime.GOMAXPROCS(0))
	}
	n, err := strconv.Atoi(text)
	if err != nil {
		return nil, fmt.Errorf("%s is %q, not a number", setting.Ranks.Name, text)
	}
	ends, err := goroutineRanks(n)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", setting.Ranks.Name, err)
	}
	return ends, nil
}

// Main is [Join] for a main function: the ranks are the launcher's processes, or
// else YONDER_RANKS goroutines. It exits with status 0, or prints the job's
// failure and exits with status 1.
func Main(body func(*Rank) error) {
	err := Join(context.Background(), body)
	if err == nil {
		os.Exit(0)
	}
	if !errors.Is(err, ErrElsewhere) {
		fmt.Fprintln(os.Stderr, "yonder:", err)
	}
	os.Exit(1)
}
