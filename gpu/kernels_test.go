package gpu_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/gpu"
	"github.com/yonder-hpc/yonder/grid"
	"github.com/yonder-hpc/yonder/internal/device"
	"github.com/yonder-hpc/yonder/internal/testing/dmatest"
	"github.com/yonder-hpc/yonder/internal/testing/gputest"
	"github.com/yonder-hpc/yonder/stencil"
)

const source = `package p

func Blur(u, next [][]float64, steps int) {
	n := len(u)
	for range steps {
		for i := range n {
			for j := 1; j < len(u[0])-1; j++ {
				next[i][j] = (u[(i+n-1)%n][j] + u[(i+1)%n][j] + u[i][j-1] + u[i][j+1]) / 4
			}
		}
		u, next = next, u
	}
}

func Twice(u [][]float64) (out [][]float64, corner float64) {
	out = make([][]float64, len(u))
	for i := range out {
		out[i] = make([]float64, len(u[0]))
	}
	for i := range u {
		for j := range u[i] {
			out[i][j] = 2 * u[i][j]
		}
	}
	return out, out[len(u)-1][1]
}
`

const rows, columns = 30, 200

func compile(function, engine string) *stencil.Kernel {
	return gputest.Must(gputest.Must(stencil.Compile("p.go", []byte(source), function)).With(stencil.Options{Engine: engine}))
}

func cell(i, j int) float64 { return float64(i*i%17+j%13) / 3 }

func plate(r *yonder.Rank) *grid.Array[float64] {
	a := grid.Distribute[float64](r, grid.Block(rows, r.Size()), grid.Block(columns, 1))
	a.Fill(func(index []int) float64 { return cell(index[0], index[1]) })
	return a
}

// steadySteps runs time steps on arrays that live on the device, and compares
// them with the CPU's. It returns how many bytes of one step's halo went straight
// from this rank to other devices, having checked that no more than the rest moved.
func steadySteps(r *yonder.Rank) (direct int64, err error) {
	d, blur := gputest.OpenFor(r), compile("Blur", "auto")
	u, next, want, wantNext := plate(r), plate(r), plate(r), plate(r)
	gputest.Check(grid.ToDevice(d, u, next))
	var before gpu.Stats
	const calls, steps = 3, 2
	for range calls {
		before = d.Stats()
		gputest.Must(blur.Call(r, u, next, steps))
	}
	after := d.Stats()
	gputest.Must(blur.Call(r, want, wantNext, calls*steps))

	halo := int64(steps * 2 * (columns - 2) * 8)
	if r.Size() == 1 {
		halo = 0
	}
	direct = after.ToPeers - before.ToPeers
	moved := []int64{after.ToHost - before.ToHost + direct, after.ToDevice - before.ToDevice + direct, after.Allocated - before.Allocated}
	return direct / steps, errors.Join(
		dmatest.Same("the bytes sent, received and allocated", moved, []int64{halo, halo, 0}),
		dmatest.Same("u", u.AllGather(), want.AllGather()),
	)
}

func TestDeviceStepsMoveOnlyHalos(t *testing.T) {
	gputest.Name(t)
	for _, ranks := range []int{1, 3} {
		dmatest.Once(t, ranks, func(r *yonder.Rank) error {
			direct, err := steadySteps(r)
			return errors.Join(err, checkDirect(r, direct))
		})
	}
}

// checkDirect knows that of the stand-in's three devices only the first two reach each other.
func checkDirect(r *yonder.Rank, bytes int64) error {
	if name := gputest.OpenFor(r).Info().Name; strings.HasPrefix(name, "stand-in") && (bytes > 0) != (r.Size() > 1 && r.ID() < 2) {
		return fmt.Errorf("%s sent %d bytes straight to other devices", name, bytes)
	}
	return nil
}

func TestDeviceResultsLieWithTheArguments(t *testing.T) {
	twice := compile("Twice", gputest.Name(t))
	dmatest.Once(t, 3, func(r *yonder.Rank) error {
		d, u := gputest.OpenFor(r), plate(r)
		want := u.AllGather()
		for i := range want {
			want[i] *= 2
		}
		for _, resident := range []bool{false, true} {
			if resident {
				gputest.Check(grid.ToDevice(d, u))
			}
			results := gputest.Must(twice.Call(r, u))
			out := results[0].(*grid.Array[float64])
			if out.OnDevice() != resident || u.OnDevice() != resident || results[1] != 2*cell(rows-1, 1) || !slices.Equal(out.AllGather(), want) {
				return fmt.Errorf("with u on the device %v: out is on it %v, the corner is %v, or a cell is wrong", resident, out.OnDevice(), results[1])
			}
		}
		_, err := compile("Twice", "portable").Call(r, u)
		dmatest.Says(t, err, "the arrays are on "+gputest.Name(t), "the engine is portable")
		return nil
	})
}

func TestDeviceRunsPlainSlices(t *testing.T) {
	// The two plates' rows alternate in memory, so neither may be copied as one run.
	plates := func() (u, next [][]float64) {
		memory := make([]float64, 2*rows*columns)
		for i := range memory {
			memory[i] = cell(i/columns, i%columns)
		}
		for i := range rows {
			u, next = append(u, memory[2*i*columns:][:columns]), append(next, memory[(2*i+1)*columns:][:columns])
		}
		return u, next
	}
	u, next := plates()
	want, wantNext := plates()
	blur, twice := compile("Blur", gputest.Name(t)), compile("Twice", gputest.Name(t))
	for range 2 {
		gputest.Must(blur.CallLocal(u, next, 3))
		gputest.Must(compile("Blur", "portable").CallLocal(want, wantNext, 3))
	}
	u, want = gputest.Must(twice.CallLocal(u))[0].([][]float64), gputest.Must(compile("Twice", "portable").CallLocal(want))[0].([][]float64)
	if err := dmatest.Same("the cells", slices.Concat(slices.Concat(u, next)...), slices.Concat(slices.Concat(want, wantNext)...)); err != nil {
		t.Error(err)
	}
}

// One rank's device lacks something. Every rank hears why, and all can then go on.
func TestDeviceShortcomingsLeakNothing(t *testing.T) {
	gputest.Name(t)
	dmatest.Once(t, 3, func(r *yonder.Rank) error {
		d, u, other, twice := gputest.OpenFor(r), plate(r), plate(r), compile("Twice", "auto")
		gputest.Check(grid.ToDevice(d, u))
		info := &(*device.Handle[device.Device])(d).Unwrap().Info
		sound, held := *info, d.Stats().Allocated
		for _, c := range []struct {
			lack func()
			want string
		}{
			{func() { info.Float64 = false }, "the device has no float64"},
			{func() { info.MaxAlloc = 1000 }, "too little device memory"},
		} {
			if r.ID() == 1 {
				c.lack()
			}
			_, err := twice.Call(r, u)
			dmatest.Says(t, err, c.want)
			if *info = sound; d.Stats().Allocated != held {
				return fmt.Errorf("after %q the device holds %d bytes, not %d", c.want, d.Stats().Allocated, held)
			}
		}

		if r.ID() == 1 {
			info.MaxAlloc = 1000
		}
		small := grid.New[int8](r, 9)
		if err := grid.ToDevice(d, small, other); !errors.Is(err, gpu.ErrMemory) || small.OnDevice() || d.Stats().Allocated != held {
			return fmt.Errorf("ToDevice gave the error %w, and left %d bytes, not %d", err, d.Stats().Allocated, held)
		}
		*info = sound
		return dmatest.Same("the corner", gputest.Must(twice.Call(r, u))[1:], []any{2 * cell(rows-1, 1)})
	})
}

func TestDeviceBuildFailureQuotesTheCompiler(t *testing.T) {
	d := (*device.Handle[device.Device])(gputest.Open(t)).Unwrap()
	_, err := d.Build("KERNEL run(WORDS) { undeclared_name = 1; }", 0, 1)
	dmatest.Says(t, err, d.Name, "a kernel failed to build", "undeclared_name")
}

// Compilers install signal handlers, which would make this fatal.
func TestDeviceLeavesPanicsRecoverable(t *testing.T) {
	gputest.Must(compile("Twice", gputest.Name(t)).CallLocal([][]float64{{1, 2}}))
	defer func() { dmatest.Says(t, recover().(error), "nil pointer") }()
	var nowhere *struct{ n int }
	t.Log(nowhere.n)
}
