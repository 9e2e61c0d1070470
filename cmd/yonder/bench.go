package main

import (
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/internal/measure"
)

func benchCommand() *cobra.Command {
	var (
		ranks  int
		each   time.Duration
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "bench",
		Short: "Measure latency, bandwidth, message rate and collectives",
		Long: `Bench times transfers from rank 0 to each other rank, by size and alignment, and
then the collectives. Its ranks are goroutines, unless a launcher started it.`,
		Example: "  yonder bench -n 4 --json\n  yonder launch -n 2 yonder bench",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if each <= 0 {
				return fmt.Errorf("--time is %v; it must be positive", each)
			}
			body := func(r *yonder.Rank) error {
				if cmd.Flags().Changed("ranks") && ranks != r.Size() {
					return fmt.Errorf("-n is %d, but the launcher started %d ranks", ranks, r.Size())
				}
				switch results := measure.All(r, each); {
				case r.ID() != 0:
					return nil
				case asJSON:
					return json.NewEncoder(cmd.OutOrStdout()).Encode(results)
				default:
					return printResults(cmd.OutOrStdout(), results)
				}
			}
			return jobFlags{}.run(cmd.Context(), ranks, cmd.ErrOrStderr(), body)
		},
	}
	cmd.Flags().IntVarP(&ranks, "ranks", "n", 2, "how many goroutine ranks")
	cmd.Flags().DurationVar(&each, "time", 5*time.Millisecond, "the least time for each measurement")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON instead of a table")
	return cmd
}

func printResults(w io.Writer, results []measure.Result) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "operation\tpeer\tbytes\talignment\tlatency ns\trate M/s\tbandwidth GB/s\t")
	for _, r := range results {
		peer := "all"
		if r.Peer != nil {
			peer = strconv.Itoa(*r.Peer)
		}
		fmt.Fprintf(table, "%s\t%s\t%d\t%s\t%.1f\t%.3f\t%.2f\t\n",
			r.Operation, peer, r.Bytes, r.Alignment, r.Nanoseconds, r.PerSecond/1e6, r.BytesPerSecond/1e9)
	}
	return table.Flush()
}
