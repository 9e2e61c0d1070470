// Package gpuengine runs kernels on a device. It writes one C source for a
// kernel, which OpenCL and CUDA both compile.
//
// Sizes, offsets and strides are arguments of a launch and not part of the
// source, so one build serves every rank and every level of a multigrid.
package gpuengine

import (
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"github.com/yonder-hpc/yonder/internal/box"
	"github.com/yonder-hpc/yonder/internal/device"
	"github.com/yonder-hpc/yonder/internal/kernel/engine"
	"github.com/yonder-hpc/yonder/internal/kernel/ir"
)

// An Engine runs one rank's kernels on its device's main stream.
type Engine struct {
	Device *device.Device
	// AlwaysMarch makes small kernels take the path of large ones, for tests.
	AlwaysMarch bool

	totals, folded *device.Memory // of the reductions under way
	gathering      int            // how many those are
	fold           *device.Kernel
}

// The roles of a kernel's parallel axes.
const (
	lane  = iota // neighbouring threads take neighbouring points
	row          // the threads of a group share cache lines along it
	march        // a thread takes a few points, and keeps shared cells in registers
	outer        // a thread takes all of it
	roles
)

// The first words of a launch. The kernel's own follow.
const (
	laneBitsWord = iota
	rowBitsWord
	leadWord     // idle lanes before the first point, which align the others
	countingWord // whether reductions count these points
	firstWord    // the first point along each role's axis
	countWord    = firstWord + roles
	commonWords  = countWord + roles
)

// A Program is a kernel that is bound to its cells. It belongs to its engine's goroutine.
type Program struct {
	engine     *Engine
	source     string
	unfit      error // why the device cannot give it the CPU's bits
	kernel     *device.Kernel
	axes       [roles]int // an unused role has an axis with one point
	steps      int        // that a thread takes along the march
	twins      []**device.Memory
	words      []int64
	args       map[int]int // for each word that holds one of the call's arguments, which
	reductions int         // of the nest, or 0 if the kernel feeds none
	aligned    *engine.Operand
	inexact    []string
}

// Name returns the name of the device's API.
func (e *Engine) Name() string { return e.Device.API }

// Bind implements engine.Engine, and returns a *Program. Whether the device can
// run it is left for Build to say, where the ranks can agree on the answer.
func (e *Engine) Bind(k *ir.Kernel, operands []engine.Operand, reductions []ir.Reduction) (engine.Program, error) {
	p := &Program{engine: e, axes: rolesOf(k, operands), steps: e.marchSteps(k), words: make([]int64, commonWords), args: map[int]int{}}
	if k.Has(ir.Reduce) {
		p.reductions = len(reductions)
	}
	for i, a := range k.Accesses {
		if operands[i].Steps[p.axes[lane]] == a.Type.Size() && (p.aligned == nil || a.Write) {
			p.aligned = &operands[i]
		}
	}
	p.source, p.unfit = p.write(k, operands, reductions), e.check(k, reductions)
	return p, nil
}

// Build readies the program for Launch.
func (p *Program) Build() (err error) {
	if p.unfit != nil || p.kernel != nil {
		return p.unfit
	}
	kernel, err := p.engine.Device.Build(p.source, len(p.twins)+min(p.reductions, 1), len(p.words))
	if err == nil {
		p.kernel, p.source = kernel, ""
	}
	return err
}

func rolesOf(k *ir.Kernel, operands []engine.Operand) [roles]int {
	order := engine.Traverse(k, operands).Order
	o := slices.DeleteFunc(order[:], func(axis int) bool { return axis >= k.Axes }) // outermost first
	switch k.Axes {
	case 0, 1:
		return [roles]int{0, 1, 2, 3}
	case 2:
		return [roles]int{o[1], 2, o[0], 3}
	case 3:
		return [roles]int{o[2], o[1], o[0], 3}
	}
	rest := o[:3]
	shortest := slices.MinFunc(rest, func(a, b int) int { return k.Domain.Len(a) - k.Domain.Len(b) })
	fastest := o[3]
	rest = slices.DeleteFunc(rest, func(axis int) bool { return axis == shortest })
	return [roles]int{fastest, rest[1], rest[0], shortest}
}

// marchSteps returns how many points a thread takes. Several keep more loads in
// flight and repeat fewer, but need registers and leave fewer threads.
func (e *Engine) marchSteps(k *ir.Kernel) int {
	const fewestPoints, shortCode, longCode = 1 << 20, 48, 160
	switch {
	case k.Axes < 2 || len(k.Loops) > 0 || len(k.Code) > longCode || k.Has(ir.Math):
		return 1
	case e.AlwaysMarch:
		return 2
	case k.Domain.Size() < fewestPoints:
		return 1
	case len(k.Code) > shortCode || k.Has(ir.Reduce):
		return 4
	}
	return 8
}

// Describe says how the program runs, for people.
func (p *Program) Describe() string {
	text := p.engine.Device.String()
	if p.steps > 1 {
		text += fmt.Sprintf(", %d points a thread", p.steps)
	}
	if len(p.inexact) > 0 {
		text += "; the last bits of math." + strings.Join(p.inexact, ", math.") + " are the device's"
	}
	return text
}

// Thickness implements engine.Program.
func (p *Program) Thickness() int { return p.steps }

// Run implements engine.Program, for a caller that has no use for Launch's error.
func (p *Program) Run(w *engine.Worker, points box.Box) {
	if err := p.Launch(points, w.Args, true); err != nil {
		panic(err)
	}
}

// Launch queues the kernel at some points of its domain. The caller has checked
// that all they touch lies within the operands' memory.
func (p *Program) Launch(points box.Box, args []uint64, counting bool) error {
	if points.Empty() {
		return nil
	}
	threads := p.kernel.Threads
	laneBits, rowBits := p.groupShape(points)
	extents := [3]int{1 << laneBits, 1 << rowBits, threads >> (laneBits + rowBits) * p.steps}
	lead := p.lead(points)
	var groups [3]int
	for role := range groups {
		axis, before := p.axes[role], 0
		if role == lane {
			before = lead
		}
		groups[role] = box.CeilDiv(before+points.Len(axis), extents[role])
		if groups[role] > device.MaxGroups[role] && p.reductions == 0 {
			low, high := points, points
			low.Hi[axis] -= points.Len(axis) / 2
			high.Lo[axis] = low.Hi[axis]
			if err := p.Launch(low, args, counting); err != nil {
				return err
			}
			return p.Launch(high, args, counting)
		}
	}
	for role, axis := range p.axes {
		p.words[firstWord+role], p.words[countWord+role] = int64(points.Lo[axis]), int64(points.Len(axis))
	}
	p.words[laneBitsWord], p.words[rowBitsWord], p.words[leadWord] = int64(laneBits), int64(rowBits), int64(lead)
	for word, arg := range p.args {
		p.words[word] = int64(args[arg])
	}
	memories := make([]*device.Memory, len(p.twins), len(p.twins)+1)
	for i, twin := range p.twins {
		memories[i] = *twin
	}
	if p.words[countingWord] = 0; p.reductions > 0 && !counting {
		memories = append(memories, nil)
	} else if p.reductions > 0 {
		if err := p.engine.expect(p.reductions); err != nil {
			return err
		}
		memories, p.words[countingWord] = append(memories, p.engine.totals), 1
	}
	if p.reductions > 0 {
		// Each thread ends with atomic operations, so there are only enough to fill the device.
		left := 8 * p.engine.Device.Units
		for role := range groups {
			groups[role] = min(groups[role], max(left, 1))
			left /= groups[role]
		}
	}
	return p.engine.Device.Main.Launch(p.kernel, groups, memories, p.words)
}

// groupShape divides the bits of a thread's number among the lanes and rows. The
// rest count along the march.
func (p *Program) groupShape(points box.Box) (laneBits, rowBits int) {
	const usualLaneBits = 6
	all := bits.Len(uint(p.kernel.Threads - 1))
	laneBits = min(bits.Len(uint(points.Len(p.axes[lane])-1)), all)
	rowBits = min(bits.Len(uint(points.Len(p.axes[row])-1)), all-min(laneBits, usualLaneBits))
	return min(laneBits, all-rowBits), rowBits
}

// lead returns how many lanes to leave idle so that the others start on a cache line.
func (p *Program) lead(points box.Box) int {
	const line = 64
	if p.aligned == nil || points.Len(p.axes[lane]) < 2*line {
		return 0
	}
	at := p.aligned.Offset
	for axis, first := range points.Lo {
		at += first * p.aligned.Steps[axis]
	}
	return at & (line - 1) / p.aligned.Steps[p.axes[lane]]
}
