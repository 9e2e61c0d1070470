package yonder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/yonder-hpc/yonder/internal/core"
	"github.com/yonder-hpc/yonder/internal/setting"
	"github.com/yonder-hpc/yonder/internal/trace"
	"github.com/yonder-hpc/yonder/internal/transport"
)

// A Profile runs a job and says where its time went. The zero value is ready to use.
type Profile struct {
	// Trace names a file for a timeline that Perfetto opens. The default is
	// YONDER_TRACE, or none.
	Trace string
}

// Run is [Run] that also returns a summary, even of a job that fails once it has begun.
func (p Profile) Run(ctx context.Context, n int, body func(*Rank) error) (*Summary, error) {
	return p.run(ctx, func() ([]transport.Transport, error) { return goroutineRanks(n) }, core.Options{}, true, body)
}

// Join is [Join] that also returns a summary in rank 0's process, and nil in others.
func (p Profile) Join(ctx context.Context, body func(*Rank) error) (*Summary, error) {
	return p.run(ctx, ownRanks, core.Options{Grace: grace}, true, body)
}

// run runs every job, with whatever tracing the caller and the environment ask for.
func (p Profile) run(ctx context.Context, open func() ([]transport.Transport, error), options core.Options,
	summarise bool, body func(*Rank) error) (*Summary, error) {
	ends, err := open()
	if err != nil {
		return nil, err
	}
	file, show := cmp.Or(p.Trace, setting.Trace.Get()), setting.Summary.On()
	var unwritable error
	if file != "" && ends[0].Rank() == 0 {
		unwritable = trace.Check(file)
	}
	options.Tracing = &core.Tracing{Totals: summarise || show, Timeline: file != "" && unwritable == nil}
	err = core.Run(ctx, ends, options, func(r *core.Rank) error {
		if unwritable != nil {
			return unwritable
		}
		return body((*Rank)(r))
	})
	logs := options.Tracing.Logs
	if logs == nil {
		return nil, err
	}
	if options.Tracing.Timeline {
		if failure := trace.Save(file, logs); failure != nil {
			err = errors.Join(err, failure)
		}
	}
	summary := summaryOf(logs)
	if show && err == nil {
		fmt.Fprint(os.Stderr, summary)
	}
	return summary, err
}

// A Summary says where a job's time went.
type Summary struct {
	Ranks []RankTime
	Pairs []Pair // those that moved any data, in order of From and then To
}

// A RankTime divides the time of a rank's body, workers and other goroutines,
// added together.
type RankTime struct {
	Compute  time.Duration // in kernels, and outside Yonder's transfers and waits
	Wait     time.Duration // for other ranks, queues and goroutines
	Transfer time.Duration // in puts, gets, sends and collectives, less their waits
	// Background is the time of the commands on the rank's DMA queues. It is no
	// part of the others, unless a goroutine ran a command itself.
	Background time.Duration
}

// A Pair is how much data went from one rank to another, whichever rank moved it.
type Pair struct {
	From, To int
	Bytes    int64
}

func summaryOf(logs []*trace.Log) *Summary {
	s, bytes := &Summary{Ranks: make([]RankTime, len(logs))}, map[[2]int]int64{}
	for rank, l := range logs {
		if l == nil {
			continue
		}
		s.Ranks[rank] = RankTime{time.Duration(l.Lifetime - l.Wait - l.Transfer), time.Duration(l.Wait), time.Duration(l.Transfer), time.Duration(l.Background)}
		for _, t := range l.Traffic {
			bytes[[2]int{t.From, t.To}] += t.Bytes
		}
	}
	for pair, n := range bytes {
		s.Pairs = append(s.Pairs, Pair{pair[0], pair[1], n})
	}
	slices.SortFunc(s.Pairs, func(a, b Pair) int { return cmp.Or(a.From-b.From, a.To-b.To) })
	return s
}

// Imbalance returns how much more the busiest rank computed than the average
// one, as a fraction of that: 0 for an even load, and 1 for twice the average.
func (s *Summary) Imbalance() float64 {
	var most, total time.Duration
	for _, t := range s.Ranks {
		most, total = max(most, t.Compute), total+t.Compute
	}
	if total == 0 {
		return 0
	}
	return float64(most)*float64(len(s.Ranks))/float64(total) - 1
}

// String returns the summary as tables. Of more than 64 pairs it lists the busiest.
func (s *Summary) String() string {
	const mostPairs = 64
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "rank\tcompute\twait\ttransfer\tbackground\t")
	for rank, t := range s.Ranks {
		fmt.Fprintf(table, "%d\t", rank)
		for _, d := range []time.Duration{t.Compute, t.Wait, t.Transfer, t.Background} {
			fmt.Fprintf(table, "%.3f ms\t", d.Seconds()*1000)
		}
		fmt.Fprintln(table)
	}
	fmt.Fprintf(table, "load imbalance: %.1f%%\n", 100*s.Imbalance())
	pairs := s.Pairs
	if len(pairs) > mostPairs {
		fmt.Fprintf(table, "the busiest %d of %d pairs:\n", mostPairs, len(pairs))
		pairs = slices.SortedStableFunc(slices.Values(pairs), func(a, b Pair) int { return cmp.Compare(b.Bytes, a.Bytes) })[:mostPairs]
	}
	if len(pairs) > 0 {
		fmt.Fprintln(table, "from\tto\tbytes\t")
	}
	for _, p := range pairs {
		fmt.Fprintf(table, "%d\t%d\t%d\t\n", p.From, p.To, p.Bytes)
	}
	table.Flush()
	return text.String()
}
