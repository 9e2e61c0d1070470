package shm

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/yonder-hpc/yonder/internal/sysmem"
	"github.com/yonder-hpc/yonder/internal/transport"
	"github.com/yonder-hpc/yonder/internal/view"
)

// An Arena is the memory of a host's rank processes: one anonymous, sparse
// file, which has no name to attach by and goes when its last user does.
//
// The file holds a control block, a slot for each rank, the home segments, and
// then all others, each after a header. A segment's key is its header's offset.
// Offsets are never reused, and freeing punches a hole. Small segments share
// mappings of aligned windows, and each large one has its own.
type Arena struct {
	file    *os.File
	control *control
	slots   []slot
	homes   []byte

	mu       sync.Mutex
	mappings map[int64][]byte // by offset in the file
	sweepAt  int              // the number of mappings at which to look for dead ones
}

type control struct {
	magic     uint64
	ranks     int
	homeBytes int
	next      atomic.Int64 // the first offset that no window or large segment has had
	nextSmall atomic.Int64 // where the next small segment goes in the current window
	aborting  atomic.Uint32
	reported  atomic.Int64 // the report's length, plus one
	report    [1<<16 - 56]byte
}

type slot struct {
	bell  atomic.Uint32
	phase atomic.Uint32
	_     [120]byte
}

const (
	magic       = 0x01_7265_646e_6f79 // "yonder", and the layout's version
	fileBytes   = 1 << 62
	windowBytes = 64 << 20
	largeBytes  = windowBytes / 16
	headerBytes = 64  // holds the segment's length plus one, until it is freed
	largeFlag   = 0x1 // in a key
)

func roundUp[T int | int64](n, unit T) T { return (n + unit - 1) / unit * unit }

// NewArena makes the memory for so many ranks, with home segments of the given size.
func NewArena(ranks, homeBytes int) (*Arena, error) {
	fd, err := unix.MemfdCreate("yonder", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, fmt.Errorf("making shared memory: %w", err)
	}
	file := os.NewFile(uintptr(fd), "yonder's shared memory")
	header := control{magic: magic, ranks: ranks, homeBytes: roundUp(homeBytes, 128)}
	header.next.Store(roundUp(int64(header.fixedBytes()), windowBytes))
	err = errors.Join(file.Chmod(0o600), file.Truncate(fileBytes))
	if err == nil {
		_, err = file.WriteAt(view.BytesOf(&header), 0)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("making shared memory: %w", err), file.Close())
	}
	return OpenArena(file)
}

func (c *control) fixedBytes() int {
	return view.SizeOf[control]() + c.ranks*(view.SizeOf[slot]()+c.homeBytes)
}

// OpenArena maps an arena that another process made, and takes over the file.
func OpenArena(file *os.File) (*Arena, error) {
	var header control
	if _, err := file.ReadAt(view.BytesOf(&header), 0); err != nil || header.magic != magic {
		return nil, errors.New("the launcher's shared memory is missing, or is from another version of Yonder")
	}
	a := &Arena{file: file, mappings: map[int64][]byte{}}
	fixed, err := a.mapping(0, header.fixedBytes())
	if err != nil {
		return nil, err
	}
	slots := fixed[view.SizeOf[control]():header.fixedBytes()]
	a.control, a.slots = view.At[control](fixed, 0), view.As[slot](slots)[:header.ranks]
	a.homes = slots[header.ranks*view.SizeOf[slot]():]
	return a, nil
}

// File returns the file by which other processes open the arena.
func (a *Arena) File() *os.File { return a.file }

// Close closes the file. Mappings stay, as a program may have kept slices of them.
func (a *Arena) Close() error { return a.file.Close() }

func (a *Arena) mapping(offset int64, bytes int) ([]byte, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if mem, ok := a.mappings[offset]; ok {
		return mem, nil
	}
	if len(a.mappings) >= a.sweepAt {
		a.sweep()
	}
	mem, err := sysmem.MapShared(a.file, offset, bytes)
	if err != nil {
		return nil, fmt.Errorf("mapping %d bytes of shared memory: %w", bytes, err)
	}
	a.mappings[offset] = mem
	return mem, nil
}

// sweep retires the mappings in which every segment has been freed: spent windows,
// and large segments that were opened by handle. A live segment's header is data,
// so theirs are all hole. One that is used again is mapped again.
func (a *Arena) sweep() {
	for offset, mem := range a.mappings {
		data, err := unix.Seek(int(a.file.Fd()), offset, unix.SEEK_DATA)
		if errors.Is(err, unix.ENXIO) || err == nil && data >= offset+int64(len(mem)) {
			sysmem.Retire(mem)
			delete(a.mappings, offset)
		}
	}
	a.sweepAt = 2 * len(a.mappings)
}

func extent(bytes int) int { return roundUp(headerBytes+bytes, os.Getpagesize()) }

func (a *Arena) reserve(bytes int) int64 {
	size := roundUp(int64(bytes), windowBytes)
	return a.control.next.Add(size) - size
}

func (a *Arena) reserveSmall(bytes int64) int64 {
	for {
		next := a.control.nextSmall.Load()
		offset := next
		if used := next % windowBytes; used == 0 || used+bytes > windowBytes {
			offset = a.reserve(windowBytes)
		}
		if a.control.nextSmall.CompareAndSwap(next, offset+bytes) {
			return offset
		}
	}
}

func (a *Arena) alloc(bytes int) (transport.Key, error) {
	var key transport.Key
	size := extent(bytes)
	if size >= largeBytes {
		key = transport.Key(a.reserve(size)) | largeFlag
	} else {
		key = transport.Key(a.reserveSmall(int64(size)))
	}
	header := int64(bytes) + 1
	if _, err := a.file.WriteAt(view.BytesOf(&header), int64(key&^largeFlag)); err != nil {
		return 0, fmt.Errorf("allocating shared memory: %w", err)
	}
	if key&largeFlag != 0 { // only now, or a sweep would take it for freed
		mem, err := a.mapping(int64(key&^largeFlag), size)
		if err != nil {
			return 0, err
		}
		sysmem.Collapse(mem[:size])
	}
	return key, nil
}

// length reads a header through the file, which unlike a load fills no hole.
func (a *Arena) length(key transport.Key) (int, error) {
	var header int64
	if _, err := a.file.ReadAt(view.BytesOf(&header), int64(key&^largeFlag)); err != nil {
		return 0, fmt.Errorf("reading shared memory: %w", err)
	}
	if header == 0 {
		return 0, errFreed
	}
	return int(header - 1), nil
}

func (a *Arena) segment(key transport.Key) ([]byte, error) {
	bytes, err := a.length(key)
	if err != nil {
		return nil, err
	}
	offset := int64(key &^ largeFlag)
	start, size := offset/windowBytes*windowBytes, windowBytes
	if key&largeFlag != 0 {
		size = extent(bytes)
	}
	mem, err := a.mapping(start, size)
	if err != nil {
		return nil, err
	}
	mem = mem[offset-start+headerBytes:][:bytes:bytes]
	sysmem.AdviseHuge(mem)
	return mem, nil
}

func (a *Arena) free(key transport.Key) {
	if bytes, err := a.length(key); err == nil {
		// Should this fail, the memory goes with the job.
		_ = unix.Fallocate(int(a.file.Fd()), unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, int64(key&^largeFlag), int64(extent(bytes)))
	}
}

func (a *Arena) unmap(key transport.Key) {
	if key&largeFlag == 0 {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if mem, ok := a.mappings[int64(key&^largeFlag)]; ok {
		sysmem.Retire(mem)
		delete(a.mappings, int64(key&^largeFlag))
	}
}

// Abort records why the job failed, unless that is known, and returns whether it did.
func (a *Arena) Abort(report string) (first bool) {
	c := a.control
	if !c.aborting.CompareAndSwap(0, 1) {
		return false
	}
	c.reported.Store(int64(copy(c.report[:], report)) + 1)
	return true
}

// Aborted returns the report that Abort recorded.
func (a *Arena) Aborted() (report string, ok bool) {
	c := a.control
	return string(c.report[:max(c.reported.Load()-1, 0)]), c.aborting.Load() != 0
}
