package soak

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/yonder-hpc/yonder/internal/testing/testenv"
)

// A mode is a way to start three ranks of "yonder run".
type mode struct {
	name     string
	mpirun   string
	twoHosts bool
}

var (
	goroutines      = mode{name: "goroutines"}
	launched        = mode{name: "launch"}
	openMPI         = mode{"openmpi", mpiruns[0], false}
	mpich           = mode{"mpich", mpiruns[1], false}
	openMPITwoHosts = mode{"openmpi on two hosts", mpiruns[0], true}
	mpichTwoHosts   = mode{"mpich on two hosts", mpiruns[1], true}
)

var buildCommand = sync.OnceValues(func() ([]byte, error) {
	return exec.Command("go", "build", "-ldflags=-s -w", "-o", scratch, "../../../cmd/yonder").CombinedOutput()
})

func needCommand(t *testing.T) string {
	t.Helper()
	if testing.Short() {
		t.Skip("it builds the command")
	}
	if output, err := buildCommand(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return realPath(t, filepath.Join(scratch, "yonder"))
}

// realPath returns a name as /proc shows it.
func realPath(t *testing.T, path string) string {
	t.Helper()
	path, err := filepath.Abs(path)
	must(t, err)
	path, err = filepath.EvalSymlinks(path)
	must(t, err)
	return path
}

// words returns the command line that runs the heat example with these arguments.
func (m mode) words(t *testing.T, arguments string) []string {
	t.Helper()
	yonder := needCommand(t)
	run := append([]string{yonder, "run", realPath(t, "../../../examples/heat/heat.go"), "Burners", "k=0.2"}, strings.Fields(arguments)...)
	switch m {
	case goroutines:
		return append(run, "-n", "3")
	case launched:
		return append([]string{yonder, "launch", "-n", "3"}, run...)
	}
	needNamespaces(t)
	launcher := []string{testenv.Program(t, m.mpirun), "-n", "3"}
	if m.twoHosts {
		launcher = []string{realPath(t, "../../../scripts/two-hosts"), launcher[0], "2,1"}
	} else if m == openMPI {
		launcher = append(launcher, "--allow-run-as-root", "--oversubscribe", "--bind-to", "none")
	}
	return append(launcher, run...)
}

// A job's processes are those that work in its directory, which is its alone.
type job struct {
	t         *testing.T
	cmd       *exec.Cmd
	dir       string
	temporary string // its TMPDIR, and its /dev/shm where namespaces are allowed
	log       string
	exited    chan struct{}
}

const isolate = `ip link set lo up && mount --bind "$TMPDIR" /dev/shm && exec "$@"`

// start runs a job as a shell would, in a process group of its own.
func (m mode) start(t *testing.T, dir, arguments string) *job {
	t.Helper()
	words := m.words(t, arguments)
	if mayMakeNamespaces() {
		words = append([]string{"unshare", "--net", "--mount", "sh", "-c", isolate, "sh"}, words...)
	}
	temporary, err := os.MkdirTemp(scratch, "") //nolint:usetesting // a test's own is too long a path for sockets
	must(t, err)
	j := &job{t, exec.Command(words[0], words[1:]...), realPath(t, dir), temporary, temporary + ".log", make(chan struct{})}
	log, err := os.Create(j.log)
	must(t, err)
	defer log.Close()
	j.cmd.Dir, j.cmd.Stdout, j.cmd.Stderr = dir, log, log
	j.cmd.Env = append(j.cmd.Environ(), "TMPDIR="+temporary)
	j.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	must(t, j.cmd.Start())
	go func() {
		_ = j.cmd.Wait() // ProcessState says how it ended
		close(j.exited)
	}()
	t.Cleanup(func() {
		for _, pid := range j.processes() {
			_ = syscall.Kill(pid, syscall.SIGKILL) // it may just have ended
		}
	})
	return j
}

func procLink(pid int, name string) string {
	target, _ := os.Readlink(fmt.Sprintf("/proc/%d/%s", pid, name)) // a process that has ended has none
	return target
}

func (j *job) processes() (pids []int) {
	entries, err := os.ReadDir("/proc")
	must(j.t, err)
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil && procLink(pid, "cwd") == j.dir {
			pids = append(pids, pid)
		}
	}
	return pids
}

// writing reports whether the job has a file open in its directory, with something in it.
func (j *job) writing() bool {
	return slices.ContainsFunc(j.processes(), func(pid int) bool {
		descriptors, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid)) // it may just have ended
		return slices.ContainsFunc(descriptors, func(d fs.DirEntry) bool {
			if !strings.HasPrefix(procLink(pid, "fd/"+d.Name()), j.dir+"/") {
				return false
			}
			info, err := os.Stat(fmt.Sprintf("/proc/%d/fd/%s", pid, d.Name()))
			return err == nil && info.Mode().IsRegular() && info.Size() > 0
		})
	})
}

func (j *job) ended() bool {
	select {
	case <-j.exited:
		return len(j.processes()) == 0
	default:
		return false
	}
}

// await returns once the condition holds, or the job's last process has ended.
func (j *job) await(condition func() bool) {
	j.t.Helper()
	for start := time.Now(); !condition() && !j.ended(); time.Sleep(2 * time.Millisecond) {
		if time.Since(start) > patience {
			var programs []string
			for _, pid := range j.processes() {
				programs = append(programs, filepath.Base(procLink(pid, "exe")))
			}
			j.t.Fatalf("%v hang, after\n%s\nfrom %v", programs, j.output(), j.cmd)
		}
	}
}

// wait returns the launcher's status, which is -1 if a signal ended it.
func (j *job) wait() (status int) {
	j.t.Helper()
	j.await(func() bool { return false })
	return j.cmd.ProcessState.ExitCode()
}

func (j *job) succeed() {
	j.t.Helper()
	if status := j.wait(); status != 0 {
		j.t.Fatalf("%v gave status %d and\n%s", j.cmd, status, j.output())
	}
}

func (j *job) output() string {
	text, err := os.ReadFile(j.log)
	must(j.t, err)
	return string(text)
}

// failOnce checks that the job fails with one message, which holds want. MPI's launchers add their own.
func (j *job) failOnce(m mode, want string) {
	j.t.Helper()
	status, output := j.wait(), j.output()
	messages := slices.DeleteFunc(slices.Collect(strings.Lines(output)), func(line string) bool {
		// A trace is saved after the job, when the results are out and the launcher sees only a status.
		afterJob := strings.HasPrefix(line, "energy = ") || line == "yonder: rank 0 exited with status 1\n"
		return afterJob && strings.Contains(output, "the trace") || m.mpirun != "" && !strings.HasPrefix(line, "yonder:")
	})
	// Once it has passed on an interrupt, MPICH's launcher may lose the ranks' status.
	lost := strings.Contains(output, "Sending Ctrl-C")
	if status == 0 && !lost || m.mpirun == "" && status != 1 || len(messages) != 1 || !strings.Contains(messages[0], want) {
		j.t.Errorf("got status %d and\n%s\nwant a failure and one message with %q", status, output, want)
	}
}

// files are the contents of a directory and those below it, by relative name.
type files map[string][]byte

func readFiles(t *testing.T, dir string) files {
	t.Helper()
	all := files{}
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			all[name], err = os.ReadFile(filepath.Join(dir, name))
		}
		return err
	}))
	return all
}

var oldContent = []byte("an earlier run's output")

func writeOld(t *testing.T, dir string, names ...string) {
	t.Helper()
	for _, name := range names {
		must(t, os.WriteFile(filepath.Join(dir, name), oldContent, 0o666))
	}
}

func (f files) isOld(name string) bool { return bytes.Equal(f[name], oldContent) }

// besideCheckpoint returns the names that are no part of the checkpoint in "state", which must be complete.
func (f files) besideCheckpoint(t *testing.T) []string {
	t.Helper()
	others := maps.Clone(f)
	if text, ok := f["state/state.json"]; ok {
		var manifest struct{ Steps, Arrays int }
		must(t, json.Unmarshal(text, &manifest))
		delete(others, "state/state.json")
		for i := range manifest.Arrays {
			name := fmt.Sprintf("state/step-%d-array-%d.npy", manifest.Steps, i+1)
			if delete(others, name); f[name] == nil {
				t.Errorf("the checkpoint lacks %s", name)
			}
		}
	}
	return slices.Sorted(maps.Keys(others))
}

// expectOnlyOld checks that the job has left nothing but old files and a checkpoint.
func (j *job) expectOnlyOld(old ...string) {
	j.t.Helper()
	left := readFiles(j.t, j.dir)
	if got := left.besideCheckpoint(j.t); !slices.Equal(got, slices.Sorted(slices.Values(old))) {
		j.t.Errorf("%q are left, want %q", got, old)
	}
	for _, name := range old {
		if !left.isOld(name) {
			j.t.Errorf("%s has changed", name)
		}
	}
}
