package dist

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"testing"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/internal/box"
	"github.com/yonder-hpc/yonder/internal/core"
	"github.com/yonder-hpc/yonder/internal/elem"
	"github.com/yonder-hpc/yonder/internal/testing/ranktest"
)

func onEveryTeam(t *testing.T, body func(Team) error) {
	t.Helper()
	if err := body(Team{}); err != nil {
		t.Fatal(err)
	}
	for _, ranks := range []int{1, 2, 3, 7} {
		ranktest.Delayed(t, ranks, 1, func(r *yonder.Rank) error { return body(Team{(*core.Rank)(r)}) })
	}
}

func label(a *Array, p box.Point, step int) uint64 {
	return a.Type.Wrap(uint64(step+p[0]*1009+p[1]*101+p[2]*11+p[3]) * 0x9e3779b97f4a7c15 >> 1)
}

// exchangeAround fills all of a's room twice, with no barrier, and checks every stored cell.
func exchangeAround(a *Array, room Room) error {
	courier := NewCourier(a.Team)
	x := courier.NewExchange()
	for rank := range a.Team.Size() {
		x.Fill(a, rank, a.Reach(rank, room))
	}
	for step := range 2 {
		for p := range a.Block().All() {
			a.Type.Store(a.Memory.Local[a.Window.Offset(p):], label(a, p, step))
		}
		x.Run()
		for p := range a.Reach(a.Team.ID(), room).All() {
			if a.Type.Load(a.Memory.Local[a.Window.Offset(p):]) != label(a, wrapped(&a.Layout, p), step) {
				return fmt.Errorf("%s %v with %+v: cell %v is wrong in step %d", a.Type, a.Layout, room, p, step)
			}
		}
	}
	courier.Free()
	return nil
}

func TestExchangesFillAnyRoom(t *testing.T) {
	onEveryTeam(t, func(team Team) error {
		rng := rand.New(rand.NewPCG(4, 4))
		for range 15 {
			a := New(team, elem.Int8+elem.Type(rng.IntN(4)), randomLayout(rng, team.Size()))
			var room Room
			for d := range a.Dims {
				room.Width[d], room.Wraps[d] = rng.IntN(12/a.Dims), rng.IntN(2) == 0
			}
			a.Reserve(room)
			if err := exchangeAround(a, room); err != nil {
				return err
			}
			a.Free()
		}
		return nil
	})
}

func TestLongColumnsWrap(t *testing.T) {
	for _, kind := range []elem.Type{elem.Int8, elem.Int16, elem.Int32, elem.Int64} {
		for _, shape := range [][]int{{700, 5}, {9, 30, 20}, {3, 4, 40, 3}} {
			a := New(Team{}, kind, Even(shape, []int{1, 1, 1, 1}))
			for width, arrange := range []func(Room){a.Reserve, a.Tighten, a.Reserve} {
				room := (&Ghosts{Low: box.Point{width + 1, width + 1, width + 1, width + 1}}).Room()
				clear(room.Width[a.Dims:])
				arrange(room)
				if err := exchangeAround(a, room); err != nil {
					t.Fatal(err)
				}
			}
		}
	}
}

func TestMovesKeepCellsAndRestoreAlignment(t *testing.T) {
	onEveryTeam(t, func(team Team) error {
		a := New(team, elem.Int32, Even([]int{14, 50}, []int{team.Size(), 1}))
		last := box.Point{13, 49}
		if team.ID() == 0 {
			a.Put(SectionOf(box.Of().Shift(last)), Buffer{Bytes: []byte{7, 7, 7, 7}})
		}
		room := Room{Width: box.Point{1, 1}, Wraps: [box.MaxDims]bool{true, true}}
		a.Tighten(room)
		a.Reserve(room)
		a.Reserve(Room{})
		if a.Moves != 2 || a.Window.Offset(a.Block().Lo)%cacheLine != 0 {
			return fmt.Errorf("after %d moves the window is %+v", a.Moves, a.Window)
		}
		if a.Owner(last) == team.ID() && a.Memory.Local[a.Window.Offset(last)] != 7 {
			return errors.New("a put was lost")
		}
		return nil
	})
}

func TestAgreeGivesTheLowestRanksError(t *testing.T) {
	onEveryTeam(t, func(team Team) error {
		var mine error
		if team.ID() >= team.Size()/2 {
			mine = fmt.Errorf("%d: %w", team.ID(), fs.ErrPermission)
		}
		if err := team.Agree(mine); !errors.Is(err, fs.ErrPermission) || err.Error() != fmt.Sprint(team.Size()/2, ": permission denied") {
			return fmt.Errorf("got %w", err)
		}
		return team.Agree(nil)
	})
}

// A fullDisk takes no byte past its size.
type fullDisk int64

func (d fullDisk) WriteAt(p []byte, offset int64) (int, error) {
	if offset+int64(len(p)) > int64(d) {
		return 0, errors.New("the disk is full")
	}
	return len(p), nil
}

func TestOneRanksWriteErrorReachesAll(t *testing.T) {
	onEveryTeam(t, func(team Team) error {
		a := New(team, elem.Int8, Even([]int{100}, []int{team.Size()}))
		if a.Write(fullDisk(99), Format{}) == nil {
			return errors.New("the error was lost")
		}
		return a.Write(fullDisk(100), Format{})
	})
}
