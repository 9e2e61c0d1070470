package stencil_test

import (
	"errors"
	"fmt"
	"go/constant"
	"go/token"
	"go/types"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/yonder-hpc/yonder/internal/kernel/driver"
	"github.com/yonder-hpc/yonder/internal/kernel/engines"
	"github.com/yonder-hpc/yonder/internal/kernel/front"
	"github.com/yonder-hpc/yonder/internal/kernel/oracle"
	"github.com/yonder-hpc/yonder/internal/kernel/sched"
	"github.com/yonder-hpc/yonder/internal/testing/kerneltest"
	"github.com/yonder-hpc/yonder/internal/testing/nested"
)

// A sample is one file of an archive in testdata. Its name is a function and its
// arguments: a scalar, or a shape with the range of its random cells, as in
// "img=NxM:0:256". An array left out has the first given shape of its kind.
//
// An array that is given as another's name is that same array.
//
// A line ends in "// serial" if its loop runs on one lane, in "// exact" if its
// loop sums exactly, and in "// refused: TEXT" if the kernel is refused there.
// A kernel with no serial loop runs in vectors, unless it has a "// scalar".
type sample struct {
	name   string
	source []byte
	given  []string
}

// sizes are what capital letters stand for in arguments: extents in one, two and
// three dimensions, a short length, and few and many time steps.
var sizes = strings.NewReplacer("L", "301", "N", "37", "M", "53", "P", "9", "Q", "11", "R", "35", "K", "67", "S", "3", "T", "11")

func samples(t testing.TB) (all []sample) {
	paths, _ := filepath.Glob("testdata/*.txtar") // the pattern is well formed
	for _, path := range paths {
		archive, err := txtar.ParseFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, file := range archive.Files {
			fields := strings.Fields(file.Name)
			all = append(all, sample{fields[0], fmt.Appendf(nil, `package k; import "math"; var _ = math.Pi; %s`, file.Data), fields[1:]})
		}
	}
	return all
}

// marked returns the lines that end in a comment starting with word, and the rest of each.
func (s sample) marked(word string) map[int]string {
	marks := map[int]string{}
	for i, line := range strings.Split(string(s.source), "\n") {
		if _, rest, ok := strings.Cut(line, "// "+word); ok {
			marks[i+1] = rest
		}
	}
	return marks
}

func number(text string) float64 {
	result, err := types.Eval(token.NewFileSet(), nil, token.NoPos, text)
	if err != nil {
		panic(err)
	}
	x, _ := constant.Float64Val(result.Value)
	return x
}

// arguments returns a Go value for each leaf of the parameters.
func (s sample) arguments(program *front.Program, sizes *strings.Replacer) (args []any, same map[int]int) {
	same = map[int]int{}
	texts, first := map[string]string{}, map[int]string{}
	params := driver.Leaves(program.Entry.Params, "")
	for _, assignment := range s.given {
		name, text, _ := strings.Cut(assignment, "=")
		texts[name] = sizes.Replace(text)
		for _, leaf := range params {
			if leaf.Name == name && first[leaf.Type.Dims] == "" {
				first[leaf.Type.Dims] = texts[name]
			}
		}
	}
	for i, leaf := range params {
		text, ok := texts[leaf.Name]
		if !ok {
			text = first[leaf.Type.Dims]
		}
		if j := slices.IndexFunc(params, func(other driver.Leaf) bool { return other.Name == text }); j >= 0 {
			args, same[i] = append(args, args[j]), j
			continue
		}
		if leaf.Type.Kind == front.Scalar {
			args = append(args, nested.Of(driver.GoType(leaf.Type), 0, number(text), number(text)))
			continue
		}
		fields := append(strings.Split(text, ":"), "0", "1")
		var shape []int
		for extent := range strings.SplitSeq(fields[0], "x") {
			shape = append(shape, int(number(extent)))
		}
		args = append(args, nested.Of(driver.GoType(leaf.Type), uint64(i), number(fields[1]), number(fields[2]), shape...))
	}
	return args, same
}

func (s sample) load(t *testing.T) (*front.Program, oracle.Job, error) {
	program, err := driver.Load(s.name+".go", s.source, s.name)
	if err != nil {
		return nil, oracle.Job{}, err
	}
	job := oracle.Job{Source: s.source, Function: s.name}
	args, same := s.arguments(program, sizes)
	for _, arg := range args {
		job.Args = append(job.Args, kerneltest.ValueOf(t, arg))
	}
	job.Same = same
	return program, job, nil
}

// sampleSetups returns each engine on one rank, and the best on 2, 3 and 7.
func sampleSetups() []kerneltest.Setup {
	setups := []kerneltest.Setup{
		{Ranks: 2, Options: driver.Options{Threads: 3, Tuning: sched.Tuning{Tile: 5, Room: 6}}},
		{Ranks: 3, Options: driver.Options{Tuning: sched.Tuning{Tile: 7, Room: 3, NoCopies: true}}, Delay: 1},
		{Ranks: 7},
	}
	if testing.Short() {
		return setups[:1]
	}
	for _, engine := range engines.Names() {
		setups = append(setups, kerneltest.Setup{Ranks: 1, Options: driver.Options{Engine: engine}})
	}
	return setups
}

func TestSamplesMatchGo(t *testing.T) {
	var jobs []oracle.Job
	var checks []func(want oracle.Outcome)
	for i, s := range samples(t) {
		if len(s.marked("refused: ")) > 0 || testing.Short() && i%3 != 0 {
			continue
		}
		t.Run(s.name, func(sub *testing.T) {
			program, job, err := s.load(sub)
			if err != nil {
				sub.Fatal(err)
			}
			var outcomes []*kerneltest.Outcome
			for _, setup := range sampleSetups() {
				got, err := kerneltest.Run(sub, program, job, setup)
				if err != nil {
					sub.Fatalf("on %v: %v", setup, err)
				}
				s.checkSpeed(sub, program, &got.Report, setup)
				outcomes = append(outcomes, got)
			}
			job.ExactSums = outcomes[0].ExactSums(program)
			jobs, checks = append(jobs, job), append(checks, func(want oracle.Outcome) {
				for i, got := range outcomes {
					if found := driver.Differences(program.Entry, got.Args, got.Results, want); len(found) > 0 {
						t.Errorf("%s on %v: %s", s.name, sampleSetups()[i], strings.Join(found, "; "))
						return
					}
				}
			})
		})
	}
	want, err := oracle.Run(t.Context(), jobs)
	if err != nil {
		t.Fatal(err)
	}
	for i, check := range checks {
		check(want[i])
	}
}

// checkSpeed checks that just the marked loops ran on one lane, that the marked
// sums alone were exact, and that the largest nest filled vectors.
func (s sample) checkSpeed(t *testing.T, program *front.Program, report *driver.Report, setup kerneltest.Setup) {
	serial, exact := map[int]string{}, map[int]string{}
	for _, note := range report.Notes {
		if line := program.Position(note.Pos).Line; note.Serial {
			serial[line] = note.Text
		} else if note.Sum != nil {
			exact[line] = note.Sum.Var.Name
		}
	}
	for word, got := range map[string]map[int]string{"serial": serial, "exact": exact} {
		if want := s.marked(word); !maps.EqualFunc(got, want, func(_, _ string) bool { return true }) {
			t.Fatalf("the loops that are %s are %v, want those of lines %v", word, got, slices.Sorted(maps.Keys(want)))
		}
	}
	if setup.Ranks > 1 || setup.Engine == "portable" || len(serial)+len(s.marked("scalar")) > 0 {
		return
	}
	for _, nest := range report.Nests {
		if nest.Points >= 30 && strings.Contains(nest.Program, " lanes") {
			return
		}
	}
	t.Fatalf("no nest ran in vectors:\n%s", report.Explain(program))
}

func TestSamplesAreRefused(t *testing.T) {
	for _, s := range samples(t) {
		for line, reason := range s.marked("refused: ") {
			t.Run(s.name, func(t *testing.T) {
				for _, ranks := range []int{1, 3} {
					program, job, err := s.load(t)
					if err == nil {
						_, err = kerneltest.Run(t, program, job, kerneltest.Setup{Ranks: ranks})
					}
					refusal, ok := errors.AsType[*front.Error](err)
					if !ok || refusal.Pos.Line != line || refusal.Pos.Column == 0 || !strings.Contains(refusal.Reason, reason) {
						t.Fatalf("on %d ranks: got %v, want %q at line %d", ranks, err, reason, line)
					}
				}
			})
		}
	}
}
