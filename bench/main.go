// Bench runs one suite of benchmarks beside its peers in C:
//
//	go run ./bench SUITE [-rounds N] [ARG...]
//
// It needs Open MPI's compilers and launchers, and an otherwise idle machine.
// The suite named chart only redraws the chart in docs/performance.md.
package main

import (
	"context"
	"embed"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/signal"
	"slices"

	"github.com/yonder-hpc/yonder/bench/internal/harness"
)

//go:embed peers
var peers embed.FS

var suites = map[string]func(context.Context, *harness.Env) error{
	"chart":     drawChart,
	"cluster":   clusterSuite,
	"debugging": debuggingSuite,
	"dma":       dmaSuite,
	"gpu":       gpuSuite,
	"halo":      haloSuite,
	"runtime":   runtimeSuite,
	"kernels":   kernelsSuite,
	"stencil":   stencilSuite,
}

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) == 0 || suites[args[0]] == nil {
		return fmt.Errorf("name one of the suites %v", slices.Sorted(maps.Keys(suites)))
	}
	flags := flag.NewFlagSet(args[0], flag.ContinueOnError)
	rounds := flags.Int("rounds", 11, "how many times each contender runs")
	if err := flags.Parse(args[1:]); err != nil {
		return err
	}
	if *rounds < 1 {
		return fmt.Errorf("-rounds is %d; it must be at least 1", *rounds)
	}
	sources, err := fs.Sub(peers, "peers")
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "yonder-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	return suites[args[0]](ctx, &harness.Env{Dir: dir, Peers: sources, Rounds: *rounds, Args: flags.Args(), Out: os.Stdout, Log: os.Stderr})
}
