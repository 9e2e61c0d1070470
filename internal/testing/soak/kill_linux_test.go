package soak

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

var kills = flag.Int("kills", 4, "how many jobs to kill; of each 10, the last 4 run under mpirun")

var killModes = []mode{launched, goroutines, launched, goroutines, launched, launched, openMPI, mpich, openMPITwoHosts, mpichTwoHosts}

const (
	saving = "u=300x400 --snapshot u=u.npy --snapshot u=film.gif --checkpoint state --trace trace.json " +
		"-o out=out.npy -o out=out.png -o out=out.vti -o out=out.vtk "
	// The brief job writes for most of its life. The endless one shows that it is the kill that ends a job.
	brief, endless = saving + "steps=6 --every 2", saving + "steps=1e12 --every 1000000000000"
)

var replaceable = []string{"out.npy", "out.png", "out.vti", "out.vtk", "film.gif", "u-000004.npy", "trace.json"}

// A killer kills jobs of one mode, and keeps a tally.
type killer struct {
	mode
	random           *rand.Rand
	whole            files         // every file that the brief job ever puts in place
	startup, writing time.Duration // of a brief job that is left alone

	kills, whileWriting, ofLauncher, hiddenFiles, filesOfMPI int
	slowest                                                  time.Duration
}

func TestKill(t *testing.T) {
	t.Parallel()
	whole := files{}
	for steps := 2; steps <= 6; steps += 2 {
		dir := t.TempDir()
		goroutines.start(t, dir, fmt.Sprintf("%s --every 2 steps=%d", saving, steps)).succeed()
		maps.Copy(whole, readFiles(t, dir))
	}
	counts := map[mode]int{}
	for i := range *kills {
		counts[killModes[i%len(killModes)]]++
	}
	for m, count := range counts {
		t.Run(m.name, func(t *testing.T) {
			t.Parallel()
			k := &killer{mode: m, whole: whole, random: rand.New(rand.NewPCG(*seed, uint64(slices.Index(killModes, m))))}
			k.timeJob(t)
			for k.kills < count && !t.Failed() {
				k.killJob(t)
			}
			t.Logf("%d kills, %d while writing, %d of the first process; slowest ending %v; %d hidden files and %d files of MPI's left",
				k.kills, k.whileWriting, k.ofLauncher, k.slowest.Round(time.Millisecond), k.hiddenFiles, k.filesOfMPI)
		})
	}
}

func TestRanksEndWithMPICHsProxy(t *testing.T) {
	t.Parallel()
	j := mpich.start(t, t.TempDir(), "u=100x100 steps=1e12 --every 2000 --checkpoint state")
	j.await(j.hasCheckpoint)
	processes := j.processes()
	proxy := slices.IndexFunc(processes, func(pid int) bool { return strings.HasSuffix(procLink(pid, "exe"), "_proxy") })
	if proxy < 0 {
		t.Fatalf("the job has no proxy, and said\n%s", j.output())
	}
	must(t, syscall.Kill(processes[proxy], syscall.SIGKILL))
	if status := j.wait(); status == 0 {
		t.Errorf("the job gave status 0 and\n%s", j.output())
	}
}

func (k *killer) timeJob(t *testing.T) {
	j, start := k.start(t, t.TempDir(), brief), time.Now()
	j.await(j.writing)
	k.startup = time.Since(start)
	j.succeed()
	k.writing = time.Since(start) - k.startup
}

// killJob counts no kill if the job ends first.
func (k *killer) killJob(t *testing.T) {
	dir := t.TempDir()
	old := slices.DeleteFunc(slices.Clone(replaceable), func(string) bool { return k.random.IntN(2) == 0 })
	writeOld(t, dir, old...)
	arguments, span, aimed := brief, k.startup+k.writing, k.random.IntN(3) > 0
	if !aimed && k.random.IntN(3) > 0 {
		arguments = endless
	}
	j := k.start(t, dir, arguments)
	if aimed {
		j.await(j.writing)
		span = k.writing
	}
	moment := time.Now().Add(time.Duration(k.random.Float64() * float64(span)))
	j.await(func() bool { return time.Now().After(moment) })
	if j.ended() { // the machine is less busy than when the job was timed
		k.startup, k.writing = k.startup*3/4, k.writing*3/4
	}
	var victims []int
	j.await(func() bool {
		victims = k.victims(j)
		return len(victims) > 0
	})
	if len(victims) == 0 {
		return
	}
	victim, writing := victims[k.random.IntN(len(victims))], false
	program := filepath.Base(procLink(victim, "exe"))
	j.await(func() bool {
		writing = j.writing()
		return writing || !aimed
	})
	if procLink(victim, "cwd") != j.dir || syscall.Kill(victim, syscall.SIGKILL) != nil {
		return
	}
	killed := time.Now()
	status := j.wait()
	ending := time.Since(killed)
	if k.slowest = max(k.slowest, ending); ending > 5*time.Second {
		t.Logf("the job took %v to end without %s, and said\n%s", ending, program, j.output())
	}
	left := readFiles(t, dir)
	if status == 0 && (left["out.npy"] == nil || left.isOld("out.npy")) {
		t.Errorf("the job gave status 0 without its output, and\n%s", j.output())
	}
	k.inspect(j, left, old)
	if status == 0 {
		return
	}
	if k.kills++; writing {
		k.whileWriting++
	}
	if victim == j.cmd.Process.Pid {
		k.ofLauncher++
	}
}

// victims leaves out the script that makes two hosts, whose death would take everything with it.
func (k *killer) victims(j *job) []int {
	return slices.DeleteFunc(j.processes(), func(pid int) bool {
		program := filepath.Base(procLink(pid, "exe"))
		ofMPI := strings.Contains(program, "mpi") || strings.Contains(program, "hydra") || strings.Contains(program, "rterun")
		return program != "yonder" && (k.twoHosts || !ofMPI)
	})
}

func (k *killer) inspect(j *job, left files, old []string) {
	t := j.t
	for _, name := range old {
		if left[name] == nil {
			t.Errorf("the old %s has gone", name)
		}
	}
	for name, content := range left {
		switch {
		case strings.HasPrefix(filepath.Base(name), ".yonder-"):
			// On one host a file has such a name only when it is whole, and about to replace another.
			same := func(whole []byte) bool { return bytes.Equal(content, whole) }
			if k.hiddenFiles++; !k.twoHosts && !json.Valid(content) && !slices.ContainsFunc(slices.Collect(maps.Values(k.whole)), same) {
				t.Errorf("%s is left, with %d bytes", name, len(content))
			}
		case left.isOld(name):
		case k.whole[name] == nil:
			t.Errorf("%s is left", name)
		case filepath.Ext(name) == ".json" && json.Valid(content):
		case !bytes.Equal(content, k.whole[name]):
			t.Errorf("%s has %d bytes, and is neither old nor whole", name, len(content))
		}
	}
	for name := range readFiles(t, j.temporary) {
		if k.filesOfMPI++; k.mpirun == "" || strings.Contains(name, "yonder") {
			t.Errorf("%s is left among temporary files and shared memory", name)
		}
	}
	if left["state/state.json"] != nil {
		goroutines.start(t, j.dir, "u=300x400 steps=6 --every 2 --checkpoint state --resume -o out=resumed.npy").succeed()
		after := readFiles(t, j.dir)
		if !bytes.Equal(after["resumed.npy"], k.whole["out.npy"]) {
			t.Error("the resumed run gives another result")
		}
		if others := after.besideCheckpoint(t); slices.ContainsFunc(others, func(name string) bool { return filepath.Dir(name) == "state" }) {
			t.Errorf("resuming has not cleared the checkpoint's directory: %q", others)
		}
	}
}
