// Package oracle runs kernels with the Go compiler, whose results define what
// a kernel means. It shares no code with Yonder's own compiler.
//
// It departs from plain Go as kernels do: multiply and add are never fused,
// and the sums that a Job names are exact.
package oracle

import (
	"bufio"
	"bytes"
	"context"
	"embed"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/yonder-hpc/yonder/internal/elem"
	"github.com/yonder-hpc/yonder/internal/kernel/oracle/driver"
)

// A Job is one call of a function.
type Job struct {
	Source   []byte // a Go file of any package
	Function string
	// Args has one Value for each scalar or slice, whose trailing fixed arrays
	// count as axes. Structs and fixed arrays have one for each leaf, in order.
	Args []Value
	// Same maps an index in Args to an earlier one that is the same array.
	// The later Value is ignored.
	Same      map[int]int
	ExactSums []ExactSum
}

// An ExactSum makes the additions to one float variable exact while a loop
// runs. The sum starts from the variable's value and is rounded into it once,
// when the loop ends. A zero sum is -0 only if that value and every term are.
//
// In s = s + a - b the terms are a and -b; in s += a - b and s = a - b + s
// the one term is a - b, rounded as usual.
//
// No sum starts while the loop of another ExactSum runs. One with no Updates
// serves only for that, and is ignored if it is not at a loop.
type ExactSum struct {
	Loop    int   // byte offset in Source of the for statement
	Updates []int // byte offsets of the statements, or a tuple's left sides, that add to the variable
}

// An Outcome is what a call did.
type Outcome struct {
	Args    []Value // as the caller sees them after the call
	Results []Value // flattened as Args are; none after a panic
	Panic   string  // empty if the function returned
}

// ErrNoGo reports that the Go compiler is not installed.
var ErrNoGo = errors.New("comparing with the Go compiler needs the go command on the PATH")

//go:embed driver/*.go
var driverSource embed.FS

const (
	module     = "oracle"
	driverPath = module + "/driver"
	// The hash pattern "n" matches no place where the compiler could fuse; "q" keeps it quiet.
	neverFuse = "-gcflags=-d=fmahash=qn"
)

// Run builds all the jobs into one program and runs them in order. A kernel's
// panic is an Outcome; a job that cannot be built or called fails the whole run.
func Run(ctx context.Context, jobs []Job) ([]Outcome, error) {
	if len(jobs) == 0 {
		return nil, nil
	}
	if _, err := exec.LookPath("go"); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNoGo, err)
	}
	input, err := requests(jobs)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "yonder-oracle-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	if dir, err = filepath.Abs(dir); err != nil {
		return nil, err
	}
	if err := writeModule(ctx, dir, jobs); err != nil {
		return nil, err
	}
	program, replies := filepath.Join(dir, "kernels.exe"), filepath.Join(dir, "replies")
	if err := runGo(ctx, dir, "build", neverFuse+" -dwarf=false", "-ldflags=-s", "-o", program); err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, program, replies)
	// The go command's own convention for running another architecture's programs.
	if emulator, err := exec.LookPath("go_" + runtime.GOOS + "_" + runtime.GOARCH + "_exec"); err == nil {
		cmd = exec.CommandContext(ctx, emulator, program, replies)
	}
	cmd.Stdin = input
	runErr := run(ctx, cmd)
	outcomes, readErr := readOutcomes(replies, len(jobs))
	if runErr == nil {
		runErr = readErr
	}
	if runErr != nil {
		return nil, fmt.Errorf("job %d: %w", len(outcomes), runErr)
	}
	return outcomes, nil
}

func writeModule(ctx context.Context, dir string, jobs []Job) error {
	main := fmt.Appendf(nil, "package main\n\nimport %q\n\nfunc main() {\n\tdriver.Main(\n", driverPath)
	for i, job := range jobs {
		text, err := rewrite(job, i)
		if err != nil {
			return fmt.Errorf("job %d: %w", i, err)
		}
		if err := os.WriteFile(filepath.Join(dir, fileName(i)), text, 0o600); err != nil {
			return err
		}
		// rewrite found a function of this name, so it is an identifier.
		main = fmt.Appendf(main, "\t\t%s,\n", qualified(job.Function, i))
	}
	if err := os.WriteFile(filepath.Join(dir, "main.go"), append(main, "\t)\n}\n"...), 0o600); err != nil {
		return err
	}
	if err := os.CopyFS(dir, driverSource); err != nil {
		return err
	}
	return runGo(ctx, dir, "mod", "init", module)
}

// runGo runs the installed go command offline, for this program's platform.
func runGo(ctx context.Context, dir string, args ...string) error {
	// Work files under dir are removed even if the command is killed.
	work := filepath.Join(dir, "work")
	if err := os.MkdirAll(work, 0o700); err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), "GOOS="+runtime.GOOS, "GOARCH="+runtime.GOARCH, "CGO_ENABLED=0", "GO111MODULE=on",
		"GOFLAGS=-buildvcs=false", "GOWORK=off", "GOPROXY=off", "GOTOOLCHAIN=local", "GOTMPDIR="+work)
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, s := range info.Settings {
			if s.Key == "GOAMD64" { // package math rounds differently at v3
				cmd.Env = append(cmd.Env, s.Key+"="+s.Value)
			}
		}
	}
	if err := run(ctx, cmd); err != nil {
		return fmt.Errorf("go %s: %w", args[0], err)
	}
	return nil
}

// run runs cmd, and reports a failure in the command's own words.
func run(ctx context.Context, cmd *exec.Cmd) error {
	_, err := cmd.Output()
	var exit *exec.ExitError
	switch {
	case err != nil && ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.As(err, &exit) && len(exit.Stderr) > 0:
		text := strings.TrimPrefix(string(exit.Stderr), "# "+module+"\n")
		return errors.New(strings.TrimSpace(jobSuffix.ReplaceAllString(text, "")))
	}
	return err
}

// requests returns the driver's input, without copying any array.
func requests(jobs []Job) (io.Reader, error) {
	var parts []io.Reader
	for j, job := range jobs {
		for later, first := range job.Same {
			if first < 0 || first >= later || later >= len(job.Args) {
				return nil, fmt.Errorf("job %d: of %d arguments, %d cannot be the same array as %d", j, len(job.Args), later, first)
			}
		}
		line := new(bytes.Buffer)
		parts = append(parts, line)
		request := driver.Request{Same: job.Same}
		for i, v := range job.Args {
			if first, same := job.Same[i]; same {
				request.Args = append(request.Args, request.Args[first])
				continue
			}
			if err := v.check(); err != nil {
				return nil, fmt.Errorf("job %d: argument %d: %w", j, i, err)
			}
			request.Args = append(request.Args, driver.Header{Type: v.Type.String(), Shape: v.Shape})
			parts = append(parts, bytes.NewReader(v.Data))
		}
		if err := driver.Send(line, request); err != nil {
			return nil, err
		}
	}
	return io.MultiReader(parts...), nil
}

// readOutcomes returns the outcomes that were written whole, even with an error.
func readOutcomes(path string, count int) (outcomes []Outcome, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	in := bufio.NewReader(file)
	for range count {
		reply, err := driver.Receive[driver.Reply](in)
		if err != nil {
			return outcomes, fmt.Errorf("the program ended without an answer: %w", err)
		}
		o := Outcome{Panic: reply.Panic}
		if o.Args, err = readValues(in, reply.Args); err != nil {
			return outcomes, err
		}
		if o.Results, err = readValues(in, reply.Results); err != nil {
			return outcomes, err
		}
		outcomes = append(outcomes, o)
	}
	return outcomes, nil
}

func readValues(in io.Reader, headers []driver.Header) (values []Value, err error) {
	for _, h := range headers {
		v := Value{Shape: h.Shape}
		for t := elem.Bool; t <= elem.Float64; t++ {
			if t.String() == h.Type {
				v.Type = t
			}
		}
		v.Data = make([]byte, v.size())
		if _, err := io.ReadFull(in, v.Data); err != nil {
			return nil, err
		}
		values = append(values, v)
	}
	return values, nil
}
