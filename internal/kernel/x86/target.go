package x86

import (
	"github.com/yonder-hpc/yonder/internal/elem"
	"github.com/yonder-hpc/yonder/internal/kernel/ir"
	"github.com/yonder-hpc/yonder/internal/kernel/isa"
)

// AVX2 is the target with sixteen 256-bit registers.
var AVX2 = isa.Target{
	Name: "avx2", Bytes: 32, Vectors: 14, Pointers: pointerRegs,
	Has: func(op ir.Op, t, from elem.Type) bool {
		switch {
		case op.IsComparison():
			return t.IsFloat() || op == ir.Eq || op == ir.Lt && t.IsSigned()
		case op == ir.Select || op == ir.Mul || op == ir.Convert && t.IsInt() && from.IsInt():
			return true
		}
		code, ok := opcodeFor(op, t, from)
		return ok && code.flags&evexOnly == 0
	},
	Transfers: func(load bool, t elem.Type, stride, width int, masked bool) bool {
		return stride == 1 && (!masked || t.Size() >= 4) || stride == 2 && load && !masked && t.Size() == width
	},
	New: func(lanes int, pool *isa.Constants) isa.Assembler {
		return &assembler{bytes: 32, lanes: lanes, pool: pool}
	},
}

// AVX512 is the target with 32 512-bit registers. It needs the F, DQ, BW and VL parts.
var AVX512 = isa.Target{
	Name: "avx512", Bytes: 64, Vectors: 30, Masks: 5, Pointers: pointerRegs,
	Has: func(op ir.Op, t, from elem.Type) bool {
		_, ok := opcodeFor(op, t, from)
		return ok || op.IsComparison() || op == ir.Select || t == elem.Bool || op == ir.Convert
	},
	Transfers: func(_ bool, t elem.Type, stride, width int, masked bool) bool {
		return stride == 1 || stride == 2 && !masked && t.Size() == width
	},
	New: func(lanes int, pool *isa.Constants) isa.Assembler {
		return &assembler{evex: true, bytes: 64, lanes: lanes, pool: pool}
	},
}

// byType has an operation's opcodes for Int32, Int64, Uint32, Uint64, Float32 and Float64.
type byType [6]*opcode

func column(t elem.Type) int {
	return map[elem.Type]int{elem.Int64: 1, elem.Uint32: 2, elem.Uint64: 3, elem.Float32: 4, elem.Float64: 5}[t]
}

var rounding = byType{4: &vroundps, 5: &vroundpd}

var arithmetic = map[ir.Op]byType{
	ir.Add:   {&vpaddd, &vpaddq, &vpaddd, &vpaddq, &vaddps, &vaddpd},
	ir.Sub:   {&vpsubd, &vpsubq, &vpsubd, &vpsubq, &vsubps, &vsubpd},
	ir.Mul:   {&vpmulld, &vpmullq, &vpmulld, &vpmullq, &vmulps, &vmulpd},
	ir.Div:   {4: &vdivps, 5: &vdivpd},
	ir.Sqrt:  {4: &vsqrtps, 5: &vsqrtpd},
	ir.Min:   {&vpminsd, &vpminsq, &vpminud, &vpminuq, &vminps, &vminpd},
	ir.Max:   {&vpmaxsd, &vpmaxsq, &vpmaxud, &vpmaxuq},
	ir.Shl:   {&vpsllvd, &vpsllvq, &vpsllvd, &vpsllvq},
	ir.Shr:   {&vpsravd, &vpsravq, &vpsrlvd, &vpsrlvq},
	ir.And:   {&vandps, &vandps, &vandps, &vandps, &vandps, &vandps},
	ir.Or:    {&vorps, &vorps, &vorps, &vorps, &vorps, &vorps},
	ir.Xor:   {&vxorps, &vxorps, &vxorps, &vxorps, &vxorps, &vxorps},
	ir.Floor: rounding, ir.Ceil: rounding, ir.Trunc: rounding, ir.RoundEven: rounding,
}

// conversions is indexed by the source's column, then the result's.
var conversions = [6]byType{
	{nil, &vpmovsxdq, nil, &vpmovsxdq, &vcvtdq2ps, &vcvtdq2pd},
	{4: &vcvtqq2ps, 5: &vcvtqq2pd},
	{nil, &vpmovzxdq, nil, &vpmovzxdq, &vcvtudq2ps, &vcvtudq2pd},
	{4: &vcvtuqq2ps, 5: &vcvtuqq2pd},
	{&vcvttps2dq, &vcvttps2qq, &vcvttps2udq, &vcvttps2uqq, nil, &vcvtps2pd},
	{&vcvttpd2dq, &vcvttpd2qq, &vcvttpd2udq, &vcvttpd2uqq, &vcvtpd2ps, nil},
}

func opcodeFor(op ir.Op, t, from elem.Type) (opcode, bool) {
	code := arithmetic[op][column(t)]
	if op == ir.Convert {
		code = conversions[column(from)][column(t)]
	}
	if code == nil {
		return opcode{}, false
	}
	return *code, true
}
