package harness

import (
	"context"
	"io"
	"strings"
	"testing"
)

func scripted(name string, peer bool, check string, seconds ...float64) Contender {
	return Contender{name, peer, func(context.Context) ([]Sample, error) {
		s := Sample{"copy", seconds[0], check}
		seconds = seconds[1:]
		return []Sample{s}, nil
	}}
}

func TestRatiosArePairedWithTheBestPeer(t *testing.T) {
	var out strings.Builder
	env := &Env{Rounds: 3, Out: &out, Log: io.Discard}
	err := env.Compare(t.Context(), scripted("slow", true, "", 9, 9, 9), scripted("fast", true, "", 2, 3, 8), scripted("ours", false, "", 1, 6, 2))
	// The ratio of the medians would be 1.5.
	if want := "2 s, 2.00x (0.50-4.00)"; err != nil || !strings.Contains(out.String(), want) {
		t.Errorf("got %q, %v; want %q", &out, err, want)
	}
}

func TestResultsMustAgree(t *testing.T) {
	env := &Env{Rounds: 1, Out: io.Discard, Log: io.Discard}
	err := env.Compare(t.Context(), scripted("peer", true, "12", 1), scripted("ours", false, "13", 1))
	if err == nil || !strings.Contains(err.Error(), "ours gave the result 13") {
		t.Errorf("got %v", err)
	}
}
