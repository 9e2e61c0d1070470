package launch_test

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"os/signal"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/internal/launch"
	"github.com/yonder-hpc/yonder/internal/testing/conformance"
)

// bodies, and conformance.Programs, are what this test program does when it is launched.
var bodies = map[string]func(*yonder.Rank) error{
	"free": freeReturnsMemory,
	"lines": func(r *yonder.Rank) error {
		for range 100 {
			fmt.Print(r.ID())
			r.Barrier()
			if _, err := fmt.Print(strings.Repeat("x", 50)); err != nil {
				return err
			}
		}
		return nil
	},
	"term": func(r *yonder.Rank) error {
		ctx, stop := signal.NotifyContext(r.Context(), syscall.SIGTERM)
		defer stop()
		if r.Barrier(); r.ID() == 0 {
			fmt.Println("ready")
		}
		<-ctx.Done()
		return nil
	},
}

func TestMain(m *testing.M) {
	if yonder.Launched() {
		maps.Copy(bodies, conformance.Programs)
		yonder.Main(bodies[os.Args[1]])
	}
	if len(os.Args) > 1 && os.Args[1] == "launcher" {
		status, _ := launch.Job{Ranks: 2, Command: os.Args[2:], Stdout: os.Stdout, Stderr: os.Stderr}.Run(context.Background())
		os.Exit(status)
	}
	// The race detector otherwise holds each process for a second as it exits.
	if err := os.Setenv("GORACE", "atexit_sleep_ms=0"); err != nil {
		panic(err)
	}
	m.Run()
}

// run returns a job's status and output, followed by the launcher's error.
func run(t testing.TB, job launch.Job) (int, string) {
	var out bytes.Buffer
	job.Stdout, job.Stderr = &out, &out
	status, err := job.Run(t.Context())
	if err != nil {
		fmt.Fprintln(&out, err)
	}
	return status, out.String()
}

func succeed(t *testing.T, ranks int, body string) {
	t.Helper()
	if status, out := run(t, launch.Job{Ranks: ranks, Command: []string{os.Args[0], body}}); status != 0 || out != "" {
		t.Errorf("%d ranks: status %d\n%s", ranks, status, out)
	}
}

func TestConformance(t *testing.T) {
	for _, n := range []int{1, 2, 5, 16} {
		succeed(t, n, "conform")
	}
}

func TestTransferBeyond2GiB(t *testing.T) {
	if testing.Short() {
		t.Skip("it needs over 2 GiB of memory")
	}
	succeed(t, 2, "huge")
}

func freeReturnsMemory(r *yonder.Rank) error {
	for _, n := range []int{1 << 20, 8 << 20} {
		a := yonder.Alloc[byte](r, n)
		clear(a.Local())
		a.Free()
	}
	r.Barrier()
	const arenaFD = 3
	var arena syscall.Stat_t
	if err := syscall.Fstat(arenaFD, &arena); err != nil || arena.Blocks*512 >= 1<<20 || arena.Mode&0o77 != 0 {
		return fmt.Errorf("the arena holds %d bytes, with mode %o: %w", arena.Blocks*512, arena.Mode, err)
	}
	return nil
}

func TestFreeReturnsMemoryToAPrivateArena(t *testing.T) { succeed(t, 2, "free") }

func TestEachFailureIsReportedOnce(t *testing.T) {
	reports := map[string]string{
		"exit": `^rank 1 exited in the middle of the job\n$`,
		"kill": `^rank 1 was killed by SIGKILL \(killed\)\n$`,
	}
	maps.Copy(reports, conformance.Reports)
	for body, want := range reports {
		t.Run(body, func(t *testing.T) {
			t.Parallel()
			status, out := run(t, launch.Job{Ranks: 3, Command: []string{os.Args[0], body}})
			if status == 0 || !regexp.MustCompile(want).MatchString(out) {
				t.Errorf("status %d and\n%s\nwant %s", status, out, want)
			}
		})
	}
}

func TestOtherPrograms(t *testing.T) {
	for _, c := range []struct {
		ranks   int
		command []string
		status  int
		want    string
	}{
		{2, []string{"echo", "a  $b"}, 0, `^a  \$b\na  \$b\n$`},
		{1, []string{"sh", "-c", "exit 7"}, 7, `^rank 0 exited with status 7\n$`},
		{2, []string{"./missing"}, 1, `starting rank 0: .*missing: no such file`},
		{0, []string{"true"}, 1, `1 to 1024 processes, not 0`},
		{2, []string{"sh", "-c", `[ "$YONDER_LAUNCH_RANK" = 1 ] || exec "$0" conform`, os.Args[0]}, 1, `^rank 1 exited without joining the job\n$`},
	} {
		if status, out := run(t, launch.Job{Ranks: c.ranks, Command: c.command}); status != c.status || !regexp.MustCompile(c.want).MatchString(out) {
			t.Errorf("%v: status %d and %q, want %d and %s", c.command, status, out, c.status, c.want)
		}
	}
}

func TestLinesStayWhole(t *testing.T) {
	_, out := run(t, launch.Job{Ranks: 3, Prefix: true, Command: []string{os.Args[0], "lines"}})
	for rank := range 3 {
		line := fmt.Sprintf("[%d] %s\n", rank, strings.Repeat(fmt.Sprint(rank)+strings.Repeat("x", 50), 100))
		if !strings.Contains(out, line) {
			t.Errorf("rank %d's line is broken in\n%s", rank, out)
		}
	}
}

// startLauncher starts a launcher of its own, and waits for its first line of output.
func startLauncher(t *testing.T, command ...string) *exec.Cmd {
	launcher := exec.CommandContext(t.Context(), os.Args[0], append([]string{"launcher"}, command...)...)
	out, err := launcher.StdoutPipe()
	if err := errors.Join(err, launcher.Start()); err != nil {
		t.Fatal(err)
	}
	if _, err := bufio.NewReader(out).ReadString('\n'); err != nil {
		t.Fatal(err)
	}
	return launcher
}

func TestSignalsAreForwarded(t *testing.T) {
	launcher := startLauncher(t, os.Args[0], "term")
	if err := errors.Join(launcher.Process.Signal(syscall.SIGTERM), launcher.Wait()); err != nil {
		t.Errorf("ranks that handle SIGTERM did not end cleanly: %v", err)
	}
}

func TestNothingOutlivesAKilledLauncher(t *testing.T) {
	// Each rank and its child hold this pipe open, so its end is theirs.
	name := t.TempDir() + "/alive"
	if err := syscall.Mkfifo(name, 0o600); err != nil {
		t.Fatal(err)
	}
	alive, err := os.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer alive.Close()
	launcher := startLauncher(t, "sh", "-c", `exec 9>"$0"; sleep 60 & sleep 0.2; echo ready; wait`, name)
	if err := errors.Join(launcher.Process.Kill(), alive.SetReadDeadline(time.Now().Add(20*time.Second))); err != nil {
		t.Fatal(err)
	}
	_ = launcher.Wait() // it was killed
	if _, err := io.ReadAll(alive); err != nil {
		t.Errorf("a process outlived the launcher: %v", err)
	}
}
