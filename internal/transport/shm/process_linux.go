package shm

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/yonder-hpc/yonder/internal/transport"
	"github.com/yonder-hpc/yonder/internal/wait"
)

// A Phase is how far a rank's process has come.
type Phase uint32

// The phases.
const (
	Started Phase = iota
	Joined
	Left
)

// Phase returns how far a rank has come.
func (a *Arena) Phase(rank int) Phase { return Phase(a.slots[rank].phase.Load()) }

type processRank struct {
	*Arena
	rank  int
	bells []*wait.Bell
}

// Join returns one rank's end of the job in the arena. Closing it closes the arena.
func (a *Arena) Join(rank int) (transport.Transport, error) {
	if rank < 0 || rank >= len(a.slots) {
		return nil, fmt.Errorf("there is no rank %d in a job of %d", rank, len(a.slots))
	}
	if !a.slots[rank].phase.CompareAndSwap(uint32(Started), uint32(Joined)) {
		return nil, fmt.Errorf("rank %d has joined its job already", rank)
	}
	p := &processRank{Arena: a, rank: rank}
	for i := range a.slots {
		p.bells = append(p.bells, wait.SharedBell(&a.slots[i].bell))
	}
	return p, nil
}

func (p *processRank) Rank() int                 { return p.rank }
func (p *processRank) Size() int                 { return len(p.slots) }
func (p *processRank) Host(int) int              { return 0 }
func (p *processRank) Crowded() bool             { return len(p.slots) > runtime.NumCPU() }
func (p *processRank) Direct(int) bool           { return true }
func (p *processRank) Bell(owner int) *wait.Bell { return p.bells[owner] }
func (p *processRank) Progress()                 {}
func (p *processRank) Rest()                     {}
func (p *processRank) Issue(op *transport.Op)    { transport.ApplyAtOnce(p, op) }

func (p *processRank) Alloc(_, bytes int) (transport.Key, error) { return p.alloc(bytes) }
func (p *processRank) Free(_ int, key transport.Key)             { p.free(key) }
func (p *processRank) Unmap(_ int, key transport.Key)            { p.unmap(key) }

func (p *processRank) Map(owner int, key transport.Key) ([]byte, error) {
	if size := p.control.homeBytes; key == transport.Home {
		return p.homes[owner*size:][:size:size], nil
	}
	return p.segment(key)
}

func (p *processRank) Close() error {
	p.slots[p.rank].phase.Store(uint32(Left))
	return p.Arena.Close()
}

// launchVariable holds a launched process's rank. The arena is its descriptor launchFD.
const (
	launchVariable = "YONDER_LAUNCH_RANK"
	launchFD       = 3
)

// LaunchSetting returns the environment entry that makes a process the given
// rank. The arena's file must be the first that it inherits after standard error.
func LaunchSetting(rank int) string { return fmt.Sprintf("%s=%d", launchVariable, rank) }

// The setting is taken at start-up, so that programs which a rank runs do not
// mistake themselves for it.
var launchRank, launched = func() (string, bool) {
	rank, ok := os.LookupEnv(launchVariable)
	if ok {
		_ = os.Unsetenv(launchVariable) // it cannot fail on Linux
		unix.CloseOnExec(launchFD)
	}
	return rank, ok
}()

var launchJoined atomic.Bool

// Launched reports whether "yonder launch" started this process.
func Launched() bool { return launched }

// JoinLauncher returns this process's end of the job that launched it.
func JoinLauncher() (transport.Transport, error) {
	if launchJoined.Swap(true) {
		return nil, errors.New("this process has joined its job already")
	}
	rank, err := strconv.Atoi(launchRank)
	if err != nil {
		return nil, fmt.Errorf("%s is %q, not a rank", launchVariable, launchRank)
	}
	arena, err := OpenArena(os.NewFile(launchFD, "yonder's shared memory"))
	if err != nil {
		return nil, err
	}
	return arena.Join(rank)
}
