package launch_test

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/yonder-hpc/yonder"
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

// idle prints the percentage of a core that rank 1's process uses while it waits.
func idle(r *yonder.Rank) error {
	const wait = 2 * time.Second
	var before, after syscall.Rusage
	r.Barrier()
	err := syscall.Getrusage(syscall.RUSAGE_SELF, &before)
	if r.ID() == 0 {
		time.Sleep(wait)
	}
	r.Barrier()
	if err = errors.Join(err, syscall.Getrusage(syscall.RUSAGE_SELF, &after)); r.ID() == 1 {
		used := after.Utime.Nano() + after.Stime.Nano() - before.Utime.Nano() - before.Stime.Nano()
		fmt.Println(100 * float64(used) / float64(wait))
	}
	return err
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
