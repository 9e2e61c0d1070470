package launch_test

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/internal/conformance"
	"github.com/yonder-hpc/yonder/internal/launch"
)

// onOne runs f on rank 1, while rank 0 waits in the runtime and the rest outside it.
func onOne(f func(r *yonder.Rank) error) func(*yonder.Rank) error {
	return func(r *yonder.Rank) error {
		switch r.Barrier(); r.ID() {
		case 0:
			r.Barrier()
		case 1:
			return f(r)
		}
		time.Sleep(time.Hour)
		return nil
	}
}

var errWentOn = errors.New("the rank went on")

// bodies are what this test program does when it is launched.
var bodies = map[string]func(*yonder.Rank) error{
	"conform":  conformance.All,
	"idle":     idle,
	"huge":     hugeTransfer,
	"free":     freeReturnsMemory,
	"error":    onOne(func(*yonder.Rank) error { return errors.New("no luck") }),
	"panic":    onOne(func(*yonder.Rank) error { panic("boom") }),
	"return":   onOne(func(*yonder.Rank) error { return nil }),
	"exit":     onOne(func(*yonder.Rank) error { os.Exit(0); return nil }),
	"kill":     onOne(func(*yonder.Rank) error { return syscall.Kill(os.Getpid(), syscall.SIGKILL) }),
	"mismatch": onOne(func(r *yonder.Rank) error { yonder.Broadcast(r, []float32{1}, 0); return nil }),
	"alloc":    func(r *yonder.Rank) error { yonder.Alloc[byte](r, 1<<50); return errWentOn },
	"deadlock": func(r *yonder.Rank) error { yonder.NewSignal(r).Wait(1); return errWentOn },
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

func hugeTransfer(r *yonder.Rank) error {
	const n = 1<<31 + 4097
	a := yonder.Alloc[byte](r, n*r.ID())
	if r.ID() == 0 {
		src := make([]byte, n)
		src[0], src[1<<31], src[n-1] = 1, 2, 3
		a.Put(1, 0, src)
	}
	r.Barrier()
	if got := a.Local(); r.ID() == 1 && [3]byte{got[0], got[1<<31], got[n-1]} != [3]byte{1, 2, 3} {
		return errors.New("the ends of the put are wrong")
	}
	return nil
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
	for body, want := range map[string]string{
		"error":    `^yonder: rank 1: no luck\n$`,
		"panic":    `^yonder: rank 1: panic: boom\n`,
		"return":   `^yonder: rank 0: waits in Barrier for rank 1, but rank 1 has returned at \S+\n$`,
		"exit":     `^rank 1 exited in the middle of the job\n$`,
		"kill":     `^rank 1 was killed by SIGKILL \(killed\)\n$`,
		"mismatch": `^yonder: rank 1: mismatched collectives: rank 0 called Barrier, but rank 1 called Broadcast of 1 float32 .*\n$`,
		"alloc":    `^yonder: rank 0: Alloc: out of memory.*\n$`,
		"deadlock": `^yonder: deadlock.*\n(  rank \d waits for arrival 1 .* at launch_linux_test.go:\d+\n){3}$`,
	} {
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
