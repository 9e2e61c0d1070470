package main

import (
	"context"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/yonder-hpc/yonder/bench/internal/harness"
)

// debuggingSuite times the heat kernels with tracing and with the race checker,
// each beside the same program without. Its arguments are "trace", "check" or both.
func debuggingSuite(ctx context.Context, env *harness.Env) error {
	names, err := chosen(env.Args, []string{"trace", "check"})
	if err != nil {
		return err
	}
	if slices.Contains(names, "trace") {
		program, err := env.BuildGo(ctx, "bench/stencil")
		if err != nil {
			return err
		}
		rows := []stencilRow{{name: "heat3d-128", problem: "heat3d", side: 128, steps: 2400}}
		err = env.Compare(ctx, withSetting("untraced", program, "YONDER_TRACE=", true, rows),
			withSetting("traced", program, "YONDER_TRACE="+filepath.Join(env.Dir, "trace.json"), false, rows))
		if err != nil {
			return err
		}
	}
	if !slices.Contains(names, "check") {
		return nil
	}
	program, err := env.BuildGo(ctx, "bench/stencil", "-race")
	if err != nil {
		return err
	}
	rows := []stencilRow{
		{name: "heat-64", problem: "heat", side: 64, steps: 4000},
		{name: "heat-300", problem: "heat", side: 300, steps: 1000},
		{name: "heat-2048", problem: "heat", side: 2048, steps: 100},
	}
	return env.Compare(ctx, withSetting("checker off", program, "YONDER_CHECK=off", true, rows),
		withSetting("checker on", program, "YONDER_CHECK=on", false, rows))
}

func withSetting(name, program, setting string, peer bool, rows []stencilRow) harness.Contender {
	return harness.Contender{Name: name, Peer: peer, Run: func(ctx context.Context) (samples []harness.Sample, err error) {
		for _, row := range rows {
			command := (&stencilBench{ours: program}).yonder(row)
			command.Env = append(command.Env, setting, "GORACE=atexit_sleep_ms=0")
			o, err := outcomeOf(ctx, command)
			if err != nil {
				return nil, err
			}
			samples = append(samples, harness.Sample{Case: row.name, Seconds: o.Seconds, Check: strconv.FormatUint(o.Digest, 16)})
		}
		return samples, nil
	}}
}
