package wait

import (
	"math"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

const futexWait, futexWake = 0, 1

// SharedBell returns the bell kept in a word that several processes map.
func SharedBell(word *atomic.Uint32) *Bell { return &Bell{word: word} }

// sleepShared may return early, for a signal or a stale ticket; its caller polls again.
func sleepShared(word *atomic.Uint32, ticket uint32) {
	_, _, _ = unix.Syscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(word)), futexWait, uintptr(ticket), 0, 0, 0)
}

func wakeShared(word *atomic.Uint32) {
	_, _, _ = unix.RawSyscall(unix.SYS_FUTEX, uintptr(unsafe.Pointer(word)), futexWake, math.MaxInt32)
}

func yieldProcess() { _, _, _ = unix.RawSyscall(unix.SYS_SCHED_YIELD, 0, 0, 0) }
