// Package sysmem asks the operating system about memory.
package sysmem

import (
	"fmt"
	"runtime/debug"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/shirou/gopsutil/v4/mem"
)

// Asking costs more than a small allocation, so it is done once in each step of growth.
const step = 4 << 20

// Check returns an error if this host cannot supply want more bytes. The caller
// already holds held bytes, which the system does not count until they are touched.
func Check(want, held int) error {
	if (held+want)/step == held/step {
		return nil
	}
	free, err := available(held)
	if err == nil && want > free {
		debug.FreeOSMemory()
		free, err = available(held)
	}
	if err != nil {
		return fmt.Errorf("reading the size of memory: %w", err)
	}
	if want > free {
		return fmt.Errorf("out of memory: %d bytes (%.1f GiB) are needed on this host, and %.1f GiB are available",
			want, float64(want)/(1<<30), float64(free)/(1<<30))
	}
	return nil
}

func available(held int) (int, error) {
	system, err := mem.VirtualMemory()
	if err != nil {
		return 0, err
	}
	total := system.Total
	if limit, err := memlimit.FromCgroup(); err == nil { // an error means no limit
		total = min(total, limit)
	}
	return max(0, min(int(system.Available), int(total)-held)), nil
}
