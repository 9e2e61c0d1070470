package main

import (
	"context"
	"fmt"

	"github.com/yonder-hpc/yonder"
)

func Example() {
	for _, ranks := range []int{1, 2, 3, 7} {
		if err := yonder.Run(context.Background(), ranks, run); err != nil {
			fmt.Println(err)
		}
	}
	// Output:
	// e = 5559680
	// e = 5559680
	// e = 5559680
	// e = 5559680
}
