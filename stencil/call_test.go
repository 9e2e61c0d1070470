package stencil_test

import (
	"fmt"
	"os"
	"reflect"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/grid"
	"github.com/yonder-hpc/yonder/internal/kernel/engines"
	"github.com/yonder-hpc/yonder/internal/testing/nested"
	"github.com/yonder-hpc/yonder/stencil"
)

const calls = `package k

func Sum(a []float64) (s float64) {
	for _, x := range a {
		s += x
	}
	return s
}

func Far(a []float64) []float64 {
	b := make([]float64, len(a))
	for i := range a {
		if i >= 3 {
			b[i] += a[i-3]
		}
		if i+3 < len(a) {
			b[i] += a[i+3]
		}
	}
	return b
}

func Blend(a, b [][]float32, p struct{ W [2]float32; N uint8 }) ([][]float32, uint8) {
	for i := range a {
		for j := range a[i] {
			a[i][j] = p.W[0]*a[i][j] + p.W[1]*b[(i+1)%len(a)][j]
		}
	}
	return a, p.N + 1
}`

type weights struct {
	W [2]float64
	N int
}

func compile(t *testing.T, source, function string, options stencil.Options) *stencil.Kernel {
	t.Helper()
	k, err := stencil.Compile("k.go", []byte(source), function)
	if err == nil {
		k, err = k.With(options)
	}
	if err != nil {
		t.Fatal(err)
	}
	return k
}

func onRanks(t *testing.T, ranks int, body func(r *yonder.Rank) error) {
	t.Helper()
	if err := yonder.Run(t.Context(), ranks, body); err != nil {
		t.Fatalf("on %d ranks: %v", ranks, err)
	}
}

func line(r *yonder.Rank, cells ...float64) *grid.Array[float64] {
	a := grid.New[float64](r, len(cells))
	a.Fill(func(i []int) float64 { return cells[i[0]] })
	return a
}

func TestSmallCasesOnEveryEngineAndRankCount(t *testing.T) {
	for _, engine := range engines.Names() {
		sum, far := compile(t, calls, "Sum", stencil.Options{Engine: engine}), compile(t, calls, "Far", stencil.Options{Engine: engine})
		for _, ranks := range []int{1, 2, 3, 4, 7, 11} {
			onRanks(t, ranks, func(r *yonder.Rank) error {
				if got, err := sum.Call(r, line(r, 1e16, 1, -1e16, 1)); err != nil || got[0] != 2.0 {
					return fmt.Errorf("%s sums to %v: %w", engine, got, err)
				}
				for _, want := range [][]float64{{3, 4, 5, 6, 8, 2, 3, 4}, {3, 4, 5, 6, 8, 10, 12, 4, 5, 6}} {
					got, err := far.Call(r, line(r, []float64{0, 1, 2, 3, 4, 5, 6, 7, 8, 9}[:len(want)]...))
					if err != nil {
						return err
					}
					if cells := got[0].(*grid.Array[float64]).AllGather(); !slices.Equal(cells, want) {
						return fmt.Errorf("%s gives %v, want %v", engine, cells, want)
					}
				}
				return nil
			})
		}
	}
}

func TestCallTakesAnyBlocksAndSeesChangesBetweenCalls(t *testing.T) {
	blend := compile(t, calls, "Blend", stencil.Options{})
	onRanks(t, 4, func(r *yonder.Rank) error {
		a, b := grid.Distribute[float32](r, grid.Sized(6, 0, 1, 2), grid.Whole(21)), grid.Distribute[float32](r, grid.Block(9, 2), grid.Block(21, 2))
		for round := range 3 {
			a.Fill(func(i []int) float32 { return float32(i[1]) })
			b.Fill(func(i []int) float32 { return float32(round * i[0]) })
			results, err := blend.Call(r, a, b, weights{[2]float64{2, 100}, 255})
			if err != nil || results[0] != a || results[1] != uint8(0) {
				return fmt.Errorf("the results are %v: %w", results, err)
			}
			for cell, got := range a.AllGather() {
				if want := float32(2*(cell%21) + 100*round*((cell/21+1)%9)); got != want {
					return fmt.Errorf("in round %d cell %d is %v, want %v", round, cell, got, want)
				}
			}
		}
		return nil
	})
}

func wantError(t *testing.T, want string) func([]any, error) {
	return func(_ []any, err error) {
		if t.Helper(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestBadArgumentsAreErrorsOnEveryRank(t *testing.T) {
	sum, diffuse := compile(t, calls, "Sum", stencil.Options{}), compile(t, diffusion, "Diffuse", stencil.Options{})
	onRanks(t, 2, func(r *yonder.Rank) error {
		a, b, freed := line(r, 1, 2, 3), line(r, 1, 2, 3), line(r, 1)
		freed.Free()
		wantError(t, "takes 1 arguments, not 2")(sum.Call(r, a, a))
		wantError(t, "argument 1 of Sum")(sum.Call(r, nil))
		wantError(t, "CallLocal takes plain slices")(sum.Call(r, []float64{1}))
		wantError(t, "holds float32")(sum.Call(r, grid.New[float32](r, 3)))
		wantError(t, "with 1 dimensions")(sum.Call(r, grid.New[float64](r, 3, 3)))
		wantError(t, "kernels need blocks")(sum.Call(r, grid.Distribute[float64](r, grid.Cyclic(8, 2))))
		wantError(t, "has been freed")(sum.Call(r, freed))
		wantError(t, "steps is a int")(diffuse.Call(r, a, b, 0.1, 1.5))
		wantError(t, "different arguments")(diffuse.Call(r, a, b, 0.1, r.ID()))
		wantError(t, "k.go:7:")(diffuse.Call(r, a, line(r, 1), 0.1, 1))
		if got, err := sum.Call(r, b); err != nil || got[0] != 6.0 {
			return fmt.Errorf("afterwards the sum is %v: %w", got, err)
		}
		return nil
	})
	cells, blend := make([]float64, 9), compile(t, calls, "Blend", stencil.Options{})
	wantError(t, "overlap")(diffuse.CallLocal(cells[:6], cells[3:], 0.1, 1))
	wantError(t, "length")(blend.CallLocal([][]float32{{1, 2}, {3}}, [][]float32{{1}}, weights{}))
	wantError(t, "argument 3 of Blend")(blend.CallLocal([][]float32{{1}}, [][]float32{{1}}, weights{N: 256}))
}

func TestCallLocalTakesRowsHoweverTheyLieFromManyGoroutines(t *testing.T) {
	const n, m = 5, 19
	blend := compile(t, calls, "Blend", stencil.Options{})
	var group sync.WaitGroup
	for _, pitch := range []int{0, m, m + 3, 0, m} {
		group.Go(func() {
			a, backing := nested.Zeros[[][]float32](n, m), make([]float32, n*pitch)
			b := nested.Random[[][]float32](uint64(pitch), 1, 2, n, m)
			for i := 0; i < n && pitch > 0; i++ {
				a[i] = backing[i*pitch:][:m]
			}
			results, err := blend.CallLocal(a, b, weights{W: [2]float64{1, 1}})
			if err != nil || &results[0].([][]float32)[0] != &a[0] || !reflect.DeepEqual(a, append(b[1:], b[0])) {
				t.Errorf("with a pitch of %d, got %v: %v", pitch, results, err)
			}
			if written := len(slices.DeleteFunc(backing, func(x float32) bool { return x == 0 })); pitch > 0 && written != n*m {
				t.Errorf("with a pitch of %d, %d cells were written", pitch, written)
			}
		})
	}
	group.Wait()
}

func TestNoPageIsWritableAndExecutable(t *testing.T) {
	sum := compile(t, calls, "Sum", stencil.Options{})
	if _, err := sum.CallLocal(make([]float64, 100)); err != nil {
		t.Fatal(err)
	}
	maps, err := os.ReadFile("/proc/self/maps")
	if err != nil || engines.Names()[0] == "portable" {
		t.Skip("this system generates no code")
	}
	if both := regexp.MustCompile(`(?m)^\S+ .wx.*`).Find(maps); both != nil || !regexp.MustCompile(`r-xp 0+ 00:00 0 *\n`).Match(maps) {
		t.Errorf("want anonymous code pages, and none like %q, in:\n%s", both, maps)
	}
	runtime.KeepAlive(sum)
}

func TestSourceAsPeopleSaveIt(t *testing.T) {
	for name, c := range map[string]struct{ source, refusal string }{
		"CRLF and a byte-order mark": {source: "\ufeff" + strings.ReplaceAll(calls, "\n", "\r\n")},
		"CR":                         {strings.ReplaceAll(calls, "\n", "\r"), "k.go: the lines end in CR alone"},
		"CR, and a final LF":         {strings.ReplaceAll(calls, "\n", "\r") + "\n", "k.go: the lines end in CR alone"},
		"UTF-16":                     {"\xff\xfe" + strings.Join(strings.Split(calls, ""), "\x00") + "\x00", "UTF-16"},
	} {
		_, err := stencil.Compile("k.go", []byte(c.source), "Sum")
		if (err != nil) != (c.refusal != "") || !strings.Contains(fmt.Sprint(err), c.refusal) {
			t.Errorf("%s: got error %v, want %q", name, err, c.refusal)
		}
	}
}
