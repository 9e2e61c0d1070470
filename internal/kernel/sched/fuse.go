package sched

import (
	"slices"

	"github.com/yonder-hpc/yonder/internal/box"
	"github.com/yonder-hpc/yonder/internal/kernel/engine"
	"github.com/yonder-hpc/yonder/internal/kernel/ir"
)

// maxFused is the longest code that fusion makes. Longer kernels keep the
// processor busy by themselves.
const maxFused = 48

// fuse makes one image of neighbours that can run together, point by point.
func (q *Queue) fuse(images []image, queued []entry) (fused []image) {
	fuser, ok := q.options.Engine.(engine.Fuser)
	if !ok {
		return images
	}
	for _, next := range images {
		if n := len(fused) - 1; n >= 0 && canFuse(&fused[n], &next, fuser.Streams()) {
			next.fused = fused[n].fused + 1
			next.Kernel = next.after(fused[n].Kernel, queued[next.entry].args-queued[next.entry-next.fused].args)
			fused = fused[:n]
		}
		fused = append(fused, next)
	}
	return fused
}

func canFuse(a, b *image, streams int) bool {
	if a.entry+1 != b.entry || a.points != b.points || a.Axes != b.Axes || a.reduces || !a.plain() || !b.plain() ||
		len(a.Code)+len(b.Code) > maxFused || a.width() != b.width() {
		return false
	}
	arrays := map[*Array]bool{}
	for i, x := range a.Accesses {
		for j, y := range b.Accesses {
			arrays[a.arrayOf(i)], arrays[b.arrayOf(j)] = true, true
			if a.arrayOf(i) == b.arrayOf(j) && (x.Write || y.Write) && x.Index != y.Index {
				return false
			}
		}
	}
	return len(arrays) <= streams
}

// plain reports whether an image is straight code, each of whose accesses runs
// along a row and meets a different cell at each point.
func (im *image) plain() bool {
	irregular := func(a ir.Access) bool {
		moving := 0
		for _, x := range a.Index[:a.Dims] {
			if !x.Fixed() {
				moving++
			}
		}
		return !a.Regular() || moving != im.Axes || a.Index[a.Dims-1].Coef[im.Axes-1] != 1
	}
	return im.turns == box.Point{} && im.Axes > 0 && im.anchor >= 0 && len(im.buffers)+len(im.Loops)+im.Vars == 0 &&
		!im.Has(ir.Math) && !slices.ContainsFunc(im.Accesses, irregular)
}

// width returns the size of the kernel's widest value, which decides how many lanes it gets.
func (k *Kernel) width() (bytes int) {
	for _, in := range k.Code {
		bytes = max(bytes, in.Type.Size(), 4)
	}
	return bytes
}

// after returns a kernel that is placed as k is, and runs first's code before
// k's. Its arguments are first's, which number args, and then k's.
func (k *Kernel) after(first *Kernel, args int) *Kernel {
	both, code := *k, *k.Kernel
	both.Kernel, both.plans = &code, nil
	both.arrays, both.ties, both.buffered = slices.Concat(k.arrays, first.arrays), slices.Concat(k.ties, first.ties), slices.Concat(k.buffered, first.buffered)
	code.Accesses, code.Code = slices.Concat(k.Accesses, first.Accesses), slices.Concat(first.Code, k.Code[1:])
	for i := range first.Accesses {
		code.Accesses[len(k.Accesses)+i].Array += len(k.arrays)
	}
	for v := range code.Code {
		in := &code.Code[v]
		if v < len(first.Code) {
			if in.Op == ir.Load || in.Op == ir.Store {
				in.Imm += uint64(len(k.Accesses))
			}
			continue
		}
		if in.Op == ir.Arg {
			in.Imm += uint64(args)
		}
		for _, operand := range []*ir.Value{&in.A, &in.B, &in.C} {
			if *operand != 0 {
				*operand += ir.Value(len(first.Code) - 1)
			}
		}
	}
	return &both
}
