package yonder

import (
	"slices"

	"github.com/yonder-hpc/yonder/internal/core"
	"github.com/yonder-hpc/yonder/internal/view"
)

func typeOf[T any](r *Rank, op string) *core.Type { return core.TypeOf[T](r.core(), op) }

// reducible is typeOf for a call that takes an operator.
func reducible[T any](r *Rank, name string, op func(a, b T) T) *core.Type {
	if op == nil {
		r.core().Misuse(name, "the operator is nil")
	}
	return typeOf[T](r, name)
}

// AllReduce replaces each element of data with op applied to that element of
// every rank's data. It is collective and blocks, and does not complete puts.
//
// The operator is one of [Sum], [Max] and the like, or any associative function:
// operands stay in rank order, so it need not commute. Every rank gets the same
// bits, which depend on the number of ranks but not on timing or transport. All
// must give the same operator, which is the one thing that is not checked.
func AllReduce[T any](r *Rank, data []T, op func(a, b T) T) {
	r.core().AllReduce(reducible(r, "AllReduce", op), len(data), view.AsBytes(data),
		func(offset int, theirs []byte, lower, answer bool) { fold(data, offset, theirs, lower, answer, op) })
}

// Reduce is AllReduce that changes only root's data.
func Reduce[T any](r *Rank, data []T, op func(a, b T) T, root int) {
	if r.ID() != root {
		data = slices.Clone(data)
	}
	r.core().Reduce(reducible(r, "Reduce", op), len(data), view.AsBytes(data), root,
		func(offset int, theirs []byte, lower, answer bool) { fold(data, offset, theirs, lower, answer, op) })
}

// Scan is AllReduce over this rank and those below it.
func Scan[T any](r *Rank, data []T, op func(a, b T) T) { scan(r, "Scan", data, false, op) }

// ExclusiveScan is AllReduce over the ranks below this one. Rank 0 gets zeros.
func ExclusiveScan[T any](r *Rank, data []T, op func(a, b T) T) {
	scan(r, "ExclusiveScan", data, true, op)
}

func scan[T any](r *Rank, name string, data []T, exclusive bool, op func(a, b T) T) {
	r.core().Scan(reducible(r, name, op), len(data), view.AsBytes(data), exclusive,
		func(offset int, theirs []byte, lower, answer bool) { fold(data, offset, theirs, lower, answer, op) })
}

// Broadcast copies root's data to every rank's, which has the same length. It
// is collective and blocks.
func Broadcast[T any](r *Rank, data []T, root int) {
	r.core().Broadcast(typeOf[T](r, "Broadcast"), len(data), view.AsBytes(data), root)
}

func (r *Rank) checkBlocks(op, name string, length, block int) {
	if length != block*r.Size() {
		r.core().Misuse(op, "%s has length %d, not %d for each of %d ranks", name, length, block, r.Size())
	}
}

// Gather copies every rank's src, all of one length, into root's dst in rank
// order. Other ranks' dst is ignored. It is collective and blocks.
func Gather[T any](r *Rank, dst, src []T, root int) {
	if r.ID() == root {
		r.checkBlocks("Gather", "dst", len(dst), len(src))
	}
	r.core().Gather(typeOf[T](r, "Gather"), len(src), view.AsBytes(dst), view.AsBytes(src), root)
}

// Scatter is the reverse of Gather. Only root's src is read.
func Scatter[T any](r *Rank, dst, src []T, root int) {
	if r.ID() == root {
		r.checkBlocks("Scatter", "src", len(src), len(dst))
	}
	r.core().Scatter(typeOf[T](r, "Scatter"), len(dst), view.AsBytes(dst), view.AsBytes(src), root)
}

// AllGather is Gather into every rank's dst.
func AllGather[T any](r *Rank, dst, src []T) {
	r.checkBlocks("AllGather", "dst", len(dst), len(src))
	r.core().AllGather(typeOf[T](r, "AllGather"), len(src), view.AsBytes(dst), view.AsBytes(src))
}

// AllToAll cuts src and dst into one equal block for each rank, and copies block
// j of rank i's src to block i of rank j's dst. They may be the same slice. It
// is collective and blocks.
func AllToAll[T any](r *Rank, dst, src []T) {
	block := len(src) / r.Size()
	r.checkBlocks("AllToAll", "src", len(src), block)
	r.checkBlocks("AllToAll", "dst", len(dst), block)
	r.core().AllToAll(typeOf[T](r, "AllToAll"), len(src), view.AsBytes(dst), view.AsBytes(src))
}

// AllToAllVarying sends src[j] to rank j, and returns new slices of what each
// rank sent to this one. They may have any lengths, so it also serves as a gather
// or a scatter of uneven parts. It is collective and blocks.
func AllToAllVarying[T any](r *Rank, src [][]T) [][]T { return core.AllToAllVarying(r.core(), src) }

// NoRank stands for a neighbour that does not exist.
const NoRank = -1

// SendRecvReplace sends data to one rank and replaces it with what another
// sends, in bounded space whatever its size. It blocks. Only those ranks take
// part, with matching calls and in the same order as their collectives. Either
// may be NoRank; with no sender, data stays as it is.
func SendRecvReplace[T any](r *Rank, data []T, to, from int) {
	r.core().SendRecvReplace(typeOf[T](r, "SendRecvReplace"), len(data), view.AsBytes(data), to, from)
}

// A Request is work that goes on in the background: a collective, or a function
// given to [Rank.Go]. All ranks start a team's collectives in the same order, and
// they complete in that order.
type Request core.Request

// StartBarrier starts a Barrier and does not block.
func (r *Rank) StartBarrier() *Request { return (*Request)(r.core().StartBarrier()) }

// StartAllReduce starts an AllReduce and does not block. The caller leaves data
// alone until the request is complete.
func StartAllReduce[T any](r *Rank, data []T, op func(a, b T) T) *Request {
	return (*Request)(r.core().StartAllReduce(reducible(r, "StartAllReduce", op), len(data), view.AsBytes(data),
		func(offset int, theirs []byte, lower, answer bool) { fold(data, offset, theirs, lower, answer, op) }))
}

// Wait blocks until the request is complete. The caller then sees all that it wrote.
func (q *Request) Wait() { (*core.Request)(q).Wait() }

// Poll reports whether the request is complete. It does not block.
func (q *Request) Poll() bool { return (*core.Request)(q).Poll() }
