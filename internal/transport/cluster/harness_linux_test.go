package cluster_test

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/internal/core"
	"github.com/yonder-hpc/yonder/internal/testing/conformance"
	"github.com/yonder-hpc/yonder/internal/testing/testenv"
	"github.com/yonder-hpc/yonder/internal/transport"
	"github.com/yonder-hpc/yonder/internal/transport/cluster"
)

var launcherList = flag.String("launchers", "mpirun.openmpi,mpirun.mpich", "the launchers to test, each with its flags")

type body = func(*yonder.Rank) error

// programs, and conformance.Programs, are what this test program does when it is launched.
var programs = map[string]func(){
	"sizes":     mainOf(everySize),
	"atomics":   mainOf(racingAtomics),
	"above":     mainOf(queuesArraysAndFiles),
	"kernels":   mainOf(randomKernels),
	"cut":       mainOf(cutLink),
	"signals":   mainOf(ownSignals),
	"bound":     mainOf(busyOnOneCore),
	"nothing":   mainOf(func(r *yonder.Rank) error { r.Barrier(); return nil }),
	"flood":     counted(flood),
	"model":     counted(model),
	"afterward": goOnAfterTheJob,
}

func mainOf(b body) func() { return func() { yonder.Main(b) } }

// counted runs a body that reads its rank's counters.
func counted(b func(*yonder.Rank, func() cluster.Counts) error) func() {
	return func() {
		heapBeforeJob = heapBytes()
		end, err := cluster.Join()
		if err == nil {
			counts := func() cluster.Counts { return cluster.CountsOf(end) }
			err = core.Run(context.Background(), []transport.Transport{end}, core.Options{Grace: time.Second},
				func(r *core.Rank) error { return b((*yonder.Rank)(r), counts) })
		}
		if err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
	}
}

// scratch holds what the tests build.
var scratch string

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && !strings.HasPrefix(os.Args[1], "-") {
		if b := conformance.Programs[os.Args[1]]; b != nil {
			yonder.Main(b)
		}
		programs[os.Args[1]]()
		os.Exit(0)
	}
	var err error
	scratch, err = os.MkdirTemp("", "yonder-cluster")
	// The race detector otherwise holds each process for a second as it exits.
	if err := errors.Join(err, os.Setenv("GORACE", "atexit_sleep_ms=0")); err != nil {
		panic(err)
	}
	defer os.RemoveAll(scratch)
	m.Run()
}

// A launcher is a command and its flags.
type launcher []string

func launchers(t testing.TB) (all []launcher) {
	if os.Geteuid() != 0 {
		testenv.Missing(t, "root, to make network namespaces")
	}
	testenv.Program(t, "ip")
	for command := range strings.SplitSeq(*launcherList, ",") {
		all = append(all, strings.Fields(command))
		testenv.Program(t, all[len(all)-1][0])
	}
	if testing.Short() { // as under the race detector, which sees only Go
		return all[:1]
	}
	return all
}

func (l launcher) String() string { return filepath.Base(l[0]) + strings.Join(l[1:], "") }

// eachLauncher runs a subtest for each launcher, all at once, as jobs mostly wait.
func eachLauncher(t *testing.T, test func(*testing.T, launcher)) {
	var tests sync.WaitGroup
	for _, l := range launchers(t) {
		tests.Go(func() { t.Run(l.String(), func(t *testing.T) { test(t, l) }) })
	}
	tests.Wait()
}

// eachCase does the same for each case.
func eachCase[V any](t *testing.T, cases map[string]V, test func(t *testing.T, name string, c V)) {
	var tests sync.WaitGroup
	for _, name := range slices.Sorted(maps.Keys(cases)) {
		tests.Go(func() { t.Run(name, func(t *testing.T) { test(t, name, cases[name]) }) })
	}
	tests.Wait()
}

// patience is far more than any job needs. It stops one that hangs.
const patience = 2 * time.Minute

// command returns a job with so many ranks on each host, as in "2" or "1,2".
// Its words may begin with settings for the ranks' environment.
func (l launcher) command(ctx context.Context, ranks string, words ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "../../../scripts/two-hosts", slices.Concat([]string{l[0], ranks}, l[1:], []string{"env"}, words)...)
	cmd.WaitDelay = time.Second
	return cmd
}

// run returns a job's status and all its output.
func (l launcher) run(t testing.TB, ranks string, words ...string) (status int, output string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	cmd := l.command(ctx, ranks, words...)
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil || ctx.Err() != nil {
		t.Fatalf("%v did not end: %v\n%s", cmd, err, out)
	}
	return cmd.ProcessState.ExitCode(), launcherNoise.ReplaceAllString(string(out), "")
}

// On a busy machine, Open MPI warns of a harmless race as it starts a daemon.
var launcherNoise = regexp.MustCompile(`(?m)^.* Warning: setpgid.*\n`)

// expect runs a job, which must succeed or fail as said and print what want matches.
func (l launcher) expect(t testing.TB, success bool, want, ranks string, words ...string) (output string) {
	t.Helper()
	status, output := l.run(t, ranks, words...)
	if (status == 0) != success || !regexp.MustCompile(want).MatchString(output) {
		t.Errorf("%s ranks of %v: status %d and\n%s\nwant success %v and %s", ranks, words, status, output, success, want)
	}
	return output
}

func (l launcher) succeed(t testing.TB, ranks string, words ...string) {
	t.Helper()
	l.expect(t, true, `^$`, ranks, words...)
}

var self = os.Args[0]

// yonderCommand is the command as users build it, with no cgo.
var yonderCommand = sync.OnceValues(func() (string, error) { return buildCommand("yonder") })

func buildCommand(name string, flags ...string) (string, error) {
	path := filepath.Join(scratch, name)
	cmd := exec.Command("go", slices.Concat([]string{"build", "-o", path}, flags, []string{"../../../cmd/yonder"})...)
	cmd.Env = append(cmd.Environ(), "CGO_ENABLED=0")
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w\n%s", err, out)
	}
	return path, nil
}

func needCommand(t *testing.T) string {
	t.Helper()
	if testing.Short() {
		t.Skip("it builds the command")
	}
	path, err := yonderCommand()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// sharedLibrary builds one from C.
func sharedLibrary(t *testing.T, source string, flags ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "library.so")
	cmd := exec.CommandContext(t.Context(), testenv.Program(t, "gcc"), append([]string{"-shared", "-fPIC", "-o", path, "-xc", "-", "-xnone"}, flags...)...)
	cmd.Stdin = strings.NewReader(source)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return path
}

// awaitLine runs a job until its launcher prints a line that want matches.
func (l launcher) awaitLine(t *testing.T, want, ranks string, words ...string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	cmd := l.command(ctx, ranks, words...)
	stderr, err := cmd.StderrPipe()
	if err := errors.Join(err, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	defer func() {
		cancel()
		_ = cmd.Wait() // it was killed
	}()
	var seen []string
	for lines := bufio.NewScanner(stderr); lines.Scan(); seen = append(seen, lines.Text()) {
		if regexp.MustCompile(want).MatchString(lines.Text()) {
			return
		}
	}
	t.Errorf("no line matches %s in\n%s", want, strings.Join(seen, "\n"))
}
