package soak

import (
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
)

// interrupt signals the job's process group, as a terminal does for Ctrl-C.
func (j *job) interrupt() {
	_ = syscall.Kill(-j.cmd.Process.Pid, syscall.SIGINT) // if it has ended, its status shows that
}

func (j *job) hasCheckpoint() bool {
	_, err := os.Stat(filepath.Join(j.dir, "state/state.json"))
	return err == nil
}

func TestInterrupt(t *testing.T) {
	t.Parallel()
	moments := map[string]struct {
		arguments string
		reached   func(*job) bool
	}{
		"computing":            {"u=100x100 steps=1e12 --every 2000 --checkpoint state", func(j *job) bool { return j.hasCheckpoint() && !j.writing() }},
		"writing a checkpoint": {"u=600x600 steps=1e12 --every 1 --checkpoint state", func(j *job) bool { return j.hasCheckpoint() && j.writing() }},
		"writing outputs":      {"u=1500x1500 steps=1", (*job).writing},
	}
	var tests sync.WaitGroup
	for _, m := range []mode{goroutines, launched, openMPI, mpich, openMPITwoHosts, mpichTwoHosts} {
		for name, moment := range moments {
			switch {
			case m.mpirun == openMPI.mpirun && name == "writing outputs":
				continue // Open MPI lets ranks go on for a second, which is enough to finish
			case !*thorough && m.mpirun != "" && (m != mpich || name != "writing a checkpoint"):
				continue
			}
			tests.Go(func() {
				t.Run(m.name+"/"+name, func(t *testing.T) {
					for range 5 {
						dir := t.TempDir()
						writeOld(t, dir, "out.npy", "out.png")
						j := m.start(t, dir, moment.arguments+" -o out=out.npy -o out=out.png")
						j.await(func() bool { return moment.reached(j) })
						j.interrupt()
						j.wait()
						if left := readFiles(t, dir); len(left) == 2 && !left.isOld("out.npy") && !left.isOld("out.png") {
							continue // the job was quicker
						}
						j.failOnce(m, "stopped")
						j.expectOnlyOld("out.npy", "out.png")
						return
					}
					t.Error("every job replaced its outputs")
				})
			})
		}
	}
	tests.Wait()
}
