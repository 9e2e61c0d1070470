package gpuengine

import (
	"cmp"
	_ "embed"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/yonder-hpc/yonder/internal/device"
	"github.com/yonder-hpc/yonder/internal/exact"
	"github.com/yonder-hpc/yonder/internal/kernel/ir"
	"github.com/yonder-hpc/yonder/internal/view"
)

// A thread gathers in registers, and ends by joining its share to the totals with
// atomic operations. Every reduction is exact, so their order does not matter.
//
// To spread the threads out, each reduction has several rows of 32-bit words. An
// exact sum uses them all. Any other has that many 64-bit slots in its first row,
// each xored with the identity, so that zeroed totals suit every reduction.
const (
	rows     = 64
	rowWords = 144
)

//go:embed reduce.cl
var sumSource string

var reduceSource = fmt.Sprintf("enum { DIGITS = %d };\n", exact.Digits) + sumSource

// foldSource adds up each reduction's rows, and zeroes them.
var foldSource = fmt.Sprintf(`KERNEL run(GLOBAL u32 *totals, GLOBAL u64 *folded, WORDS) {
	for (int word = THREAD; word < %[2]d; word += THREADS) {
		u64 sum = 0;
		for (int row = 0; row < %[1]d; row++) {
			GLOBAL u32 *at = totals + (GROUP_X * %[1]d + row) * %[2]d + word;
			sum += *at;
			*at = 0;
		}
		folded[GROUP_X * %[2]d + word] = sum;
	}
}
`, rows, rowWords)

// fed lists the reductions that the kernel feeds.
func (w *writer) fed() (fed []int) {
	for _, in := range w.k.Code {
		if in.Op == ir.Reduce && !slices.Contains(fed, int(in.Imm)) {
			fed = append(fed, int(in.Imm))
		}
	}
	return fed
}

func (w *writer) beginReductions() string {
	var s strings.Builder
	for _, i := range w.fed() {
		if r := w.reductions[i]; r.Exact() {
			fmt.Fprintf(&s, "Sum r%[1]d = {0};\nGLOBAL u32 *row%[1]d = totals + (%[1]d * %[2]d + THREAD %% %[2]d) * %[3]d;\n", i, rows, rowWords)
		} else {
			fmt.Fprintf(&s, "%s r%d = %s;\n", typeName(r.Type), i, constant(r.Type, r.Identity()))
		}
	}
	return s.String()
}

func (w *writer) reduce(in *ir.Instr) string {
	r, mine := w.reductions[in.Imm], fmt.Sprint("r", in.Imm)
	if r.Exact() {
		return fmt.Sprintf("if (W(%d)) sum_add_%s(&%s, row%d, %s);\n", countingWord, typeName(r.Type), mine, in.Imm, name(in.A))
	}
	return fmt.Sprintf("%s = %s;\n", mine, arithmetic(r.Op, r.Type, r.Type, mine, name(in.A), ""))
}

func (w *writer) endReductions() string {
	var s strings.Builder
	for _, i := range w.fed() {
		r, mine := w.reductions[i], fmt.Sprint("r", i)
		slot := fmt.Sprintf("(GLOBAL u64 *)(totals + %d) + THREAD %% %d", i*rows*rowWords, rows)
		switch {
		case r.Exact():
			fmt.Fprintf(&s, "sum_end(&r%d, row%[1]d);\n", i)
		case r.Op == ir.Add:
			fmt.Fprintf(&s, "if (W(%d) && %s) atomic_add64(%s, (u64)%[2]s);\n", countingWord, mine, slot)
		default:
			fmt.Fprintf(&s, `for (u64 seen = 0, tried = 1; W(%[1]d) && seen != tried;) {
	%[2]s theirs = %[3]s, both = %[4]s;
	u64 joined = %[5]s ^ %[6]s;
	if (joined == seen) break;
	seen = atomic_swap64_if(%[7]s, tried = seen, joined);
}
`, countingWord, typeName(r.Type), fromBits(r.Type, fmt.Sprintf("seen ^ %#xUL", r.Identity())),
				arithmetic(r.Op, r.Type, r.Type, "theirs", mine, ""), bitsOf(r.Type, "both"), bitsOf(r.Type, constant(r.Type, r.Identity())), slot)
		}
	}
	return s.String()
}

// expect makes sure of the totals for a nest's reductions.
func (e *Engine) expect(reductions int) (err error) {
	if bytes := 4 * reductions * rows * rowWords; e.totals == nil || e.totals.Size < bytes {
		if err := cmp.Or(e.totals.Free(), e.folded.Free()); err != nil {
			return err
		}
		e.totals = nil
		if e.folded, err = e.Device.Alloc(8 * reductions * rowWords); err != nil {
			return err
		}
		if e.totals, err = e.Device.Alloc(bytes); err != nil {
			return err
		}
	}
	e.gathering = reductions
	return nil
}

// Collect adds to a nest's accumulators what its kernels have gathered. Given
// none, it discards that.
func (e *Engine) Collect(accumulators []ir.Accumulator) (err error) {
	groups := [3]int{e.gathering, 1, 1}
	if e.gathering == 0 {
		return nil
	}
	if e.gathering = 0; e.fold == nil {
		if e.fold, err = e.Device.Build(foldSource, 2, 1); err != nil {
			return err
		}
	}
	main, folded := e.Device.Main, make([][rowWords]int64, len(accumulators))
	if err := main.Launch(e.fold, groups, []*device.Memory{e.totals, e.folded}, []int64{0}); err != nil || len(folded) == 0 {
		return err
	}
	if err := cmp.Or(main.Download(view.AsBytes(folded), e.folded, 0), main.Sync()); err != nil {
		return err
	}
	for i := range accumulators {
		a, words := &accumulators[i], &folded[i]
		if !a.Exact() {
			for slot := range rows {
				a.Join(a.Type.Wrap(uint64(words[2*slot]|words[2*slot+1]<<32) ^ a.Identity()))
			}
			continue
		}
		for digit := range exact.Digits {
			a.Sum.AddDigit(digit, words[digit]-words[exact.Digits+digit], rows)
		}
		for flag, x := range []float64{math.Inf(1), math.Inf(-1), math.NaN()} {
			if words[2*exact.Digits+flag] != 0 {
				a.Sum.Add(x)
			}
		}
	}
	return nil
}
