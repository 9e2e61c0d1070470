package launch_test

import (
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/yonder-hpc/yonder/internal/launch"
)

// BenchmarkFailure times whole jobs that fail, from start to the last exit.
func BenchmarkFailure(b *testing.B) {
	for _, body := range []string{"error", "panic", "return", "kill", "mismatch", "alloc", "deadlock"} {
		b.Run(body, func(b *testing.B) {
			for b.Loop() {
				if status, _ := run(b, launch.Job{Ranks: 3, Command: []string{os.Args[0], body}}); status == 0 {
					b.Fatal("the job succeeded")
				}
			}
		})
	}
}

func BenchmarkIdleRank(b *testing.B) {
	total := 0.0
	for b.Loop() {
		_, out := run(b, launch.Job{Ranks: 2, Command: []string{os.Args[0], "idle"}})
		percent, err := strconv.ParseFloat(strings.TrimSpace(out), 64)
		if err != nil {
			b.Fatal(out)
		}
		total += percent
	}
	b.ReportMetric(total/float64(b.N), "%core")
}
