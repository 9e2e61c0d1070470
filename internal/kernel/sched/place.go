package sched

import (
	"go/token"
	"math"
	"slices"

	"github.com/yonder-hpc/yonder/internal/box"
	"github.com/yonder-hpc/yonder/internal/dist"
	"github.com/yonder-hpc/yonder/internal/kernel/ir"
)

// A Kernel is code on particular arrays, with the way it is shared among ranks.
//
// Every iteration has a home rank, which alone counts it in reductions. If a
// kernel is in place, each rank runs whichever iterations write cells that it
// needs, so some run on several ranks. Otherwise a rank runs just its home
// iterations, and cells that lie too far from its block pass through buffers.
type Kernel struct {
	*ir.Kernel
	Pos        token.Pos
	arrays     []*Array
	work       float64 // instructions over all its points, each counted once
	reduces    bool
	reductions []ir.Reduction

	anchor int // the access that says where an iteration lies, or -1
	// ties[i][d] is the anchor's axis that goes around with axis d of access i, or -1.
	ties []box.Point
	// Homes are the owners of the anchor's cells, or equal shares of this axis.
	shareAxis int
	inPlace   bool
	buffers   [][]int     // the accesses that go through each
	buffered  []bool      // by access
	room      []dist.Room // that it needs by itself, by array
	plans     []*plan     // that start with it, latest first
}

// Values of Kernel.shareAxis other than an axis.
const (
	byOwner = -1 - iota
	oneRank
)

func (k *Kernel) arrayOf(access int) *Array { return k.arrays[k.Accesses[access].Array] }

func (k *Kernel) writes(a *Array) bool {
	for i := range k.Accesses {
		if k.Accesses[i].Write && k.arrayOf(i) == a {
			return true
		}
	}
	return false
}

// place decides how a kernel is shared among the ranks.
func (q *Queue) place(k *Kernel) {
	k.buffered = make([]bool, len(k.Accesses))
	k.chooseAnchor(func(i int) bool { return k.Accesses[i].Write }, func(int) int { return 0 })
	k.tie()
	k.shortenReach()
	if q.placeInPlace(k) {
		return
	}
	// A few cells sampled from a busy array are best read where they are.
	k.chooseAnchor(func(int) bool { return true }, func(i int) int {
		if k.Accesses[i].Write {
			return k.arrayOf(i).traffic + k.Domain.Size()
		}
		return k.arrayOf(i).traffic
	})
	k.tie()
	q.placeAtHome(k)
}

// chooseAnchor picks the access that spreads the iterations best, among the
// preferred ones if there are any.
func (k *Kernel) chooseAnchor(preferred func(access int) bool, tiebreak func(access int) int) {
	k.anchor = -1
	var best []int
	for i := range k.Accesses {
		a, score := &k.Accesses[i], make([]int, 5)
		if preferred(i) {
			score[0] = 1
		}
		for d := range a.Dims {
			if a.Index[d].Axis() >= 0 {
				score[1]++
			}
		}
		if !k.arrayOf(i).Small() {
			score[2] = 1
		}
		if k.arrayOf(i).Whole().Contains(a.Cells(k.Domain)) {
			score[3] = 1
		}
		score[4] = tiebreak(i)
		if slices.Compare(score, best) > 0 {
			k.anchor, best = i, score
		}
	}
	k.shareAxis = byOwner
	if k.anchor < 0 || !k.locatable() {
		k.shareAxis = k.longestAxis()
	}
}

// locatable reports whether the anchor gives each iteration one owner.
func (k *Kernel) locatable() bool {
	a, array := &k.Accesses[k.anchor], k.arrayOf(k.anchor)
	for d := range a.Dims {
		if array.Parts(d) > 1 && a.Index[d].Axis() < 0 && !a.Index[d].Fixed() {
			return false
		}
	}
	return true
}

func (k *Kernel) longestAxis() int {
	longest := 0
	for axis := range k.Axes {
		if k.Domain.Len(axis) > 4*k.Domain.Len(longest) {
			longest = axis
		}
	}
	return longest
}

// home returns the iterations whose home is rank.
func (k *Kernel) home(rank, ranks int) box.Box {
	points := k.Domain
	switch k.shareAxis {
	case oneRank:
		if rank != 0 {
			return box.Box{}
		}
	case byOwner:
		array := k.arrayOf(k.anchor)
		owned := array.Owned(rank)
		for d, part := range array.Place(rank) {
			// The blocks at the ends also take the virtual cells beyond them.
			if part == 0 {
				owned.Lo[d] = math.MinInt / 4
			}
			if part == array.Parts(d)-1 {
				owned.Hi[d] = math.MaxInt / 4
			}
		}
		return k.Accesses[k.anchor].Points(owned, points)
	default:
		n := points.Len(k.shareAxis)
		points.Lo[k.shareAxis], points.Hi[k.shareAxis] = box.CeilDiv(rank*n, ranks), box.CeilDiv((rank+1)*n, ranks)
	}
	return points
}

func (k *Kernel) tie() {
	k.ties = make([]box.Point, len(k.Accesses))
	for i := range k.Accesses {
		a, anchor := &k.Accesses[i], &k.Accesses[k.anchor]
		for d := range box.MaxDims {
			k.ties[i][d] = -1
			for e := range anchor.Dims {
				if d < a.Dims && k.arrayOf(i).Len(d) == k.arrayOf(k.anchor).Len(e) && a.Index[d].Axis() == anchor.Index[e].Axis() &&
					(a.Dims-d == anchor.Dims-e || a.Index[d].Axis() >= 0 && k.ties[i][d] < 0) {
					k.ties[i][d] = e
				}
			}
		}
	}
}

// shortenReach turns a read from the far end of an axis, as a boundary copy
// makes, into one from just past the near end.
func (k *Kernel) shortenReach() {
	const near = 8
	for i := range k.Accesses {
		a, array := &k.Accesses[i], k.arrayOf(i)
		for d := range a.Dims {
			e := k.ties[i][d]
			if a.Write || e < 0 || a.Index[d].Coef != k.Accesses[k.anchor].Index[e].Coef || a.Index[d].Dynamic {
				continue
			}
			n, gap := array.Len(d), a.Index[d].Const-k.Accesses[k.anchor].Index[e].Const
			turns := box.FloorDiv(gap+n/2, n)
			atHand := array.Parts(d) == 1 && (d == a.Dims-1 || array.Short(d))
			if rest := gap - turns*n; turns != 0 && max(rest, -rest) <= near && !atHand && !k.meetsWrite(i) {
				a.Index[d].Const -= turns * n
			}
		}
	}
}

func (k *Kernel) overlap(i, j int) bool {
	return k.arrayOf(i) == k.arrayOf(j) && wrapsOnto(k.arrayOf(i), k.Accesses[i].Cells(k.Domain), k.Accesses[j].Cells(k.Domain))
}

func (k *Kernel) meetsWrite(i int) bool {
	for j := range k.Accesses {
		if k.Accesses[j].Write && k.overlap(i, j) {
			return true
		}
	}
	return false
}

// wrapsOnto reports whether two boxes of virtual indices share a cell of a.
func wrapsOnto(a *Array, b, c box.Box) bool { return !turnsBetween(a, b, c).Empty() }

// turnsBetween returns the multiples of a's extents by which b can be shifted to overlap c.
func turnsBetween(a *Array, b, c box.Box) (turns box.Box) {
	if b.Empty() || c.Empty() {
		return turns
	}
	for d := range box.MaxDims {
		turns.Lo[d], turns.Hi[d] = box.FloorDiv(c.Lo[d]-b.Hi[d], a.Len(d))+1, box.CeilDiv(c.Hi[d]-b.Lo[d], a.Len(d))
	}
	return turns
}

// affords reports whether one kernel may make an array keep this much room.
func (q *Queue) affords(a *Array, room dist.Room, indirect bool) bool {
	if indirect || a.Small() && !q.options.NoCopies {
		return true
	}
	for d, width := range room.Width {
		if width > max(a.Len(d)/a.Parts(d)/4, 8) || q.options.NoCopies && width > 2 {
			return false
		}
	}
	return true
}

func (k *Kernel) indirect(array int) bool {
	return slices.ContainsFunc(k.Accesses, func(a ir.Access) bool {
		return a.Array == array && slices.ContainsFunc(a.Index[:], func(x ir.Index) bool { return x.Dynamic })
	}) && !k.writes(k.arrays[array])
}

func (q *Queue) placeInPlace(k *Kernel) bool {
	k.inPlace, k.room = true, make([]dist.Room, len(k.arrays))
	for rank := range q.Team.Size() {
		p := newPart(rank, q.Team.Size())
		if k.inPlace = p.prepend(k, 0); !k.inPlace {
			return false
		}
		for i, a := range k.arrays {
			k.room[i] = k.room[i].Join(a.RoomFor(rank, p.use(a).stored))
			if k.inPlace = q.affords(a, k.room[i], k.indirect(i)); !k.inPlace {
				return false
			}
		}
	}
	return true
}

func (q *Queue) placeAtHome(k *Kernel) {
	clusters := k.clusters()
	choices := []int{k.shareAxis}
	for axis := range k.Axes {
		choices = append(choices, axis)
	}
	for _, k.shareAxis = range append(choices, oneRank) {
		if !slices.ContainsFunc(clusters, func(cluster []int) bool { return !q.writesApart(k, cluster) }) {
			break
		}
	}
	clear(k.room)
	for _, cluster := range clusters {
		array := k.Accesses[cluster[0]].Array
		a := k.arrays[array]
		var room dist.Room
		direct := true
		for rank := range q.Team.Size() {
			home := k.home(rank, q.Team.Size())
			for _, i := range cluster {
				cells := k.Accesses[i].Cells(home)
				room = room.Join(a.RoomFor(rank, cells))
				direct = direct && (!k.Accesses[i].Write || a.Owned(rank).Contains(cells))
			}
		}
		if direct && q.affords(a, room, k.indirect(array)) {
			k.room[array] = k.room[array].Join(room)
			continue
		}
		k.buffers = append(k.buffers, cluster)
		for _, i := range cluster {
			k.buffered[i] = true
		}
	}
}

// clusters groups the accesses that must share memory, since one may read what
// another wrote, or that may as well.
func (k *Kernel) clusters() [][]int {
	var clusters [][]int
	for i := range k.Accesses {
		merged := []int{i}
		clusters = slices.DeleteFunc(clusters, func(cluster []int) bool {
			related := slices.ContainsFunc(cluster, func(j int) bool {
				a, b := &k.Accesses[i], &k.Accesses[j]
				return k.overlap(i, j) && (a.Write || b.Write || slices.EqualFunc(a.Index[:], b.Index[:], func(x, y ir.Index) bool { return x.Coef == y.Coef }))
			})
			if related {
				merged = append(merged, cluster...)
			}
			return related
		})
		clusters = append(clusters, merged)
	}
	return clusters
}

// writesApart reports whether ranks can each send back what they write of a
// cluster. Writes that form no lattice go back as a box, which must be one rank's alone.
func (q *Queue) writesApart(k *Kernel, cluster []int) bool {
	if !slices.ContainsFunc(cluster, func(i int) bool { return k.Accesses[i].Write && !k.Accesses[i].Regular() }) {
		return true
	}
	var taken box.Set
	a := k.arrayOf(cluster[0])
	for rank := range q.Team.Size() {
		var written box.Box
		for _, i := range cluster {
			if k.Accesses[i].Write {
				written = written.Hull(k.Accesses[i].Cells(k.home(rank, q.Team.Size())))
			}
		}
		if slices.ContainsFunc(taken, func(b box.Box) bool { return wrapsOnto(a, b, written) }) {
			return false
		}
		taken = taken.With(written)
	}
	return true
}
