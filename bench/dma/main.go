// Dma is the Go side of the dma suite. Its argument names a contender, and it
// prints "NAME SECONDS CHECK" for each of that contender's cases.
package main

import (
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/yonder-hpc/yonder"
)

var contenders = map[string]func(*yonder.Rank){
	"plain":   plainCopies,
	"queued":  queuedCopies,
	"strided": stridedPuts,
	"gonum":   gonumProduct,
	"cannon":  cannonProduct,
	"hiding":  hiding,
}

func main() {
	yonder.Main(func(r *yonder.Rank) error {
		if len(os.Args) != 2 || contenders[os.Args[1]] == nil {
			return fmt.Errorf("%q is not one contender's name", os.Args[1:])
		}
		contenders[os.Args[1]](r)
		return nil
	})
}

// noise is the function of that name in peers/runtime.h.
func noise(i int) uint64 {
	z := uint64(i+1) * 0x9e3779b97f4a7c15
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z >> 44
}

func noisy(n int) []uint64 {
	values := make([]uint64, n)
	for i := range values {
		values[i] = noise(i)
	}
	return values
}

func digest[T uint64 | float32](values []T) (sum uint64) {
	for i, v := range values {
		sum += uint64(i+1) * uint64(v)
	}
	return sum
}

// timed returns the seconds that one of n operations takes, in the median of seven batches.
func timed(n int, batch func(n int)) float64 {
	var times [7]time.Duration
	for i := range times {
		start := time.Now()
		batch(n)
		times[i] = time.Since(start)
	}
	slices.Sort(times[:])
	return times[len(times)/2].Seconds() / float64(n)
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}
