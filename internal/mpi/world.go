package mpi

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"sync/atomic"

	"github.com/yonder-hpc/yonder/internal/clib"
	"github.com/yonder-hpc/yonder/internal/setting"
	"github.com/yonder-hpc/yonder/internal/view"
)

// A World is this process's membership of its launcher's job. One goroutine at
// a time may use it, and none of its calls waits for another rank but Drain and Finalize.
//
// Each call that starts something takes a token, which Completed later gives
// back. Until then MPI uses the call's memory, which must be on the heap or
// mapped; the World keeps it alive. After an error, calls do nothing and Err reports it.
type World[Token any] struct {
	Rank, Size int
	Err        error

	lib      library
	requests []uint64 // MPI's array of handles, which may be half as wide
	pending  []pending[Token]
	indices  []int32
	done     []Token
	probed   uint64 // the handle of a message
}

type pending[Token any] struct {
	token  Token
	memory []byte
	posted bool // by Receive
}

// defaults are set in the environment before MPI loads, unless the user has set them.
var defaults = map[string]string{
	// hwloc would load every OpenCL driver, with their threads and signal handlers.
	"HWLOC_COMPONENTS": "-opencl",
	// Caches of memory registered for RDMA rely on hooks in the C library, which
	// Go bypasses when it returns memory to the system.
	"UCX_RCACHE_ENABLE":         "n",
	"FI_MR_CACHE_MAX_COUNT":     "0",
	"OMPI_MCA_mpi_leave_pinned": "0",
}

var joined atomic.Bool

// Join loads and starts MPI, which a process can do once.
func Join[Token any]() (*World[Token], error) {
	if joined.Swap(true) {
		return nil, errors.New("this process has joined its job already")
	}
	job, _ := findLaunch()
	if job.names == nil {
		return nil, errNoPMI
	}
	for name, value := range defaults {
		if _, set := os.LookupEnv(name); !set {
			_ = os.Setenv(name, value) // the names are valid
		}
	}
	l, err := find(launcherProgram(), job.names)
	if err != nil {
		return nil, fmt.Errorf("started by %s, but %w", job.launcher, err)
	}

	defer clib.KeepSignals()()
	if err := l.call(initThread, 0, 0, uintptr(l.serialized), l.result(0)); err != nil {
		return nil, fmt.Errorf("%v: %w", l, err)
	}
	if int(l.out[0]) < l.serialized {
		return nil, fmt.Errorf("%v was built without MPI_THREAD_SERIALIZED, which Go needs", l)
	}
	if err := errors.Join(l.call(commSetErrhandler, l.world, l.errorsReturn),
		l.call(commRank, l.world, l.result(0)), l.call(commSize, l.world, l.result(1))); err != nil {
		return nil, err
	}
	w := &World[Token]{Rank: int(l.out[0]), Size: int(l.out[1]), lib: *l}
	if job.size != 0 && job.size != w.Size || job.rank >= w.Size {
		return nil, fmt.Errorf("%s started this process as rank %d, but %v makes it rank %d of %d, so that is the wrong library: set %s to the launcher's own",
			job.launcher, job.rank, l, w.Rank, w.Size, setting.MPILibrary.Name)
	}
	return w, nil
}

func (w *World[Token]) call(f function, args ...uintptr) {
	if w.Err == nil {
		w.Err = w.lib.call(f, args...)
	}
}

func (w *World[Token]) request(i int) uintptr {
	if w.lib.narrow {
		return clib.Address(&view.As[uint32](view.AsBytes(w.requests))[i])
	}
	return clib.Address(&w.requests[i])
}

// start returns where MPI is to put a new request's handle.
func (w *World[Token]) start(p pending[Token]) uintptr {
	if w.pending = append(w.pending, p); len(w.pending) > len(w.requests) {
		w.requests, w.indices = append(w.requests, 0), append(w.indices, 0)
	}
	return w.request(len(w.pending) - 1)
}

// Send starts to send a message of 1 byte to 2 GiB, exclusive.
func (w *World[Token]) Send(token Token, message []byte, to, tag int) {
	request := w.start(pending[Token]{token: token, memory: message})
	w.call(isend, clib.Address(&message[0]), uintptr(len(message)), w.lib.byte, uintptr(to), uintptr(tag), w.lib.world, request)
}

// Receive starts to receive a message that fits in buffer.
func (w *World[Token]) Receive(token Token, buffer []byte, from, tag int) {
	request := w.start(pending[Token]{token, buffer, true})
	w.call(irecv, clib.Address(&buffer[0]), uintptr(len(buffer)), w.lib.byte, uintptr(from), uintptr(tag), w.lib.world, request)
}

// Probe lets MPI work, and reports whether a message with the tag has come from
// any rank. If so, Accept must follow. Receive cannot do this job: in MPICH 5.0.2
// over UCX, a receive from any rank never completes if its message came first.
func (w *World[Token]) Probe(tag int) bool {
	w.call(improbe, uintptr(w.lib.anySource), uintptr(tag), w.lib.world, w.lib.result(0), clib.Address(&w.probed), w.lib.noStatus)
	return w.Err == nil && w.lib.out[0] != 0
}

// Accept starts to receive the message that Probe found, which fits in buffer.
func (w *World[Token]) Accept(token Token, buffer []byte) {
	request := w.start(pending[Token]{token: token, memory: buffer})
	w.call(imrecv, clib.Address(&buffer[0]), uintptr(len(buffer)), w.lib.byte, clib.Address(&w.probed), request)
}

// Barrier starts a barrier.
func (w *World[Token]) Barrier(token Token) {
	w.call(ibarrier, w.lib.world, w.start(pending[Token]{token: token}))
}

// AllGather starts to gather a block from each rank, and returns the memory that will hold them.
func (w *World[Token]) AllGather(token Token, mine []byte) (all []byte) {
	bytes := uintptr(len(mine))
	memory := make([]byte, (w.Size+1)*len(mine))
	all = memory[copy(memory, mine):]
	request := w.start(pending[Token]{token: token, memory: memory})
	w.call(iallgather, clib.Address(&memory[0]), bytes, w.lib.byte, clib.Address(&all[0]), bytes, w.lib.byte, w.lib.world, request)
	return all
}

// Completed lets MPI work, and returns the tokens of what has finished. The
// slice is good until the next call.
func (w *World[Token]) Completed() []Token {
	clear(w.done)
	w.done = w.done[:0]
	if len(w.pending) == 0 {
		return nil
	}
	w.call(testsome, uintptr(len(w.pending)), w.request(0), w.lib.result(0), clib.Address(&w.indices[0]), w.lib.noStatus)
	if w.Err != nil || w.lib.out[0] <= 0 {
		return nil
	}
	finished := w.indices[:w.lib.out[0]]
	slices.Sort(finished)
	for _, i := range slices.Backward(finished) {
		w.done = append(w.done, w.pending[i].token)
		w.remove(int(i))
	}
	return w.done
}

// remove fills a request's place with the last.
func (w *World[Token]) remove(i int) {
	last := len(w.pending) - 1
	if w.lib.narrow {
		handles := view.As[uint32](view.AsBytes(w.requests))
		handles[i] = handles[last]
	} else {
		w.requests[i] = w.requests[last]
	}
	w.pending[i], w.pending[last] = w.pending[last], pending[Token]{}
	w.pending = w.pending[:last]
}

// Drain cancels the receives that no message has matched, and waits for all
// that is pending, without giving back its tokens.
func (w *World[Token]) Drain() {
	for i, p := range w.pending {
		if p.posted {
			w.call(cancel, w.request(i))
		}
	}
	for len(w.pending) > 0 && w.Err == nil {
		w.Completed()
	}
}

// Finalize ends MPI and unloads it. It follows a barrier, with nothing pending.
func (w *World[Token]) Finalize() error {
	// MPICH 5 tells the launcher that it has finished only in an exit handler.
	return errors.Join(w.lib.call(finalize), w.lib.Close())
}
