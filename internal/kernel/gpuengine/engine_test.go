package gpuengine

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/yonder-hpc/yonder/internal/box"
	"github.com/yonder-hpc/yonder/internal/device"
	"github.com/yonder-hpc/yonder/internal/elem"
	"github.com/yonder-hpc/yonder/internal/kernel/engine"
	"github.com/yonder-hpc/yonder/internal/kernel/ir"
	"github.com/yonder-hpc/yonder/internal/testing/gputest"
	"github.com/yonder-hpc/yonder/internal/view"
)

func newEngine(t *testing.T) *Engine {
	return &Engine{Device: (*device.Handle[device.Device])(gputest.Open(t)).Unwrap()}
}

// A table is a kernel over rows, whose every access is a column of 8-byte cells.
// One build then tests hundreds of instructions.
type table struct {
	ir.Kernel
	rows       int
	cells      []uint64 // column after column
	reductions []ir.Reduction
}

func newTable(rows int) *table {
	return &table{Kernel: ir.Kernel{Code: []ir.Instr{{}}, Axes: 1, Domain: box.Of(rows)}, rows: rows}
}

func (k *table) add(in ir.Instr) ir.Value {
	k.Code = append(k.Code, in)
	return ir.Value(len(k.Code) - 1)
}

func (k *table) touch(in ir.Instr, column []uint64) ir.Value {
	a := ir.Access{Type: in.Type, Write: in.Op == ir.Store, Dims: 1}
	a.Index[0].Coef[0], in.Imm = 1, uint64(len(k.Accesses))
	k.Accesses, k.cells = append(k.Accesses, a), append(k.cells, column...)
	return k.add(in)
}

func (k *table) load(t elem.Type, value func(row int) uint64) ir.Value {
	column := make([]uint64, k.rows)
	for row := range column {
		column[row] = value(row)
	}
	return k.touch(ir.Instr{Op: ir.Load, Type: t}, column)
}

func (k *table) store(in ir.Instr) {
	k.touch(ir.Instr{Op: ir.Store, Type: in.Type, B: k.add(in)}, make([]uint64, k.rows))
}

func (k *table) bind(e *Engine, twin **device.Memory) *Program {
	operands := make([]engine.Operand, len(k.Accesses))
	for i := range operands {
		operands[i] = engine.Operand{Twin: twin, Offset: 8 * i * k.rows, Strides: box.Point{8}}
		operands[i].Steps[0] = 8
	}
	return gputest.Must(e.Bind(&k.Kernel, operands, k.reductions)).(*Program)
}

// run runs the kernel on the device, and returns what its reductions gathered.
func (k *table) run(e *Engine) []ir.Accumulator {
	memory, host := gputest.Must(e.Device.Alloc(8*len(k.cells))), view.AsBytes(k.cells)
	p, totals := k.bind(e, &memory), make([]ir.Accumulator, len(k.reductions))
	for i, r := range k.reductions {
		totals[i].Reset(r)
	}
	gputest.Check(p.Build())
	gputest.Check(e.Device.Main.Upload(memory, 0, host))
	gputest.Check(p.Launch(k.Domain, nil, true))
	gputest.Check(e.Collect(nil))
	gputest.Check(p.Launch(k.Domain, nil, false))
	gputest.Check(p.Launch(k.Domain, nil, true))
	gputest.Check(e.Collect(totals))
	gputest.Check(e.Device.Main.Download(host, memory, 0))
	gputest.Check(e.Device.Main.Sync())
	return totals
}

// at returns what a Load or Store has in a row.
func (k *table) at(v ir.Value, row int) uint64 {
	if v == 0 {
		return 0
	}
	return k.Code[v].Type.Wrap(k.cells[int(k.Code[v].Imm)*k.rows+row])
}

func sameBits(t elem.Type, got, want uint64) bool {
	return got == want || t.IsFloat() && math.IsNaN(t.Float(got)) && math.IsNaN(t.Float(want))
}

// check compares each stored result with ir.Eval's, unless excused.
func (k *table) check(t *testing.T, excused func(in *ir.Instr, from elem.Type, a, got, want uint64) bool) {
	for v, store := range k.Code {
		for row := 0; store.Op == ir.Store && row < k.rows; row++ {
			in := &k.Code[store.B]
			from, a, b, c := k.Code[in.A].Type, k.at(in.A, row), k.at(in.B, row), k.at(in.C, row)
			if got, want := k.at(ir.Value(v), row), ir.Eval(in, from, a, b, c); !sameBits(in.Type, got, want) && !excused(in, from, a, got, want) {
				what := in.Op.String()
				if in.Op == ir.Math {
					what = ir.MathFuncs[in.Imm].Name
				}
				t.Errorf("%s(%v %s, %s) gives the %v %s, want %s", what, from, from.Format(a), from.Format(b), in.Type, in.Type.Format(got), in.Type.Format(want))
				break
			}
		}
	}
}

var edgeFloats = []float64{
	0, math.Copysign(0, -1), 1, -1, 0.5, -0.5, 2, 2.5, -3.5, 3, 1.0 / 3, 127.9, 1e-40, -1e-45, 0x1p-126, 5e-324, -1e-310,
	math.MaxFloat32, -math.MaxFloat64, math.Inf(1), math.Inf(-1), math.NaN(), 1 << 31, 1 << 63,
}

// operand returns values whose first rows pair every edge case with every other.
func operand(t elem.Type, seed uint64, second bool) func(row int) uint64 {
	random, top := rand.New(rand.NewPCG(seed, uint64(t))), uint64(1)<<(8*t.Size()-1)
	edgeInts := []uint64{0, 1, 2, math.MaxUint64, top, top - 1, top + 1, 1<<24 + 1, 1<<53 + 1, 1<<60 + 1<<36 + 1, 100, 7}
	return func(row int) uint64 {
		n := len(edgeFloats)
		edge := row % n
		if second {
			edge = row / n
		}
		switch {
		case t == elem.Bool:
			return random.Uint64N(2)
		case row >= n*n && t.IsFloat() && row%2 == 0:
			return t.FromFloat(math.Ldexp(random.NormFloat64(), random.IntN(12)-4))
		case row >= n*n:
			return t.Wrap(random.Uint64())
		case t.IsFloat():
			return t.FromFloat(edgeFloats[edge])
		}
		return t.Wrap(edgeInts[edge%len(edgeInts)])
	}
}

func TestDeviceArithmeticMatchesEval(t *testing.T) {
	k := newTable(2000)
	for typ := elem.Bool; typ <= elem.Float64; typ++ {
		a, b := k.load(typ, operand(typ, 1, false)), k.load(typ, operand(typ, 2, true))
		count := k.load(typ, func(row int) uint64 { return typ.Wrap(uint64(row % 65)) })
		ops := []ir.Op{ir.And, ir.Or, ir.Xor, ir.AndNot, ir.Eq, ir.Ne, ir.Not}
		switch arithmetic := []ir.Op{ir.Add, ir.Sub, ir.Mul, ir.Div, ir.Min, ir.Max, ir.Lt, ir.Le, ir.Neg}; {
		case typ.IsInt():
			ops = slices.Concat(ops, arithmetic, []ir.Op{ir.Rem, ir.Shl, ir.Shr})
		case typ.IsFloat():
			ops = slices.Concat(ops, arithmetic, []ir.Op{ir.Abs, ir.Sqrt, ir.Floor, ir.Ceil, ir.Trunc, ir.RoundEven})
		}
		for _, op := range ops {
			in := ir.Instr{Op: op, Type: typ, A: a, B: b}
			if op.IsComparison() {
				in.Type = elem.Bool
			} else if op == ir.Shl || op == ir.Shr {
				in.B = count
			}
			k.store(in)
		}
		for to := elem.Int8; to <= elem.Float64; to++ {
			if k.store(ir.Instr{Op: ir.Convert, Type: to, A: a}); to.Size() == typ.Size() {
				k.store(ir.Instr{Op: ir.Bitcast, Type: to, A: a})
			}
		}
	}
	k.run(newEngine(t))
	k.check(t, func(in *ir.Instr, from elem.Type, a, _, want uint64) bool { // out of range
		return in.Op == ir.Convert && from.IsFloat() && in.Type.IsInt() && (in.Type.Float(want) != math.Trunc(from.Float(a)) || from.Float(a) >= 1<<63)
	})
}

func TestDeviceMathIsExactOrClose(t *testing.T) {
	const f64 = elem.Float64
	k, random := newTable(3000), rand.New(rand.NewPCG(1, 2))
	// Go loses digits on huge and tiny arguments, so inexact functions get none.
	tame := func(value func(int) uint64) func(int) uint64 {
		return func(row int) uint64 {
			if size := math.Abs(f64.Float(value(row))); size > 1e-8 && size < 200 || size == 0 || math.IsInf(size, 0) || math.IsNaN(size) {
				return value(row)
			}
			return f64.FromFloat(2*random.Float64() - 1)
		}
	}
	once := func(value func(int) uint64) func(int) uint64 {
		var column []uint64
		for row := range k.rows {
			column = append(column, value(row))
		}
		return func(row int) uint64 { return column[row] }
	}
	x, y, z := once(operand(f64, 1, false)), once(operand(f64, 2, true)), operand(f64, 3, false)
	wild, mild := [3]ir.Value{k.load(f64, x), k.load(f64, y), k.load(f64, z)}, [3]ir.Value{k.load(f64, tame(x)), k.load(f64, tame(y))}
	whole := k.load(f64, func(row int) uint64 { return f64.FromFloat(float64(row*7%2400 - 1200)) })
	small := k.load(f64, func(row int) uint64 { return f64.FromFloat([]float64{2, 3, -1, 0.5, -0.5, 7, -20, 0, 1}[row%9]) })
	for i, f := range ir.MathFuncs {
		args := mild
		switch {
		case f.Name == "pow10":
			args[0] = whole
		case f.Name == "ldexp":
			args = [3]ir.Value{wild[0], whole}
		case Exact(f.Name):
			args = wild
		case f.Name == "Pow":
			k.store(ir.Instr{Op: ir.Math, Type: f64, A: mild[0], B: small, Imm: uint64(i)})
		}
		k.store(ir.Instr{Op: ir.Math, Type: f64, A: args[0], B: args[1], C: args[2], Imm: uint64(i)})
	}
	k.run(newEngine(t))
	k.check(t, func(in *ir.Instr, _ elem.Type, _, got, want uint64) bool {
		name, scale := ir.MathFuncs[in.Imm].Name, math.Abs(f64.Float(want))
		if strings.ContainsAny(name[:1], "JY") || name == "Log2" {
			scale = max(scale, 0.1) // near their zeros
		}
		return !Exact(name) && in.B != small && math.Abs(f64.Float(got)-f64.Float(want)) <= 1e-12*scale+1e-320
	})
}

func TestDeviceReductionsAreExact(t *testing.T) {
	k := newTable(20_000)
	var terms []ir.Value
	reduce := func(op ir.Op, typ elem.Type, value func(row int) uint64) {
		terms = append(terms, k.load(typ, value))
		k.add(ir.Instr{Op: ir.Reduce, Type: typ, A: terms[len(terms)-1], Imm: uint64(len(k.reductions))})
		k.reductions = append(k.reductions, ir.Reduction{Op: op, Type: typ})
	}
	random := rand.New(rand.NewPCG(3, 4))
	for _, typ := range []elem.Type{elem.Float32, elem.Float64} {
		least, span := -160, 270
		if typ == elem.Float64 {
			least, span = -1080, 2080
		}
		for _, powers := range [][2]int{{least, span}, {least, 30}, {-40, 80}} {
			reduce(ir.Add, typ, func(int) uint64 {
				return typ.FromFloat(math.Ldexp(random.NormFloat64(), powers[0]+random.IntN(powers[1])))
			})
		}
		reduce(ir.Add, typ, func(row int) uint64 { return typ.FromFloat([]float64{1, math.Inf(-1), -0.1}[min(row, 2)]) })
		reduce(ir.Min, typ, func(row int) uint64 { return typ.FromFloat(edgeFloats[row%3]) })
		reduce(ir.Max, typ, operand(typ, 5, false))
	}
	for _, typ := range []elem.Type{elem.Int8, elem.Uint32, elem.Int64} {
		for _, op := range []ir.Op{ir.Add, ir.Mul, ir.Min, ir.Max, ir.And, ir.Xor} {
			reduce(op, typ, func(int) uint64 { return typ.Wrap(random.Uint64() | 0x41) })
		}
	}
	reduce(ir.Or, elem.Bool, func(row int) uint64 { return uint64(row / (k.rows - 1)) })

	for i, got := range k.run(newEngine(t)) {
		r, sum := k.reductions[i], new(big.Float).SetPrec(4096)
		want := r.Identity()
		for row := range k.rows {
			if term := k.at(terms[i], row); r.Exact() {
				sum.Add(sum, big.NewFloat(r.Type.Float(term)))
			} else {
				want = ir.Apply(r.Op, r.Type, want, term)
			}
		}
		if r.Exact() {
			rounded, _ := sum.Float64()
			if single, _ := sum.Float32(); r.Type == elem.Float32 {
				rounded = float64(single)
			}
			want = r.Type.FromFloat(rounded)
		}
		if !sameBits(r.Type, got.Result(), want) {
			t.Errorf("reduction %d, %v of %v: got %s, want %s", i, r.Op, r.Type, r.Type.Format(got.Result()), r.Type.Format(want))
		}
	}
}

func TestDeviceSaysWhatItCannotPromise(t *testing.T) {
	for _, c := range []struct {
		lack func(*device.Info)
		in   ir.Instr
		want string
	}{
		{func(i *device.Info) { i.Float64 = false }, ir.Instr{Op: ir.Convert, Type: elem.Float64}, "has no float64"},
		{func(i *device.Info) { i.Float32 = false }, ir.Instr{Op: ir.Lt, Type: elem.Bool}, "does not promise subnormals"},
		{func(i *device.Info) { i.Divide32 = false }, ir.Instr{Op: ir.Sqrt, Type: elem.Float32}, "does not promise correctly rounded division"},
		{func(i *device.Info) { i.Atomics64 = false }, ir.Instr{Op: ir.Reduce, Type: elem.Float32}, "no 64-bit atomics"},
	} {
		e, k := newEngine(t), newTable(1)
		c.lack(&e.Device.Info)
		c.in.A = k.load(elem.Float32, func(int) uint64 { return 0 })
		k.add(c.in)
		k.reductions = []ir.Reduction{{Op: ir.Max, Type: elem.Float32}}
		if err := k.bind(e, new(*device.Memory)).Build(); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("got the error %v; want one that says %q", err, c.want)
		}
	}
}
