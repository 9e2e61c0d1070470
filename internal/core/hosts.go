package core

import "slices"

// hosts is how a team lies on a cluster. Consecutive ranks on one host make a
// run, and collectives work within each run before a few ranks cross the network.
type hosts struct {
	starts []int // each run's first rank, and then the team's size
	own    int   // this rank's run

	// This rank's part in a short reduction.
	children  []int // whose values it folds in, nearest first
	parent    int   // who then takes its value, or nobody if it makes the crossings
	crossings []crossing
}

// A crossing is one level of a reduction's tree, above the subtrees that each lie in one run.
type crossing struct {
	from int
	to   []int
}

func (r *Rank) host(peer int) int { return r.e.transport.Host(r.WorldID(peer)) }

func (r *Rank) findHosts() *hosts {
	h := &hosts{parent: nobody}
	for peer := range r.size {
		if peer == 0 || r.host(peer) != r.host(peer-1) {
			h.starts = append(h.starts, peer)
		}
	}
	if len(h.starts) == 1 || len(h.starts) == r.size {
		return nil
	}
	h.starts = append(h.starts, r.size)
	h.own = h.runOf(r.id)
	q := r.cube()
	h.plan(r.id, subtree{q.pairs, 0, q.size, 0, r.size})
	return h
}

// RanksPerHost returns how many consecutive ranks of the team share a host, on average.
func (r *Rank) RanksPerHost() int {
	switch {
	case r.hosts != nil:
		return r.size / (len(r.hosts.starts) - 1)
	case r.host(0) == r.host(min(1, r.size-1)):
		return r.size
	}
	return 1
}

func (h *hosts) runOf(rank int) int {
	next, _ := slices.BinarySearch(h.starts, rank+1)
	return next - 1
}

// A subtree is part of the tree that every reduction builds: some of a cube's
// corners, and the ranks that they stand for. Its last rank stands for it.
type subtree struct{ pairs, corner, corners, low, high int }

func (t subtree) halves() (left, right subtree) {
	half := t.corners / 2
	middle := t.corner + half + min(t.corner+half, t.pairs)
	if t.corners == 1 { // a pair
		middle = t.low + 1
	}
	return subtree{t.pairs, t.corner, half, t.low, middle}, subtree{t.pairs, t.corner + half, half, middle, t.high}
}

// plan adds rank id's steps in reducing t. It returns the ranks that then hold
// t's value: one for each largest subtree that lies in a run.
func (h *hosts) plan(id int, t subtree) (holders []int) {
	local := h.runOf(t.low) == h.runOf(t.high-1)
	if t.high-t.low == 1 || local && (id < t.low || id >= t.high) {
		return []int{t.high - 1}
	}
	left, right := t.halves()
	lower, upper := h.plan(id, left), h.plan(id, right)
	if !local {
		h.cross(id, lower, upper)
		h.cross(id, upper, lower)
		return append(lower, upper...)
	}
	switch id {
	case lower[0]:
		h.parent = upper[0]
	case upper[0]:
		h.children = append(h.children, lower[0])
	}
	return upper
}

// cross adds the step, if id is among ours, in which each of ours and theirs hears from one of the other.
func (h *hosts) cross(id int, ours, theirs []int) {
	i, ok := slices.BinarySearch(ours, id)
	if !ok {
		return
	}
	step := crossing{from: theirs[i%len(theirs)]}
	for ; i < len(theirs); i += len(ours) {
		step.to = append(step.to, theirs[i])
	}
	h.crossings = append(h.crossings, step)
}

// reduceByHost is reduceAll for short data, which a ring has room for.
func (l *lane) reduceByHost(c *call, data []byte, elem int, fold Fold) {
	h := l.r.hosts
	for _, child := range h.children {
		l.merge(c, nobody, nil, child, 0, len(data), elem, fold)
	}
	if h.parent != nobody {
		l.offer(c, h.parent, data, elem)
		l.recv(c, h.parent, data)
	}
	for _, step := range h.crossings {
		for _, to := range step.to {
			l.offer(c, to, data, elem)
		}
		l.merge(c, nobody, nil, step.from, 0, len(data), elem, fold)
	}
	for _, child := range slices.Backward(h.children) {
		l.send(c, child, data)
	}
}

// broadcastByHost sends a piece into each run once.
func (l *lane) broadcastByHost(c *call, piece []byte, root int) {
	h := l.r.hosts
	rootRun := h.runOf(root)
	leader := func(run int) int {
		if run == rootRun {
			return root
		}
		return h.starts[run]
	}
	if leader(h.own) == l.r.id {
		l.relay(c, piece, newTree(h.own, rootRun, len(h.starts)-1), leader)
	}
	l.relayInRun(c, piece, leader(h.own))
}

func (l *lane) relayInRun(c *call, piece []byte, root int) {
	h := l.r.hosts
	first, end := h.starts[h.own], h.starts[h.own+1]
	l.relay(c, piece, newTree(l.r.id-first, root-first, end-first), func(member int) int { return first + member })
}

// allGatherByHost has each run's first rank gather for it.
func (l *lane) allGatherByHost(c *call, all []byte) {
	h, id, block := l.r.hosts, l.r.id, len(all)/l.r.size
	leader := h.starts[h.own]
	if id != leader {
		l.send(c, leader, all[id*block:][:block])
	} else {
		for peer := leader + 1; peer < h.starts[h.own+1]; peer++ {
			l.recv(c, peer, all[peer*block:][:block])
		}
		l.doubleUp(c, all, h.own, len(h.starts)-1, func(run int) int { return h.starts[run] })
	}
	for at := 0; at < len(all); at += relayBytes {
		l.relayInRun(c, all[at:min(at+relayBytes, len(all))], leader)
	}
}
