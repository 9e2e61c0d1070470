package main

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/yonder-hpc/yonder/internal/measure"
)

func TestBenchCoversEachPeerSizeAndAlignment(t *testing.T) {
	var stdout, stderr bytes.Buffer
	if status := execute(t.Context(), []string{"bench", "-n", "3", "--json", "--time", "1us"}, &stdout, &stderr); status != 0 {
		t.Fatalf("status %d: %s", status, &stderr)
	}
	var results []measure.Result
	if err := json.Unmarshal(stdout.Bytes(), &results); err != nil {
		t.Fatal(err)
	}
	shortGets := map[int]int{}
	for _, r := range results {
		if r.Nanoseconds <= 0 {
			t.Errorf("%+v took no time", r)
		}
		if r.Operation == "get" && r.Bytes <= 8 {
			shortGets[*r.Peer]++
		}
	}
	if len(shortGets) != 2 || shortGets[1] != 12 || shortGets[2] != 12 {
		t.Errorf("short gets by peer: %v, want 12 for each of ranks 1 and 2", shortGets)
	}

	stdout.Reset()
	if err := printResults(&stdout, results); err != nil || strings.Count(stdout.String(), "\n") != 1+len(results) {
		t.Errorf("the table is not a heading and %d rows: %v\n%s", len(results), err, &stdout)
	}
}

func TestBenchAndLaunchRefuseBadArguments(t *testing.T) {
	for args, want := range map[string]string{
		"bench -n 0":          "not 0",
		"bench --time 0s":     "must be positive",
		"launch":              "needs a program",
		"launch -n lots true": "lots",
	} {
		var stdout, stderr bytes.Buffer
		if status := execute(t.Context(), strings.Fields(args), &stdout, &stderr); status == 0 || !strings.Contains(stderr.String(), want) {
			t.Errorf("%s: status %d and %q, want %q", args, status, &stderr, want)
		}
	}
}
