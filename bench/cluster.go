package main

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/yonder-hpc/yonder/bench/internal/harness"
)

// A link is one of Debian's MPIs across two hosts that each have a rank and half the cores.
type link struct {
	*harness.Env
	twoHosts, mpi string
}

// clusterSuite times two ranks on two hosts, beside C on the same MPI. Its
// arguments name the rows to run, such as mpich/latency; with none it runs them all.
func clusterSuite(ctx context.Context, env *harness.Env) error {
	root, err := harness.Command{Path: "go", Args: []string{"list", "-m", "-f", "{{.Dir}}"}}.Output(ctx)
	if err != nil {
		return err
	}
	rows := map[string]func(link, context.Context) error{
		"latency":    messages("put-signal-round-trip", "barrier", "allreduce-1"),
		"window":     link.window,
		"bandwidth":  messages("put-1MiB", "stream-1MiB", "get-1MiB"),
		"throughput": messages("message", "allreduce-2^20"),
		"heat3d-512": link.heat,
	}
	var all []string
	for _, mpi := range []string{"openmpi", "mpich"} {
		for _, row := range []string{"latency", "window", "bandwidth", "throughput", "heat3d-512"} {
			all = append(all, mpi+"/"+row)
		}
	}
	names, err := chosen(env.Args, all)
	if err != nil {
		return err
	}
	for _, name := range names {
		mpi, row, _ := strings.Cut(name, "/")
		fmt.Fprintln(env.Out, name)
		if err := rows[row](link{env, filepath.Join(strings.TrimSpace(string(root)), "scripts", "two-hosts"), mpi}, ctx); err != nil {
			return err
		}
	}
	return nil
}

func (l link) compiler() string { return "mpicc." + l.mpi }

func (l link) run(program string, args ...string) harness.Command {
	return harness.Command{Path: l.twoHosts, Args: slices.Concat([]string{"-b", "mpirun." + l.mpi, "1", program}, args)}
}

// messages compares some cases with plain sends and receives, or MPI's collectives.
func messages(cases ...string) func(link, context.Context) error {
	return func(l link, ctx context.Context) error {
		peer, err := l.CompileC(ctx, l.compiler(), "cluster_mpi.c")
		if err != nil {
			return err
		}
		return l.compare(ctx, "C with messages", l.run(peer, cases...), cases...)
	}
}

// window compares a put and its signal with MPI's put and flush, and the same again for a flag.
func (l link) window(ctx context.Context) error {
	const name = "put-signal-round-trip"
	peer, err := l.CompileC(ctx, l.compiler(), "runtime_mpi.c", "-DNETWORK")
	if err != nil {
		return err
	}
	command := l.run(peer, name)
	command.Env = []string{"OMPI_MCA_osc=pt2pt"} // as Debian installs it, Open MPI has no windows over TCP
	return l.compare(ctx, "C with a window", command, name)
}

func (l link) compare(ctx context.Context, name string, peer harness.Command, cases ...string) error {
	ours, err := l.BuildGo(ctx, "bench/runtime")
	if err != nil {
		return err
	}
	return l.Compare(ctx,
		harness.Contender{Name: name, Peer: true, Run: peer.Samples},
		harness.Contender{Name: "Yonder", Run: l.run(ours, cases...).Samples},
	)
}

func (l link) heat(ctx context.Context) error {
	ours, err := l.BuildGo(ctx, "bench/stencil")
	if err != nil {
		return err
	}
	b, row := &stencilBench{l.Env, ours}, stencilRows[0]
	return b.compareUnder(ctx, row, l.compiler(), l.run, l.run(ours, b.yonder(row).Args...))
}
