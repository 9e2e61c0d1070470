package gpuengine

import (
	_ "embed"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/yonder-hpc/yonder/internal/kernel/ir"
)

//go:embed math.cl
var mathSource string

// A function of package math has its name in lower case in C, unless it is listed here.
var mathNames = map[string]string{
	"Gamma": "tgamma", "Mod": "fmod", "sincosSin": "sin", "sincosCos": "cos",
	"Pow": "go_pow", "pow10": "go_pow10", "ldexp": "go_ldexp", "Nextafter": "go_nextafter",
	"Erfinv": "go_erfinv", "Erfcinv": "go_erfcinv", "J0": "go_j0", "J1": "go_j1", "Y0": "go_y0", "Y1": "go_y1",
}

// Exact reports whether a function of ir.MathFuncs has the CPU's bits on a device.
func Exact(function string) bool {
	return slices.Contains([]string{"FMA", "Logb", "Mod", "Nextafter", "Remainder", "ldexp", "pow10"}, function)
}

func (w *writer) callMath(in *ir.Instr) string {
	f := ir.MathFuncs[in.Imm]
	shown := f.Name
	if strings.HasPrefix(shown, "sincos") {
		shown = "Sincos"
	}
	if !Exact(f.Name) && !slices.Contains(w.inexact, shown) {
		w.inexact = append(w.inexact, shown)
	}
	function, ok := mathNames[f.Name]
	if !ok {
		function = strings.ToLower(f.Name)
	}
	return fmt.Sprintf("%s(%s)", function, strings.Join([]string{name(in.A), name(in.B), name(in.C)}[:f.Arity], ", "))
}

// mathFunctions returns the definitions that the kernel's calls need.
func (w *writer) mathFunctions() string {
	calls := func(wanted func(function string) bool) bool {
		return slices.ContainsFunc(w.k.Code, func(in ir.Instr) bool { return in.Op == ir.Math && wanted(mathNames[ir.MathFuncs[in.Imm].Name]) })
	}
	var s strings.Builder
	if calls(func(function string) bool { return strings.HasPrefix(function, "go_") }) {
		s.WriteString(mathSource)
	}
	if calls(func(function string) bool { return function == "go_pow10" }) {
		// Go's powers of ten are not all the nearest, so they come from Go.
		const least, greatest = -324, 309
		s.WriteString("CONSTANT u64 powers[] = {")
		for n := least; n <= greatest; n++ {
			fmt.Fprintf(&s, "%#xUL,", math.Float64bits(math.Pow10(n)))
		}
		fmt.Fprintf(&s, "};\nFUNCTION f64 go_pow10(f64 n) { return f64_of(powers[(int)fmin(fmax(n, %d.0), %d.0) + %d]); }\n", least, greatest, -least)
	}
	return s.String()
}
