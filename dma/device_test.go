package dma_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/dma"
	"github.com/yonder-hpc/yonder/gpu"
	"github.com/yonder-hpc/yonder/internal/testing/dmatest"
	"github.com/yonder-hpc/yonder/internal/testing/gputest"
	"github.com/yonder-hpc/yonder/internal/testing/ranktest"
)

func upload[T any](d *gpu.Device, values []T) *gpu.Buffer[T] {
	b := gputest.Must(gpu.Alloc[T](d, len(values)))
	gputest.Check(b.Put(0, values))
	return b
}

func download[T any](b *gpu.Buffer[T]) []T {
	values := make([]T, b.Len())
	gputest.Check(b.Get(values, 0))
	return values
}

// devicePlaces makes two buffers on one device, one through another handle, and
// pinned memory, each with the first values of a host's place.
func devicePlaces[T any](r *yonder.Rank, host []*place[T]) (places []*place[T]) {
	first, second := gputest.OpenFor(r), gputest.OpenFor(r)
	for i, d := range []*gpu.Device{first, first, second} {
		model := slices.Clone(host[i].model)
		b := upload(d, model)
		places = append(places, &place[T]{fmt.Sprint("device buffer ", i), dma.Device(b).Sub(guard, len(model)-guard), model, func() []T { return download(b) }})
	}
	model := slices.Clone(host[3].model)
	pinned := gputest.Must(gpu.AllocPinned[T](first, len(model))).Slice()
	copy(pinned, model)
	return append(places, &place[T]{"pinned memory", dma.Slice(pinned).Sub(guard, len(model)-guard), model, func() []T { return pinned }})
}

func deviceAgreesWithANaiveCopy[T comparable](t *testing.T, length, most, trials int) {
	gputest.Name(t)
	dir := t.TempDir()
	body := func(shuffle uint64) func(*yonder.Rank) error {
		return func(r *yonder.Rank) error {
			random, q := rand.New(rand.NewPCG(shuffle, uint64(r.ID()))), dma.NewQueue(r, dma.Options{Shuffle: shuffle})
			places, closeFile, err := newPlaces[T](r, random, dir, length)
			if err != nil {
				return err
			}
			places = append(places, devicePlaces(r, places)...)
			for trial := range trials {
				first, mimicFirst := randomLink(random, places, most)
				second, mimicSecond := randomLink(random, places, most)
				third, mimicThird := randomLink(random, places, most)
				q.Start(dma.NewChain(first, second), 3)
				q.StartFenced(third, 3)
				mimicFirst()
				mimicSecond()
				mimicThird()
				err = q.Wait(3)
				for _, p := range places {
					err = errors.Join(err, dmatest.Same(p.name, p.read(), p.model))
				}
				if err != nil {
					return fmt.Errorf("trial %d: %w", trial, err)
				}
			}
			return closeFile()
		}
	}
	dmatest.Once(t, 1, body(0))
	dmatest.Once(t, 3, body(1))
	ranktest.Delayed(t, 3, 2, body(2))
}

func TestDeviceDescriptorsAgreeWithANaiveCopy(t *testing.T) {
	t.Run("byte", func(t *testing.T) { deviceAgreesWithANaiveCopy[byte](t, 700, 96, 60) })
	t.Run("three bytes", func(t *testing.T) { deviceAgreesWithANaiveCopy[[3]byte](t, 500, 72, 40) })
	t.Run("sixteen bytes", func(t *testing.T) { deviceAgreesWithANaiveCopy[[2]uint64](t, 9000, 3000, 20) })
	if !testing.Short() {
		t.Run("more than is staged at once", func(t *testing.T) { deviceAgreesWithANaiveCopy[[1001]byte](t, 1500, 720, 4) })
	}
}

func TestDeviceSelectionLargerThanItsStage(t *testing.T) {
	const rows, width, pitch = 1500, 1001, 1004
	d := gputest.Open(t)
	dmatest.Once(t, 1, func(r *yonder.Rank) error {
		q, values, back := dma.NewQueue(r, dma.Options{}), dmatest.Ramp[int32](rows*width, 1), make([]int32, rows*width)
		for _, stride := range []int{pitch, 2} { // rows apart, and rows that overwrite each other
			b, want := gputest.Must(gpu.Alloc[int32](d, rows*pitch)), make([]int32, rows*pitch)
			selected := dma.Device(b).Strided(0, dma.Axis{Count: rows, Stride: stride}, dma.Axis{Count: width, Stride: 1})
			dma.Copy(q, selected, dma.Slice(values), 0)
			dma.CopyFenced(q, dma.Slice(back), selected, 0)
			for i := range rows {
				copy(want[i*stride:], values[i*width:][:width])
			}
			err := errors.Join(q.Wait(0), dmatest.Same("the buffer", download(b), want))
			for i := 0; i < rows && err == nil; i++ {
				err = dmatest.Same("a row read back", back[i*width:][:width], want[i*stride:][:width])
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func TestDevicePacksAllFacesInOneLaunch(t *testing.T) {
	shape := []int{9, 7, 12}
	ranges := [][]dma.Range{{{Low: 8, High: 0, Step: -3}, {Low: 1, High: 7, Step: 2}, {Low: 2, High: 11, Step: 4}}}
	for axis, n := range shape {
		for _, layer := range []int{0, n - 1} {
			face := []dma.Range{{High: 9, Step: 1}, {High: 7, Step: 1}, {High: 12, Step: 1}}
			face[axis] = dma.Range{Low: layer, High: layer + 1, Step: 1}
			ranges = append(ranges, face)
		}
	}
	var picked []int32
	for _, section := range ranges {
		offsets := []int{0}
		for axis, along := range section {
			var next []int
			for _, offset := range offsets {
				for i := along.Low; (along.High-i)*along.Step > 0; i += along.Step {
					next = append(next, offset*shape[axis]+i)
				}
			}
			offsets = next
		}
		for _, offset := range offsets {
			picked = append(picked, int32(offset))
		}
	}
	faces := func(whole dma.Buffer[int32]) (all []dma.Buffer[int32]) {
		for _, section := range ranges {
			all = append(all, whole.Section(shape, section...))
		}
		return all
	}
	cells, unpacked := dmatest.Ramp[int32](9*7*12, 0), make([]int32, 9*7*12)
	for _, offset := range picked {
		unpacked[offset] = offset
	}

	d := gputest.Open(t)
	dmatest.Once(t, 1, func(r *yonder.Rank) error {
		q, array := dma.NewQueue(r, dma.Options{}), upload(d, cells)
		// run returns what a second run of a descriptor costs.
		run := func(descriptor *dma.Descriptor) [3]int64 {
			var before gpu.Stats
			for range 2 {
				before = d.Stats()
				q.Start(descriptor, 0)
				gputest.Check(q.Wait(0))
			}
			after := d.Stats()
			return [3]int64{after.Launches - before.Launches, after.ToHost - before.ToHost, after.ToDevice - before.ToDevice}
		}
		host, there, bytes := make([]int32, len(picked)), upload(d, make([]int32, len(picked))), int64(4*len(picked))
		fromHost, fromThere, onHost := upload(d, make([]int32, len(cells))), upload(d, make([]int32, len(cells))), make([]int32, len(cells))
		costs := [][3]int64{
			run(dma.Must(dma.NewPack(dma.Slice(host), faces(dma.Device(array))))),
			run(dma.Must(dma.NewPack(dma.Device(there), faces(dma.Device(array))))),
			run(dma.Must(dma.NewUnpack(faces(dma.Device(fromHost)), dma.Slice(host)))),
			run(dma.Must(dma.NewUnpack(faces(dma.Device(fromThere)), dma.Device(there)))),
			run(dma.Must(dma.NewUnpack(faces(dma.Slice(onHost)), dma.Slice(host)))),
		}
		return errors.Join(
			dmatest.Same("launches, and bytes down and up", costs, [][3]int64{{1, bytes, 0}, {1, 0, 0}, {1, 0, bytes}, {1, 0, 0}, {}}),
			dmatest.Same("packed on the host", host, picked), dmatest.Same("packed on the device", download(there), picked),
			dmatest.Same("unpacked from the host", download(fromHost), unpacked), dmatest.Same("unpacked on the device", download(fromThere), unpacked),
			dmatest.Same("unpacked on the host", onHost, unpacked),
		)
	})
}

func TestDevicesStreamToEachOther(t *testing.T) {
	const n = 100_003
	gputest.Name(t)
	ranktest.Delayed(t, 3, 1, func(r *yonder.Rank) error {
		d, q, stream := gputest.OpenFor(r), dma.NewQueue(r, dma.Options{}), dma.NewStream[int32](r)
		left, right := (r.ID()+2)%3, (r.ID()+1)%3
		mine, theirs := upload(d, dmatest.Ramp(n, int32(r.ID()))), upload(d, make([]int32, n))
		q.Start(dma.Must(stream.NewSend(right, dma.Device(mine))), 0)
		q.Start(dma.Must(stream.NewRecv(dma.Device(theirs).Strided(n-1, dma.Axis{Count: n, Stride: -1}), left)), 0)
		want := dmatest.Ramp(n, int32(left))
		slices.Reverse(want)
		return errors.Join(q.Wait(0), dmatest.Same("the left neighbour's values", download(theirs), want))
	})
}

func TestDeviceErrorsReachTheWaiter(t *testing.T) {
	d := gputest.Open(t)
	dmatest.Once(t, 1, func(r *yonder.Rank) error {
		q, b, host := dma.NewQueue(r, dma.Options{}), upload(d, []int8{1, 2, 3}), dma.Slice(make([]int8, 3))
		_, err := dma.NewPack(host, []dma.Buffer[int8]{dma.Device(b), dma.Device(b)})
		dmatest.Says(t, err, "section 1 brings the total to 6 elements")
		_, err = dma.NewUnpack([]dma.Buffer[int8]{dma.Device(b)}, host.Strided(0, dma.Axis{Count: 2, Stride: 2}))
		dmatest.Says(t, err, "must be dense")
		dmatest.Says(t, dma.Device[int8](nil).Err(), "the buffer is nil")

		gputest.Check(b.Free())
		dma.Copy(q, host, dma.Device(b), 0)
		dmatest.Says(t, q.Wait(0), d.Info().ID, "the buffer has been freed")
		return nil
	})
}
