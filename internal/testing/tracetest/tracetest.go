// Package tracetest reads timelines in tests, by the rules that Perfetto applies.
package tracetest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"slices"
	"testing"
)

// A Span is a complete event.
type Span struct {
	Rank, Track, Name, Category string
	Start, End                  int64 // in nanoseconds
	Args                        map[string]any
}

func (s *Span) String() string { return fmt.Sprintf("%s/%s/%s", s.Rank, s.Track, s.Name) }

// An Arrow joins the innermost spans that enclose its ends.
type Arrow struct{ From, To *Span }

func (a Arrow) String() string { return fmt.Sprint(a.From, " -> ", a.To) }

// A Timeline is a trace file.
type Timeline struct {
	Spans  []*Span
	Arrows []Arrow
}

// Count returns how many spans and arrows print as the given text.
func (l *Timeline) Count(text string) (n int) {
	for _, s := range l.Spans {
		if s.String() == text {
			n++
		}
	}
	for _, a := range l.Arrows {
		if a.String() == text {
			n++
		}
	}
	return n
}

type event struct {
	Ph, Name, Cat, Bp string
	Pid, Tid, ID      int
	Ts, Dur           float64
	Args              map[string]any
}

func nanoseconds(microseconds float64) int64 { return int64(math.Round(1000 * microseconds)) }

// Read reads a trace, and fails the test unless every track is named, its spans
// nest, and every arrow goes forward from inside one span to inside another.
func Read(t testing.TB, path string) *Timeline {
	t.Helper()
	var file struct{ TraceEvents []event }
	text, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(text, &file)
	}
	if err != nil {
		t.Fatal(err)
	}
	slices.SortStableFunc(file.TraceEvents, func(a, b event) int { return cmp.Compare(a.Ts, b.Ts) })
	ranks, tracks := map[int]string{}, map[int]string{}
	for _, e := range file.TraceEvents {
		switch name, _ := e.Args["name"].(string); e.Name {
		case "process_name":
			ranks[e.Pid] = name
		case "thread_name":
			tracks[e.Tid] = name
		}
	}
	l, stacks, flying := new(Timeline), map[int][]*Span{}, map[int]*Span{}
	for _, e := range file.TraceEvents {
		if e.Ph == "M" {
			continue
		}
		at := nanoseconds(e.Ts)
		stack := slices.DeleteFunc(stacks[e.Tid], func(s *Span) bool { return s.End <= at })
		var inside *Span
		if len(stack) > 0 {
			inside = stack[len(stack)-1]
		}
		s := &Span{ranks[e.Pid], tracks[e.Tid], e.Name, e.Cat, at, at + nanoseconds(e.Dur), e.Args}
		switch {
		case s.Rank == "" || s.Track == "":
			t.Fatalf("%+v is on a track with no name", e)
		case e.Ph == "X" && s.End >= s.Start && (inside == nil || s.End <= inside.End):
			stack, l.Spans = append(stack, s), append(l.Spans, s)
		case e.Ph == "s" && inside != nil && flying[e.ID] == nil:
			flying[e.ID] = inside
		case e.Ph == "f" && e.Bp == "e" && inside != nil && flying[e.ID] != nil:
			l.Arrows = append(l.Arrows, Arrow{flying[e.ID], inside})
			delete(flying, e.ID)
		default:
			t.Fatalf("%+v is out of place, in %v", e, inside)
		}
		stacks[e.Tid] = stack
	}
	if len(flying) > 0 {
		t.Fatalf("%d arrows have no end", len(flying))
	}
	return l
}
