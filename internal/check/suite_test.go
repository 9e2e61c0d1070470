package check_test

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/internal/race"
	"github.com/yonder-hpc/yonder/yondertest"
)

var runs = flag.Int("runs", 1, "how many times to judge each program")

// A pair is two programs: one with a race, and the same one mended. A report of
// the race must name each of the function's lines that end in "// clash".
type pair struct {
	ranks int
	body  func(r *yonder.Rank, racy bool)
}

var pairs = slices.Concat(regionPairs, orderPairs, queuePairs, workerPairs, arrayPairs)

func (p pair) function() *runtime.Func { return runtime.FuncForPC(reflect.ValueOf(p.body).Pointer()) }
func (p pair) name() string            { return strings.TrimPrefix(filepath.Ext(p.function().Name()), ".") }

func (p pair) program(racy bool) func(*yonder.Rank) error {
	return func(r *yonder.Rank) error {
		p.body(r, racy)
		return nil
	}
}

// clashes returns the marked lines, as a report writes them.
func (p pair) clashes(t *testing.T) (places []string) {
	file, first := p.function().FileLine(p.function().Entry())
	source, err := os.ReadFile(filepath.Base(file))
	if err != nil {
		t.Fatal(err)
	}
	lines := strings.Split(string(source), "\n")
	for i := first; lines[i] != "}"; i++ {
		if strings.HasSuffix(lines[i], "// clash") {
			places = append(places, fmt.Sprintf("/%s:%d ", filepath.Base(file), i+1))
		}
	}
	if len(places) == 0 {
		t.Fatal("no line is marked")
	}
	return places
}

const programVariable = "YONDER_TEST_PROGRAM"

// A race fails the test binary that it is in, so each program gets a process.
func TestMain(m *testing.M) {
	name, verdict, ok := strings.Cut(os.Getenv(programVariable), "/")
	if !ok {
		os.Exit(m.Run())
	}
	p := pairs[slices.IndexFunc(pairs, func(p pair) bool { return p.name() == name })]
	os.Setenv("YONDER_RANKS", fmt.Sprint(p.ranks))
	yonder.Main(p.program(verdict == "racy"))
}

func reportsOf(t *testing.T, program string, settings ...string) (reports []string) {
	child := exec.CommandContext(t.Context(), os.Args[0])
	child.Env = append(append(os.Environ(), programVariable+"="+program, "GORACE=atexit_sleep_ms=0 exitcode=0", "YONDER_CHECK="), settings...)
	output, err := child.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return strings.Split(string(output), "WARNING: DATA RACE")[1:]
}

func needRace(t *testing.T) {
	if !race.Enabled {
		t.Skip("this test needs -race")
	}
}

func TestVerdicts(t *testing.T) {
	needRace(t)
	for _, p := range pairs {
		t.Run(p.name()+"/racy", func(t *testing.T) {
			t.Parallel()
			places := p.clashes(t)
			namesAll := func(report string) bool {
				return !slices.ContainsFunc(places, func(place string) bool { return !strings.Contains(report, place) })
			}
			for run := range *runs {
				if reports := reportsOf(t, p.name()+"/racy"); !slices.ContainsFunc(reports, namesAll) {
					t.Fatalf("run %d: none of %d reports names %q\n%s", run, len(reports), places, strings.Join(reports, ""))
				}
			}
		})
		t.Run(p.name()+"/clean", func(t *testing.T) {
			t.Parallel()
			for run := range *runs {
				if reports := reportsOf(t, p.name()+"/clean"); len(reports) > 0 {
					t.Fatalf("run %d: %s", run, reports[0])
				}
			}
		})
	}
}

func TestTheCheckerCanBeTurnedOff(t *testing.T) {
	needRace(t)
	if reports := reportsOf(t, "sourceReusedBeforeTheWait/racy", "YONDER_CHECK=off"); len(reports) > 0 {
		t.Error(reports[0])
	}
	t.Setenv("YONDER_CHECK", "maybe")
	if err := yonder.Run(t.Context(), 1, nil); err == nil || !strings.Contains(err.Error(), `YONDER_CHECK is "maybe"`) {
		t.Errorf("the error is %v", err)
	}
}

// The delaying transport is a second opinion on the verdicts: what the checker
// passes must see the right values however transfers are held back.
func TestCleanProgramsSurviveDelays(t *testing.T) {
	for _, p := range pairs {
		t.Run(p.name(), func(t *testing.T) {
			t.Parallel()
			yondertest.Options{Ranks: []int{p.ranks}, Seeds: 2}.Run(t, p.program(false))
		})
	}
}

// see uses a value, which a clean program is sure of.
//
//go:noinline
func see[T comparable](racy bool, got, want T) {
	if !racy && got != want {
		panic(fmt.Sprintf("saw %v, want %v", got, want))
	}
}

// dawdle makes a racy program work, by luck.
func dawdle() { time.Sleep(10 * time.Millisecond) }

func must(err error) {
	if err != nil {
		panic(err)
	}
}

// ints returns values on the heap. The detector's own instrumentation passes
// over variables that stay on a stack.
//
//go:noinline
func ints(values ...int) []int { return slices.Clone(values) }
