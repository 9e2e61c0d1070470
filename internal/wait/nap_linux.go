package wait

import (
	"runtime"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A Napper sleeps for less than the millisecond that Go's timers manage. It is
// for one goroutine, which keeps its share of GOMAXPROCS while it sleeps: going
// through the scheduler would wake other threads, and triple the cost of a nap.
type Napper struct{ state atomic.Uint32 }

const (
	awake = iota
	napping
	roused
)

// MakeRoom raises GOMAXPROCS for the napping goroutine, without changing Cores.
func (*Napper) MakeRoom() {
	runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + 1)
	added.Add(1)
}

// Nap sleeps for at most d, and reports whether Rouse has been called since the last.
func (n *Napper) Nap(d time.Duration) bool {
	if n.state.CompareAndSwap(awake, napping) {
		timeout := unix.NsecToTimespec(int64(d))
		_, _, _ = unix.RawSyscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(&n.state)), futexWait, napping, uintptr(unsafe.Pointer(&timeout)), 0, 0)
	}
	return n.state.Swap(awake) == roused
}

// Rouse ends the current nap, or else the next.
func (n *Napper) Rouse() {
	if n.state.Swap(roused) == napping {
		wakeShared(&n.state)
	}
}

// Yield lets other processes have this thread's core.
func Yield() { yieldProcess() }
