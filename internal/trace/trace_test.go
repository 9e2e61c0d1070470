package trace_test

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/yonder-hpc/yonder/internal/testing/tracetest"
	"github.com/yonder-hpc/yonder/internal/trace"
)

func TestNamesStayTextAcrossProcesses(t *testing.T) {
	const name = "kernel \"},{\n\\ <é>.go:3"
	r := trace.NewRecorder(0, 1, true)
	r.Enter(name, trace.Program)
	r.Begin(trace.Compute, name, trace.NoPeer, 1).End()
	r.Begin(trace.Wait, "unfinished", trace.NoPeer, 0)
	log, err := trace.Decode(r.Log().Encode())
	if err != nil {
		t.Fatal(err)
	}
	file := filepath.Join(t.TempDir(), "trace.json")
	if err := trace.Save(file, []*trace.Log{nil, log}); err != nil {
		t.Fatal(err)
	}
	if l := tracetest.Read(t, file); l.Count("rank 1/"+name+"/"+name) != 1 || l.Count("rank 1/"+name+"/unfinished") != 1 {
		t.Errorf("the spans are %v", l.Spans)
	}
}

func TestAClockIsSetByTheQuickestAnswer(t *testing.T) {
	r, asked := trace.NewRecorder(1, 2, true), 0
	theirs := func() int64 { return time.Now().Add(time.Hour).UnixNano() }
	r.Synchronise(5, func() int64 {
		answer := theirs()
		if asked++; asked == 1 || asked == 5 {
			time.Sleep(200 * time.Millisecond) // which would put the clock out by half of that
		}
		return answer
	})
	const slack = int64(50 * time.Millisecond)
	if before, ours, after := theirs(), r.Now(), theirs(); ours < before-slack || ours > after+slack {
		t.Errorf("the clock is out by %v", time.Duration(ours-before))
	}
}
