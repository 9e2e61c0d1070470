package hostile

import (
	_ "embed"
	"errors"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"sync"
	"testing"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/grid"
	"github.com/yonder-hpc/yonder/internal/kernel/driver"
	"github.com/yonder-hpc/yonder/internal/kernel/engines"
	"github.com/yonder-hpc/yonder/internal/testing/boundtest"
	"github.com/yonder-hpc/yonder/stencil"
)

var (
	first = flag.Uint64("first", 1, "the seed of the first case")
	count = flag.Uint64("cases", 250, "how many cases to run")
)

//go:embed kernels_linux_test.go
var source string

// A chooser takes its choices from fuzzed bytes while they last, and then at random.
type chooser struct {
	script []byte
	random *rand.Rand
}

func (c *chooser) below(n int) int {
	choice := c.random.IntN(n)
	if len(c.script) > 0 {
		choice, c.script = int(c.script[0])%n, c.script[1:]
	}
	return choice
}

func (c *chooser) among(values ...int) int { return values[c.below(len(values))] }

// constant is small, near an extent, or near where some width of integer overflows.
func (c *chooser) constant(extent int) int {
	base := c.among(0, 0, 0, 1, 2, 0, 1, extent, -extent, 1<<c.among(7, 8, 16, 28, 29, 30, 31, 32, 46, 60, 61, 62), -1<<c.among(7, 29, 31, 32, 46, 61, 62), math.MaxInt)
	return base + c.among(0, 0, 1, -1)
}

func (c *chooser) index(extent, oneIn int) index {
	if c.below(oneIn) != 0 {
		return index{}
	}
	x := index{c.below(forms), c.constant(extent), c.constant(extent)}
	if x.Form == 17 { // so that overflows cancel
		x.B = x.A + c.among(0, 1, -1)
	}
	return x
}

// A trial is one call.
type trial struct {
	Plan         plan
	Out, In      [3]int // shapes
	Table        []int
	Where        [3]placement
	Ranks, Lives int // one in Lives of out's cells passes the guard byData; none if it is 0
	Threads      int
}

func (c *chooser) trial() (tr trial) {
	tr.Out = [3]int{c.among(1, 1, 1, 1, 1, 2, 4, 7), c.among(1, 1, 2, 5, 9, 40), c.among(1, 2, 3, 4, 7, 8, 9, 15, 16, 17, 31, 33, 63, 64, 65, 130, 1+c.below(256))}
	tr.In = tr.Out
	for d := range tr.In {
		tr.In[d] = max(tr.In[d]+c.among(0, 0, 0, 0, 0, 0, 0, 1, 2, -1, tr.In[d]), 1)
	}
	if empty := c.below(80); empty < 3 {
		tr.Out[empty] = 0
	} else if empty < 6 {
		tr.In[empty-3] = 0
	}
	tr.Plan = plan{
		Loop: c.among(gather, gather, c.below(loops), c.below(loops), c.below(loops)), Guard: c.below(guards),
		Z: c.index(tr.In[0], 8), Y: c.index(tr.In[1], 3), X: c.index(tr.In[2], 1),
		From: c.among(0, 0, 0, 0, 0, 0, 1, 1, 2, -1), Past: c.among(0, 0, 0, 0, 0, 0, -1, -1, -2, 1), Step: c.among(1, 1, 1, 1, 1, 1, 2, 3, max(c.constant(tr.In[2]), 1)),
	}
	for range max(slices.Max(tr.Out[:]), slices.Max(tr.In[:])) {
		tr.Table = append(tr.Table, c.random.IntN(max(tr.In[2], 1)))
	}
	if c.below(2) == 0 {
		tr.Table[c.random.IntN(len(tr.Table))] = c.constant(tr.In[2])
	}
	for i := range tr.Where {
		tr.Where[i] = placement{c.below(2) == 0, c.among(0, 0, 1, 3, 16), c.below(3) == 0}
	}
	tr.Ranks, tr.Lives, tr.Threads = c.among(2, 3, 5), c.among(0, 1, 2), c.among(1, 1, 2)
	return tr
}

// planes groups rows, or makes empty ones if there are none.
func planes[T any](rows [][]T, shape [3]int) [][][]T {
	if rows == nil {
		rows = make([][]T, shape[0]*shape[1])
	}
	all := make([][][]T, shape[0])
	for k := range all {
		all[k] = rows[k*shape[1]:][:shape[1]]
	}
	return all
}

// An outcome is what a call returned and left in its arrays.
type outcome[T number] struct {
	result  int
	out, in []T
}

// inGo returns nil if Go panics.
func inGo[T number](tr trial, given outcome[T]) (want *outcome[T]) {
	defer func() { _ = recover() }()
	o := outcome[T]{out: slices.Clone(given.out), in: slices.Clone(given.in)}
	nest := func(cells []T, shape [3]int) [][][]T {
		return planes(slices.Collect(slices.Chunk(cells, max(shape[2], 1))), shape)
	}
	o.result = run(nest(o.out, tr.Out), nest(o.in, tr.In), tr.Table, tr.Plan)
	return &o
}

// idleWhereWild turns off the cells at whose indices Go would panic, so that only idle lanes have them.
func idleWhereWild[T number](tr trial, out []T) {
	for at := range out {
		func() {
			cell := out[at]
			defer func() { _ = recover() }()
			out[at] = 0
			point := [3]int{at / tr.Out[2] / tr.Out[1], at / tr.Out[2] % tr.Out[1], at % tr.Out[2]}
			for d, x := range []index{tr.Plan.Z, tr.Plan.Y, tr.Plan.X} {
				if i := x.of(point[d], tr.In[d], tr.Table); i < 0 || i >= tr.In[d] {
					return
				}
			}
			out[at] = cell
		}()
	}
}

func inPlace[T number](t *testing.T, kernel *stencil.Kernel, tr trial, given outcome[T]) (got outcome[T], err error) {
	loop := tr.Plan.Loop
	outRows := fence(t, given.out, tr.Out[2], tr.Where[0], loop == scatter || loop == extreme || loop == search)
	inRows := fence(t, given.in, tr.In[2], tr.Where[1], loop != scatter && loop != sweeps)
	out, in, table := planes(outRows, tr.Out), planes(inRows, tr.In), fence(t, tr.Table, len(tr.Table), tr.Where[2], true)[0]
	if rows, err := driver.RowsOf(reflect.ValueOf(out)); err != nil {
		t.Fatal(err)
	} else if _, _, ok := rows.Window(); !ok && outRows != nil {
		t.Fatal("the rows would not be used in place")
	}
	results, err := kernel.CallLocal(out, in, table, tr.Plan)
	if err != nil {
		return got, err
	}
	return outcome[T]{results[0].(int), slices.Concat(outRows...), slices.Concat(inRows...)}, nil
}

func spread[T grid.Element](r *yonder.Rank, cells []T, shape ...int) *grid.Array[T] {
	a := grid.New[T](r, shape...)
	a.Scatter(cells, 0)
	return a
}

func onRanks[T number](t *testing.T, kernel *stencil.Kernel, tr trial, given outcome[T]) (got outcome[T], err error) {
	err = yonder.Run(t.Context(), tr.Ranks, func(r *yonder.Rank) error {
		out, in := spread(r, given.out, tr.Out[:]...), spread(r, given.in, tr.In[:]...)
		results, err := kernel.Call(r, out, in, spread(r, tr.Table, len(tr.Table)), tr.Plan)
		if err != nil {
			return err
		}
		if mine := (outcome[T]{results[0].(int), out.Gather(0), in.Gather(0)}); r.ID() == 0 {
			got = mine
		}
		return nil
	})
	return got, err
}

// checker returns a function that runs a trial on every engine, and reports whether all gave results.
func checker[T number]() func(*testing.T, trial, *rand.Rand) bool {
	compile := sync.OnceValues(func() (*stencil.Kernel, error) {
		const entry = "%s\nfunc F(out, in [][][]%T, table []int, p plan) int { return run(out, in, table, p) }"
		return stencil.Compile("kernels.go", fmt.Appendf(nil, entry, source, T(0)), "F")
	})
	return func(t *testing.T, tr trial, random *rand.Rand) (ran bool) {
		compiled, err := compile()
		if err != nil {
			t.Fatal(err)
		}
		given := outcome[T]{out: make([]T, tr.Out[0]*tr.Out[1]*tr.Out[2]), in: make([]T, tr.In[0]*tr.In[1]*tr.In[2])}
		for i := range given.in {
			given.in[i] = T(random.IntN(8))
		}
		for i := range given.out {
			if tr.Lives > 0 && random.IntN(tr.Lives) == 0 {
				given.out[i] = T(1 + random.IntN(7))
			}
		}
		if tr.Plan.Guard == byData && random.IntN(4) > 0 {
			idleWhereWild(tr, given.out)
		}
		want, ran := inGo(tr, given), true
		check := func(engine, how string, call func(*testing.T, *stencil.Kernel, trial, outcome[T]) (outcome[T], error)) {
			kernel, err := compiled.With(stencil.Options{Engine: engine, Threads: tr.Threads})
			if err != nil {
				t.Fatal(err)
			}
			got, err := call(t, kernel, tr, given)
			_, refused := errors.AsType[*stencil.Error](err)
			switch ran = ran && !refused; {
			case refused:
			case err != nil:
				t.Errorf("%s %s: %v", engine, how, err)
			case want == nil:
				t.Errorf("%s %s: the kernel ran, but Go panics", engine, how)
			case got.result != want.result || !slices.Equal(got.out, want.out) || !slices.Equal(got.in, want.in):
				t.Errorf("%s %s: got %.400s, want %.400s", engine, how, fmt.Sprint(got), fmt.Sprint(*want))
			}
		}
		t.Logf("%T %+v", T(0), tr)
		names := engines.Names()
		for _, engine := range names {
			check(engine, "in place", inPlace[T])
		}
		check(names[random.IntN(len(names))], "on ranks", onRanks[T])
		return ran
	}
}

var checkers = []func(*testing.T, trial, *rand.Rand) bool{checker[float32](), checker[float64](), checker[uint8](), checker[int16]()}

func try(t *testing.T, seed uint64, script []byte) (ran bool) {
	boundtest.Allocation(t, 1<<30)
	c := &chooser{script, rand.New(rand.NewPCG(seed, 0))}
	return checkers[c.below(len(checkers))](t, c.trial(), c.random)
}

// A fault in generated code ends the process. With -v, the last case shown is the cause.
func TestHostileIndicesGiveGosResultOrARefusal(t *testing.T) {
	cases, ran := *count, uint64(0)
	if testing.Short() {
		cases /= 5
	}
	for seed := *first; seed < *first+cases; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			if try(t, seed, nil) {
				ran++
			}
		})
	}
	if t.Logf("%d of %d cases gave results", ran, cases); cases >= 50 && ran < cases/4 {
		t.Error("too many were refused to test the generated code")
	}
}

func FuzzIndices(f *testing.F) {
	for seed := range uint64(8) {
		random, script := rand.New(rand.NewPCG(seed, 1)), make([]byte, 80)
		for i := range script {
			script[i] = byte(random.Uint32())
		}
		f.Add(seed, script)
	}
	f.Fuzz(func(t *testing.T, seed uint64, script []byte) { try(t, seed, script) })
}
