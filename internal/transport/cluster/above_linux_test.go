package cluster_test

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/dma"
	"github.com/yonder-hpc/yonder/grid"
	"github.com/yonder-hpc/yonder/internal/kernel/driver"
	"github.com/yonder-hpc/yonder/internal/kernel/engines"
	"github.com/yonder-hpc/yonder/internal/kernel/oracle"
	"github.com/yonder-hpc/yonder/internal/kernel/sched"
	"github.com/yonder-hpc/yonder/internal/testing/dmatest"
	"github.com/yonder-hpc/yonder/internal/testing/kerneltest"
	"github.com/yonder-hpc/yonder/internal/testing/randkernel"
)

var kernelCount = flag.Int("kernels", 60, "how many random kernels to compare under each launcher")

func queuesArraysAndFiles(r *yonder.Rank) error {
	return errors.Join(queues(r), arraysAndFiles(r, os.Args[2]))
}

// queues puts a reversed column on the opposite rank, and then copies it on to a third.
func queues(r *yonder.Rank) error {
	const n = 20_000
	far, next := (r.ID()+r.Size()/2)%r.Size(), (r.ID()+1)%r.Size()
	first, second, arrived := yonder.Alloc[int](r, n), yonder.Alloc[int](r, n), yonder.NewSignal(r)
	q := dma.NewQueue(r, dma.Options{})
	column := dma.Slice(dmatest.Ramp(3*n, r.ID())).Strided(3*(n-1), dma.Axis{Count: n, Stride: -3})
	q.Start(dma.Must(dma.NewCopy(dma.Remote(first, far), column)), 0)
	q.StartFenced(dma.Must(dma.Must(dma.NewCopy(dma.Remote(second, next), dma.Remote(first, far))).Signal(nil, arrived)), 0)
	arrived.Wait(1)
	want := make([]int, n)
	for i := range want {
		want[i] = 3*(n-1-i) + (r.ID()+r.Size()-1)%r.Size()
	}
	return errors.Join(q.Wait(0), dmatest.Same("the column", second.Local(), want))
}

func arraysAndFiles(r *yonder.Rank, path string) error {
	const rows, columns = 301, 257
	a := grid.Distribute[int32](r, grid.Block(rows, 2), grid.Block(columns, r.Size()/2))
	a.Fill(func(index []int) int32 { return int32(index[0]*columns + index[1]) })
	grid.NewHalo(grid.Ghosts{Width: 2, Periodic: []bool{true, true}}, a).Exchange()
	top, bottom := a.Bounds(0)
	left, right := a.Bounds(1)
	for i := top - 2; i < bottom+2; i++ {
		for j := left - 2; j < right+2; j++ {
			if got := *a.At(i, j); got != int32((i+rows)%rows*columns+(j+columns)%columns) {
				return fmt.Errorf("the cell or ghost at %d, %d is %d", i, j, got)
			}
		}
	}
	turned := grid.New[int32](r, columns, rows)
	grid.Transpose(turned, a)
	if err := turned.Save(path); err != nil {
		return err
	}
	loaded, err := grid.Load[int32](r, path)
	if err != nil {
		return err
	}
	want := make([]int32, rows*columns)
	for i := range want {
		want[i] = int32(i%rows*columns + i/rows)
	}
	return dmatest.Same("the saved transpose", loaded.AllGather(), want)
}

func TestQueuesArraysAndFiles(t *testing.T) {
	eachLauncher(t, func(t *testing.T, l launcher) { l.succeed(t, "2", self, "above", filepath.Join(t.TempDir(), "a.npy")) })
}

// randomKernels compares a range of them with the Go compiler.
func randomKernels(r *yonder.Rank) error {
	first, firstErr := strconv.Atoi(os.Args[2])
	count, countErr := strconv.Atoi(os.Args[3])
	if err := errors.Join(firstErr, countErr); err != nil {
		return err
	}
	var jobs []oracle.Job
	for seed := first; seed < first+count; seed++ {
		jobs = append(jobs, randkernel.Generate(uint64(seed)))
	}
	var want []oracle.Outcome
	if r.ID() == 0 {
		var err error
		if want, err = oracle.Run(r.Context(), jobs); err != nil {
			return err
		}
	}
	for i, job := range jobs {
		program, err := driver.Load("kernel.go", job.Source, job.Function)
		if err != nil {
			return err
		}
		options := driver.Options{Engine: engines.Names()[i%len(engines.Names())], Tuning: sched.Tuning{Room: i % 7, NoCopies: i%4 == 0}}
		got, err := kerneltest.RunOn(r, program, job, kerneltest.Setup{Options: options})
		if err == nil && r.ID() == 0 {
			if found := driver.Differences(program.Entry, got.Args, got.Results, want[i]); len(found) > 0 {
				err = errors.New(strings.Join(found, "; "))
			}
		}
		if err != nil {
			return fmt.Errorf("seed %d with %+v: %w", first+i, options, err)
		}
	}
	return nil
}

func TestRandomKernelsMatchGo(t *testing.T) {
	count := *kernelCount
	if testing.Short() {
		count = min(count, 6)
	}
	eachLauncher(t, func(t *testing.T, l launcher) {
		first := 1 + count*slices.IndexFunc(launchers(t), func(other launcher) bool { return slices.Equal(l, other) })
		l.succeed(t, "2", self, "kernels", strconv.Itoa(first), strconv.Itoa(count))
	})
}

// The command on 64 ranks prints and saves what it does on one.
func TestRunOn64Ranks(t *testing.T) {
	command := needCommand(t)
	heat := func(saved string) []string {
		return []string{command, "run", "../../../examples/heat/heat.go", "Heat", "u=../../../examples/heat/plate.npy", "k=0.2", "steps=20", "-o", "out=" + saved}
	}
	alone := filepath.Join(t.TempDir(), "alone.npy")
	printed := launchers(t)[0].expect(t, true, `^energy = \S+\n$`, "1,0", heat(alone)...)
	for _, l := range launchers(t) {
		saved := filepath.Join(t.TempDir(), "together.npy")
		if got := l.expect(t, true, "", "32", heat(saved)...); got != printed {
			t.Errorf("%v printed %q, want %q", l, got, printed)
		}
		got, gotErr := os.ReadFile(saved)
		want, wantErr := os.ReadFile(alone)
		if err := errors.Join(gotErr, wantErr, dmatest.Same("the saved file", got, want)); err != nil {
			t.Errorf("%v: %v", l, err)
		}
	}
}
