// Package harness builds benchmark programs, runs them interleaved, and
// compares them by the median of paired ratios.
package harness

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// An Env is what a suite runs in.
type Env struct {
	Dir    string   // scratch space, removed afterwards
	Peers  fs.FS    // the C sources
	Rounds int      // how many times each contender runs
	Args   []string // what followed the flags, for the suite to interpret
	Out    io.Writer
	Log    io.Writer
}

// The compilers for CompileC. Debian's suffix picks Open MPI where MPICH is installed too.
const (
	MPICC = "mpicc.openmpi"
	OSHCC = "oshcc"
)

// CompileC builds one of the peers, tuned for this machine, and returns the program's path.
func (e *Env) CompileC(ctx context.Context, compiler, source string, flags ...string) (string, error) {
	sources := filepath.Join(e.Dir, "peers")
	if _, err := os.Stat(sources); err != nil {
		if err := os.CopyFS(sources, e.Peers); err != nil {
			return "", err
		}
	}
	program := filepath.Join(e.Dir, strings.TrimSuffix(source, ".c"))
	args := append([]string{"-O3", "-march=native", "-o", program, filepath.Join(sources, source)}, flags...)
	_, err := Command{Path: compiler, Args: args}.Output(ctx)
	return program, err
}

// BuildGo builds a package of this module, such as "cmd/yonder", and returns the program's path.
func (e *Env) BuildGo(ctx context.Context, pkg string, flags ...string) (string, error) {
	program := filepath.Join(e.Dir, path.Base(pkg))
	_, err := Command{Path: "go", Args: slices.Concat([]string{"build", "-o", program}, flags, []string{"github.com/yonder-hpc/yonder/" + pkg})}.Output(ctx)
	return program, err
}

// A Command is a program to run, any number of times.
type Command struct {
	Path string
	Args []string
	Env  []string // added to this process's
}

var allowRoot = []string{"OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1"}

// MPIRun runs a program on this host with the settings under which Open MPI is fastest.
func MPIRun(ranks int, program string, args ...string) Command {
	return Command{"mpirun.openmpi", append([]string{
		"-n", strconv.Itoa(ranks), "--bind-to", "core", "--mca", "oob_tcp_if_include", "lo",
		"--mca", "pml", "ob1", "--mca", "btl", "self,vader", "--mca", "osc", "sm", program,
	}, args...), allowRoot}
}

// OSHRun is MPIRun for Open MPI's OpenSHMEM.
func OSHRun(ranks int, program string, args ...string) Command {
	return Command{"oshrun", append([]string{
		"-n", strconv.Itoa(ranks), "--bind-to", "core", "--mca", "oob_tcp_if_include", "lo",
		"--mca", "btl", "self,vader", "--mca", "memory", "^patcher", program,
	}, args...), append([]string{"UCX_TLS=self,sm"}, allowRoot...)}
}

// Output runs the command and returns its standard output.
func (c Command) Output(ctx context.Context) ([]byte, error) {
	cmd := exec.CommandContext(ctx, c.Path, c.Args...)
	cmd.Env = append(os.Environ(), c.Env...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	return out, nil
}

// Samples runs a command that prints a line "NAME SECONDS [CHECK]" for each case.
func (c Command) Samples(ctx context.Context) ([]Sample, error) {
	out, err := c.Output(ctx)
	if err != nil {
		return nil, err
	}
	var samples []Sample
	for line := range strings.Lines(string(out)) {
		fields := append(strings.Fields(line), "", "")
		seconds, err := strconv.ParseFloat(fields[1], 64)
		if err != nil {
			return nil, fmt.Errorf("%s printed %q, not a name and a time", c.Path, line)
		}
		samples = append(samples, Sample{fields[0], seconds, fields[2]})
	}
	return samples, nil
}
