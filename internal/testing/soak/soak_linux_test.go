package soak

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/internal/core"
	"github.com/yonder-hpc/yonder/internal/launch"
	"github.com/yonder-hpc/yonder/internal/testing/testenv"
	"github.com/yonder-hpc/yonder/internal/transport/delay"
	"github.com/yonder-hpc/yonder/stencil"
)

var (
	duration = flag.Duration("soak", 0, "how long to soak every transport, all at once (default: a few passes)")
	rest     = flag.Duration("rest", 0, "a pause after each pass over the activities, to spare a shared machine")
	role     = flag.String("role", "", "for the test's own use: be a job on this transport")
)

const soakRanks = 3

// TestSoak gives each transport processes of its own, so that each is measured alone.
func TestSoak(t *testing.T) {
	testenv.SkipIfRace(t)
	t.Parallel()
	command := func(role string) []string {
		return []string{os.Args[0], "-role", role, "-seed", fmt.Sprint(*seed), "-soak", duration.String(), "-rest", rest.String()}
	}
	var tests sync.WaitGroup
	soak := func(name string, run func(ctx context.Context, t *testing.T) ([]byte, error)) {
		tests.Go(func() {
			t.Run(name, func(t *testing.T) {
				ctx, cancel := context.WithTimeout(t.Context(), *duration+patience)
				defer cancel()
				output, err := run(ctx, t)
				if t.Logf("seed %d\n%s", *seed, output); err != nil || !strings.Contains(string(output), "rank 0: ") {
					t.Errorf("the job failed: %v", err)
				}
			})
		})
	}
	for _, name := range []string{"goroutines", "delay"} {
		soak(name, func(ctx context.Context, _ *testing.T) ([]byte, error) {
			return exec.CommandContext(ctx, os.Args[0], command(name)[1:]...).CombinedOutput()
		})
	}
	soak("launch", func(ctx context.Context, _ *testing.T) ([]byte, error) {
		var output strings.Builder
		status, err := launch.Job{Ranks: soakRanks, Command: command("launched"), Stdout: &output, Stderr: &output}.Run(ctx)
		if err == nil && status != 0 {
			err = fmt.Errorf("exit status %d", status)
		}
		return []byte(output.String()), err
	})
	for _, mpirun := range mpiruns {
		soak(mpirun, func(ctx context.Context, t *testing.T) ([]byte, error) {
			needNamespaces(t)
			words := append([]string{testenv.Program(t, mpirun), fmt.Sprintf("%d,1", soakRanks-1)}, command("launched")...)
			cmd := exec.CommandContext(ctx, "../../../scripts/two-hosts", words...)
			cmd.WaitDelay = time.Second
			return cmd.CombinedOutput()
		})
	}
	tests.Wait()
}

// playRole is this program's work when TestSoak has started it.
func playRole() error {
	switch *role {
	case "goroutines":
		return yonder.Run(context.Background(), soakRanks, soakRank)
	case "delay":
		return core.Run(context.Background(), delay.OnHosts([]int{0, 0, 1, 1}, *seed), core.Options{},
			func(r *core.Rank) error { return soakRank((*yonder.Rank)(r)) })
	}
	return yonder.Join(context.Background(), soakRank)
}

// A traffic is one rank's progress through the seeded rounds.
type traffic struct {
	rank            *yonder.Rank
	random          *rand.Rand
	lasting         *kit
	kernel          *stencil.Kernel // only one, as a job keeps each that it has called
	rounds, checked int
}

func soakRank(r *yonder.Rank) (err error) {
	t := &traffic{rank: r, random: rand.New(rand.NewPCG(*seed, 0))}
	if t.kernel, err = stencil.Compile("shift.go", []byte(shiftSource), "Shift"); err != nil {
		return err
	}
	t.lasting = newKit(r, t.random)
	// The lasting kit makes a ring for each pair that talks, which is no leak.
	for distance := 1; distance < r.Size(); distance++ {
		if err := t.play(t.lasting, distance); err != nil {
			return err
		}
	}
	samples := make([]usage, 4*(1+min(int(*duration/(4*time.Second)), 9)))
	measures, start := yonder.Launched() || r.ID() == 0, time.Now()
	for i := range samples {
		if err := t.runUntil(start.Add(*duration * time.Duration(i+1) / time.Duration(len(samples)))); err != nil {
			return err
		}
		if measures {
			if samples[i], err = measure(); err != nil {
				return err
			}
		}
		r.Barrier()
	}
	report, err := growth(samples)
	if measures {
		fmt.Printf("rank %d: %v, %d rounds, %d words checked%s\n", r.ID(), time.Since(start).Round(time.Millisecond), t.rounds, t.checked, report)
	}
	r.Barrier()
	return err
}

// runUntil makes passes, at least one, until rank 0's clock reaches the deadline.
func (t *traffic) runUntil(deadline time.Time) error {
	for more := []bool{true}; more[0]; yonder.Broadcast(t.rank, more, 0) {
		fresh := newKit(t.rank, t.random)
		for _, k := range []*kit{t.lasting, fresh} {
			if err := t.play(k, 1+t.random.IntN(t.rank.Size()-1)); err != nil {
				return err
			}
		}
		fresh.free()
		time.Sleep(*rest)
		more[0] = time.Now().Before(deadline)
	}
	return nil
}

// play does every activity, in a random order, between ranks that are a distance apart.
func (t *traffic) play(k *kit, distance int) error {
	r := t.rank
	for _, i := range t.random.Perm(len(activities)) {
		t.rounds++
		err := activities[i].run(round{
			Rank: r, kit: k, kernel: t.kernel, random: t.random, salt: t.random.Uint64(), checked: &t.checked,
			to: (r.ID() + distance) % r.Size(), from: (r.ID() + r.Size() - distance) % r.Size(),
		})
		if err != nil {
			return fmt.Errorf("round %d, of %s: %w", t.rounds, activities[i].name, err)
		}
		r.Barrier()
	}
	return nil
}
