package yonder_test

import (
	"context"
	"errors"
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
		if yonder.Reduce(r, peak, yonder.MaxLoc, 0); r.ID() == 0 {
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

func ExampleSignal() {
	onRanks(3, func(r *yonder.Rank) error {
		done := yonder.NewSignal(r)
		if r.ID() != 0 {
			done.Notify(0)
			return nil
		}
		done.WaitFrom(2, 1)
		done.Wait(2)
		fmt.Println("a third arrival:", done.Poll(3))
		return nil
	})
	// Output: a third arrival: false
}

// The lock makes a get and a put one step.
func ExampleLock() {
	onRanks(4, func(r *yonder.Rank) error {
		product, lock := yonder.Alloc[int](r, 1), yonder.NewLock(r, 0)
		value := []int{0}
		lock.Lock()
		product.Get(value, 0, 0)
		product.Put(0, 0, []int{max(value[0], 1) * (r.ID() + 1)})
		lock.Unlock()
		if r.Barrier(); r.ID() == 0 {
			fmt.Println(product.Local())
		}
		return nil
	})
	// Output: [24]
}

func ExamplePosts() {
	onRanks(2, func(r *yonder.Rank) error {
		posts := yonder.NewPosts(r, 4)
		if r.ID() == 1 {
			posts.Post(0, 7)
			posts.Post(0, 8)
			return nil
		}
		fmt.Println(posts.Wait(1, 8))
		fmt.Println(posts.Wait(yonder.Any, yonder.Any))
		return nil
	})
	// Output:
	// 1 8
	// 1 7
}

// Each rank sends its share of some numbers to the ranks that own them.
func ExampleAllToAllVarying() {
	onRanks(3, func(r *yonder.Rank) error {
		outgoing := make([][]int, r.Size())
		for i, end := r.Share(8); i < end; i++ {
			owner := i * i % r.Size()
			outgoing[owner] = append(outgoing[owner], i)
		}
		if incoming := yonder.AllToAllVarying(r, outgoing); r.ID() == 1 {
			fmt.Println(incoming)
		}
		return nil
	})
	// Output: [[1 2] [4 5] [7]]
}

func ExampleStartAllReduce() {
	onRanks(4, func(r *yonder.Rank) error {
		residual := []float64{float64(r.ID())}
		request := yonder.StartAllReduce(r, residual, yonder.Max)
		// Work that leaves residual alone.
		if request.Wait(); r.ID() == 0 {
			fmt.Println(residual)
		}
		return nil
	})
	// Output: [3]
}

// A rank sends itself more than its channel holds, so it must receive meanwhile.
func ExampleRank_Go() {
	onRanks(1, func(r *yonder.Rank) error {
		c := yonder.NewChan[int](r, 1)
		sending := r.Go(func(*yonder.Rank) error {
			c.SendBatch(0, []int{1, 2, 3})
			return nil
		})
		fmt.Println(c.Recv(0), c.Recv(0), c.Recv(0))
		sending.Wait()
		return nil
	})
	// Output: 1 2 3
}

func ExampleRankError() {
	err := yonder.Run(context.Background(), 3, func(r *yonder.Rank) error {
		if r.ID() == 2 {
			return errors.New("no luck")
		}
		r.Barrier()
		return nil
	})
	if failure, ok := errors.AsType[*yonder.RankError](err); ok {
		fmt.Println(failure.Rank, failure.Err)
	}
	// Output: 2 no luck
}

func ExampleProfile() {
	summary, err := yonder.Profile{}.Run(context.Background(), 2, func(r *yonder.Rank) error {
		if a := yonder.Alloc[float64](r, 100); r.ID() == 0 {
			a.Put(1, 0, a.Local())
		}
		return nil
	})
	fmt.Printf("%+v %v\n", summary.Pairs, err)
	// Output: [{From:0 To:1 Bytes:800}] <nil>
}
