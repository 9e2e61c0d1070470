package gpu_test

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/gpu"
	"github.com/yonder-hpc/yonder/internal/testing/dmatest"
	"github.com/yonder-hpc/yonder/internal/testing/gputest"
)

func TestDeviceIsListed(t *testing.T) {
	info := gputest.Open(t).Info()
	if all, err := gpu.List(); err != nil || !slices.Contains(all, info) || info.Name == "" || info.Memory < 1<<20 {
		t.Fatalf("opened %+v, but List gives %v, %v", info, all, err)
	}
	byID := gputest.Must(gpu.Open(info.ID))
	defer byID.Close()
	if byID.Info() != info {
		t.Errorf("%s opens %v", info.ID, byID.Info())
	}
}

func TestDeviceNamesAreChecked(t *testing.T) {
	api, _, _ := strings.Cut(gputest.Name(t), ":")
	for name, want := range map[string]string{
		api + ":99": "there is no device " + api + ":99", api + ":-1": "names no device", api + ":": "names no device", "metal": "want cuda or opencl",
	} {
		_, err := gpu.Open(name)
		dmatest.Says(t, err, want)
	}
}

func TestDeviceBuffers(t *testing.T) {
	type particle struct {
		X, Y  float32
		Alive bool
	}
	d := gputest.Open(t)
	b, empty := gputest.Must(gpu.Alloc[particle](d, 5)), gputest.Must(gpu.Alloc[particle](d, 0))
	pinned := gputest.Must(gpu.AllocPinned[particle](d, 4))
	got := pinned.Slice()
	if err := errors.Join(b.Put(2, []particle{{1, 2, true}, {3, 4, false}}), b.Get(got, 1), empty.Put(0, nil), pinned.Free(), pinned.Free()); err != nil {
		t.Fatal(err)
	}
	if want := []particle{{}, {1, 2, true}, {3, 4, false}, {}}; !slices.Equal(got, want) || b.Len() != 5 {
		t.Errorf("got %v from %d elements, want %v", got, b.Len(), want)
	}
	if got, want := d.Stats(), (gpu.Stats{ToDevice: 24, ToHost: 48, Allocated: 60}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}

	gputest.Check(errors.Join(b.Free(), b.Free()))
	dmatest.Says(t, b.Get(got, 0), "the buffer has been freed")
	kept := gputest.Must(gpu.Alloc[int](d, 1))
	gputest.Check(d.Close())
	dmatest.Says(t, kept.Put(0, []int{1}), "the device has been closed")
	if held := d.Stats().Allocated; held != 0 {
		t.Errorf("a closed device holds %d bytes", held)
	}
}

func TestDeviceRefusesBadBuffers(t *testing.T) {
	d := gputest.Open(t)
	_, err := gpu.Alloc[*int](d, 1)
	dmatest.Says(t, err, "hold no pointers")
	_, err = gpu.AllocPinned[int](d, -1)
	dmatest.Says(t, err, "the length -1 is out of range")
	_, err = gpu.Alloc[int](d, math.MaxInt/4)
	dmatest.Says(t, err, "out of range")
	for _, bytes := range []int{d.Info().Memory, 1 << 60} {
		if _, err = gpu.Alloc[byte](d, bytes); !errors.Is(err, gpu.ErrMemory) || !strings.Contains(err.Error(), d.Info().ID) {
			t.Errorf("allocating %d bytes gave %v", bytes, err)
		}
	}
	if held := d.Stats().Allocated; held != 0 {
		t.Errorf("the device holds %d bytes", held)
	}

	defer func() {
		if message, _ := recover().(string); !strings.Contains(message, "offset 2 with count 2 is out of range") {
			t.Errorf("got the panic %q", message)
		}
	}()
	_ = gputest.Must(gpu.Alloc[int](d, 3)).Put(2, []int{1, 2})
}

func TestDevicesGoToRanksInTurn(t *testing.T) {
	api, _, _ := strings.Cut(gputest.Name(t), ":")
	all := slices.DeleteFunc(gputest.Must(gpu.List()), func(i gpu.Info) bool { return !strings.HasPrefix(i.ID, api) })
	if slices.ContainsFunc(all, func(i gpu.Info) bool { return i.GPU }) {
		all = slices.DeleteFunc(all, func(i gpu.Info) bool { return !i.GPU })
	}
	devices := make([]*gpu.Device, 3)
	dmatest.Once(t, len(devices), func(r *yonder.Rank) (err error) {
		devices[r.ID()], err = gpu.OpenFor(r, api)
		return err
	})
	for rank, d := range devices {
		if want := all[rank%len(all)]; d.Info() != want {
			t.Errorf("rank %d got %v, want %v", rank, d.Info(), want)
		}
		_, err := gpu.Alloc[int](d, 1)
		dmatest.Says(t, err, "the device has been closed")
	}
}
