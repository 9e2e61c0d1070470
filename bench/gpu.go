package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/bench/internal/harness"
	"github.com/yonder-hpc/yonder/examples"
	"github.com/yonder-hpc/yonder/gpu"
	"github.com/yonder-hpc/yonder/grid"
	"github.com/yonder-hpc/yonder/internal/box"
	"github.com/yonder-hpc/yonder/internal/device"
	"github.com/yonder-hpc/yonder/internal/view"
	"github.com/yonder-hpc/yonder/stencil"
)

const (
	gpuSteps      = 20 // even, so that each run ends in the array where it began
	gpuDiffusion  = float32(0.15)
	planesPerPeer = 32
)

// gpuSuite times 7-point float32 heat on one device, beside a copy of as many
// cells and a kernel written by hand. Its arguments are the device's name and the
// cube's side. It needs neither MPI nor a Go installation.
func gpuSuite(ctx context.Context, env *harness.Env) error {
	args := append(slices.Clone(env.Args), "", "")
	side, err := strconv.Atoi(cmp.Or(args[1], "1024"))
	if err != nil || side < 8 || side > 4096 || side%4 != 0 || len(env.Args) > 2 {
		return errors.New("the suite takes a device, such as cuda, and a side that is a multiple of 4 from 8 to 4096")
	}
	return yonder.Run(ctx, 1, func(r *yonder.Rank) error {
		d, err := gpu.OpenFor(r, args[0])
		if err != nil {
			return err
		}
		b := &heatOnDevice{r: r, side: side, device: (*device.Handle[device.Device])(d).Unwrap()}
		if err := b.build(env.Peers); err != nil {
			return err
		}
		if err := b.fill(d); err != nil {
			return err
		}
		if err := b.compareResults(d); err != nil {
			return err
		}
		fmt.Fprintf(env.Out, "%v\nA step reads and writes %.3g GB, and has the hand-written kernel's bits.\n", d.Info(), 8*math.Pow(float64(side), 3)/1e9)
		ours := b.contender("Yonder", false, b.compiled)
		return cmp.Or(
			env.Compare(ctx, b.contender("driver's copy", true, b.repeat(b.copyByDriver)), b.contender("copy kernel", true, b.repeat(b.copyByKernel)), ours),
			env.Compare(ctx, b.contender("by hand", true, b.repeat(b.stepByHand)), ours),
		)
	})
}

type heatOnDevice struct {
	r      *yonder.Rank
	side   int
	device *device.Device

	kernel     *stencil.Kernel
	u, next    *grid.Array[float32]
	hand, copy *device.Kernel
	cubes      [2]*device.Memory // for the hand-written kernel
}

func (b *heatOnDevice) build(peers fs.FS) error {
	goSource, goErr := examples.Kernels.ReadFile("heat3d/heat3d.go")
	source, err := fs.ReadFile(peers, "gpu_heat.cu")
	if err := errors.Join(goErr, err); err != nil {
		return err
	}
	var errs [3]error
	b.kernel, errs[0] = stencil.Compile("heat3d.go", goSource, "Heat")
	b.hand, errs[1] = b.device.Build(fmt.Sprintf("#define PLANES %d\n%s", planesPerPeer, source), 2, 2)
	b.copy, errs[2] = b.device.Build("#define COPY\n"+string(source), 2, 1)
	return errors.Join(errs[:]...)
}

// fill gives all four cubes the same scattered values.
func (b *heatOnDevice) fill(d *gpu.Device) (err error) {
	n := b.side
	for i := range b.cubes {
		if b.cubes[i], err = b.device.Alloc(4 * n * n * n); err != nil {
			return err
		}
	}
	b.u, b.next = grid.New[float32](b.r, n, n, n), grid.New[float32](b.r, n, n, n)
	plane, state := make([]float32, n*n), uint64(1)
	for z := range n {
		for i := range plane {
			state = state*6364136223846793005 + 1442695040888963407
			plane[i] = float32(state>>40) / (1 << 24)
		}
		b.u.Section(grid.Index(z)).Put(plane)
		b.next.Section(grid.Index(z)).Put(plane)
		host := view.Of(view.AsBytes(plane))
		for _, cube := range b.cubes {
			if err := b.device.Write(&host, cube.Run(z*host.Elem, host.Elem)); err != nil {
				return err
			}
		}
	}
	return grid.ToDevice(d, b.u, b.next)
}

func (b *heatOnDevice) compiled() error {
	_, err := b.kernel.Call(b.r, b.u, b.next, gpuDiffusion, gpuSteps)
	return err
}

// repeat returns a run of steps that go back and forth between the cubes.
func (b *heatOnDevice) repeat(step func(dst, src *device.Memory) error) func() error {
	return func() error {
		for i := range gpuSteps {
			if err := step(b.cubes[1-i%2], b.cubes[i%2]); err != nil {
				return err
			}
		}
		return b.device.Main.Sync()
	}
}

func (b *heatOnDevice) stepByHand(dst, src *device.Memory) error {
	n := b.side
	groups := [3]int{box.CeilDiv(n/4, 32), box.CeilDiv(n, b.hand.Threads/32), box.CeilDiv(n-2, planesPerPeer)}
	return b.device.Main.Launch(b.hand, groups, []*device.Memory{src, dst}, []int64{int64(n), int64(math.Float32bits(gpuDiffusion))})
}

func (b *heatOnDevice) copyByKernel(dst, src *device.Memory) error {
	quads := src.Size / 16
	return b.device.Main.Launch(b.copy, [3]int{box.CeilDiv(quads, b.copy.Threads), 1, 1}, []*device.Memory{src, dst}, []int64{int64(quads)})
}

func (b *heatOnDevice) copyByDriver(dst, src *device.Memory) error {
	return b.device.Main.Move(dst, 0, src, 0, src.Size)
}

// compareResults runs each kernel once, which also builds it, and compares every cell.
func (b *heatOnDevice) compareResults(d *gpu.Device) error {
	if err := cmp.Or(b.compiled(), b.repeat(b.stepByHand)(), b.repeat(b.copyByKernel)()); err != nil {
		return err
	}
	grid.ToHost(b.u)
	ours, theirs := make([]float32, b.side*b.side), make([]float32, b.side*b.side)
	for z := range b.side {
		host := view.Of(view.AsBytes(theirs))
		if err := b.device.Read(&host, b.cubes[0].Run(z*host.Elem, host.Elem)); err != nil {
			return err
		}
		if b.u.Section(grid.Index(z)).Get(ours); !slices.Equal(ours, theirs) {
			return fmt.Errorf("plane %d differs from the hand-written kernel's", z)
		}
	}
	return grid.ToDevice(d, b.u)
}

func (b *heatOnDevice) contender(name string, peer bool, run func() error) harness.Contender {
	return harness.Contender{Name: name, Peer: peer, Run: func(context.Context) ([]harness.Sample, error) {
		start := time.Now()
		err := run()
		return []harness.Sample{{Case: fmt.Sprintf("a step of %d³", b.side), Seconds: time.Since(start).Seconds() / gpuSteps}}, err
	}}
}
