package neon

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/yonder-hpc/yonder/internal/elem"
	"github.com/yonder-hpc/yonder/internal/kernel/ir"
	"github.com/yonder-hpc/yonder/internal/kernel/isa"
	"github.com/yonder-hpc/yonder/internal/testing/objdump"
)

// A listing is some code, and what objdump should make of it.
type listing struct {
	assembler
	*rand.Rand
	want []string
}

func newListing() *listing { return &listing{Rand: rand.New(rand.NewPCG(1, 0))} }

// expect adds instructions, parted by semicolons.
func (l *listing) expect(format string, args ...any) {
	l.want = append(l.want, strings.Split(fmt.Sprintf(format, args...), "; ")...)
}

// distinct returns four vector registers.
func (l *listing) distinct() (d, x, y, z isa.Reg) {
	p := l.Perm(Target.Vectors)
	return isa.Reg(p[0]), isa.Reg(p[1]), isa.Reg(p[2]), isa.Reg(p[3])
}

func (l *listing) check(t *testing.T) { objdump.Compare(t, objdump.ARM64(t, l.Finish()), l.want) }

var laneTypes = []elem.Type{elem.Int32, elem.Int64, elem.Uint32, elem.Uint64, elem.Float32, elem.Float64}

func arrangement(t elem.Type) string { return map[int]string{4: "4s", 8: "2d"}[t.Size()] }

func TestArithmeticMatchesObjdump(t *testing.T) {
	// For signed, unsigned and float lanes. D is the result, and X and Y the operands.
	texts := map[ir.Op][3]string{
		ir.Add: {"add D, X, Y", "add D, X, Y", "fadd D, X, Y"}, ir.Sub: {"sub D, X, Y", "sub D, X, Y", "fsub D, X, Y"},
		ir.Mul: {"mul D, X, Y", "mul D, X, Y", "fmul D, X, Y"}, ir.Div: {2: "fdiv D, X, Y"},
		ir.Min: {"smin D, X, Y", "umin D, X, Y", "fmin D, X, Y"}, ir.Max: {"smax D, X, Y", "umax D, X, Y", "fmax D, X, Y"},
		ir.Eq: {"cmeq D, Y, X", "cmeq D, Y, X", "fcmeq D, Y, X"}, ir.Lt: {"cmgt D, Y, X", "cmhi D, Y, X", "fcmgt D, Y, X"},
		ir.Le: {"cmge D, Y, X", "cmhs D, Y, X", "fcmge D, Y, X"}, ir.Shl: {"sshl D, X, Y", "ushl D, X, Y"},
		ir.Shr:  {"neg S, Y; sshl D, X, S", "neg S, Y; ushl D, X, S"},
		ir.Sqrt: {2: "fsqrt D, X"}, ir.Floor: {2: "frintm D, X"}, ir.Ceil: {2: "frintp D, X"},
		ir.Trunc: {2: "frintz D, X"}, ir.RoundEven: {2: "frintn D, X"},
	}
	onBytes := map[ir.Op]string{ir.And: "and D, X, Y", ir.Or: "orr D, X, Y", ir.Xor: "eor D, X, Y", ir.Select: "mov S, X; bsl S, Y, Z; mov D, S"}
	l := newListing()
	for op := ir.Add; op <= ir.Math; op++ {
		for i, typ := range laneTypes {
			for n := 0; n < 30 && op != ir.Convert && Target.Has(op, typ, typ); n++ {
				text, lanes := texts[op][i/2], arrangement(typ)
				if text == "" {
					text, lanes = onBytes[op], "16b"
				}
				d, x, y, z := l.distinct()
				l.Op(op, typ, typ, d, x, y, z)
				name := func(r isa.Reg) string { return fmt.Sprintf("v%d.%s", r, lanes) }
				l.expect("%s", strings.NewReplacer("D", name(d), "X", name(x), "Y", name(y), "Z", name(z), "S", name(spare)).Replace(text))
			}
		}
	}
	l.check(t)
}

func TestConversionsMatchObjdump(t *testing.T) {
	const i32, i64, u32, u64, f32, f64 = elem.Int32, elem.Int64, elem.Uint32, elem.Uint64, elem.Float32, elem.Float64
	l := newListing()
	for _, c := range []struct {
		to, from elem.Type
		text     string
	}{
		{i64, i32, "sxtl D.2d, X.2s"}, {u64, i32, "sxtl D.2d, X.2s"}, {i64, u32, "uxtl D.2d, X.2s"}, {u32, i64, "xtn D.2s, X.2d"},
		{f64, f32, "fcvtl D.2d, X.2s"}, {f32, f64, "fcvtn D.2s, X.2d"},
		{f32, i32, "scvtf D.4s, X.4s"}, {f32, u32, "ucvtf D.4s, X.4s"}, {f64, i64, "scvtf D.2d, X.2d"}, {f64, u64, "ucvtf D.2d, X.2d"},
		{i32, f32, "fcvtzs D.4s, X.4s"}, {u32, f32, "fcvtzu D.4s, X.4s"}, {i64, f64, "fcvtzs D.2d, X.2d"}, {u64, f64, "fcvtzu D.2d, X.2d"},
		{f64, i32, "sxtl D.2d, X.2s; scvtf D.2d, D.2d"}, {f64, u32, "uxtl D.2d, X.2s; ucvtf D.2d, D.2d"},
		{i64, f32, "fcvtl D.2d, X.2s; fcvtzs D.2d, D.2d"}, {u64, f32, "fcvtl D.2d, X.2s; fcvtzu D.2d, D.2d"},
		{i32, f64, "fcvtzs D.2d, X.2d; xtn D.2s, D.2d"}, {u32, f64, "fcvtzu D.2d, X.2d; xtn D.2s, D.2d"},
	} {
		for range 30 {
			d, x, _, _ := l.distinct()
			l.Op(ir.Convert, c.to, c.from, d, x, 0, 0)
			l.expect("%s", strings.NewReplacer("D", fmt.Sprint("v", d), "X", fmt.Sprint("v", x)).Replace(c.text))
		}
	}
	for range 30 {
		d, x, y, _ := l.distinct()
		l.WidenHigh(d, x)
		l.expect("fcvtl2 v%d.2d, v%d.4s", d, x)
		first := l.IntN(4)
		l.Shift(d, f32, x, y, first)
		l.expect("ext v%d.16b, v%d.16b, v%d.16b, #%d", d, x, y, 4*first)
	}
	l.check(t)
}

// expectSet expects a register to be given n, 16 bits at a time.
func (l *listing) expectSet(r isa.GPR, n int) {
	held := uint64(n>>63)&^0xFFFF | uint64(n)&0xFFFF
	l.expect("mov x%d, #%#x", r, held)
	for shift := 16; shift < 64; shift += 16 {
		if part := uint16(n >> shift); part != uint16(held>>shift) {
			l.expect("movk x%d, #%#x, lsl #%d", r, part, shift)
		}
	}
}

func (l *listing) expectAdd(dst, src isa.GPR, n int) {
	switch {
	case max(n, -n) >= 4096:
		l.expectSet(addressGPR, n)
		l.expect("add x%d, x%d, x17", dst, src)
	case n < 0:
		l.expect("sub x%d, x%d, #%#x", dst, src, -n)
	default:
		l.expect("add x%d, x%d, #%#x", dst, src, n)
	}
}

// expectTransfer expects an instruction such as "ldr x1", in the form that reaches m.
func (l *listing) expectTransfer(text string, bytes int, m isa.Mem) {
	unscaled := strings.NewReplacer("ldr", "ldur", "str", "stur", "prfm", "prfum").Replace(text)
	switch {
	case m.Disp == 0:
		l.expect("%s, [x%d]", text, m.Base)
	case m.Disp > 0 && m.Disp%bytes == 0 && m.Disp < 4096*bytes:
		l.expect("%s, [x%d, #%d]", text, m.Base, m.Disp)
	case m.Disp >= -256 && m.Disp <= 255:
		l.expect("%s, [x%d, #%d]", unscaled, m.Base, m.Disp)
	default:
		l.expectAdd(addressGPR, m.Base, m.Disp)
		l.expect("%s, [x17]", unscaled)
	}
}

func (l *listing) randomMem() isa.Mem {
	edges := []int{0, 255, 256, -256, -257, 4095, 4096, -4095, -4096, 4095 * 8, 4096 * 8, 4095 * 16, 4096 * 16}
	disp := []int{edges[l.IntN(len(edges))], int(int32(l.Uint32())) >> l.IntN(32), 16 * l.IntN(300)}[l.IntN(3)]
	return isa.Mem{Base: isa.GPR(l.IntN(16)), Disp: disp}
}

func TestTransfersMatchObjdump(t *testing.T) {
	l := newListing()
	for range 300 {
		m, r := l.randomMem(), isa.GPR(l.IntN(16))
		for _, c := range []struct {
			typ         elem.Type
			load, store string
		}{
			{elem.Int8, "ldrsb x", "strb w"}, {elem.Uint8, "ldrb w", "strb w"}, {elem.Int16, "ldrsh x", "strh w"}, {elem.Uint16, "ldrh w", "strh w"},
			{elem.Int32, "ldrsw x", "str w"}, {elem.Float32, "ldr w", "str w"}, {elem.Int64, "ldr x", "str x"},
		} {
			l.LoadInt(r, c.typ, m)
			l.expectTransfer(fmt.Sprintf("%s%d", c.load, r), c.typ.Size(), m)
			l.StoreInt(m, c.typ.Size(), r)
			l.expectTransfer(fmt.Sprintf("%s%d", c.store, r), c.typ.Size(), m)
		}
		l.Prefetch(m)
		l.expectTransfer("prfm pldl2keep", 8, m)

		v, _, _, _ := l.distinct()
		l.Spill(m, elem.Float32, v)
		l.expectTransfer(fmt.Sprint("str q", v), 16, m)
		l.Fill(v, elem.Float32, m)
		l.expectTransfer(fmt.Sprint("ldr q", v), 16, m)
		typ := laneTypes[l.IntN(len(laneTypes))]
		l.Broadcast(v, typ, m)
		l.expectAdd(addressGPR, m.Base, m.Disp)
		l.expect("ld1r {v%d.%s}, [x17]", v, arrangement(typ))

		l.lanes, typ = 2<<l.IntN(2), []elem.Type{elem.Int8, elem.Uint8, elem.Int16, elem.Uint16, elem.Float32}[l.IntN(5)]
		l.expectLanes(v, typ, m)
	}
	l.check(t)
}

// expectLanes loads and stores a vector of t, whose cells may be narrower than its lanes.
func (l *listing) expectLanes(v isa.Reg, t elem.Type, m isa.Mem) {
	bytes := l.lanes * t.Size()
	part, extend := map[int]string{2: "h", 4: "s", 8: "d", 16: "q"}[bytes], map[bool]string{true: "sxtl", false: "uxtl"}[t.IsSigned()]
	l.Load(v, t, m, 1, false)
	if l.expectTransfer(fmt.Sprintf("ldr %s%d", part, v), bytes, m); t.Size() == 1 {
		l.expect("%s v%d.8h, v%[2]d.8b", extend, v)
	}
	if t.Size() < 4 {
		l.expect("%s v%d.4s, v%[2]d.4h", extend, v)
		l.expect("xtn v31.4h, v%d.4s", v)
	}
	if l.Store(m, t, v, 1, false); t.Size() == 1 {
		l.expect("xtn v31.8b, v31.8h")
	}
	if t.Size() < 4 {
		v = spare
	}
	l.expectTransfer(fmt.Sprintf("str %s%d", part, v), bytes, m)
}

func TestScalarCodeMatchesObjdump(t *testing.T) {
	l := newListing()
	for range 300 {
		m, r, n, top := l.randomMem(), isa.GPR(l.IntN(16)), int(l.Uint64())>>l.IntN(64)|1, l.NewLabel()
		start := l.Mark(top)
		// skips expects the code so far to end by skipping a jump to the top.
		skips := func(format string, args ...any) {
			l.expect("%s %#x; b %#x", fmt.Sprintf(format, args...), len(l.code), start)
		}
		l.SetInt(r, n)
		l.expectSet(r, n)
		l.AddInt(r, n)
		l.expectAdd(r, r, n)
		l.MoveInt(r, m.Base)
		l.expectAdd(r, m.Base, 0)
		l.AddMem(r, m)
		l.expectTransfer("ldr x16", 8, m)
		l.expect("add x%d, x%[1]d, x16", r)

		l.JumpIfZero(r, top)
		skips("cbnz x%d,", r)
		l.JumpIfBelow(r, m, top)
		l.expectTransfer("ldr x16", 8, m)
		skips("cmp x%d, x16; b.cs", r)
		bit := l.IntN(4)
		l.JumpUnlessBit(m, bit, top)
		l.expectTransfer("ldr w16", 4, m)
		skips("tbnz w16, #%d,", bit)
		l.CountDown(r, top)
		skips("sub x%d, x%[1]d, #0x1; cbz x%[1]d,", r)
		v, _, _, _ := l.distinct()
		l.JumpIfNoLane(v, top)
		skips("umaxv s31, v%d.4s; fmov w16, s31; cbnz x16,", v)
		l.JumpIfAllZero(v, top)
		skips("fcmeq v31.2d, v%d.2d, #0.0; mvn v31.16b, v31.16b; umaxv s31, v31.4s; fmov w16, s31; cbnz x16,", v)
		end := l.NewLabel()
		l.Jump(end)
		l.Return()
		l.expect("b %#x; ret", l.Mark(end))
	}
	l.check(t)
}
