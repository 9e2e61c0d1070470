package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/yonder-hpc/yonder/internal/dist"
	"github.com/yonder-hpc/yonder/internal/kernel/eval"
	"github.com/yonder-hpc/yonder/internal/output"
	"github.com/yonder-hpc/yonder/internal/picture"
)

// A recorder is one rank's part in loading and saving a run's arrays.
type recorder struct {
	*call
	team       dist.Team
	args       []eval.Value
	steps      int // in all the time loops that have lasted until a snapshot
	before     int // those of them before the current loop
	recorded   bool
	animations []picture.Animation // by snapshot
}

func (c *call) checkSaving() error {
	periodic := len(c.snapshots) > 0 || c.checkpoint != ""
	switch {
	case c.resume && c.checkpoint == "":
		return errors.New("--resume needs --checkpoint DIRECTORY")
	case c.resume && c.verify:
		return errors.New("--verify needs a whole run, so it cannot go with --resume")
	case c.every < 0 || periodic && c.every == 0 && (!c.resume || len(c.snapshots) > 0):
		return errors.New("--snapshot and --checkpoint need --every STEPS, at least 1")
	case c.every > 0 && !periodic:
		return errors.New("--every needs --snapshot or --checkpoint")
	}
	return nil
}

// start returns the call's arguments, and the state to resume from, if any.
func (r *recorder) start() ([]eval.Value, *eval.State, error) {
	var state *eval.State
	var arrays []*dist.Array
	var err error
	if r.resume {
		if state, err = r.loadCheckpoint(); err == nil {
			arrays = state.Arrays
		}
	} else if err = r.claimCheckpoint(); err == nil {
		arrays, err = allocate(r.team, r.arguments, r.parts)
	}
	if err != nil {
		return nil, nil, err
	}
	for _, arg := range r.arguments {
		v := eval.Value{Bits: arg.bits}
		if arg.shape != nil {
			v.Array, arrays = arrays[0], arrays[1:]
		}
		r.args = append(r.args, v)
	}
	r.animations = make([]picture.Animation, len(r.films))
	return r.args, state, nil
}

func (r *recorder) hooks() (hooks eval.Hooks) {
	if r.every > 0 {
		hooks.Step = r.afterStep
	}
	return hooks
}

func (r *recorder) afterStep(step *eval.Step) error {
	if step.Count == 1 {
		r.before = r.steps
	}
	if step.Count >= r.every {
		r.steps = r.before + step.Count
	}
	if step.Count%r.every != 0 {
		return nil
	}
	r.recorded = true
	for i, t := range r.films {
		a := step.Array(t.name)
		var err error
		switch {
		case a == nil:
			err = fmt.Errorf("--snapshot: %s holds no whole array at the end of time step %d", t.name, r.steps)
		case t.format == ".gif":
			err = r.animations[i].Add(a)
		default:
			stem := t.path[:len(t.path)-len(t.format)]
			numbered := fmt.Sprintf("%s-%06d%s", stem, r.steps, strings.TrimPrefix(t.path, stem))
			err = output.Write(r.team, numbered, func(out *output.File) error { return t.encode(out, a) })
		}
		if err != nil {
			return err
		}
	}
	if r.checkpoint == "" {
		return nil
	}
	return r.saveCheckpoint(step.Save(r.args))
}

// finish writes all the outputs, and only then puts any in place.
func (r *recorder) finish(args, results []eval.Value) error {
	if r.every > 0 && !r.recorded && r.team.ID() == 0 {
		fmt.Fprintf(r.stderr, "warning: no snapshot or checkpoint was written, since no time loop reached another multiple of %d steps\n", r.every)
	}
	var files []*output.File
	defer func() {
		for _, f := range files {
			f.Abort()
		}
	}()
	leaves, values := slices.Concat(r.params, r.results), slices.Concat(args, results)
	for i, t := range slices.Concat(r.saves, r.films) {
		film := i - len(r.saves)
		if film >= 0 && (t.format != ".gif" || !r.recorded) {
			continue
		}
		out, err := output.Create(r.team, t.path)
		if err != nil {
			return err
		}
		if files = append(files, out); film >= 0 {
			err = r.animations[film].GIF(out)
		} else {
			err = t.encode(out, values[indexOf(leaves, t.name)].Array)
		}
		if err != nil {
			return err
		}
	}
	return output.Commit(files...)
}
