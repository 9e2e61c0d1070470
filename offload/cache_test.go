package offload_test

import (
	"errors"
	"fmt"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/dma"
	"github.com/yonder-hpc/yonder/internal/testing/dmatest"
	"github.com/yonder-hpc/yonder/offload"
)

func TestOneWindowOverATableOfPrimes(t *testing.T) {
	var primes []int32
	for n := int32(2); len(primes) < 103; n++ { // the last window is short
		if big.NewInt(int64(n)).ProbablyPrime(0) {
			primes = append(primes, n)
		}
	}
	dmatest.Each(t, 2, func(r *yonder.Rank, options dma.Options) error {
		table, _ := far(r, primes)
		offload.Run(r, offload.Options{Queue: options}, func(w *offload.Worker) error {
			cache, err := offload.NewCache(w, table, offload.CacheOptions{Line: 4, Lines: 1})
			must(err)
			// A miss on 6 refills from 4, so the window's first index then hits.
			for _, i := range append([]int{6, 4, 7}, dmatest.Ramp(103, 0)...) {
				v, err := cache.Get(i)
				expect(v == primes[i] && err == nil, "a cached read equals a direct one")
			}
			expect(cache.Stats() == offload.CacheStats{Hits: 2 + 77, Misses: 1 + 26}, fmt.Sprint(cache.Stats(), " are the counts"))

			for range dma.MaxTags {
				w.Queue().Reserve()
			}
			_, err = offload.NewCache(w, table, offload.CacheOptions{Line: 4, Lines: 1})
			dmatest.Says(t, err, "no free tag")
			return cache.Close()
		})
		return nil
	})
}

func TestTheLeastRecentlyUsedLineGivesWay(t *testing.T) {
	alone(t, offload.Options{}, func(w *offload.Worker) error {
		cache, err := offload.NewCache(w, dma.Slice(make([]byte, 9)), offload.CacheOptions{Line: 1, Lines: 4, Ways: 2})
		must(err)
		var misses []int64
		for _, i := range []int{0, 2, 1, 0, 4, 0, 1, 2} {
			_, err = cache.Get(i)
			misses = append(misses, cache.Stats().Misses)
		}
		return errors.Join(err, dmatest.Same("misses", misses, []int64{1, 2, 3, 3, 4, 4, 4, 5}))
	})
}

func TestCachesWriteBackInterleavedElements(t *testing.T) {
	dmatest.Each(t, 2, func(r *yonder.Rank, options dma.Options) error {
		want := dmatest.Ramp(201, 0)
		array, read := far(r, want)
		offload.Run(r, offload.Options{Workers: 3, Queue: options}, func(w *offload.Worker) error {
			cache, err := offload.NewCache(w, array, offload.CacheOptions{Line: 8, Lines: 6})
			must(err)
			random := rand.New(rand.NewPCG(options.Shuffle, uint64(w.ID())))
			for range 200 {
				// Lines hold other workers' elements too, so fetches would race
				// with their write-backs without taking turns.
				if w.ID() > 0 || cache.Stats() != (offload.CacheStats{}) {
					w.Register(0).Read()
				}
				i := 3*random.IntN(67) + w.ID()
				v, err := cache.Get(i)
				expect(v == want[i] && err == nil, "a worker reads what it wrote")
				want[i] = random.Int()
				must(cache.Set(i, want[i]))
				w.Group().Register((w.ID()+1)%3, 0).Write(0)
			}
			if w.ID() == 0 {
				w.Register(0).Read()
			} else {
				w.Register(1).Read()
			}
			defer w.Group().Register((w.ID()+1)%3, 1).Write(0)
			return cache.Close()
		})
		return dmatest.Same("the array", read(), want)
	})
}

func TestACacheRefusesWhatIsNotThere(t *testing.T) {
	dmatest.Fails(t, 1, func(r *yonder.Rank) error {
		offload.Run(r, offload.Options{}, func(w *offload.Worker) error {
			cache, err := offload.NewCache(w, dma.File[byte](&dmatest.File{Data: make([]byte, 5)}, 0, 6), offload.CacheOptions{Line: 4, Lines: 1})
			must(err)
			for range 2 { // a failed refill leaves no line behind
				_, err = cache.Get(5)
				dmatest.Says(t, err, "unexpected EOF")
			}
			_, err = cache.Get(6)
			return err
		})
		return nil
	}, "index 6 is out of range for 6 elements")
}
