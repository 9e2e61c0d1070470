package trace

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
)

// A writer writes trace events. Each rank is a process and each track a thread,
// numbered from 1 because viewers take 0 for the kernel's idle task.
type writer struct {
	*bufio.Writer
	zero   int64
	arrows map[int64]*arrow
	line   []byte
	sep    string
}

type arrow struct {
	left, reached int64
	id            int
}

// Write writes the timeline of a job, given the log of each rank or nil.
func Write(out io.Writer, logs []*Log) error {
	w := &writer{Writer: bufio.NewWriterSize(out, 64<<10), zero: math.MaxInt64, arrows: map[int64]*arrow{}, sep: "\n"}
	for _, l := range logs {
		w.survey(l)
	}
	fmt.Fprint(w, `{"displayTimeUnit":"ns","traceEvents":[`)
	for rank, l := range logs {
		if l != nil {
			w.writeRank(rank+1, l)
		}
	}
	fmt.Fprint(w, "\n]}\n")
	return w.Flush()
}

func (w *writer) survey(l *Log) {
	if l == nil {
		return
	}
	for _, e := range l.events {
		if w.zero = min(w.zero, e.Start); e.Kind < departure {
			continue
		}
		a := w.arrows[e.Value]
		if a == nil {
			a = &arrow{left: math.MaxInt64, reached: math.MinInt64, id: len(w.arrows) + 1}
			w.arrows[e.Value] = a
		}
		if e.Kind == departure {
			a.left = e.Start
		} else {
			a.reached = e.Start
		}
	}
}

func quote(text string) []byte {
	quoted, _ := json.Marshal(text) // a string cannot fail
	return quoted
}

func (w *writer) describe(pid, tid int, what, key string, value []byte) {
	fmt.Fprintf(w, `%s{"ph":"M","pid":%d,"tid":%d,"name":"%s","args":{"%s":%s}}`, w.sep, pid, tid, what, key, value)
	w.sep = ",\n"
}

func (w *writer) writeRank(pid int, l *Log) {
	// Threads' numbers differ between processes, as they would in one system.
	tid := func(track int) int { return pid<<16 + track + 1 }
	w.describe(pid, tid(0), "process_name", "name", quote(fmt.Sprint("rank ", pid-1)))
	w.describe(pid, tid(0), "process_sort_index", "sort_index", fmt.Append(nil, pid))
	for track, name := range l.Tracks {
		w.describe(pid, tid(track), "thread_name", "name", quote(name))
	}
	if l.Dropped > 0 {
		w.describe(pid, tid(len(l.Tracks)), "thread_name", "name", quote("not recorded"))
		gap := event{Start: l.GapStart, End: l.GapEnd, Peer: NoPeer}
		w.writeSpan(pid, tid(len(l.Tracks)), &gap, quote(fmt.Sprint(l.Dropped, " events were dropped")), "dropped")
	}
	names := make([][]byte, len(l.Names))
	for i, name := range l.Names {
		names[i] = quote(name)
	}
	slices.SortFunc(l.events, func(a, b event) int { return cmp.Compare(a.Start, b.Start) })
	for i := range l.events {
		e := &l.events[i]
		if e.Kind < departure {
			w.writeSpan(pid, tid(int(e.Track)), e, names[e.Name], [...]string{"kernel", "wait", "transfer"}[e.Kind])
		} else if a := w.arrows[e.Value]; a.left <= a.reached { // both ends are there
			w.start([...]string{`"s"`, `"f","bp":"e"`}[e.Kind-departure], pid, tid(int(e.Track)), e.Start)
			w.number(`,"name":"arrival","cat":"arrow","id":`, int64(a.id))
			w.finish()
		}
	}
}

func (w *writer) writeSpan(pid, tid int, e *event, name []byte, category string) {
	w.start(`"X"`, pid, tid, e.Start)
	w.microseconds(`,"dur":`, e.End-e.Start)
	w.line = append(append(w.line, `,"name":`...), name...)
	w.line = append(append(append(w.line, `,"cat":"`...), category...), `","args":{`...)
	comma := ""
	if e.Peer != NoPeer {
		w.number(`"peer":`, int64(e.Peer))
		comma = ","
	}
	if e.Value != 0 {
		w.line = append(w.line, comma...)
		w.number([...]string{`"nests":`, `"bytes":`, `"bytes":`}[e.Kind], e.Value)
	}
	w.line = append(w.line, '}')
	w.finish()
}

func (w *writer) start(phase string, pid, tid int, at int64) {
	w.line = append(append(w.line[:0], ",\n{\"ph\":"...), phase...)
	w.number(`,"pid":`, int64(pid))
	w.number(`,"tid":`, int64(tid))
	w.microseconds(`,"ts":`, at-w.zero)
}

func (w *writer) number(before string, n int64) {
	w.line = strconv.AppendInt(append(w.line, before...), n, 10)
}

func (w *writer) microseconds(before string, nanoseconds int64) {
	w.number(before, nanoseconds/1000)
	w.line = append(w.line, '.', '0'+byte(nanoseconds/100%10), '0'+byte(nanoseconds/10%10), '0'+byte(nanoseconds%10))
}

func (w *writer) finish() {
	w.line = append(w.line, '}')
	_, _ = w.Write(w.line) // Flush reports any error
}
