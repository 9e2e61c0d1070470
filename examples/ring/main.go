// Ring passes a block of numbers around the ranks with puts and signals, and
// checks every block that arrives.
//
//	go run ./examples/ring
//	yonder launch -n 4 ./ring
package main

import (
	"fmt"

	"github.com/yonder-hpc/yonder"
)

const length = 1000

func main() { yonder.Main(ring) }

func ring(r *yonder.Rank) error {
	n := r.Size()
	left, right := (r.ID()+n-1)%n, (r.ID()+1)%n
	inbox := yonder.Alloc[int](r, length)
	arrived, emptied := yonder.NewSignal(r), yonder.NewSignal(r)

	block := make([]int, length)
	for i := range block {
		block[i] = r.ID()*length + i
	}
	steps := max(n, 200)
	for step := 1; step <= steps; step++ {
		// Without this wait, a rank that is ahead would overwrite a block still being read.
		emptied.Wait(step - 1)
		inbox.PutSignal(right, 0, block, arrived)
		arrived.Wait(step)
		copy(block, inbox.Local())
		emptied.Notify(left)

		origin := (r.ID() + n - step%n) % n
		for i, got := range block {
			if want := origin*length + i; got != want {
				return fmt.Errorf("step %d: element %d is %d, not %d", step, i, got, want)
			}
		}
	}

	checked := []int{steps}
	yonder.AllReduce(r, checked, yonder.Sum)
	if r.ID() == 0 {
		fmt.Printf("ok: %d ranks passed and checked %d blocks\n", n, checked[0])
	}
	return nil
}
