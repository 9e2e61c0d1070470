package shm

import (
	"bytes"
	"os"
	"testing"

	"github.com/yonder-hpc/yonder/internal/transport"
)

func countMappings(t *testing.T) int {
	t.Helper()
	text, err := os.ReadFile("/proc/self/maps")
	if err != nil {
		t.Fatal(err)
	}
	return bytes.Count(text, []byte("\n"))
}

// Linux allows a process some 65,000 mappings.
func TestFreedSegmentsLeaveNoMappings(t *testing.T) {
	cases := map[string]struct {
		bytes, count int
		unmapped     bool
	}{
		"small":           {largeBytes - 1<<16, 1600, true},
		"large":           {largeBytes, 100, true},
		"large, borrowed": {largeBytes, 100, false},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			a, err := NewArena(1, 0)
			if err != nil {
				t.Fatal(err)
			}
			defer a.Close()
			open := func() (transport.Key, []byte) {
				key, err := a.alloc(c.bytes)
				if err != nil {
					t.Fatal(err)
				}
				mem, err := a.segment(key)
				if err != nil {
					t.Fatal(err)
				}
				return key, mem
			}
			_, kept := open()
			kept[0] = 7
			before := countMappings(t)
			var stale [][]byte
			for range c.count {
				key, mem := open()
				mem[0], stale = 1, append(stale, mem)
				if a.free(key); c.unmapped {
					a.unmap(key)
				}
			}
			if growth := countMappings(t) - before; growth > 32 {
				t.Errorf("there are %d more mappings", growth)
			}
			for i, mem := range stale {
				if mem[0] != 0 || kept[0] != 7 {
					t.Fatalf("freed segment %d holds %d, and the live one %d; want 0 and 7", i, mem[0], kept[0])
				}
			}
		})
	}
}
