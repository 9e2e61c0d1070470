package x86

import (
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/yonder-hpc/yonder/internal/elem"
	"github.com/yonder-hpc/yonder/internal/kernel/isa"
	"github.com/yonder-hpc/yonder/internal/testing/objdump"
)

var gprNames = strings.Fields("rax rcx rdx rbx rsp rbp rsi rdi r8 r9 r10 r11 r12 r13 r14 r15")

// What the manual says of some opcodes' operands.
var (
	toRM = []opcode{
		vmovupsStore, vmovupdStore, vmovssStore, vmovsdStore, vmaskmovpsStore, kmovwStore,
		vpmovdb, vpmovdw, vpmovqd, vextractf128, vextractf64x4,
	}
	memoryOnly   = []opcode{vmovssStore, vmovsdStore, vmaskmovps, vmaskmovpsStore, kmovwStore}
	registerOnly = []opcode{kandw, korw, kxorw, knotw, knotb, kortestw}
	comparisons  = []opcode{vcmpps, vcmppd, vpcmpd, vpcmpq, vpcmpud, vpcmpuq}
	leastBytes   = map[opcode]int{
		vbroadcastsd: 32, vpermpdImm: 32, vpermps: 32, vpermpd: 32, vextractf128: 32, vextractf64x4: 64, kandw: 32, korw: 32, kxorw: 32,
	}
)

func randomMemory(random *rand.Rand) (operand, string) {
	m := operand{reg: gprs[random.IntN(len(gprs))], memory: true}
	m.disp = []int{0, random.IntN(256) - 128, 64 * (random.IntN(300) - 150), int(int32(random.Uint32())), math.MinInt32}[random.IntN(5)]
	return m, fmt.Sprintf("[%s%+#x]", gprNames[m.reg], m.disp)
}

// randomInstruction returns an instruction and its text, with vector registers
// written as v0 to v31 and the widest operand's bytes at the end.
func randomInstruction(random *rand.Rand, code opcode, evex bool) (instruction, string) {
	count, mostBytes, class := 16, 32, "v"
	if evex {
		count, mostBytes = 32, 64
	}
	if code.name[0] == 'k' {
		count, class = 8, "k"
	}
	in := instruction{opcode: code, bytes: max(leastBytes[code], 16)}
	for class == "v" && code != vmovssStore && code != vmovsdStore && in.bytes < mostBytes && random.IntN(3) > 0 {
		in.bytes *= 2
	}
	pick := func(class string, count int) (byte, string) {
		n := random.IntN(count)
		return byte(n), fmt.Sprint(class, n)
	}
	var reg, rm string
	toMask := evex && slices.Contains(comparisons, code)
	if in.reg, reg = pick(class, count); toMask {
		in.reg, reg = pick("k", 8)
	}
	if in.rm.reg, rm = pick(class, count); slices.Contains(memoryOnly, code) || !slices.Contains(registerOnly, code) && random.IntN(2) == 0 {
		in.rm, rm = randomMemory(random)
	}
	operands := []string{reg, rm}
	if code.flags&unary == 0 {
		operands = slices.Insert(operands, 1, "")
		in.vvvv, operands[1] = pick(class, count)
	}
	if slices.Contains(toRM, code) {
		slices.Reverse(operands)
	}
	if evex && random.IntN(2) == 0 {
		in.mask = byte(1 + random.IntN(7))
		operands[0] += fmt.Sprintf("{k%d}", in.mask)
		if in.zeroing = operands[0][0] == 'v' && random.IntN(2) == 0; in.zeroing {
			operands[0] += "{z}"
		}
	}
	name := code.name
	switch {
	case code == vblendvps:
		selector, text := pick(class, count)
		in.imm, operands = selector<<4, append(operands, text)
	case slices.Contains(comparisons, code):
		in.imm = []byte{0, 1, 2, 4}[random.IntN(4)]
		name = strings.Replace(name, "cmp", "cmp"+[]string{"eq", "lt", "le", 4: "neq"}[in.imm], 1)
	case code.flags&hasImm != 0:
		in.imm = byte(random.Uint32())
		operands = append(operands, fmt.Sprintf("%#x", in.imm))
	}
	if class == "k" {
		return in, fmt.Sprintf("%s %s 0", name, strings.Join(operands, ","))
	}
	return in, fmt.Sprintf("%s %s %d", name, strings.Join(operands, ","), in.bytes)
}

var (
	vectorRegister = regexp.MustCompile(`[xyz]mm`)
	noise          = regexp.MustCompile(`\w+ PTR |\{evex\} |^rex `)
	bareBase       = regexp.MustCompile(`\[(\w+)\]`)
)

func withDisplacement(text string) string { return bareBase.ReplaceAllString(text, "[$1+0x0]") }

func normalised(text string) string {
	widest := 0
	for i, name := range []string{"xmm", "ymm", "zmm"} {
		if strings.Contains(strings.ToLower(text), name) {
			widest = 16 << i
		}
	}
	return fmt.Sprint(withDisplacement(vectorRegister.ReplaceAllString(noise.ReplaceAllString(text, ""), "v")), " ", widest)
}

func TestEveryOpcodeMatchesObjdump(t *testing.T) {
	for name, other := range map[string]flags{"VEX": evexOnly, "EVEX": vexOnly} {
		t.Run(name, func(t *testing.T) {
			random := rand.New(rand.NewPCG(1, uint64(other)))
			a := &assembler{evex: name == "EVEX"}
			var want []string
			for _, code := range opcodes {
				for i := 0; i < 100 && code.flags&other == 0; i++ {
					in, text := randomInstruction(random, code, a.evex)
					a.emit(in)
					if a.evex && strings.HasPrefix(text, "vround") {
						text = "vrndscale" + strings.TrimPrefix(text, "vround")
					}
					want = append(want, text)
				}
			}
			got := objdump.X86(t, a.code)
			for i := range got {
				got[i] = normalised(got[i])
			}
			objdump.Compare(t, got, want)
		})
	}
}

// sized returns the name of a general register's low bytes.
func sized(reg byte, bytes int) string {
	name := gprNames[reg]
	switch {
	case bytes == 8:
		return name
	case reg >= 8:
		return name + map[int]string{1: "b", 2: "w", 4: "d"}[bytes]
	}
	return map[int]string{1: strings.TrimSuffix(name[1:], "x") + "l", 2: name[1:], 4: "e" + name[1:]}[bytes]
}

func TestScalarCodeMatchesObjdump(t *testing.T) {
	random, a := rand.New(rand.NewPCG(2, 0)), &assembler{}
	var want []string
	expect := func(format string, args ...any) { want = append(want, fmt.Sprintf(format, args...)) }
	widths := map[int]string{1: "BYTE", 2: "WORD", 4: "DWORD", 8: "QWORD"}
	for range 200 {
		r, s := isa.GPR(random.IntN(len(gprs))), isa.GPR(random.IntN(len(gprs)))
		m := isa.Mem{Base: s, Disp: int(int32(random.Uint32())) >> (1 + random.IntN(32))}
		reg, n := gprNames[gprs[r]], int(random.Uint64())>>random.IntN(60)|1
		at := func(bytes, further int) string {
			return fmt.Sprintf("%s PTR [%s%+#x]", widths[bytes], gprNames[gprs[s]], m.Disp+further)
		}
		top := a.NewLabel()
		start := a.Mark(top)

		a.SetInt(r, n)
		expect("movabs %s,%#x", reg, uint64(n))
		a.MoveInt(r, s)
		expect("mov %s,%s", reg, gprNames[gprs[s]])
		if a.AddInt(r, n); n == int(int32(n)) {
			expect("add %s,%#x", reg, uint64(n))
		} else {
			expect("movabs r15,%#x", uint64(n))
			expect("add %s,r15", reg)
		}
		a.AddMem(r, m)
		expect("add %s,%s", reg, at(8, 0))
		for typ, name := range map[elem.Type]string{
			elem.Int8: "movsx", elem.Int16: "movsx", elem.Int32: "movsxd", elem.Int64: "mov",
			elem.Uint8: "movzx", elem.Uint16: "movzx", elem.Uint32: "mov", elem.Float32: "mov", elem.Float64: "mov",
		} {
			if a.LoadInt(r, typ, m); typ.IsSigned() || typ.Size() == 8 {
				expect("%s %s,%s", name, reg, at(typ.Size(), 0))
			} else {
				expect("%s %s,%s", name, sized(gprs[r], 4), at(typ.Size(), 0))
			}
			a.StoreInt(m, typ.Size(), r)
			expect("mov %s,%s", at(typ.Size(), 0), sized(gprs[r], typ.Size()))
		}
		a.Prefetch(m)
		expect("prefetcht1 %s", at(1, 0))

		a.JumpIfZero(r, top)
		expect("test %s,%[1]s", reg)
		expect("je %#x", start)
		a.JumpIfBelow(r, m, top)
		expect("cmp %s,%s", reg, at(8, 0))
		expect("jb %#x", start)
		bit := random.IntN(16)
		a.JumpUnlessBit(m, bit, top)
		expect("test %s,%#x", at(1, bit/8), 1<<(bit%8))
		expect("je %#x", start)
		a.CountDown(r, top)
		expect("dec %s", reg)
		expect("jne %#x", start)
		end := a.NewLabel()
		a.Jump(end)
		a.Return()
		expect("jmp %#x", a.Mark(end))
		want = append(want, "vzeroupper", "ret")
	}
	got := objdump.X86(t, a.Finish())
	for i := range got {
		got[i] = withDisplacement(strings.TrimPrefix(got[i], "rex "))
	}
	objdump.Compare(t, got, want)
}
