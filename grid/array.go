package grid

import (
	"fmt"
	"slices"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/internal/core"
	"github.com/yonder-hpc/yonder/internal/dist"
	"github.com/yonder-hpc/yonder/internal/elem"
)

// Element is the types that an array can hold.
type Element interface{ yonder.Real | ~bool }

type handle = dist.Handle

// An Array is one rank's handle on an array of 1 to 4 dimensions whose cells
// are spread over the ranks of a team.
type Array[T Element] struct{ handle }

// New returns an array of zeros, cut into one block for each rank so that the
// blocks are even and their faces small. On a cluster each host gets a compact
// group of blocks. It is collective.
func New[T Element](r *yonder.Rank, shape ...int) *Array[T] {
	team := teamOf(r)
	check(team, "New", dist.CheckShape(shape))
	return allocate[T](team, team.Spread(shape, nil))
}

// Aligned returns an array of zeros whose cells lie with those of another, so
// that a loop over both finds them on one rank. With no shape it has the other's
// shape and distribution; otherwise the other must have no cyclic axis. Extents
// that differ by a few cells, as on a staggered grid, share their cuts; others
// are cut in proportion. It is collective.
func Aligned[T, U Element](with *Array[U], shape ...int) *Array[T] {
	const op = "Aligned"
	other := with.live(op)
	if len(shape) == 0 || slices.Equal(shape, other.Shape()) {
		return allocate[T](other.Team, other.Layout)
	}
	check(other.Team, op, dist.CheckShape(shape))
	if !other.Blocked() {
		misuse(other.Team, op, "the shape %v cannot be aligned with a cyclic array of shape %v", shape, other.Shape())
	}
	return allocate[T](other.Team, other.Aligned(shape))
}

func allocate[T Element](team dist.Team, layout dist.Layout) *Array[T] {
	team.Rank.Meet("grid.New")
	a := new(Array[T])
	dist.Attach(a, dist.New(team, elem.Of[T](), layout))
	return a
}

// Shape returns the extents of the whole array.
func (a *Array[T]) Shape() []int { return a.live("Shape").Shape() }

// Free releases the array. It is collective.
func (a *Array[T]) Free() {
	d := a.live("Free")
	defer d.Team.Rank.EndFree()
	d.Free()
}

// live returns the array behind a, which op is about to use.
func (a *Array[T]) live(op string) *dist.Array {
	if a == nil || a.handle == (handle{}) {
		panic("grid." + op + ": the array is nil or the zero value; make one with grid.New")
	}
	d, _ := dist.Behind(a)
	if d.Freed() {
		misuse(d.Team, op, "the array has been freed")
	}
	return d
}

// liveBeside is live for an array that op uses together with another.
func (a *Array[T]) liveBeside(other *dist.Array, op string) *dist.Array {
	d := a.live(op)
	if d.Team != other.Team {
		misuse(other.Team, op, "the arrays were made with different Ranks")
	}
	return d
}

func teamOf(r *yonder.Rank) dist.Team { return dist.Team{Rank: (*core.Rank)(r)} }

func misuse(team dist.Team, op, format string, args ...any) {
	team.Rank.Misuse("grid."+op, format, args...)
}

func check(team dist.Team, op string, err error) {
	if err != nil {
		misuse(team, op, "%w", err)
	}
}

func describe(a *dist.Array) string { return fmt.Sprint(a.Type, a.Shape()) }
