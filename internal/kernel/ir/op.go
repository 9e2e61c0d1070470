package ir

// An Op is what an instruction does. Arithmetic means what it does in Go for
// the instruction's type, and never faults.
type Op uint8

// The operations. A, B, C and Imm are the fields of Instr.
const (
	Nop Op = iota

	Const   // the bits Imm
	Arg     // the call's argument number Imm, the same in every iteration
	Counter // the counter number Imm, an Int32 or Int64

	Add
	Sub
	Mul
	Div // an integer divided by 0 is 0
	Rem
	And // And, Or and Xor work on the bits of any type
	Or
	Xor
	AndNot
	Shl // by B, which is between 0 and 64
	Shr
	Min
	Max
	Eq // comparisons give a Bool
	Ne
	Lt
	Le

	Neg
	Not
	Abs
	Sqrt
	Floor
	Ceil
	Trunc
	RoundEven
	Convert // from A's type
	Bitcast // from A's type, which has the same size

	Select // B where A holds, else C
	Math   // MathFuncs[Imm] of A, B and C

	Offset // B plus A steps along axis Imm%MaxDims of access Imm/MaxDims
	Load   // from access Imm, displaced by the Offset A if there is one
	Get    // variable Imm

	Store  // B to access Imm, displaced as in Load
	Set    // variable Imm becomes A
	Reduce // A joins the call's accumulator Imm
	Loop   // repeats up to the matching End, as Kernel.Loops[Imm] says
	While  // leaves the innermost loop unless A holds in some lane
	End
)

var opNames = [...]string{
	"nop", "const", "arg", "counter",
	"add", "sub", "mul", "div", "rem", "and", "or", "xor", "andnot", "shl", "shr", "min", "max", "eq", "ne", "lt", "le",
	"neg", "not", "abs", "sqrt", "floor", "ceil", "trunc", "roundeven", "convert", "bitcast",
	"select", "math", "offset", "load", "get", "store", "set", "reduce", "loop", "while", "end",
}

func (op Op) String() string { return opNames[op] }

// IsArithmetic reports whether Eval can compute op.
func (op Op) IsArithmetic() bool { return op >= Add && op <= Math }

// IsComparison reports whether op compares its operands.
func (op Op) IsComparison() bool { return op >= Eq && op <= Le }

// IsEffect reports whether op is done for its effect and gives no value.
func (op Op) IsEffect() bool { return op >= Store }
