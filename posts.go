package yonder

import (
	"fmt"
	"slices"

	"github.com/yonder-hpc/yonder/internal/check"
	"github.com/yonder-hpc/yonder/internal/core"
	"github.com/yonder-hpc/yonder/internal/view"
)

// Any matches every peer or every tag in [Posts.Wait]. It differs from [NoRank],
// so a missing neighbour is not taken for any rank.
const Any = -2

// Posts is tagged point-to-point synchronisation. Each post releases one wait,
// and vouches for its sender's earlier puts to its receiver. Only one of a
// rank's goroutines at a time may wait.
type Posts struct {
	tags      *Chan[int]
	unmatched []post // oldest first
}

type post struct {
	peer, tag int
	vouched   *check.Mark // for the race checker
}

// NewPosts makes a set of posts. It is collective. A rank can be capacity posts
// ahead of each peer's last Wait; a Wait sets aside any number that it does not match.
func NewPosts(r *Rank, capacity int) *Posts { return &Posts{tags: NewChan[int](r, capacity)} }

// Free releases the posts. It is collective.
func (p *Posts) Free() { p.tags.Free() }

// Post sends peer a tag, which is not negative. It blocks only at the capacity.
func (p *Posts) Post(peer, tag int) {
	r := p.tags.core.Rank()
	if r.CheckPeer("Post", peer); tag < 0 {
		r.Misuse("Post", "the tag %d is negative", tag)
	}
	p.tags.Send(peer, tag)
}

// Wait blocks until there is a post from peer with tag, either of which may be
// Any. It takes the oldest such post, and returns its peer and tag.
func (p *Posts) Wait(peer, tag int) (from, posted int) {
	r, sender := p.tags.core.Rank(), core.Anyone
	if peer != Any {
		r.CheckPeer("Posts.Wait", peer)
		sender = peer
	}
	if tag < 0 && tag != Any {
		r.Misuse("Posts.Wait", "the tag %d is negative", tag)
	}
	matches := func(q post) bool { return (peer == Any || peer == q.peer) && (tag == Any || tag == q.tag) }
	for searched := 0; ; {
		if i := slices.IndexFunc(p.unmatched[searched:], matches); i >= 0 {
			found := p.unmatched[searched+i]
			p.unmatched = slices.Delete(p.unmatched, searched+i, searched+i+1)
			found.vouched.Acquire()
			return found.peer, found.tag
		}
		searched = len(p.unmatched)
		var next post
		r.Await("Posts.Wait", sender, func() string { return describePost(r.WorldID(sender), tag) }, func() bool {
			var outcome core.Outcome
			next.peer, outcome, next.vouched = p.tags.core.SetAside(view.BytesOf(&next.tag))
			return outcome == core.Received
		})
		p.unmatched = append(p.unmatched, next)
	}
}

func describePost(peer, tag int) string {
	words := "waits for a post"
	if tag != Any {
		words += fmt.Sprintf(" with tag %d", tag)
	}
	if peer != core.Anyone {
		words += fmt.Sprintf(" from rank %d", peer)
	}
	return words
}
