package launch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/yonder-hpc/yonder/internal/transport"
	"github.com/yonder-hpc/yonder/internal/transport/shm"
)

const (
	pollTime = 20 * time.Millisecond
	// graceTime lets the ranks of a failed job unwind and report.
	graceTime = 500 * time.Millisecond
)

// A process is a rank's program, leading a process group of whatever it starts.
type process struct {
	rank int
	cmd  *exec.Cmd
	// The kernel kills the group when this pipe's writing end closes, as it
	// does however the launcher ends.
	lifeline, lifelineReader *os.File
	ended                    bool
}

type running struct {
	arena     *shm.Arena
	output    output
	processes []*process
	exits     chan *process
}

// Run runs the job to its end, and returns the status to exit with. The error
// is the job's failure, unless a rank has printed that itself.
func (j Job) Run(ctx context.Context) (status int, err error) {
	if j.Ranks < 1 || j.Ranks > MostRanks {
		return 1, fmt.Errorf("a job needs 1 to %d processes, not %d", MostRanks, j.Ranks)
	}
	arena, err := shm.NewArena(j.Ranks, transport.HomeBytes(j.Ranks))
	if err != nil {
		return 1, err
	}
	defer arena.Close()
	signals := make(chan os.Signal, 8)
	signal.Notify(signals, unix.SIGINT, unix.SIGTERM, unix.SIGHUP, unix.SIGQUIT, unix.SIGUSR1, unix.SIGUSR2)
	defer signal.Stop(signals)
	runtime.LockOSThread() // the parent-death signal follows the thread
	defer runtime.UnlockOSThread()

	r := &running{arena: arena, exits: make(chan *process, j.Ranks)}
	defer r.finish()
	for rank := range j.Ranks {
		if err := r.start(j, rank); err != nil {
			return 1, fmt.Errorf("starting rank %d: %w", rank, err)
		}
	}
	return r.supervise(ctx, signals)
}

func (r *running) start(j Job, rank int) error {
	p := &process{rank: rank, cmd: exec.Command(j.Command[0], j.Command[1:]...)}
	prefix := ""
	if j.Prefix {
		prefix = fmt.Sprintf("[%d] ", rank)
	}
	stdout, err := r.output.pipe(j.Stdout, prefix)
	if err != nil {
		return err
	}
	defer stdout.Close()
	stderr, err := r.output.pipe(j.Stderr, prefix)
	if err != nil {
		return err
	}
	defer stderr.Close()
	if rank == 0 && j.Stdin != nil {
		if err := connectInput(p.cmd, j.Stdin); err != nil {
			return err
		}
	}
	if p.lifelineReader, p.lifeline, err = os.Pipe(); err != nil {
		return err
	}
	p.cmd.Stdout, p.cmd.Stderr = stdout, stderr
	p.cmd.Env = slices.Concat(os.Environ(), j.Env, []string{shm.LaunchSetting(rank)})
	p.cmd.ExtraFiles = []*os.File{r.arena.File(), p.lifelineReader}
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: unix.SIGKILL}
	if err := p.cmd.Start(); err != nil {
		p.kill()
		return err
	}
	r.processes = append(r.processes, p)
	go func() {
		_ = p.cmd.Wait() // ProcessState says how it ended
		r.exits <- p
	}()
	return p.armLifeline()
}

// connectInput gives a rank the launcher's input. Outside the terminal's own
// process group, a rank can have a terminal's only through a pipe.
func connectInput(cmd *exec.Cmd, stdin *os.File) error {
	if !term.IsTerminal(int(stdin.Fd())) {
		cmd.Stdin = stdin
		return nil
	}
	pipe, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	signal.Ignore(unix.SIGTTIN) // in the background the read then fails, rather than stop the job
	go func() {
		_, _ = io.Copy(pipe, stdin) // either side ending is the end of input
		pipe.Close()
	}()
	return nil
}

func (p *process) armLifeline() error {
	for _, setting := range [][2]int{{unix.F_SETOWN, -p.cmd.Process.Pid}, {unix.F_SETSIG, int(unix.SIGKILL)}, {unix.F_SETFL, unix.O_ASYNC}} {
		_, err := unix.FcntlInt(p.lifelineReader.Fd(), setting[0], setting[1])
		if err != nil && !errors.Is(err, unix.ESRCH) { // which means that it has ended already
			return err
		}
	}
	return nil
}

func (p *process) kill() {
	p.lifeline.Close()
	p.lifelineReader.Close()
	if p.cmd.Process != nil {
		_ = p.cmd.Process.Kill() // in case it left its group; it may well have ended
	}
}

func (r *running) supervise(ctx context.Context, signals <-chan os.Signal) (status int, err error) {
	poll := time.NewTicker(pollTime)
	defer poll.Stop()
	var deadline <-chan time.Time
	for alive := len(r.processes); alive > 0; {
		select {
		case p := <-r.exits:
			p.ended = true
			alive--
		case s := <-signals:
			r.forward(s.(syscall.Signal))
		case <-ctx.Done():
			return 1, context.Cause(ctx)
		case <-deadline:
			return status, err
		case <-poll.C:
		}
		if status == 0 {
			if status, err = r.failure(); status != 0 {
				deadline = time.After(graceTime)
			}
		}
	}
	return status, err
}

func (r *running) forward(s syscall.Signal) {
	for _, p := range r.processes {
		if !p.ended {
			_ = unix.Kill(-p.cmd.Process.Pid, s) // it may just have ended
		}
	}
}

// failure returns a status other than zero if the job has failed, and tells the ranks.
func (r *running) failure() (status int, err error) {
	anyJoined := slices.ContainsFunc(r.processes, func(p *process) bool { return r.arena.Phase(p.rank) != shm.Started })
	for _, p := range r.processes {
		if !p.ended {
			continue
		}
		how, phase := p.cmd.ProcessState.Sys().(syscall.WaitStatus), r.arena.Phase(p.rank)
		switch {
		case how.Signaled():
			status, err = 128+int(how.Signal()), fmt.Errorf("rank %d was killed by %s (%v)", p.rank, unix.SignalName(how.Signal()), how.Signal())
		case how.ExitStatus() != 0:
			status, err = how.ExitStatus(), fmt.Errorf("rank %d exited with status %d", p.rank, how.ExitStatus())
		case phase == shm.Joined:
			status, err = 1, fmt.Errorf("rank %d exited in the middle of the job", p.rank)
		case phase == shm.Started && anyJoined:
			status, err = 1, fmt.Errorf("rank %d exited without joining the job", p.rank)
		default:
			continue
		}
		if r.arena.Abort(err.Error()) {
			return status, err
		}
	}
	if _, aborted := r.arena.Aborted(); aborted {
		return 1, nil
	}
	return 0, nil
}

// finish kills whatever is left, and passes on the last of its output.
func (r *running) finish() {
	alive := 0
	for _, p := range r.processes {
		if p.kill(); !p.ended {
			alive++
		}
	}
	for range alive {
		<-r.exits
	}
	r.output.finish()
}
