package driver

import (
	"fmt"
	"go/token"
	"maps"
	"slices"
	"strings"

	"github.com/yonder-hpc/yonder/internal/kernel/eval"
	"github.com/yonder-hpc/yonder/internal/kernel/front"
	"github.com/yonder-hpc/yonder/internal/kernel/sched"
)

// A Report gathers how a session's nests ran on one rank. The zero value is empty.
type Report struct {
	// Warn, if not nil, hears at once of each loop that runs on a single lane.
	Warn  func(eval.Note)
	Nests map[token.Pos]*Nest
	Notes []eval.Note
}

// A Nest is how one statement ran: its largest kernel, in its longest chain.
type Nest struct {
	sched.Placed
	Chain    *sched.Chain
	Programs []string // of all its kernels
}

func (r *Report) addChain(c *sched.Chain) {
	if r.Nests == nil {
		r.Nests = map[token.Pos]*Nest{}
	}
	for _, k := range c.Kernels {
		n := r.Nests[k.Pos]
		if n == nil {
			n = &Nest{Placed: k, Chain: c}
			r.Nests[k.Pos] = n
		}
		if k.Points > n.Points || k.Points == n.Points && len(c.Kernels) > len(n.Chain.Kernels) {
			n.Placed, n.Chain = k, c
		}
		if k.Program != "" && !slices.Contains(n.Programs, k.Program) {
			n.Programs = append(n.Programs, k.Program)
		}
	}
}

func (r *Report) addNote(n eval.Note) {
	if slices.Contains(r.Notes, n) {
		return
	}
	if r.Notes = append(r.Notes, n); n.Serial && r.Warn != nil {
		r.Warn(n)
	}
}

// Explain describes each nest, in the order of the source.
func (r *Report) Explain(program *front.Program) string {
	lines := map[token.Pos][]string{}
	for pos, n := range r.Nests {
		if pos.IsValid() {
			lines[pos] = n.explain()
		}
	}
	for _, n := range r.Notes {
		line := "runs in order, because " + n.Text
		switch {
		case n.Sum != nil:
			line = "sums " + n.Sum.Var.Name + " exactly"
		case n.Serial:
			line = "slow: runs on one lane of one rank, because " + n.Text
		}
		lines[n.Pos] = append(lines[n.Pos], line)
	}
	var text strings.Builder
	for _, pos := range slices.Sorted(maps.Keys(lines)) {
		fmt.Fprintf(&text, "%s:\n\t%s\n", program.Position(pos), strings.Join(lines[pos], "\n\t"))
	}
	return text.String()
}

func (n *Nest) explain() []string {
	c := n.Chain
	if n.Program == "" {
		n.Program = "no part on this rank"
	}
	lines := []string{fmt.Sprintf("engine: %s", n.Program), fmt.Sprintf("split: %s, %d iterations", times(n.Split), n.Points)}
	schedule := fmt.Sprintf("schedule: in a chain of %d", len(c.Kernels))
	if c.Tile != nil {
		schedule += ", in tiles of " + times(c.Tile)
	}
	if c.Threads > 1 {
		schedule += fmt.Sprintf(", on %d threads", c.Threads)
	}
	exchange := "exchange: none from this rank"
	if c.Peers > 0 {
		exchange = fmt.Sprintf("exchange: %d bytes a chain from this rank to %d of the others", c.Bytes, c.Peers)
	}
	if c.Overlapped {
		exchange += ", while the interior runs"
	}
	lines = append(lines, schedule, exchange)
	if len(n.Buffered) > 0 {
		lines = append(lines, "slow: the cells of "+strings.Join(n.Buffered, ", ")+" lie on other ranks, and are moved each time")
	}
	if len(n.Copied) > 0 {
		lines = append(lines, "slow: every rank holds all of "+strings.Join(n.Copied, ", ")+", whose index is not known in advance")
	}
	if n.OneRank {
		lines = append(lines, "slow: runs on one rank, because the cells that it writes cannot be divided in advance")
	}
	return lines
}

func times(numbers []int) string {
	if len(numbers) == 0 {
		return "none"
	}
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(numbers), "[]"), " ", "x")
}
