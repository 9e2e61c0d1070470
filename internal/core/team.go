package core

import (
	"cmp"
	"slices"

	"github.com/yonder-hpc/yonder/internal/trace"
)

// A team is one rank's state for a set of ranks.
type team struct {
	id, size int
	members  []int       // each one's rank in the job; nil for the whole job
	ids      map[int]int // the inverse
	regions  int         // how many have been allocated

	lanes     [2]lane // for blocking collectives, and for background ones
	hosts     *hosts  // nil unless there are several, and ranks share them
	latest    *Request
	directory *Region // the parent's region that holds the lanes' entries
}

// WorldID returns the rank in the whole job of one of the team's ranks, or Anyone for Anyone.
func (r *Rank) WorldID(peer int) int {
	if r.members == nil || peer == Anyone {
		return peer
	}
	return r.members[peer]
}

func (t *team) teamID(worldID int) (id int, ok bool) {
	if t.members == nil {
		return worldID, true
	}
	id, ok = t.ids[worldID]
	return id, ok
}

// Split returns this rank's handle on the team of ranks that gave its color,
// numbered in order of key and then of rank. It is collective. A rank with a
// negative color joins no team and gets nil.
func (r *Rank) Split(color, key int) *Rank {
	if r.e.tracer != nil {
		defer r.begin(trace.Wait, "Split", Anyone, 0).End()
	}
	type choice struct{ color, key, rank int }
	c := call{kind: splitCall}
	choices := slices.DeleteFunc(gatherAll(r, c, choice{color, key, r.id}),
		func(other choice) bool { return color < 0 || other.color != color })
	slices.SortStableFunc(choices, func(a, b choice) int { return cmp.Compare(a.key, b.key) })

	bytes := len(choices) * linksPerTeam * entryBytes
	own := r.allocOn("Split", r.e.id, bytes)
	keys := gatherAll(r, c, own)
	if color < 0 {
		r.e.transport.Free(r.e.id, own)
		return nil
	}
	sub := &Rank{r.e, &team{size: len(choices), ids: map[int]int{}}}
	sub.directory = &Region{r: sub, elem: 1}
	for id, member := range choices {
		owner := r.WorldID(member.rank)
		part := r.attach("Split", owner, keys[member.rank], bytes)
		part.control = true
		if member.rank == r.id {
			sub.id, sub.directory.local = id, part.mem
		}
		sub.members, sub.ids[owner] = append(sub.members, owner), id
		sub.directory.parts = append(sub.directory.parts, part)
	}
	sub.openLanes(sub.directory, 0)
	return sub
}
