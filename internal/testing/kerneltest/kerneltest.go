// Package kerneltest compares kernels with the Go compiler.
package kerneltest

import (
	"context"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/internal/core"
	"github.com/yonder-hpc/yonder/internal/dist"
	"github.com/yonder-hpc/yonder/internal/elem"
	"github.com/yonder-hpc/yonder/internal/kernel/driver"
	"github.com/yonder-hpc/yonder/internal/kernel/engines"
	"github.com/yonder-hpc/yonder/internal/kernel/eval"
	"github.com/yonder-hpc/yonder/internal/kernel/front"
	"github.com/yonder-hpc/yonder/internal/kernel/oracle"
	"github.com/yonder-hpc/yonder/internal/kernel/sched"
	"github.com/yonder-hpc/yonder/internal/testing/gputest"
	"github.com/yonder-hpc/yonder/internal/testing/ranktest"
)

// A Setup is one way to run a kernel.
type Setup struct {
	driver.Options
	Ranks int
	Split func(shapes [][]int) []int // nil for the default
	Delay uint64                     // if not 0, the seed of the delaying transport
}

func (s Setup) String() string {
	return fmt.Sprintf("%d ranks, %+v, delay seed %d", s.Ranks, s.Options, s.Delay)
}

// An Outcome is what a run left, and how it ran on rank 0.
type Outcome struct {
	Args, Results []oracle.Value
	driver.Report
}

// Run runs a job with Yonder.
func Run(t testing.TB, program *front.Program, job oracle.Job, setup Setup) (*Outcome, error) {
	out := &Outcome{}
	body := func(r *yonder.Rank) error {
		mine, err := RunOn(r, program, job, setup)
		if r.ID() == 0 {
			*out = mine
		}
		return err
	}
	if setup.Delay != 0 {
		return out, ranktest.Try(t, setup.Ranks, setup.Delay, body)
	}
	return out, yonder.Run(context.Background(), setup.Ranks, body)
}

// RunOn is one rank's part of Run, in a job of any kind. Only rank 0 gets the cells of arrays.
func RunOn(r *yonder.Rank, program *front.Program, job oracle.Job, setup Setup) (out Outcome, err error) {
	team, entry := dist.Team{Rank: (*core.Rank)(r)}, program.Entry
	args, err := distribute(team, job, setup)
	if err != nil {
		return out, err
	}
	session, err := driver.Open(program, team, setup.Options)
	if err != nil {
		return out, err
	}
	results, err := session.Call(args, eval.Hooks{}, nil, &out.Report)
	if err != nil {
		return out, err
	}
	out.Args, out.Results = driver.Collect(driver.Leaves(entry.Params, ""), args), driver.Collect(driver.Leaves(entry.Results, ""), results)
	return out, nil
}

func distribute(team dist.Team, job oracle.Job, setup Setup) ([]eval.Value, error) {
	var shapes [][]int
	for i, arg := range job.Args {
		if _, same := job.Same[i]; len(arg.Shape) > 0 && !same {
			shapes = append(shapes, arg.Shape)
		}
	}
	var split []int
	if setup.Split != nil {
		split = setup.Split(shapes)
	}
	layouts, err := driver.Layouts(shapes, split, team)
	if err != nil {
		return nil, err
	}
	values := make([]eval.Value, len(job.Args))
	for i, arg := range job.Args {
		switch first, same := job.Same[i]; {
		case same:
			values[i] = values[first]
		case len(arg.Shape) == 0:
			values[i].Bits = arg.Type.Load(arg.Data)
		default:
			a := dist.New(team, arg.Type, layouts[0])
			if all := dist.SectionOf(a.Whole()); team.ID() == 0 {
				a.Put(all, all.RowMajor(arg.Data, arg.Type.Size()))
			}
			values[i].Array, layouts = a, layouts[1:]
		}
	}
	team.Barrier()
	return values, nil
}

// Job returns the call of a function with plain Go values.
func Job(t testing.TB, filename string, source []byte, function string, args ...any) (*front.Program, oracle.Job) {
	t.Helper()
	program, err := driver.Load(filename, source, function)
	if err != nil {
		t.Fatal(err)
	}
	values, slices, err := driver.Flatten(program.Entry, args)
	if err != nil {
		t.Fatal(err)
	}
	job := oracle.Job{Source: source, Function: function, Args: driver.Collect(driver.Leaves(program.Entry.Params, ""), values)}
	for i, slice := range slices {
		job.Args[i] = ValueOf(t, slice.Interface())
	}
	return program, job
}

// ValueOf returns a scalar or nested slice as the oracle takes it.
func ValueOf(t testing.TB, x any) oracle.Value {
	v := reflect.ValueOf(x)
	if scalar := elem.OfKind(v.Kind()); scalar != elem.Invalid {
		data := make([]byte, scalar.Size())
		scalar.Store(data, scalar.Bits(v))
		return oracle.Value{Type: scalar, Data: data}
	}
	rows, err := driver.RowsOf(v)
	if err != nil {
		t.Fatal(err)
	}
	return oracle.Value{Type: rows.Type, Shape: rows.Shape, Data: rows.Packed()}
}

// Setups returns every engine on 1, 2, 3 and 7 ranks, and then runs that take
// the paths of large problems: tiles, threads, deep ghosts and buffers. Short
// tests get only the last few.
func Setups() (setups []Setup) {
	for _, engine := range engines.Names() {
		for _, ranks := range []int{1, 2, 3, 7} {
			if !testing.Short() {
				setups = append(setups, Setup{Options: driver.Options{Engine: engine}, Ranks: ranks})
			}
		}
	}
	return append(setups,
		Setup{Options: driver.Options{Threads: 3, Tuning: sched.Tuning{Tile: 5, Room: 6}}, Ranks: 2},
		Setup{Options: driver.Options{Tuning: sched.Tuning{Tile: 7, Room: 3, NoCopies: true}}, Ranks: 3, Delay: 1},
	)
}

// Check compares a function of a file with what the Go compiler makes of it, in
// every setup, and fails if any of its loops runs on a single lane. The arguments
// are plain Go values, and are not changed.
func Check(t *testing.T, file, function string, args ...any) {
	t.Helper()
	source, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	program, job := Job(t, file, source, function, args...)
	if gputest.Chosen() != "" {
		if err := CompareOnDevice(t, program, job, append(DeviceSetups(t, 0), DeviceSetups(t, 5)...)); err != nil {
			t.Fatalf("%s on %v", function, err)
		}
		return
	}
	var want []oracle.Outcome
	for _, setup := range Setups() {
		got, err := Run(t, program, job, setup)
		if err != nil {
			t.Fatalf("%s on %v: %v", function, setup, err)
		}
		if want == nil {
			job.ExactSums = got.ExactSums(program)
			if want, err = oracle.Run(t.Context(), []oracle.Job{job}); err != nil {
				t.Fatal(err)
			}
		}
		if found := driver.Differences(program.Entry, got.Args, got.Results, want[0]); len(found) > 0 {
			t.Fatalf("%s on %v differs from Go:\n%s", function, setup, strings.Join(found, "\n"))
		}
		for _, note := range got.Notes {
			if note.Serial {
				t.Fatalf("%s: runs on one lane, because %s", program.Position(note.Pos), note.Text)
			}
		}
	}
}
