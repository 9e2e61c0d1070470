package harness

import (
	"context"
	"fmt"
	"slices"
	"text/tabwriter"
)

// A Sample is one timing of one case.
type Sample struct {
	Case    string
	Seconds float64
	Check   string // a digest of the result, which all that give one must agree on
}

// A Contender is one implementation of some of a suite's cases.
type Contender struct {
	Name string
	Peer bool // the others are compared with the best peer of each case
	Run  func(context.Context) ([]Sample, error)
}

// Compare runs the contenders in turn, Rounds times and starting with a
// different one each time. For each case it prints every median time, and the
// median and range of the ratios, round by round, to the best peer's time.
func (e *Env) Compare(ctx context.Context, contenders ...Contender) error {
	var cases []string
	times := map[string][][]float64{} // by case, contender and round
	checks := map[string]string{}
	for round := range e.Rounds {
		fmt.Fprintf(e.Log, "round %d of %d\n", round+1, e.Rounds)
		for turn := range contenders {
			i := (round + turn) % len(contenders)
			samples, err := contenders[i].Run(ctx)
			if err != nil {
				return fmt.Errorf("%s: %w", contenders[i].Name, err)
			}
			for _, s := range samples {
				if times[s.Case] == nil {
					cases, times[s.Case] = append(cases, s.Case), make([][]float64, len(contenders))
				}
				if checks[s.Case] == "" {
					checks[s.Case] = s.Check
				}
				if s.Check != "" && s.Check != checks[s.Case] {
					return fmt.Errorf("%s: %s gave the result %s, but an earlier run gave %s", s.Case, contenders[i].Name, s.Check, checks[s.Case])
				}
				times[s.Case][i] = append(times[s.Case][i], s.Seconds)
			}
		}
	}

	table := tabwriter.NewWriter(e.Out, 0, 0, 2, ' ', 0)
	fmt.Fprint(table, "case")
	for _, c := range contenders {
		fmt.Fprint(table, "\t", c.Name)
	}
	fmt.Fprintln(table)
	for _, name := range cases {
		row, err := e.row(contenders, times[name])
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		fmt.Fprintln(table, name+row)
	}
	return table.Flush()
}

func (e *Env) row(contenders []Contender, times [][]float64) (row string, err error) {
	var best []float64
	for i, c := range contenders {
		if n := len(times[i]); n != 0 && n != e.Rounds {
			return "", fmt.Errorf("%s gave %d samples in %d rounds", c.Name, n, e.Rounds)
		}
		if c.Peer && times[i] != nil && (best == nil || median(times[i]) < median(best)) {
			best = times[i]
		}
	}
	for i, c := range contenders {
		if times[i] == nil {
			row += "\t-"
			continue
		}
		row += "\t" + duration(median(times[i]))
		if !c.Peer && best != nil {
			ratios := make([]float64, e.Rounds)
			for round := range ratios {
				ratios[round] = best[round] / times[i][round]
			}
			row += fmt.Sprintf(", %.2fx (%.2f-%.2f)", median(ratios), slices.Min(ratios), slices.Max(ratios))
		}
	}
	return row, nil
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func duration(seconds float64) string {
	units := []string{"s", "ms", "µs", "ns"}
	for ; seconds < 0.9995 && len(units) > 1; units = units[1:] {
		seconds *= 1000
	}
	return fmt.Sprintf("%.3g %s", seconds, units[0])
}
