package yonder_test

import (
	"context"
	"fmt"
	"log"

	"github.com/yonder-hpc/yonder"
)

func onRanks(n int, body func(*yonder.Rank) error) {
	if err := yonder.Run(context.Background(), n, body); err != nil {
		log.Fatal(err)
	}
}

func Example() {
	err := yonder.Run(context.Background(), 4, func(r *yonder.Rank) error {
		a := yonder.Alloc[float64](r, 1024)
		arrived := yonder.NewSignal(r)
		right := (r.ID() + 1) % r.Size()
		a.PutSignal(right, 0, []float64{float64(r.ID())}, arrived)
		arrived.Wait(1)
		sum := []float64{a.Local()[0]}
		yonder.AllReduce(r, sum, yonder.Sum)
		if r.ID() == 0 {
			fmt.Println(a.Local()[0], sum[0])
		}
		return nil
	})
	fmt.Println(err)
	// Output:
	// 3 6
	// <nil>
}

// Ranks claim tasks from a counter on rank 0, and add their results there.
func ExampleFetchAdd() {
	onRanks(3, func(r *yonder.Rank) error {
		const next, total = 0, 1
		a := yonder.Alloc[int](r, 2)
		for task := yonder.FetchAdd(a, 0, next, 1); task < 10; task = yonder.FetchAdd(a, 0, next, 1) {
			yonder.Accumulate(a, 0, total, []int{task * task})
		}
		if r.Barrier(); r.ID() == 0 {
			fmt.Println(a.Local()[total])
		}
		return nil
	})
	// Output: 285
}

func ExampleChan_RecvAny() {
	onRanks(4, func(r *yonder.Rank) error {
		c := yonder.NewChan[int](r, 8)
		if r.ID() != 0 {
			c.Send(0, 10*r.ID())
			c.Close(0)
			return nil
		}
		byRank := make([]int, r.Size())
		for v, from, ok := c.RecvAny(); ok; v, from, ok = c.RecvAny() {
			byRank[from] = v
		}
		fmt.Println(byRank)
		return nil
	})
	// Output: [0 10 20 30]
}

func ExampleAllocAlone() {
	onRanks(2, func(r *yonder.Rank) error {
		handles := yonder.NewChan[yonder.Handle[byte]](r, 1)
		if r.ID() == 1 {
			text := yonder.AllocAlone[byte](r, 5)
			copy(text.Local(), "hello")
			handles.Send(0, text.Handle())
			return nil // its memory is still served
		}
		text, owner := handles.Recv(1).Open(r)
		got := make([]byte, text.Len(owner))
		text.Get(got, owner, 0)
		fmt.Printf("%s\n", got)
		return nil
	})
	// Output: hello
}

func ExampleMaxLoc() {
	onRanks(4, func(r *yonder.Rank) error {
		peak := []yonder.Located[int]{{Value: r.ID() * (4 - r.ID()), Index: r.ID()}}
		if yonder.Reduce(r, peak, 0, yonder.MaxLoc); r.ID() == 0 {
			fmt.Printf("%+v\n", peak[0])
		}
		return nil
	})
	// Output: {Value:4 Index:2}
}

// Each row of a 2 by 3 torus rotates its values, and then gathers them as a team.
func ExampleCartesian() {
	onRanks(6, func(r *yonder.Rank) error {
		torus := yonder.NewCartesian(r, yonder.Axis{Ranks: 2}, yonder.Axis{Periodic: true})
		value := []int{r.ID()}
		to, from := torus.Shift(1, 1)
		yonder.SendRecvReplace(r, value, to, from)

		row := r.Split(torus.Coords(r.ID())[0], 0)
		values := make([]int, row.Size())
		if yonder.AllGather(row, values, value); r.ID() == 5 {
			fmt.Println(values)
		}
		return nil
	})
	// Output: [5 3 4]
}
