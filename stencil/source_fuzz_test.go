package stencil_test

import (
	"errors"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/yonder-hpc/yonder/internal/testing/boundtest"
	"github.com/yonder-hpc/yonder/stencil"
)

// oddDeclarations and oddStatements are sound Go that a kernel's author would seldom write.
const oddDeclarations = `
type S struct { a int; v [2]float64; E }
type E struct { _ int; r []int }
type G[T any] struct{ x T }
type I interface{ M() }
type Fn func(int) int
func (S) M() {}
func (s *S) P() *S { return s }
func (G[T]) M() {}
func two() (int, int) { return 1, 2 }
func add(a, b int) int { return a + b }
func id[T any](x T) T { return x }
func first[A ~[]T, T any](a A) T { return a[0] }
func applyTo(f func(int) int) int { return f(1) }
func set(p *int) { _ = p }
func many(...int) {}
func fresh() *S { return &S{} }
var table, other = two()
var fn = func(n int) int { return n }
var ptr = &table
var _, lookup = map[int]int{}[0]
`

var oddStatements = strings.Split(`_, _ = two()
var _, _ = two()
_ = add(two())
_ = min(table, other)
_ = lookup
_ = *ptr
_ = fn(1)
_ = id(id[int])(1)
_ = id([]int{1})[0]
_ = first([][]int{{1}})
_ = id(G[int]{}).x
_ = applyTo(id)
_ = applyTo(fn)
_ = applyTo(nil)
_ = applyTo(Fn(id[int]))
_ = applyTo(func(int) int { panic(1) })
set(nil)
set(new(1))
many()
S.M(S{})
(*S).P(fresh())
fresh().P().M()
G[int]{}.M()
I(S{}).M()
_ = (*S)(nil)
_ = []*S{{}}
_ = S{E: E{r: nil}}.r == nil
_ = nil == []int{}
_ = [0]int{} == [0]int{}
_ = struct{}{} != struct{}{}
_ = [1]int([]int{1})
_ = len(&[2]int{})
_ = len("a"[0:])
_ = "a"[0]
_ = real(1i)
_ = 1.0 << table == 1
_, _ = any(1).(int)
_, _ = <-make(chan int)
_ = copy([]int{}, []int{})
copy([]byte{}, "a")
clear([]S{{}})
clear(map[int]int{})
_ = append([]int{})
_ = append([]int(nil), nil...)
_ = append([]byte(nil), "a"...)
{ var a []int; a = append(a); a = a[:]; _ = a }
{ var a []int; a = append(a, 1); a = a[:0]; (a) = nil }
{ var p *int; _ = p }
{ var p *int = nil; _ = p }
{ var f func() = nil; f() }
{ var f func(); f = func() { f() } }
{ _, p := 1, new(int); *p++ }
{ p := &[2]int{}; for range p {}; for _, p[0] = range p {}; _ = p[:] }
{ f := two; _, _ = f() }
{ f := S{}.M; f() }
{ type T []T; var t T; _ = t }
func() {}()
for range func(func() bool) {} {}
for range "a" {}
for _ = range 2 {}
for _, _ = range [0]int{} {}
for f := two; ; { f(); break }
for p := new(int); *p < 1; *p++ {}
switch f := two; { default: f() }
switch (S{}).v { case [2]float64{}: }
switch []int{} { case nil: }
switch { case true: fallthrough; ; default: }
L: for { M: switch { default: break M }; break L }
panic(nil)
recover()`, "\n")

// splice replaces an expression with another, or inserts a statement, as four bytes
// choose. Unlike a changed byte, that often leaves a file that type-checks.
func splice(source string, choice []byte) string {
	file, err := parser.ParseFile(token.NewFileSet(), "", source, parser.SkipObjectResolution)
	if err != nil {
		return source
	}
	var exprs, stmts []ast.Node
	for n := range ast.Preorder(file) {
		switch n := n.(type) {
		case ast.Expr:
			exprs = append(exprs, n)
		case *ast.BlockStmt:
			for _, s := range n.List {
				stmts = append(stmts, s)
			}
		}
	}
	if len(stmts) == 0 {
		return source
	}
	text := func(n ast.Node) string { return source[n.Pos()-1 : min(int(n.End()-1), len(source))] }
	replace := func(n ast.Node, with string) string {
		return source[:n.Pos()-1] + with + source[int(n.Pos()-1)+len(text(n)):]
	}
	to, from := int(choice[1])+int(choice[0]/4)<<8, int(choice[2])+int(choice[3])<<8
	e, s := exprs[to%len(exprs)], stmts[to%len(stmts)]
	switch choice[0] % 4 {
	case 0:
		return replace(e, text(exprs[from%len(exprs)]))
	case 1:
		forms := []string{"(@)", "_", "nil", "id(@)", "*&@", "*new(@)", "@[:]", "min(@)", "+@", "*@", "[]@", "G[@]"}
		return replace(e, strings.ReplaceAll(forms[from%len(forms)], "@", text(e)))
	case 2:
		return replace(s, text(stmts[from%len(stmts)])+"\n"+text(s))
	}
	return replace(s, oddStatements[from%len(oddStatements)]+"\n"+text(s))
}

var firstFunction = regexp.MustCompile(`func ([A-Z]\w*)\(`)

// Any source compiles, or is refused with a place and a reason.
func FuzzSource(f *testing.F) {
	for _, s := range samples(f) {
		f.Add(string(s.source), []byte{})
	}
	examples, _ := filepath.Glob("../examples/*/*.go") // the pattern is well formed
	for _, path := range examples {
		source, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		if !strings.Contains(string(source), "yonder-hpc") {
			f.Add(string(source), []byte{})
		}
	}
	for _, statement := range oddStatements {
		f.Add("package k\nfunc F() {\n"+statement+"\n}", []byte{})
	}
	f.Fuzz(func(t *testing.T, source string, splices []byte) {
		boundtest.Allocation(t, 512<<20)
		for choice := range slices.Chunk(splices[:min(len(splices)&^3, 12)], 4) {
			source = splice(source, choice)
		}
		function := "F"
		if found := firstFunction.FindStringSubmatch(source); found != nil {
			function = found[1]
		}
		defer func() {
			if failure := recover(); failure != nil {
				t.Log(source)
				panic(failure)
			}
		}()
		_, err := stencil.Compile("k.go", []byte(source+"\n"+oddDeclarations), function)
		if refusal, ok := errors.AsType[*stencil.Error](err); err != nil && (!ok || refusal.Reason == "") {
			t.Errorf("the error is the %T %[1]q", err)
		}
	})
}
