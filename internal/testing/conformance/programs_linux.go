package conformance

import (
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"github.com/yonder-hpc/yonder"
)

// Programs are whole jobs for ranks that are processes, under any launcher.
var Programs = map[string]func(*yonder.Rank) error{
	"conform":  All,
	"huge":     hugeTransfers,
	"idle":     idle,
	"error":    onRank1(func(*yonder.Rank) error { return errors.New("no luck") }),
	"panic":    onRank1(func(*yonder.Rank) error { panic("boom") }),
	"return":   onRank1(func(*yonder.Rank) error { return nil }),
	"exit":     onRank1(func(*yonder.Rank) error { os.Exit(0); return nil }),
	"kill":     onRank1(func(*yonder.Rank) error { return syscall.Kill(os.Getpid(), syscall.SIGKILL) }),
	"mismatch": onRank1(func(r *yonder.Rank) error { yonder.Broadcast(r, []float32{1}, 0); return nil }),
	"deferred": func(r *yonder.Rank) error {
		defer yonder.NewSignal(r).Free()
		return onRank1(func(*yonder.Rank) error { return errors.New("no luck") })(r)
	},
	"everyone": func(r *yonder.Rank) error { r.Barrier(); return errors.New("no luck") },
	"alloc":    func(r *yonder.Rank) error { yonder.Alloc[byte](r, 1<<50); return errWentOn },
	"deadlock": func(r *yonder.Rank) error { yonder.NewSignal(r).Wait(1); return errWentOn },
}

// Reports match all that the ranks print when these programs fail on three ranks.
var Reports = map[string]string{
	"error":    `^yonder: rank 1: no luck\n$`,
	"panic":    `^yonder: rank 1: panic: boom\n`,
	"return":   `^yonder: rank 0: waits in Barrier for rank 1, but rank 1 has returned\n$`,
	"mismatch": `^yonder: rank [01]: mismatched collectives: ((rank 0 called Barrier|rank 1 called Broadcast of 1 float32 with root 0)(, but |\n$)){2}`,
	"deferred": `yonder: rank 1: no luck\n`,
	"everyone": `^yonder: rank \d: no luck\n$`,
	"alloc":    `^yonder: rank \d: Alloc: out of memory.*\n$`,
	"deadlock": `^yonder: deadlock.*\n(  rank \d waits for arrival 1 .*\n){3}$`,
}

var errWentOn = errors.New("the rank went on")

// onRank1 runs f there, while rank 0 waits in the runtime and the rest outside it.
func onRank1(f func(r *yonder.Rank) error) func(*yonder.Rank) error {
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

// hugeTransfers moves more than 2 GiB to rank 1, and back if that takes another path.
func hugeTransfers(r *yonder.Rank) (err error) {
	const n, apart = 1<<31 + 4097, 1<<22 + 1
	a := yonder.Alloc[byte](r, n*r.ID())
	marks := func(data []byte, visit func(b *byte, mark byte)) {
		for i := n - 1; i >= 0; i -= apart {
			visit(&data[i], byte(1+i%251))
		}
	}
	check := func(b *byte, mark byte) {
		if *b != mark {
			err = fmt.Errorf("a byte of a huge transfer is %d, want %d", *b, mark)
		}
	}
	if r.ID() == 0 {
		data := make([]byte, n)
		marks(data, func(b *byte, mark byte) { *b = mark })
		a.Put(1, 0, data)
		if _, shared := a.Direct(1); !shared {
			marks(data, func(b *byte, _ byte) { *b = 0 })
			a.Get(data, 1, 0)
			marks(data, check)
		}
	}
	if r.Barrier(); r.ID() == 1 {
		marks(a.Local(), check)
	}
	return err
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
