package x86

import (
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/yonder-hpc/yonder/examples"
	"github.com/yonder-hpc/yonder/internal/box"
	"github.com/yonder-hpc/yonder/internal/dist"
	"github.com/yonder-hpc/yonder/internal/kernel/engine"
	"github.com/yonder-hpc/yonder/internal/kernel/eval"
	"github.com/yonder-hpc/yonder/internal/kernel/front"
	"github.com/yonder-hpc/yonder/internal/kernel/ir"
	"github.com/yonder-hpc/yonder/internal/kernel/isa"
	"github.com/yonder-hpc/yonder/internal/kernel/native"
	"github.com/yonder-hpc/yonder/internal/kernel/sched"
	"github.com/yonder-hpc/yonder/internal/kernel/vector"
	"github.com/yonder-hpc/yonder/internal/testing/objdump"
	"github.com/yonder-hpc/yonder/internal/testing/randkernel"
	"github.com/yonder-hpc/yonder/internal/testing/testenv"
)

// A rehearsal is an engine that generates every form of a kernel's AVX-512 code,
// and leaves the running to the portable one, so that any machine will do.
type rehearsal struct {
	engine.Portable
	generator *vector.Engine
	code      []byte
}

type recorder struct {
	*assembler
	*rehearsal
}

func (r recorder) Finish() []byte {
	r.rehearsal.code = append(r.rehearsal.code, r.assembler.Finish()...)
	return r.assembler.code
}

func newRehearsal(t *testing.T) *rehearsal {
	if !native.Supported {
		testenv.Missing(t, "a system that can load generated code")
	}
	r, target := &rehearsal{}, AVX512
	target.New = func(lanes int, pool *isa.Constants) isa.Assembler {
		return recorder{AVX512.New(lanes, pool).(*assembler), r}
	}
	r.generator = vector.New(&target)
	return r
}

func (r *rehearsal) Bind(k *ir.Kernel, operands []engine.Operand, reductions []ir.Reduction) (engine.Program, error) {
	program, err := r.generator.Bind(k, operands, reductions)
	if err != nil {
		return nil, err
	}
	for foresight := range engine.Foresights {
		w := &engine.Worker{Accumulators: make([]ir.Accumulator, len(reductions))}
		for i, reduction := range reductions {
			w.Accumulators[i].Reset(reduction)
		}
		w.Ahead.Foresight = foresight
		program.Run(w, box.Box{})
	}
	return r.Portable.Bind(k, operands, reductions)
}

// call runs a function on the values that argument gives for its scalars and slices.
func (r *rehearsal) call(t *testing.T, source []byte, function string, argument func(i int, leaf *front.Type) eval.Value) {
	program, err := front.Load("kernel.go", source, function)
	if err != nil {
		t.Fatal(err)
	}
	var args []eval.Value
	for _, param := range program.Entry.Params {
		param.Type.EachSlot(0, func(_ int, leaf *front.Type) { args = append(args, argument(len(args), leaf)) })
	}
	if _, err := eval.New(program, sched.NewQueue(dist.Team{}, sched.Options{Engine: r})).Call(args, eval.Hooks{}, nil); err != nil {
		t.Fatalf("%s: %v", function, err)
	}
}

func zeros(leaf *front.Type, shape []int) *dist.Array {
	return dist.New(dist.Team{}, leaf.Elem, dist.Even(shape, slices.Repeat([]int{1}, len(shape))))
}

// check fails unless objdump finds only instructions that the encoder meant to
// write. Where it loses its place it finds others, or none.
func (r *rehearsal) check(t *testing.T) {
	meant := map[string]bool{}
	for name := range strings.FieldsSeq("add cmp dec jb je jmp jne lea mov movabs movsx movsxd movzx ret test vzeroupper vrndscaleps vrndscalepd") {
		meant[name] = true
	}
	for _, code := range opcodes {
		meant[code.name] = true
	}
	predicate, wide := regexp.MustCompile(`cmp(eq|lt|le|neq)`), 0
	lines := objdump.X86(t, r.code)
	for i, line := range lines {
		name, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(line, "rex "), "{evex} "), " ")
		if !meant[name] && !meant[predicate.ReplaceAllString(name, "cmp")] && !strings.HasPrefix(name, "prefetch") || strings.Contains(line, "bad}") || strings.Contains(line, "(bad") {
			t.Fatalf("objdump cannot decode the last of:\n%s", strings.Join(lines[max(i-3, 0):i+1], "\n"))
		}
		if strings.Contains(line, "zmm") {
			wide++
		}
	}
	if t.Logf("%d instructions, %d on 512 bits", len(lines), wide); wide == 0 || lines[len(lines)-1] != "ret" {
		t.Error("this is not whole AVX-512 code")
	}
}

func TestObjdumpDecodesExamplesInAVX512(t *testing.T) {
	calls := map[string]string{
		"acoustic/shot.go": "Shot", "acoustic/wave.go": "Wave", "cg/cg.go": "Capacitor", "edges/edges.go": "Edges",
		"fdtd/fdtd.go": "Maxwell", "grayscott/grayscott.go": "React", "heat/heat.go": "Heat", "heat3d/heat3d.go": "Heat",
		"himeno/himeno.go": "Jacobi", "lbm/lbm.go": "Flow", "life/life.go": "Life", "multigrid/multigrid.go": "Charges",
	}
	special := map[string]map[int][]int{"fdtd/fdtd.go": {1: {32, 33}, 2: {33, 32}}, "lbm/lbm.go": {0: {9, 33, 33}, 1: {9, 33, 33}}}
	files, _ := fs.Glob(examples.Kernels, "*/*.go") // the pattern is well formed
	r := newRehearsal(t)
	for _, file := range files {
		source, _ := examples.Kernels.ReadFile(file)
		r.call(t, source, calls[file], func(i int, leaf *front.Type) eval.Value {
			switch {
			case special[file][i] != nil:
				return eval.Value{Array: zeros(leaf, special[file][i])}
			case leaf.Kind == front.Slice:
				return eval.Value{Array: zeros(leaf, []int{4, 33, 33, 33}[4-leaf.Dims:])}
			case leaf.Elem.IsFloat():
				return eval.Value{Bits: leaf.Elem.FromFloat(0.5)}
			}
			return eval.Value{Bits: 2}
		})
	}
	r.check(t)
}

func TestObjdumpDecodesRandomKernelsInAVX512(t *testing.T) {
	r := newRehearsal(t)
	count := uint64(20)
	if testing.Short() {
		count = 2
	}
	for seed := range count {
		job := randkernel.Generate(seed)
		r.call(t, job.Source, job.Function, func(i int, leaf *front.Type) eval.Value {
			arg := job.Args[i]
			if first, same := job.Same[i]; same {
				arg = job.Args[first]
			}
			if leaf.Kind == front.Scalar {
				return eval.Value{Bits: arg.Type.Load(arg.Data)}
			}
			a := zeros(leaf, arg.Shape)
			all := dist.SectionOf(a.Whole())
			a.Put(all, all.RowMajor(arg.Data, arg.Type.Size()))
			return eval.Value{Array: a}
		})
	}
	r.check(t)
}
