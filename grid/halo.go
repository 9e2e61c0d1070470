package grid

import (
	"fmt"
	"slices"

	"github.com/yonder-hpc/yonder/internal/box"
	"github.com/yonder-hpc/yonder/internal/dist"
	"github.com/yonder-hpc/yonder/internal/elem"
)

// Ghosts says which cells around its block each rank keeps a copy of. A slice
// that is not nil has an entry for each axis.
type Ghosts struct {
	// Width is the number of ghost layers on every side that Low and High leave out.
	Width int
	// Low and High are the layers below and above the block. They may be wider than a block.
	Low, High []int
	// Periodic axes wrap, so that index -1 mirrors the last cell. On other axes
	// the ghosts outside the array start as zero, and halos leave them alone.
	Periodic []bool
	// FacesOnly leaves out the corners, which lie beyond the block on several axes at
	// once. That saves messages, and suits a stencil that reads only along the axes.
	FacesOnly bool
}

// AnyArray is an *Array of any element type.
type AnyArray interface {
	live(op string) *dist.Array
	liveBeside(other *dist.Array, op string) *dist.Array
}

// A Halo keeps the ghosts of some arrays. Its transfers are collective, but a
// rank waits only for its neighbours, and one that is a step ahead never
// overwrites a ghost that is still being read.
type Halo struct {
	team             dist.Team
	arrays           []*dist.Array
	ghosts           dist.Ghosts
	courier          *dist.Courier // nil once freed
	forward, reverse *dist.Halo    // each made when first needed
	running          *dist.Halo
}

// NewHalo gives ghosts to arrays that have one number of dimensions, and
// returns the halo that exchanges them all together. A cyclic axis can have no
// ghosts, and nor has a rank with no cells. It is collective, and may move the
// arrays' memory.
func NewHalo(ghosts Ghosts, arrays ...AnyArray) *Halo {
	const op = "NewHalo"
	if len(arrays) == 0 || slices.Contains(arrays, nil) {
		panic("grid.NewHalo: an array is missing or nil")
	}
	first := arrays[0].live(op)
	var all []*dist.Array
	for _, a := range arrays {
		d := a.liveBeside(first, op)
		if d.Dims != first.Dims {
			misuse(d.Team, op, "the shapes %v and %v have different numbers of axes", first.Shape(), d.Shape())
		}
		if slices.Contains(all, d) {
			misuse(d.Team, op, "an array is given twice")
		}
		all = append(all, d)
	}
	h := newHalo(op, ghosts.resolve(first, op), all)
	room := h.ghosts.Room()
	for _, d := range all {
		check(d.Team, op, dist.Try(func() { d.Tighten(room) }))
	}
	return h
}

func (g Ghosts) resolve(a *dist.Array, op string) dist.Ghosts {
	if g.Low != nil && len(g.Low) != a.Dims || g.High != nil && len(g.High) != a.Dims || g.Periodic != nil && len(g.Periodic) != a.Dims {
		misuse(a.Team, op, "Low, High and Periodic have %d, %d and %d entries; each is nil or has one for each of %d axes",
			len(g.Low), len(g.High), len(g.Periodic), a.Dims)
	}
	ghosts := dist.Ghosts{Corners: !g.FacesOnly}
	for d := range a.Dims {
		ghosts.Low[d], ghosts.High[d] = g.Width, g.Width
	}
	copy(ghosts.Low[:], g.Low)
	copy(ghosts.High[:], g.High)
	copy(ghosts.Periodic[:], g.Periodic)
	for _, width := range slices.Concat(ghosts.Low[:], ghosts.High[:]) {
		if width < 0 || width > dist.MaxCells {
			misuse(a.Team, op, "a ghost width is %d; want 0 to 2^44", width)
		}
	}
	return ghosts
}

func newHalo(op string, ghosts dist.Ghosts, arrays []*dist.Array) *Halo {
	team, room := arrays[0].Team, ghosts.Room()
	arguments := fmt.Sprintf("ghosts %+v for", ghosts)
	for _, a := range arrays {
		grown := a.Shape()
		for d := range grown {
			if grown[d] += 2 * room.Width[d]; room.Width[d] > 0 && a.Cycle[d] > 0 {
				misuse(team, op, "axis %d is cyclic, so it can have no ghosts; set its widths to 0", d)
			}
		}
		if err := dist.CheckShape(grown); err != nil {
			misuse(team, op, "with its ghosts, %w", err)
		}
		arguments += " " + describe(a)
	}
	team.Same("grid."+op, arguments)
	return &Halo{team: team, arrays: arrays, ghosts: ghosts, courier: dist.NewCourier(team)}
}

// Narrow returns a halo for only the inner layers of h's ghosts, with low and
// high widths for each axis. It moves no memory, and is collective.
func (h *Halo) Narrow(low, high []int) *Halo {
	const op = "Narrow"
	h.checkIdle(op)
	dims := h.arrays[0].Dims
	ghosts := Ghosts{Low: low, High: high, Periodic: h.ghosts.Periodic[:dims], FacesOnly: !h.ghosts.Corners}.resolve(h.arrays[0], op)
	for d := range box.MaxDims {
		if ghosts.Low[d] > h.ghosts.Low[d] || ghosts.High[d] > h.ghosts.High[d] {
			misuse(h.team, op, "the widths %v and %v exceed the halo's, %v and %v", low, high, h.ghosts.Low[:dims], h.ghosts.High[:dims])
		}
	}
	return newHalo(op, ghosts, h.arrays)
}

// Exchange is Start and then Wait.
func (h *Halo) Exchange() {
	h.Start()
	h.Wait()
}

// Start begins to copy cells into the ghosts that mirror them. Until Wait
// returns, the caller touches no ghost and changes no cell that has one. Only
// the first call blocks.
func (h *Halo) Start() {
	h.checkIdle("Start")
	h.start("Start", &h.forward)
}

// Accumulate is StartAccumulate and then Wait.
func (h *Halo) Accumulate() {
	h.StartAccumulate()
	h.Wait()
}

// StartAccumulate begins to add each ghost into the cell that it mirrors, in an
// order that depends on the distribution but not on timing. For the same bits on
// any number of ranks, deposit integers. The ghosts keep their values until
// [Array.Clear], and the caller changes none until Wait returns. Only the first
// call blocks.
func (h *Halo) StartAccumulate() {
	const op = "StartAccumulate"
	h.checkIdle(op)
	if slices.ContainsFunc(h.arrays, func(a *dist.Array) bool { return a.Type == elem.Bool }) {
		misuse(h.team, op, "the cells of a bool array cannot be added")
	}
	h.checkSums(op)
	h.start(op, &h.reverse)
}

func (h *Halo) start(op string, transfer **dist.Halo) {
	if h.follow(op); *transfer == nil {
		check(h.team, op, dist.Try(func() { *transfer = h.courier.NewHalo(h.arrays, h.ghosts, transfer == &h.reverse) }))
	}
	h.running = *transfer
	h.running.Start()
}

// Wait blocks until what was started is complete on this rank. It may need the
// neighbours to reach their own Wait.
func (h *Halo) Wait() {
	switch {
	case h.running == nil:
		misuse(h.team, "Wait", "the halo has not been started")
	case h.running.Stale():
		misuse(h.team, "Wait", "an array was moved or freed after the halo was started")
	}
	h.running.Wait()
	h.running = nil
}

// Free releases the halo but not its arrays. It is collective.
func (h *Halo) Free() {
	defer h.team.Rank.EndFree()
	h.checkUnused("Free")
	for _, transfer := range []*dist.Halo{h.forward, h.reverse} {
		if transfer != nil {
			transfer.Free()
		}
	}
	h.courier.Free()
	h.courier = nil
}

func (h *Halo) checkUnused(op string) {
	h.team.Check()
	switch {
	case h.courier == nil:
		misuse(h.team, op, "the halo has been freed")
	case h.running != nil:
		misuse(h.team, op, "the halo has been started already; call Wait first")
	}
}

func (h *Halo) checkIdle(op string) {
	h.checkUnused(op)
	if slices.ContainsFunc(h.arrays, (*dist.Array).Freed) {
		misuse(h.team, op, "an array of the halo has been freed")
	}
}
