package driver

import (
	"fmt"
	"slices"

	"github.com/yonder-hpc/yonder/internal/dist"
	"github.com/yonder-hpc/yonder/internal/kernel/eval"
	"github.com/yonder-hpc/yonder/internal/kernel/front"
	"github.com/yonder-hpc/yonder/internal/kernel/oracle"
)

// ExactSums lists the sums that were exact, for the oracle to do likewise.
func (r *Report) ExactSums(program *front.Program) (sums []oracle.ExactSum) {
	for _, n := range r.Notes {
		if n.Sum != nil {
			sum := oracle.ExactSum{Loop: program.Position(n.Pos).Offset}
			for _, step := range n.Sum.Steps {
				sum.Updates = append(sum.Updates, program.Position(step).Offset)
			}
			sums = append(sums, sum)
		}
	}
	for pos := range r.Nests {
		if len(sums) > 0 && pos.IsValid() { // a helper's sum is ordinary when a nest calls it
			sums = append(sums, oracle.ExactSum{Loop: program.Position(pos).Offset})
		}
	}
	return sums
}

// Collect returns values as the oracle takes them. It is collective, and only
// rank 0 gets the cells of arrays.
func Collect(leaves []Leaf, values []eval.Value) []oracle.Value {
	collected := make([]oracle.Value, len(values))
	for i, v := range values {
		out := oracle.Value{Type: leaves[i].Type.Elem}
		if a := v.Array; a == nil {
			out.Data = make([]byte, out.Type.Size())
			out.Type.Store(out.Data, v.Bits)
		} else {
			out.Shape, out.Data = a.Shape(), gather(a)
		}
		collected[i] = out
	}
	return collected
}

func gather(a *dist.Array) (cells []byte) {
	if a.Team.Barrier(); a.Team.ID() == 0 {
		all := dist.SectionOf(a.Whole())
		cells = make([]byte, all.Size()*a.Type.Size())
		a.Get(all.RowMajor(cells, a.Type.Size()), all)
	}
	a.Team.Barrier()
	return cells
}

// Differences compares what a call left in its arguments and results with the
// oracle's outcome.
func Differences(entry *front.Func, args, results []oracle.Value, want oracle.Outcome) (found []string) {
	if want.Panic != "" {
		return []string{"Go panics: " + want.Panic}
	}
	leaves := slices.Concat(Leaves(entry.Params, "parameter"), Leaves(entry.Results, "result"))
	wanted := slices.Concat(want.Args, want.Results)
	for i, got := range slices.Concat(args, results) {
		if difference := oracle.Diff(got, wanted[i]); difference != "" && (len(got.Data) > 0 || len(wanted[i].Data) > 0) {
			found = append(found, fmt.Sprintf("%s: %s", leaves[i].Name, difference))
		}
	}
	return found
}
