package soak

import (
	"fmt"
	"os"
	"runtime"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/yonder-hpc/yonder/internal/testing/testenv"
)

// smallDisk returns a directory with room for so many pages. Only the calling
// goroutine and the processes that it starts see it.
func smallDisk(t *testing.T, pages int) string {
	dir := t.TempDir()
	runtime.LockOSThread() // for good, so that the namespace ends with the test
	if unix.Unshare(unix.CLONE_NEWNS) != nil || unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, "") != nil ||
		unix.Mount("small", dir, "tmpfs", 0, fmt.Sprint("nr_blocks=", pages)) != nil {
		testenv.Missing(t, "the right to mount in a namespace of its own")
	}
	t.Cleanup(func() { must(t, unix.Unmount(dir, unix.MNT_DETACH)) })
	return dir
}

func TestFullDisk(t *testing.T) {
	t.Parallel()
	arrayPages := 300*400*8/os.Getpagesize() + 1
	type trial struct {
		name, old, arguments string
		freePages            int
	}
	trials := []trial{
		{"first of two fits", "out.npy", "-o out=out.npy -o out=second.npy", arrayPages * 3 / 2},
		{"second checkpoint", "out.npy", "-o out=out.npy --every 2 --checkpoint state", arrayPages * 7 / 2},
		{"first checkpoint", "out.npy", "-o out=out.npy --every 2 --checkpoint state", arrayPages * 3 / 2},
		{"snapshot", "u-000002.npy", "--every 2 --snapshot u=u.npy", arrayPages / 2},
		{"animation", "film.gif", "--every 2 --snapshot u=film.gif", 0},
		{"trace", "trace.json", "--trace trace.json", 0},
	}
	for format, freePages := range map[string]int{"npy": arrayPages / 2, "vtk": arrayPages / 2, "vti": arrayPages / 2, "png": 0, "gif": 0} {
		trials = append(trials, trial{format, "out." + format, "-o out=out." + format, freePages})
	}
	for m, byDefault := range map[mode]int{goroutines: len(trials), launched: 2, mpichTwoHosts: 1, openMPITwoHosts: 0} {
		for i, trial := range trials {
			if i >= byDefault && !*thorough {
				break
			}
			t.Run(m.name+"/"+trial.name, func(t *testing.T) {
				dir := smallDisk(t, 1+trial.freePages)
				writeOld(t, dir, trial.old)
				j := m.start(t, dir, "u=300x400 steps=6 "+trial.arguments)
				j.failOnce(m, "no space left on device")
				j.expectOnlyOld(trial.old)
				if saved := readFiles(t, dir)["state/state.json"] != nil; saved != (trial.name == "second checkpoint") {
					t.Errorf("a checkpoint is left: %v", saved)
				}
			})
		}
	}
}
