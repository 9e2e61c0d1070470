package dma_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"go.uber.org/goleak"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/dma"
	"github.com/yonder-hpc/yonder/internal/testing/dmatest"
	"github.com/yonder-hpc/yonder/internal/view"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A place is memory in some space, beside a model of what it should hold.
type place[T any] struct {
	name   string
	buffer dma.Buffer[T] // without the guards
	model  []T           // with them
	read   func() []T
}

const guard = 5

// newPlaces makes a slice, a file, and regions on this rank and the next.
func newPlaces[T any](r *yonder.Rank, random *rand.Rand, dir string, length int) (places []*place[T], closeFile func() error, err error) {
	noise := func() []T {
		values := make([]T, length+2*guard)
		for i, bytes := 0, view.AsBytes(values); i < len(bytes); i++ {
			bytes[i] = byte(random.Uint32())
		}
		return values
	}
	add := func(name string, whole dma.Buffer[T], model []T, read func() []T) {
		places = append(places, &place[T]{name, whole.Sub(guard, guard+length), model, read})
	}
	slice := noise()
	add("slice", dma.Slice(slice), slices.Clone(slice), func() []T { return slice })

	for _, peer := range []int{r.ID(), (r.ID() + 1) % r.Size()} {
		region, model := yonder.Alloc[T](r, length+2*guard), noise()
		region.Put(peer, 0, model)
		r.Barrier()
		add(fmt.Sprint("region on rank ", peer), dma.Remote(region, peer), model, func() []T {
			got := make([]T, len(model))
			region.Get(got, peer, 0)
			return got
		})
	}

	const header = 3 // leaves the elements unaligned
	model, path := noise(), filepath.Join(dir, fmt.Sprint(r.ID()))
	if err := os.WriteFile(path, append(make([]byte, header), view.AsBytes(model)...), 0o600); err != nil {
		return nil, nil, err
	}
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	add("file", dma.File[T](file, header, len(model)), model, func() []T {
		bytes, _ := os.ReadFile(path) // a failure shows as a wrong length
		got := make([]T, max(len(bytes)-header, 0)/view.SizeOf[T]())
		copy(view.AsBytes(got), bytes[min(header, len(bytes)):])
		return got
	})
	return places, file.Close, err
}

func factors(random *rand.Rand, n, count int) []int {
	all := slices.Repeat([]int{1}, count)
	if n == 0 {
		all[random.IntN(count)] = 0
	}
	for p := 2; n > 1; p++ {
		for ; n%p == 0; n /= p {
			all[random.IntN(count)] *= p
		}
	}
	return all
}

func expand(offsets []int, count int, step func(i int) int) (next []int) {
	for _, offset := range offsets {
		for i := range count {
			next = append(next, offset+step(i))
		}
	}
	return next
}

// choose selects n elements of b in one of the ways that there are, and lists them.
func choose[T any](random *rand.Rand, b dma.Buffer[T], n int) (dma.Buffer[T], []int) {
	for {
		var (
			picked = []int{0}
			build  func(offset int) dma.Buffer[T]
		)
		switch random.IntN(4) {
		case 0:
			picked, build = dmatest.Ramp(n, 0), func(offset int) dma.Buffer[T] { return b.Sub(offset, offset+n) }
		case 1:
			var axes []dma.Axis
			for _, count := range factors(random, n, 1+random.IntN(dma.MaxAxes)) {
				reach := 1 + random.IntN(b.Len()/max(count, 1)/2+1)
				stride := []int{1, -1, random.IntN(2*reach+1) - reach}[random.IntN(3)]
				axes, picked = append(axes, dma.Axis{Count: count, Stride: stride}), expand(picked, count, func(i int) int { return i * stride })
			}
			build = func(offset int) dma.Buffer[T] { return b.Strided(offset, axes...) }
		case 2:
			var shape []int
			var ranges []dma.Range
			size := 1
			for _, count := range factors(random, n, 1+random.IntN(3)) {
				step, first := 1+random.IntN(2), random.IntN(3)
				last := first + (count-1)*step
				extent, span := max(last, first)+1+random.IntN(2), dma.Range{Low: first, High: max(last+1, first), Step: step}
				if count > 0 && random.IntN(3) == 0 {
					span = dma.Range{Low: last, High: first - 1, Step: -step}
				}
				for i := range picked {
					picked[i] *= extent
				}
				picked = expand(picked, count, func(i int) int { return span.Low + i*span.Step })
				shape, ranges, size = append(shape, extent), append(ranges, span), size*extent
			}
			if size <= b.Len() {
				return b.Section(shape, ranges...), picked
			}
			continue
		default:
			if n == 0 {
				continue
			}
			f, elem := factors(random, n, 3), view.SizeOf[T]()
			inner, outer := random.IntN(4*f[0]+1)-2*f[0], random.IntN(41)-20
			picked = nil
			for address, unit := 0, 0; unit < f[1]*f[2]; unit++ { // as the hardware walks
				picked = append(picked, dmatest.Ramp(f[0], address)...)
				if (unit+1)%f[1] == 0 {
					address += outer
				} else {
					address += inner
				}
			}
			build = func(offset int) dma.Buffer[T] {
				return b.Increments(dma.Increments{
					Offset: offset * elem, Width: f[0] * elem, InnerCount: f[1], OuterCount: f[2], InnerStride: inner * elem, OuterStride: outer * elem,
				})
			}
		}
		if n == 0 {
			return build(0), nil
		}
		low, high := slices.Min(picked), slices.Max(picked)
		if high-low < b.Len() {
			offset := random.IntN(b.Len()-(high-low)) - low
			return build(offset), expand(picked, 1, func(int) int { return offset })
		}
	}
}

// randomLink builds a copy, gather or scatter, and what does the same to the models.
func randomLink[T any](random *rand.Rand, places []*place[T], most int) (d *dma.Descriptor, mimic func()) {
	order := random.Perm(len(places))
	dst, src := places[order[0]], places[order[1]]
	var to, from []int
	if kind := random.IntN(4); kind < 2 {
		n := random.IntN(most + 1)
		var dstSide, srcSide dma.Buffer[T]
		dstSide, to = choose(random, dst.buffer, n)
		srcSide, from = choose(random, src.buffer, n)
		d = dma.Must(dma.NewCopy(dstSide, srcSide))
	} else {
		var list []dma.Entry
		for range random.IntN(6) {
			e := dma.Entry{Count: random.IntN(most / 5)}
			e.Offset = random.IntN(src.buffer.Len() - e.Count + 1)
			list, from = append(list, e), append(from, dmatest.Ramp(e.Count, e.Offset)...)
		}
		to = dmatest.Ramp(len(from), 0)
		if kind == 2 {
			d = dma.Must(dma.NewGather(dst.buffer, src.buffer, list))
		} else {
			d, to, from = dma.Must(dma.NewScatter(dst.buffer, src.buffer, list)), from, to
		}
	}
	return d, func() {
		for i := range to {
			dst.model[guard+to[i]] = src.model[guard+from[i]]
		}
	}
}

func agreeWithANaiveCopy[T comparable](t *testing.T, length, most, trials int) {
	dir := t.TempDir()
	dmatest.Each(t, 2, func(r *yonder.Rank, options dma.Options) error {
		random, q := rand.New(rand.NewPCG(options.Shuffle, uint64(r.ID()))), dma.NewQueue(r, options)
		places, closeFile, err := newPlaces[T](r, random, dir, length)
		if err != nil {
			return err
		}
		for trial := range trials {
			var links []*dma.Descriptor
			var mimics []func()
			for range 1 + random.IntN(3) {
				link, mimic := randomLink(random, places, most)
				links, mimics = append(links, link), append(mimics, mimic)
			}
			if trial%3 == 0 {
				links = []*dma.Descriptor{dma.NewChain(links...)}
			}
			for range 1 + random.IntN(2) {
				for _, link := range links {
					q.StartFenced(link, 7)
				}
				for _, mimic := range mimics {
					mimic()
				}
			}
			err = q.Wait(7)
			for _, p := range places {
				err = errors.Join(err, dmatest.Same(p.name, p.read(), p.model))
			}
			if err != nil {
				return fmt.Errorf("trial %d: %w", trial, err)
			}
		}
		return closeFile()
	})
}

func TestRandomDescriptorsAgreeWithANaiveCopy(t *testing.T) {
	t.Run("byte", func(t *testing.T) { agreeWithANaiveCopy[byte](t, 700, 96, 100) })
	t.Run("three bytes", func(t *testing.T) { agreeWithANaiveCopy[[3]byte](t, 500, 72, 100) })
	t.Run("uint64", func(t *testing.T) { agreeWithANaiveCopy[uint64](t, 3000, 128, 60) })
	if !testing.Short() {
		t.Run("more than is staged at once", func(t *testing.T) { agreeWithANaiveCopy[[1001]byte](t, 1500, 720, 8) })
	}
}

func TestEveryOffsetAndSmallSizeChangesExactlyItsBytes(t *testing.T) {
	dmatest.Each(t, 1, func(r *yonder.Rank, options dma.Options) error {
		q, far := dma.NewQueue(r, options), yonder.Alloc[byte](r, 48)
		copy(far.Local(), dmatest.Ramp[byte](48, 1))
		for offset := range 16 {
			for size := range 32 {
				got, want := make([]byte, 64), make([]byte, 64)
				copy(want[15-offset:], far.Local()[offset:offset+size])
				dma.Copy(q, dma.Slice(got[15-offset:][:size]), dma.Remote(far, 0).Sub(offset, offset+size), 0)
				if err := errors.Join(q.Wait(0), dmatest.Same("the destination", got, want)); err != nil {
					return fmt.Errorf("%d bytes at %d: %w", size, offset, err)
				}
			}
		}
		return nil
	})
}

func TestAStridedReadOfAFileTakesFewCalls(t *testing.T) {
	dmatest.Once(t, 1, func(r *yonder.Rank) error {
		const n = 1 << 18
		file := &dmatest.File{Data: view.AsBytes(dmatest.Ramp[int32](2*n, 0))}
		q, got := dma.NewQueue(r, dma.Options{}), make([]int32, n)
		dma.Copy(q, dma.Slice(got), dma.File[int32](file, 0, 2*n).Strided(2*n-1, dma.Axis{Count: n, Stride: -2}), 0)
		if err := q.Wait(0); err != nil || file.Calls() > 16 {
			return errors.Join(err, fmt.Errorf("%d calls", file.Calls()))
		}
		return dmatest.Same("the odd elements", got, func() (want []int32) {
			for i := range int32(n) {
				want = append(want, 2*n-1-2*i)
			}
			return want
		}())
	})
}
