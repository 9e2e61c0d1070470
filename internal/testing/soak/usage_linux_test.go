package soak

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// A usage is how much of each resource a process holds.
type usage [len(resources)]int

// Each resource may grow by its slack, which covers caches, pools and threads that fill late.
var resources = [...]struct {
	name  string
	slack int
}{
	{"live heap, KiB", 512},
	{"resident memory, KiB", 16 << 10},
	{"shared memory, KiB", 1 << 10},
	{"page tables, KiB", 1 << 10},
	{"mappings", 32},
	{"goroutines", 2},
	{"descriptors", 0},
}

func measure() (usage, error) {
	runtime.GC() // pools are emptied by the second collection
	debug.FreeOSMemory()
	var heap runtime.MemStats
	runtime.ReadMemStats(&heap)
	status, statusErr := os.ReadFile("/proc/self/status")
	mappings, mappingsErr := os.ReadFile("/proc/self/maps")
	descriptors, descriptorsErr := filepath.Glob("/proc/self/fd/*")
	resident, residentErr := statusField(string(status), "VmRSS:")
	tables, tablesErr := statusField(string(status), "VmPTE:")
	shared := 0
	for _, descriptor := range descriptors {
		var file syscall.Stat_t
		if name, _ := os.Readlink(descriptor); strings.HasPrefix(name, "/memfd:") && syscall.Stat(descriptor, &file) == nil {
			shared += int(file.Blocks / 2)
		}
	}
	return usage{int(heap.HeapAlloc >> 10), resident, shared, tables, bytes.Count(mappings, []byte("\n")), runtime.NumGoroutine(), len(descriptors)},
		errors.Join(statusErr, mappingsErr, descriptorsErr, residentErr, tablesErr)
}

func statusField(status, name string) (value int, err error) {
	_, rest, _ := strings.Cut(status, name)
	_, err = fmt.Sscan(rest, &value)
	return value, err
}

// growth compares the second quarter of the samples with the last; the first is
// warm-up. A leak lifts the least of the late ones above the most of the early.
func growth(samples []usage) (report string, err error) {
	quarter := len(samples) / 4
	for i, resource := range resources {
		var series []int
		for _, sample := range samples {
			series = append(series, sample[i])
		}
		early, late := slices.Max(series[quarter:2*quarter]), slices.Min(series[3*quarter:])
		if report += fmt.Sprintf("; %s: %d to %d", resource.name, early, late); late > early+resource.slack {
			err = errors.Join(err, fmt.Errorf("growth in %s: %v", resource.name, series))
		}
	}
	return report, err
}

func TestALeakCountsAsGrowth(t *testing.T) {
	var samples []usage
	for range 4 {
		leaked, err := os.Open(os.DevNull)
		must(t, err)
		defer leaked.Close()
		sample, err := measure()
		must(t, err)
		samples = append(samples, sample)
	}
	if _, err := growth(samples); err == nil || !strings.Contains(err.Error(), "descriptors") {
		t.Errorf("got %v, want growth in descriptors", err)
	}
}
