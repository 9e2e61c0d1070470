package main

import (
	"cmp"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/dma"
	"github.com/yonder-hpc/yonder/internal/testing/dmatest"
	"github.com/yonder-hpc/yonder/internal/view"
)

func descending(a, b record) int { return cmp.Compare(b.key, a.key) }

func write(t *testing.T, path string, bytes []byte) {
	if err := os.WriteFile(path, bytes, 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestAgreesWithAStableSort(t *testing.T) {
	dir, random := t.TempDir(), rand.New(rand.NewPCG(3, 4))
	in, out := filepath.Join(dir, "in"), filepath.Join(dir, "out")
	const block = 56 // what the least memory gives
	for i, n := range []int{0, 1, block, block + 1, 3 * block, 5*block - 1, 1001, 777, 2} {
		records, halves := make([]record, n), i >= 7
		for j := range records {
			records[j] = record{random.Uint64N(50) * 0x0517_0000_ff01_0203, uint64(j)}
		}
		if halves {
			slices.SortStableFunc(records[:(n+1)/2], descending)
			slices.SortStableFunc(records[(n+1)/2:], descending)
		}
		write(t, in, view.AsBytes(records))
		slices.SortStableFunc(records, descending)
		dmatest.Each(t, 1+i%3, func(r *yonder.Rank, options dma.Options) error {
			if err := sortFile(r, in, out, settings{0, halves, options}); err != nil {
				return err
			}
			got, err := os.ReadFile(out)
			return cmp.Or(err, dmatest.Same("the output", got, view.AsBytes(records)))
		})
	}
}

func TestBadInputLeavesNothingBehind(t *testing.T) {
	for want, bytes := range map[string][]byte{
		"not a whole number": make([]byte, 17),
		"both halves":        view.AsBytes([]record{{key: 1}, {key: 2}, {key: 3}, {key: 4}}),
	} {
		dir := t.TempDir()
		write(t, filepath.Join(dir, "in"), bytes)
		dmatest.Fails(t, 2, func(r *yonder.Rank) error {
			return sortFile(r, filepath.Join(dir, "in"), filepath.Join(dir, "out"), settings{halves: true})
		}, want)
		if left, _ := os.ReadDir(dir); len(left) != 1 {
			t.Errorf("the directory holds %v", left)
		}
	}
}
