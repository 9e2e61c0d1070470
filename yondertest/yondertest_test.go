package yondertest_test

import (
	"errors"
	"fmt"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/dma"
	"github.com/yonder-hpc/yonder/internal/race"
	"github.com/yonder-hpc/yonder/yondertest"
)

// A recorder keeps the message that would have ended a test.
type recorder struct {
	testing.TB
	message string
}

func (r *recorder) Fatal(args ...any) { r.Fatalf("%s", fmt.Sprint(args...)) }
func (r *recorder) Fatalf(format string, args ...any) {
	r.message = fmt.Sprintf(format, args...)
	runtime.Goexit()
}

func failure(t *testing.T, options yondertest.Options, body func(*yonder.Rank) error) string {
	r := &recorder{TB: t}
	var done sync.WaitGroup
	done.Go(func() { options.Run(r, body) })
	done.Wait()
	return r.message
}

func TestRunsEachSizePlainlyAndDelayed(t *testing.T) {
	var jobs []string
	yondertest.Run(t, func(r *yonder.Rank) error {
		if _, direct := yonder.Alloc[int](r, 1).Direct(r.Size() - 1); r.ID() == 0 && r.Size() > 1 {
			jobs = append(jobs, fmt.Sprint(r.Size(), direct))
		}
		return nil
	})
	if want := []string{"2 true", "2 false", "3 true", "3 false", "5 true", "5 false"}; len(jobs) != 12 || !slices.Equal(slices.Compact(jobs), want) {
		t.Errorf("the jobs were %q", jobs)
	}
}

func TestAFailureNamesASeedThatRepeatsIt(t *testing.T) {
	if race.Enabled {
		t.Skip("the program has a race")
	}
	missingWait := func(r *yonder.Rank) error {
		q, got := dma.NewQueue(r, dma.Options{}), []int{0}
		dma.Copy(q, dma.Slice(got), dma.Slice([]int{1}), 0)
		if got[0] != 1 {
			return errors.New("stale")
		}
		return nil
	}
	message := failure(t, yondertest.Options{}, missingWait)
	found := regexp.MustCompile(`^on 1 delayed ranks, YONDER_SEED=(\d+): rank 0: stale$`).FindStringSubmatch(message)
	if found == nil {
		t.Fatalf("the message is %q", message)
	}
	t.Setenv("YONDER_SEED", found[1])
	if again := failure(t, yondertest.Options{Seeds: 1}, missingWait); again != message {
		t.Errorf("the message is then %q, not %q", again, message)
	}
}

func TestPutsAndAccumulationsAreHeldBack(t *testing.T) {
	if race.Enabled {
		t.Skip("the program has a race")
	}
	for name, write := range map[string]func(a *yonder.Region[int], peer, offset int, src []int){
		"Put": (*yonder.Region[int]).Put, "Accumulate": yonder.Accumulate[int],
	} {
		missingFlush := func(r *yonder.Rank) error {
			a := yonder.Alloc[int](r, 1)
			write(a, (r.ID()+1)%r.Size(), 0, []int{1})
			if yonder.AllReduce(r, []int{1}, yonder.Sum); yonder.Load(a, r.ID(), 0) != 1 {
				return errors.New("stale")
			}
			return nil
		}
		if message := failure(t, yondertest.Options{Ranks: []int{5}, Seeds: 200}, missingFlush); !strings.Contains(message, "stale") {
			t.Errorf("%s: the message is %q", name, message)
		}
	}
}

func TestBadOptionsAreRefused(t *testing.T) {
	nothing := func(*yonder.Rank) error { return nil }
	says := func(message, want string) {
		if !strings.Contains(message, want) {
			t.Errorf("the message %q does not say %q", message, want)
		}
	}
	says(failure(t, yondertest.Options{Ranks: []int{0}}, nothing), "not 0")
	says(failure(t, yondertest.Options{Seeds: -1}, nothing), "Seeds is -1")
	t.Setenv("YONDER_SEED", "lucky")
	says(failure(t, yondertest.Options{}, nothing), `YONDER_SEED is "lucky"`)
}
