package cluster

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"time"

	"github.com/yonder-hpc/yonder/internal/mpi"
	"github.com/yonder-hpc/yonder/internal/setting"
	"github.com/yonder-hpc/yonder/internal/transport"
	"github.com/yonder-hpc/yonder/internal/transport/shm"
	"github.com/yonder-hpc/yonder/internal/view"
	"github.com/yonder-hpc/yonder/internal/wait"
)

type settings struct {
	stallTime     time.Duration // 0 for no limit
	mostLocal     int
	printCounters bool
}

func readSettings() (s settings, err error) {
	s = settings{stallTime: 20 * time.Second, mostLocal: 1 << 30, printCounters: setting.MPICounters.On()}
	if text := setting.StallTimeout.Get(); text != "" {
		if s.stallTime, err = time.ParseDuration(text); err != nil || s.stallTime < 0 {
			return s, fmt.Errorf("%s is %q, not a time such as 90s, or 0 for no limit", setting.StallTimeout.Name, text)
		}
	}
	if text := setting.RanksPerHost.Get(); text != "" {
		if s.mostLocal, err = strconv.Atoi(text); err != nil || s.mostLocal < 1 {
			return s, fmt.Errorf("%s is %q, not a positive number", setting.RanksPerHost.Name, text)
		}
	}
	return s, nil
}

// gather returns every rank's value, before the engine runs.
func gather[T any](w *mpi.World[event], mine T) ([]T, error) {
	all := w.AllGather(event{}, view.BytesOf(&mine))
	for len(w.Completed()) == 0 && w.Err == nil {
		wait.Yield()
	}
	return view.As[T](all), w.Err
}

// Join starts MPI, and returns this process's end of the job that launched it.
func Join() (transport.Transport, error) {
	s, err := readSettings()
	if err != nil {
		return nil, err
	}
	// MPI waits for ever for a rank that died before it could be watched, and a
	// launcher may too. Large jobs are slow to start.
	var late <-chan time.Time
	limit := s.stallTime * time.Duration(5+mpi.LaunchSize()/1000)
	if limit > 0 {
		late = time.After(limit)
	}
	var end transport.Transport
	done := make(chan error, 1)
	go func() {
		var err error
		end, err = join(s)
		done <- err
	}()
	if err := awaitMPI(done, late); errors.Is(err, errLate) {
		return nil, fmt.Errorf("stall: the job has not started after %v; a rank may have died, or a link be down (see %s)", limit, setting.StallTimeout.Name)
	} else if err != nil {
		return nil, err
	}
	return end, nil
}

func join(s settings) (transport.Transport, error) {
	mine, err := ownCard(s)
	if err != nil {
		return nil, fmt.Errorf("identifying this host: %w", err)
	}
	w, err := mpi.Join[event]()
	if err != nil {
		return nil, err
	}
	cards, err := gather(w, mine)
	if err != nil {
		return nil, err
	}
	e := &engine{world: w, rank: w.Rank, settings: s, layout: newLayout(cards, w.Rank)}
	if err := e.shareMemory(); err != nil {
		return nil, fmt.Errorf("%s: %w", e.name(e.rank), err)
	}
	e.start()
	return e, nil
}

// shareMemory has each host's first rank make an arena, which the others open
// through its descriptor. It has no name that a crash could leave behind.
func (e *engine) shareMemory() (err error) {
	var descriptor uint64
	if e.local[0] == e.rank {
		if e.arena, err = shm.NewArena(len(e.local), transport.HomeBytes(e.world.Size)); err != nil {
			return err
		}
		descriptor = uint64(e.arena.File().Fd())
	}
	descriptors, err := gather(e.world, descriptor)
	if err != nil {
		return err
	}
	if first := e.local[0]; first != e.rank {
		file, err := os.OpenFile(fmt.Sprintf("/proc/%d/fd/%d", e.cards[first].pid, descriptors[first]), os.O_RDWR, 0)
		if err != nil {
			return fmt.Errorf("sharing memory with rank %d (%s=1 does without): %w", first, setting.RanksPerHost.Name, err)
		}
		if e.arena, err = shm.OpenArena(file); err != nil {
			return err
		}
	}
	e.memory, err = e.arena.Join(int(e.slots[e.rank]))
	return err
}
