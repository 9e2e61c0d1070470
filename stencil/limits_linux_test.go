package stencil_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/yonder-hpc/yonder/internal/testing/boundtest"
	"github.com/yonder-hpc/yonder/stencil"
)

// nest puts n pairs of open and shut around middle.
func nest(n int, open, middle, shut string) string {
	return strings.Repeat(open, n) + middle + strings.Repeat(shut, n)
}

// chain repeats a line n times, with # counting from 1 and @ one behind it.
func chain(n int, line string) string {
	var lines strings.Builder
	for i := range n {
		lines.WriteString(strings.ReplaceAll(strings.ReplaceAll(line, "#", fmt.Sprint(i+1)), "@", fmt.Sprint(i)) + "\n")
	}
	return lines.String()
}

// inBody returns a kernel with an int x and some statements.
func inBody(statements string) string { return "func F() (x int) {\n" + statements + "\nreturn\n}" }

// A limit is tried with a kernel of one size that runs, and larger ones that are refused.
type limit struct {
	name, refusal string
	sizes         []int
	source        func(n int) string
}

func nestingLimits() (all []limit) {
	for name, kind := range map[string]struct {
		levels                    int // of syntax in each repeat
		start, open, middle, shut string
	}{
		"parentheses": {1, "x = ", "(", "x", ")"},
		"signs":       {1, "x = ", "^", "x", ""},
		"sums":        {1, "x = ", "", "x", "+x"},
		"conditions":  {1, "_ = ", "", "x == 0", "&& x == 0"},
		"calls":       {1, "f := func(n int) int { return n }; x = ", "f(", "x", ")"},
		"conversions": {1, "x = ", "int(", "x", ")"},
		"indices":     {1, "var a [1]int; x = ", "a[", "0", "]"},
		"subslices":   {1, "a := []int{1}; _ = ", "", "a", "[:]"},
		"literals":    {2, "x = ", "[1]int{", "x", "}[0]"},
		"blocks":      {1, "", "{", "x++", "}"},
		"ifs":         {2, "", "if x == 0 {", "x++", "}"},
		"else-ifs":    {1, "", "if x == 1 {} else ", "{}", ""},
		"switches":    {3, "", "switch { default: ", "x++", "}"},
		"closures":    {3, "", "f := func() {", "x++", "}; _ = 0; f()"},
	} {
		all = append(all, limit{name, "limit of 1000 levels", []int{990 / kind.levels, 1000/kind.levels + 1}, func(n int) string {
			return inBody(kind.start + nest(n, kind.open, kind.middle, kind.shut))
		}})
	}
	return all
}

var sourceLimits = []limit{
	{"size", "limit of 1048576 bytes", []int{1 << 20, 1<<20 + 1}, func(n int) string {
		return "func F() {}" + strings.Repeat(" ", n-len("package k\nfunc F() {}"))
	}},
	{"parser's depth", "nesting depth", []int{1, 100_001}, func(n int) string { return inBody("x = " + nest(n, "(", "x", ")")) }},
	{"loops", "limit of 100 levels", []int{100, 101}, func(n int) string { return inBody(nest(n, "for range 1 {", "x++", "}")) }},
	{"cases", "limit of 10000 levels", []int{9900, 10_001}, func(n int) string { return inBody("switch x {\n" + chain(n, "case #:") + "}") }},
	{"operands", "limit of 10000 levels", []int{9900, 10_001}, func(n int) string { return inBody("x = max(x" + strings.Repeat(",x", n) + ")") }},
	{"fallthrough", "limit of 1048576 expressions", []int{8, 60}, func(n int) string {
		return inBody(nest(n, "switch x { case 1: fallthrough; case 2: ", "x++", "}"))
	}},
	{"comparisons", "limit of 1048576 expressions", []int{2, 60}, func(n int) string {
		return inBody("var z [16]bool; _ = " + nest(n, "[16]bool{", "true", "} == z"))
	}},
	{"tuple", "steps to analyse", []int{100, 10_000}, func(n int) string { return inBody(nest(n, "x,", "x = x", ",x")) }},
	{"declarations", "limit of 1000 levels", []int{1000, 1001}, func(n int) string {
		return fmt.Sprintf("func F() int { return c1 }\n%sconst c%d = 1", strings.Replace(chain(n, "const c@ = c#"), "const c0 = c1", "", 1), n)
	}},
	{"shift", "shift", []int{500, 1100, 1 << 40}, func(n int) string { return inBody(fmt.Sprintf("x = 1 << %d >> %[1]d", n)) }},
	{"squares", "overflow", []int{8, 60}, func(n int) string { return "const c0 = 2\n" + chain(n, "const c# = c@ * c@") + inBody("") }},
	{"digits", "excessively long", []int{9000, 500_000}, func(n int) string { return inBody("_ = 0." + strings.Repeat("1", n)) }},
	{"exponent", "", []int{300, 1 << 40}, func(n int) string { return inBody(fmt.Sprintf("_ = 1e%d", n)) }},
	{"strings", "limit of 1048576 bytes", []int{18, 19, 60}, func(n int) string {
		return "const s0 = `ab`\n" + chain(n, "const s# = s@ + s@") + inBody(fmt.Sprintf("x = len(s%d)", n))
	}},
	{"shadowed strings", "limit of 1048576 bytes", []int{10, 60}, func(n int) string {
		return inBody("const s = string('a')\n" + nest(n, "{ const s = min(s) + (s);", "x = len(s)", "}"))
	}},
	{"repeated constants", "limit of 67108864 bytes", []int{10, 50_000}, func(n int) string {
		return "const (c0 = max(1" + strings.Repeat(",1", 5000) + ")\n" + chain(n, "c#") + ")\n" + inBody("")
	}},
	{"array type", "limit of 65536 values", []int{1<<15 - 1, 1<<16 + 1, 1 << 40}, func(n int) string { return inBody(fmt.Sprintf("var a [%d]int8; a[0]++", n)) }},
	{"arrays of arrays", "limit of 65536 values", []int{14, 17, 90}, func(n int) string { return inBody("var a " + strings.Repeat("[2]", n) + "int; _ = a") }},
	{"table", "limit of 65536 values", []int{1<<16 - 1, 1 << 16, 1 << 40}, func(n int) string { return inBody(fmt.Sprintf("x = len([]int{%d: 1})", n)) }},
	{"type depth", "limit of 100 levels", []int{99, 100}, func(n int) string { return "var _ " + strings.Repeat("[]", n) + "int\n" + inBody("") }},
	{"named depth", "limit of 100 levels", []int{45, 20_000}, func(n int) string { return "type T0 int\n" + chain(n, "type T# struct{ T@ }") + inBody("") }},
	{"named structs", "limit of 65536 bytes", []int{10, 40}, func(n int) string { return "type T0 struct{}\n" + chain(n, "type T# struct{ a, b T@ }") + inBody("") }},
	{"local aliases", "limit of 65536 bytes", []int{10, 40}, func(n int) string { return inBody("type T0 = int\n" + chain(n, "type T# = func(T@) T@")) }},
	{"literal structs", "limit of 65536 bytes", []int{10, 60}, func(n int) string { return inBody("var a " + nest(n, "struct{ a, b ", "struct{}", "}") + "; _ = a") }},
	{"generic types", "limit of", []int{2, 30}, func(n int) string {
		return "type P0[T any] struct{ a, b T }\n" + chain(n, "type P#[T any] struct{ p P@[P@[T]] }") + inBody("")
	}},
	{"generic results", "limit of 1048576 bytes", []int{8, 60}, func(n int) string {
		return "func two[T any](T) (r struct{ a, b T }) { return }\n" + inBody("_ = "+nest(n, "two(", "x", ")"))
	}},
	{"generic steps", "limit of 1048576 bytes", []int{100, 30_000}, func(n int) string {
		return "func one[T any](T) []T { return nil }\nfunc g(x0 int) {\n" + chain(n, "x# := one(x@)") + fmt.Sprintf("_ = x%d }\n", n) + inBody("")
	}},
	{"generic methods", "limit of 1048576 bytes", []int{0, 60}, func(n int) string {
		return "type P[A, B any] int\nfunc g(p P[int, int]) { _ = p" + strings.Repeat(".next()", n) + " }\n" +
			strings.Repeat("func (P[A, B]) next() P[P[A, B], P[A, B]] { return 0 }\n", min(n, 1)) + inBody("")
	}},
	{"generic calls", "limit of 65536 values", []int{8, 60}, func(n int) string {
		return "func f0[T any]() {}\n" + chain(n, "func f#[T any]() { f@[[2]T]() }") + inBody(fmt.Sprintf("f%d[int]()", n))
	}},
	{"functions", "limit of 4096 functions", []int{4095, 4096}, func(n int) string { return chain(n, "func f#() {}") + inBody(chain(n, "f#()")) }},
	{"expansions", "limit of 4096 functions", []int{10, 60}, func(n int) string {
		return "func f0(*int) {}\n" + chain(n, "func f#(p *int) { f@(p); f@(p) }") + inBody(fmt.Sprintf("f%d(&x)", n))
	}},
	{"long expansions", "limit of 1048576 expressions", []int{2, 4000}, func(n int) string {
		return "func f(p *int) {\n" + strings.Repeat("*p = 1+*p\n", 2000) + "}\n" + inBody(strings.Repeat("f(&x)\n", n))
	}},
	{"mentions", "limit of 1048576 values", []int{2, 40}, func(n int) string {
		return inBody("var a [30000]int; b := make([]int, 1)\n" + strings.Repeat("b[0] = a[x]\n", n))
	}},
	{"recursion", "limit of 1000", []int{999, 1000, 1 << 40}, func(n int) string {
		return "func f(n int) { if n > 0 { f(n - 1) } }\n" + inBody(fmt.Sprintf("f(%d)", n))
	}},
	{"deep recursion", "limit of 1000", []int{5, 999}, func(n int) string {
		return "func f(n int) int { if n == 0 { return 0 }; return max(f(n - 1)" + strings.Repeat(",n", 9000) + ") }\n" + inBody(fmt.Sprintf("f(%d)", n))
	}},
	{"wide recursion", "limit of 1048576 values", []int{10, 999}, func(n int) string {
		return "func f(n int) { var a [30000]int; if n > a[0] { f(n - 1) } }\n" + inBody(fmt.Sprintf("f(%d)", n))
	}},
	{"dimensions", "4 dimensions", []int{4, 5}, func(n int) string { return inBody("_ = make(" + strings.Repeat("[]", n) + "int, 1)") }},
	{"cells", "limit of 2^44 cells", []int{1000, 1<<44 + 1, 1<<63 - 1}, func(n int) string { return inBody(fmt.Sprintf("_ = make([]int8, %d)", n)) }},
	{"memory", "out of memory", []int{1000, 1 << 44}, func(n int) string { return inBody(fmt.Sprintf("_ = make([]int64, %d)", n)) }},
	{"empty rows", "out of memory", []int{1000, 1 << 44}, func(n int) string {
		return fmt.Sprintf("func F() [][]int { a := make([][]int, %d); for i := range a { a[i] = make([]int, 0) }; return a }", n)
	}},
}

func TestKernelsRunWithinEachLimitAndAreRefusedPastIt(t *testing.T) {
	boundtest.Capped(t, func(t *testing.T) {
		for _, l := range append(nestingLimits(), sourceLimits...) {
			t.Run(l.name, func(t *testing.T) {
				for i, n := range l.sizes {
					kernel, err := stencil.Compile("k.go", []byte("package k\n"+l.source(n)), "F")
					if err == nil {
						_, err = kernel.CallLocal()
					}
					if refusal, ok := errors.AsType[*stencil.Error](err); i == 0 && err != nil {
						t.Errorf("at %d: %.300v", n, err)
					} else if i > 0 && (!ok || !strings.Contains(refusal.Reason, l.refusal)) {
						t.Errorf("at %d: got %.300v, want a refusal with %q", n, err, l.refusal)
					}
				}
			})
		}
	})
}
