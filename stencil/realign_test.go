package stencil_test

import (
	"reflect"
	"slices"
	"sync"
	"testing"

	"github.com/yonder-hpc/yonder/internal/testing/nested"
	"github.com/yonder-hpc/yonder/stencil"
)

const countUp = `package k
func CountUp(total, step [][]int32, times int) {
	for range times {
		for i := range total {
			for j := range total[i] {
				total[i][j] += step[i][j]
			}
		}
	}
}`

func compileCountUp(t *testing.T) *stencil.Kernel {
	kernel, err := stencil.Compile("k.go", []byte(countUp), "CountUp")
	if err != nil {
		t.Fatal(err)
	}
	return kernel
}

func TestSlicesThatMoveDuringALongCallComeBack(t *testing.T) {
	const side = 300
	kernel, sum := compileCountUp(t), int32(0)
	total, step := make([]int32, side*side), nested.Random[[]int32](1, 0, 100, side*side)
	rows := func(cells []int32) (rows [][]int32) {
		for ; len(cells) > 0; cells = cells[side:] {
			rows = append(rows, cells[:side])
		}
		return rows
	}
	for _, times := range []int{1, 1500, 2} {
		if _, err := kernel.CallLocal(rows(total), rows(step), times); err != nil {
			t.Fatal(err)
		}
		if sum += int32(times); !slices.EqualFunc(total, step, func(got, step int32) bool { return got == sum*step }) {
			t.Fatalf("the totals are wrong after a call of %d steps", times)
		}
	}
}

// The race detector would see a write to the shared rows.
func TestCallsCanShareASliceThatTheyOnlyRead(t *testing.T) {
	kernel, step := compileCountUp(t), nested.Random[[][]int32](1, 0, 100, 9, 21)
	var calls sync.WaitGroup
	for range 3 {
		calls.Go(func() {
			total := nested.Zeros[[][]int32](9, 21)
			if _, err := kernel.CallLocal(total, step, 1); err != nil || !reflect.DeepEqual(total, step) {
				t.Errorf("got %v, %v", total, err)
			}
		})
	}
	calls.Wait()
}
