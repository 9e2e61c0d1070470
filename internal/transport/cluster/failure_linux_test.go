package cluster_test

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/internal/testing/conformance"
)

// reports runs a job that must fail, and returns what its ranks, but not its launcher, said.
func (l launcher) reports(t *testing.T, ranks string, words ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "stderr")
	l.expect(t, false, "", ranks, append([]string{"sh", "-c", `exec env "$@" 2>>"$0"`, path}, words...)...)
	said, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(said)
}

func TestFailuresAreReportedOnceAsOnOneHost(t *testing.T) {
	eachLauncher(t, func(t *testing.T, l launcher) {
		eachCase(t, conformance.Reports, func(t *testing.T, program, want string) {
			if got := l.reports(t, "1,2", self, program); !regexp.MustCompile(want).MatchString(got) {
				t.Errorf("got\n%s\nwant %s", got, want)
			}
		})
	})
}

// A launcher may end the job before any rank notices, so only the status is certain.
func TestADeadRankFailsTheJob(t *testing.T) {
	t.Parallel()
	eachLauncher(t, func(t *testing.T, l launcher) {
		eachCase(t, map[string]string{"exit": "2,1", "kill": "1,2"}, func(t *testing.T, program, ranks string) {
			l.expect(t, false, "", ranks, self, program)
		})
	})
}

// cutLink cuts off the last rank's host. Rank 0 then needs it for a get, or only waits.
func cutLink(r *yonder.Rank) error {
	a, never := yonder.Alloc[int](r, 1), yonder.NewSignal(r)
	last := r.Size() - 1
	if r.ID() == last {
		if err := exec.Command("ip", "link", "set", "wire", "down").Run(); err != nil {
			return err
		}
	}
	for r.ID() == 0 && os.Args[2] == "get" {
		a.Get(make([]int, 1), last, 0)
	}
	never.Wait(1)
	return nil
}

func TestACutLinkIsAStallThatNamesThePeer(t *testing.T) {
	t.Parallel()
	eachLauncher(t, func(t *testing.T, l launcher) {
		eachCase(t, map[string]bool{"get": true, "wait": true}, func(t *testing.T, use string, _ bool) {
			// A launcher may wait for ever to hear from the other host, so the test ends the job.
			l.awaitLine(t, `^yonder: stall: rank [01] on host east has had no answer for 3s from rank [23] on host west`,
				"2", "YONDER_STALL_TIMEOUT=3s", self, "cut", use)
		})
	})
}

// BenchmarkFailure times whole jobs that fail, from making the hosts to the launcher's exit.
func BenchmarkFailure(b *testing.B) {
	for _, l := range launchers(b) {
		for _, program := range append(slices.Sorted(maps.Keys(conformance.Reports)), "exit", "kill") {
			b.Run(l.String()+"/"+program, func(b *testing.B) {
				for b.Loop() {
					l.expect(b, false, "", "1,2", self, program)
				}
			})
		}
	}
}

func BenchmarkIdleRank(b *testing.B) {
	for _, l := range launchers(b) {
		b.Run(l.String(), func(b *testing.B) {
			total := 0.0
			for b.Loop() {
				percent, err := strconv.ParseFloat(strings.TrimSpace(l.expect(b, true, "", "1", self, "idle")), 64)
				if err != nil {
					b.Fatal(err)
				}
				total += percent
			}
			b.ReportMetric(total/float64(b.N), "%core")
		})
	}
}
