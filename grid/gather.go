package grid

import (
	"fmt"

	"github.com/yonder-hpc/yonder/internal/dist"
	"github.com/yonder-hpc/yonder/internal/sysmem"
	"github.com/yonder-hpc/yonder/internal/view"
)

// Gather returns the whole array on rank root, and nil on the others. It is
// collective and blocks.
func (a *Array[T]) Gather(root int) []T {
	const op = "Gather"
	d := a.fresh(op)
	meetAtRoot(d.Team, op, root)
	return gather[T](d, op, d.Team.ID() == root)
}

// AllGather returns the whole array on every rank. It is collective and blocks.
func (a *Array[T]) AllGather() []T {
	const op = "AllGather"
	d := a.fresh(op)
	d.Team.Enter("grid." + op)
	return gather[T](d, op, true)
}

func gather[T Element](d *dist.Array, op string, wanted bool) (cells []T) {
	if all := dist.SectionOf(d.Whole()); wanted {
		check(d.Team, op, sysmem.Check(all.Size()*d.Type.Size(), 0))
		cells = make([]T, all.Size())
		d.Get(all.RowMajor(view.AsBytes(cells), d.Type.Size()), all)
	}
	d.Team.Barrier()
	return cells
}

// Scatter sets the whole array from rank root's src; the others' is ignored.
// It is collective and blocks.
func (a *Array[T]) Scatter(src []T, root int) {
	const op = "Scatter"
	d := a.fresh(op)
	meetAtRoot(d.Team, op, root)
	if all := dist.SectionOf(d.Whole()); d.Team.ID() == root {
		if len(src) != all.Size() {
			misuse(d.Team, op, "src has length %d, but the shape %v has %d cells", len(src), d.Shape(), all.Size())
		}
		d.Put(all, all.RowMajor(view.AsBytes(src), d.Type.Size()))
	}
	d.Team.Barrier()
	writeBack(d)
}

// meetAtRoot is a barrier that also checks that the ranks name one root.
func meetAtRoot(team dist.Team, op string, root int) {
	team.Rank.CheckPeer("grid."+op, root)
	team.Same("grid."+op, fmt.Sprint("root ", root))
}
