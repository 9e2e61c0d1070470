package dist

import (
	"github.com/yonder-hpc/yonder/internal/core"
	"github.com/yonder-hpc/yonder/internal/device"
	"github.com/yonder-hpc/yonder/internal/sysmem"
	"github.com/yonder-hpc/yonder/internal/view"
)

// A Team is one rank's handle on the ranks that share arrays. The zero Team is
// a lone caller outside any job, whose memory is the Go heap.
type Team struct{ Rank *core.Rank }

// ID returns the caller's rank.
func (t Team) ID() int {
	if t.Rank == nil {
		return 0
	}
	return t.Rank.ID()
}

// Size returns the number of ranks.
func (t Team) Size() int {
	if t.Rank == nil {
		return 1
	}
	return t.Rank.Size()
}

// Check unwinds the caller if its job has failed.
func (t Team) Check() {
	if t.Rank != nil {
		t.Rank.Check()
	}
}

// Memory is bytes on each rank of a team, which the others can put to.
type Memory struct {
	Local  []byte
	Region *core.Region // nil outside a job
	// Device, if not nil, is a twin of Local on a device, where the cells then are.
	Device *device.Memory
}

// Alloc returns zeroed memory, aligned to a cache line. It is collective.
func (t Team) Alloc(bytes int) Memory {
	if t.Rank == nil {
		local := view.Align(make([]byte, bytes+cacheLine), cacheLine)[:bytes]
		sysmem.AdviseHuge(local)
		return Memory{Local: local}
	}
	region := t.Rank.Alloc(bytes)
	return Memory{Local: region.Local(), Region: region}
}

// Free releases the memory. It is collective.
func (m *Memory) Free() {
	if m.Region != nil {
		m.Region.Free()
		sysmem.Discard(m.Local)
	}
	m.LeaveDevice()
	*m = Memory{}
}
