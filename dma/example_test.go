package dma_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/dma"
)

// Rank 0 puts a column of its matrix, upside down, on rank 1.
func Example() {
	err := yonder.Run(context.Background(), 2, func(r *yonder.Rank) error {
		ghosts, arrived := yonder.Alloc[int](r, 3), yonder.NewSignal(r)
		if r.ID() == 1 {
			arrived.Wait(1)
			fmt.Println(ghosts.Local())
			return nil
		}
		matrix := dma.Slice([]int{1, 2, 3, 4, 5, 6, 7, 8, 9})
		column := matrix.Strided(8, dma.Axis{Count: 3, Stride: -3})
		put := dma.Must(dma.NewCopy(dma.Remote(ghosts, 1), column))
		q := dma.NewQueue(r, dma.Options{})
		q.Start(dma.Must(put.Signal(nil, arrived)), 0)
		return q.Wait(0)
	})
	fmt.Println(err)
	// Output:
	// [9 6 3]
	// <nil>
}

func ExampleLimits() {
	d := dma.Must(dma.NewCopy(dma.Slice(make([]byte, 40000)), dma.Slice(make([]byte, 40000))))
	fmt.Println(dma.Cell().Check(d))
	// Output: the Cell's transfer size rule is broken: the number of bytes is 40000, and the limit is 16384
}

// onOneRank stands in for yonder.Main, and gives the rank a queue.
func onOneRank(body func(*yonder.Rank, *dma.Queue) error) {
	err := yonder.Run(context.Background(), 1, func(r *yonder.Rank) error { return body(r, dma.NewQueue(r, dma.Options{})) })
	if err != nil {
		log.Fatal(err)
	}
}

// Without the fence, the second copy could run before the first.
func ExampleCopyFenced() {
	onOneRank(func(r *yonder.Rank, q *dma.Queue) error {
		far, back := dma.Remote(yonder.Alloc[int](r, 3), 0), make([]int, 3)
		dma.Copy(q, far, dma.Slice([]int{1, 2, 3}), 0)
		dma.CopyFenced(q, dma.Slice(back), far, 0)
		err := q.Wait(0)
		fmt.Println(back)
		return err
	})
	// Output: [1 2 3]
}

func ExampleNewGather() {
	onOneRank(func(_ *yonder.Rank, q *dma.Queue) error {
		file, text := dma.File[byte](strings.NewReader("over yonder"), 0, 11), make([]byte, 10)
		list := []dma.Entry{{Offset: 5, Count: 6}, {Offset: 0, Count: 4}}
		q.Start(dma.Must(dma.NewGather(dma.Slice(text), file, list)), 0)
		err := q.Wait(0)
		fmt.Printf("%s\n", text)
		return err
	})
	// Output: yonderover
}

// A chain that swaps two elements is built once, and started three times.
func ExampleNewChain() {
	onOneRank(func(_ *yonder.Rank, q *dma.Queue) error {
		cells := []int{1, 2, 0}
		move := func(to, from int) *dma.Descriptor {
			return dma.Must(dma.NewCopy(dma.Slice(cells[to:to+1]), dma.Slice(cells[from:from+1])))
		}
		swap := dma.NewChain(move(2, 0), move(0, 1), move(1, 2))
		for range 3 {
			q.StartFenced(swap, 0)
		}
		err := q.Wait(0)
		fmt.Println(cells[:2])
		return err
	})
	// Output: [2 1]
}

// The receiver, here the same rank, puts what it is sent in every other place.
func ExampleStream() {
	onOneRank(func(r *yonder.Rank, q *dma.Queue) error {
		stream, cells := dma.NewStream[int](r), make([]int, 5)
		q.Start(dma.Must(stream.NewRecv(dma.Slice(cells).Strided(0, dma.Axis{Count: 3, Stride: 2}), 0)), 0)
		q.Start(dma.Must(stream.NewSend(0, dma.Slice([]int{7, 8, 9}))), 1)
		err := q.Wait(0, 1)
		fmt.Println(cells)
		return err
	})
	// Output: [7 0 8 0 9]
}
