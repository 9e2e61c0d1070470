// Stencil is Yonder's side of the stencil suite. It mirrors peers/stencil.h.
//
//	stencil PROBLEM SIDE STEPS [PROFILE]
//
// It prints one JSON object. With PROFILE it also writes a CPU profile of the timed steps.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"reflect"
	"runtime/pprof"
	"strconv"
	"strings"
	"time"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/examples"
	"github.com/yonder-hpc/yonder/grid"
	"github.com/yonder-hpc/yonder/stencil"
)

// warmSteps are taken before the clock starts. They bring two or three rotating
// arrays back to their places.
const warmSteps = 6

// A job is one rank's part in a run.
type job struct {
	*yonder.Rank `json:"-"`
	Seconds      float64 // of the timed steps
	FirstSeconds float64 // to compile the kernel and take the warm steps
	Digest       uint64
	Sum          float64
	ArrayBytes   int
	PeakBytes    int
	steps        int
}

func main() {
	yonder.Main(func(r *yonder.Rank) error {
		if len(os.Args) < 4 || problems[os.Args[1]] == nil {
			return errors.New("usage: stencil heat|heat3d|wave|lbm|himeno SIDE STEPS [PROFILE]")
		}
		side, sideErr := strconv.Atoi(os.Args[2])
		steps, stepsErr := strconv.Atoi(os.Args[3])
		if err := errors.Join(sideErr, stepsErr); err != nil {
			return err
		}
		j := &job{Rank: r, steps: steps}
		if err := problems[os.Args[1]](j, side); err != nil || r.ID() != 0 {
			return err
		}
		var err error
		if j.PeakBytes, err = peakResidentBytes(); err != nil {
			return err
		}
		return json.NewEncoder(os.Stdout).Encode(j)
	})
}

// time calls a kernel, whose last parameter is a number of steps, to warm up and then timed.
func (j *job) time(file, function string, args ...any) (results []any, err error) {
	source, err := examples.Kernels.ReadFile(file)
	if err != nil {
		return nil, err
	}
	start := j.meet()
	kernel, err := stencil.Compile(file, source, function)
	if err != nil {
		return nil, err
	}
	if _, err := kernel.Call(j.Rank, append(args, warmSteps)...); err != nil {
		return nil, err
	}
	j.FirstSeconds = j.meet().Sub(start).Seconds()

	if len(os.Args) > 4 && j.ID() == 0 {
		profile, err := os.Create(os.Args[4])
		if err != nil {
			return nil, err
		}
		defer profile.Close()
		if err := pprof.StartCPUProfile(profile); err != nil {
			return nil, err
		}
		defer pprof.StopCPUProfile()
	}
	start = j.meet()
	if results, err = kernel.Call(j.Rank, append(args, j.steps)...); err != nil {
		return nil, err
	}
	j.Seconds = j.meet().Sub(start).Seconds()
	return results, nil
}

// meet returns the time once every rank has called it.
func (j *job) meet() time.Time {
	j.Barrier()
	return time.Now()
}

// array returns an array whose cells are value of their index, and of their place in row-major order.
func array[T grid.Element](j *job, value func(index []int, place int) T, shape ...int) *grid.Array[T] {
	a := grid.New[T](j.Rank, shape...)
	for index, row := range a.Rows() {
		place := placeOf(index, shape)
		for x := range row {
			row[x] = value(index, place+x)
			index[len(index)-1]++
		}
	}
	bytes := int(reflect.TypeFor[T]().Size())
	for _, n := range shape {
		bytes *= n
	}
	j.ArrayBytes += bytes
	return a
}

func placeOf(index, shape []int) (place int) {
	for axis, i := range index {
		place = place*shape[axis] + i
	}
	return place
}

// noise is in [0, 1), from splitmix64, with 24 bits so that a float32 holds it exactly.
func noise(seed, place int) float32 {
	z := (uint64(place) + uint64(seed)<<40 + 1) * 0x9e3779b97f4a7c15
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return float32(int32(z>>40)) / (1 << 24)
}

// sumOver returns the sum of a term for every cell of a, on every rank.
func sumOver[T grid.Element, S yonder.Number](j *job, a *grid.Array[T], term func(v T, place int) S) S {
	sum, shape := []S{0}, a.Shape()
	for index, row := range a.Rows() {
		place := placeOf(index, shape)
		for x, v := range row {
			sum[0] += term(v, place+x)
		}
	}
	yonder.AllReduce(j.Rank, sum, yonder.Sum)
	return sum[0]
}

func bits32(v float32, place int) uint64 { return uint64(math.Float32bits(v)) * uint64(2*place+1) }
func bits64(v float64, place int) uint64 { return math.Float64bits(v) * uint64(2*place+1) }

// peakResidentBytes covers this process, which is every rank when they are goroutines.
func peakResidentBytes() (int, error) {
	status, err := os.ReadFile("/proc/self/status")
	if err != nil {
		return 0, err
	}
	var kibibytes int
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	_, err = fmt.Sscan(peak, &kibibytes)
	return kibibytes << 10, err
}
