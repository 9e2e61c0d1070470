package dist

import (
	"fmt"
	"hash/fnv"
	"sync/atomic"

	"github.com/yonder-hpc/yonder/internal/box"
	"github.com/yonder-hpc/yonder/internal/core"
	"github.com/yonder-hpc/yonder/internal/elem"
	"github.com/yonder-hpc/yonder/internal/view"
)

// MaxCells is the most cells in an array, and along any axis.
const MaxCells = 1 << 44

// An Array is one rank's handle on a distributed array. Each rank stores its
// block and some ghost room around it, in a window that any rank can work out.
type Array struct {
	Layout
	Team   Team
	Type   elem.Type
	Memory Memory
	Window Window // this rank's
	Room   Room
	// Moves counts the times that the memory has been replaced or freed. Views
	// and exchanges made before a move are stale.
	Moves int
	// HostStale says that the device has cells that the host's memory lacks.
	HostStale bool

	windows map[int]Window // other ranks', as they are asked for
	serial  int            // among the arrays made
	tight   bool           // rows are neither aligned nor padded
}

// Room is how far ghosts may reach past a block, along each axis.
type Room struct {
	Width box.Point
	Wraps [box.MaxDims]bool // even past the ends of the array
}

// Covers reports whether r is at least other.
func (r Room) Covers(other Room) bool { return r.Join(other) == r }

// Join returns the least room that covers both.
func (r Room) Join(other Room) Room {
	for d := range box.MaxDims {
		r.Width[d], r.Wraps[d] = max(r.Width[d], other.Width[d]), r.Wraps[d] || other.Wraps[d]
	}
	return r
}

// CheckShape returns an error unless an array can have this shape.
func CheckShape(shape []int) error {
	if len(shape) < 1 || len(shape) > box.MaxDims {
		return fmt.Errorf("the shape %v has %d axes; want 1 to %d", shape, len(shape), box.MaxDims)
	}
	cells := 1
	for _, n := range shape {
		if n < 0 {
			return fmt.Errorf("the shape %v has a negative extent", shape)
		}
		if n > MaxCells/cells {
			return fmt.Errorf("the shape %v has more than the limit of 2^44 cells", shape)
		}
		cells *= max(n, 1)
	}
	return nil
}

// arraysMade staggers the starts of arrays, whose like cells would otherwise
// all fall in one cache set.
var arraysMade atomic.Int64

// New returns a zeroed array, with the room that a chain of nests will want.
// It is collective.
func New(team Team, t elem.Type, layout Layout) *Array {
	a := &Array{Layout: layout, Team: team, Type: t}
	type agreement struct{ digest, serial uint64 }
	digest := fnv.New64a()
	fmt.Fprint(digest, t, layout)
	first := agreement{digest: digest.Sum64()}
	if team.ID() == 0 {
		first.serial = uint64(arraysMade.Add(1))
	}
	if r := team.Rank; r != nil {
		r.Broadcast(core.TypeOf[agreement](r, "New"), 1, view.BytesOf(&first), 0)
		if first.digest != digest.Sum64() {
			r.Misuse("New", "this rank's array, %s of shape %v, differs from rank 0's in type, shape or distribution", t, layout.Shape())
		}
	}
	a.serial = int(first.serial)
	for d := range a.Dims {
		if a.Parts(d) > 1 && a.Cycle[d] == 0 {
			a.Room.Width[d] = a.DeepRoom(d)
		}
	}
	a.allocate()
	return a
}

// Over returns an array outside any job whose cells are already in mem.
func Over(t elem.Type, mem []byte, w Window) *Array {
	return &Array{Layout: Even(w.Cells.Hi[:w.Dims], []int{1, 1, 1, 1}), Type: t, Memory: Memory{Local: mem}, Window: w}
}

// DeepRoom returns the ghost width along an axis that costs little memory and
// little repeated work beside a block.
func (l *Layout) DeepRoom(axis int) int { return min(max(l.Len(axis)/l.Parts(axis)/16, 1), 16) }

func (a *Array) allocate() {
	var bytes int
	a.Window, bytes = a.layOut(a.Team.ID())
	a.windows = map[int]Window{}
	a.Memory = a.Team.Alloc(bytes + cacheLine) // the last line is Accumulate's lock
}

// Reach returns the cells that a rank can store with the given room.
func (l *Layout) Reach(rank int, room Room) box.Box {
	cells := l.Owned(rank)
	for d := range l.Dims {
		cells.Lo[d] -= room.Width[d]
		cells.Hi[d] += room.Width[d]
		if !room.Wraps[d] {
			cells.Lo[d], cells.Hi[d] = max(cells.Lo[d], 0), min(cells.Hi[d], l.Len(d))
		}
	}
	return cells
}

// RoomFor returns the least room with which a rank can store cells.
func (l *Layout) RoomFor(rank int, cells box.Box) Room {
	var room Room
	if cells.Empty() {
		return room
	}
	owned := l.Owned(rank)
	for d := range l.Dims {
		room.Width[d] = max(owned.Lo[d]-cells.Lo[d], cells.Hi[d]-owned.Hi[d], 0)
		room.Wraps[d] = cells.Lo[d] < 0 || cells.Hi[d] > l.Len(d)
	}
	return room
}

// WindowOf returns where a rank stores its cells.
func (a *Array) WindowOf(rank int) Window {
	if rank == a.Team.ID() {
		return a.Window
	}
	w, ok := a.windows[rank]
	if !ok {
		w, _ = a.layOut(rank)
		a.windows[rank] = w
	}
	return w
}

func (a *Array) layOut(rank int) (w Window, bytes int) {
	layOut := NewWindow
	if a.tight {
		layOut = tightWindow
	}
	w, bytes = layOut(a.Reach(rank, a.Room), a.Dims, a.Type.Size(), 0)
	return staggered(w, bytes, a.serial)
}

// Block returns the cells that this rank owns.
func (a *Array) Block() box.Box { return a.Owned(a.Team.ID()) }

// View returns the view of cells that this rank stores.
func (a *Array) View(cells box.Box) view.View { return a.Window.View(a.Memory.Local, cells) }

// Reserve makes sure of some room, by moving all stored cells to new memory if
// need be. It also undoes Tighten. It is collective.
func (a *Array) Reserve(room Room) { a.rearrange(room, false) }

// Tighten is Reserve that gives up the alignment of rows, which only vector code
// needs. The ends of a row, their ghosts and the start of the next row then
// share a cache line, where aligned rows spread them over four.
func (a *Array) Tighten(room Room) { a.rearrange(room, true) }

func (a *Array) rearrange(room Room, tight bool) {
	if a.Memory.Device != nil {
		a.growOnDevice(room)
		return
	}
	if !a.Room.Covers(room) || a.tight != tight {
		a.move(room, tight)
	}
}

// Realign moves an array that Over made to aligned and padded rows of its own.
func (a *Array) Realign() { a.move(Room{}, false) }

func (a *Array) move(room Room, tight bool) {
	a.Team.Barrier() // puts to the old memory arrive before it is copied
	old, stored := a.Memory, a.Window.Cells
	src := a.View(stored)
	a.Room, a.tight = a.Room.Join(room), tight
	a.allocate()
	dst := a.View(stored)
	view.Copy(&dst, &src)
	old.Free()
	a.Moves++
}

// Free releases the array's memory. It is collective.
func (a *Array) Free() {
	a.Memory.Free()
	a.Window = Window{}
	a.Moves++
}

// Freed reports whether Free has been called.
func (a *Array) Freed() bool { return a.Window.Dims == 0 }
