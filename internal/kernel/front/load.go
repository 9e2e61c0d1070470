package front

import (
	"bytes"
	_ "embed"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/scanner"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/yonder-hpc/yonder/internal/kernel/ir"
)

//go:embed math.go.txt
var mathSource string

// Load returns the program that starts at the named function. Its error is an *Error.
func Load(filename string, source []byte, function string) (program *Program, err error) {
	l := &lowerer{
		program: &Program{files: token.NewFileSet()},
		info: &types.Info{
			Types:      map[ast.Expr]types.TypeAndValue{},
			Defs:       map[*ast.Ident]types.Object{},
			Uses:       map[*ast.Ident]types.Object{},
			Instances:  map[*ast.Ident]types.Instance{},
			Selections: map[*ast.SelectorExpr]*types.Selection{},
		},
		types:     map[types.Type]*Type{},
		decls:     map[types.Object]*ast.FuncDecl{},
		callables: map[types.Object]callable{},
		madeIn:    map[ast.Stmt]*Expr{},
		growing:   map[types.Object]bool{},
		globals:   map[types.Object]*Expr{},
		instances: map[string]*Func{},
		backings:  map[*ast.SliceExpr]backing{},
		variables: map[types.Object]*Expr{},
	}
	l.meter = &meter{program: l.program}
	defer func() {
		if failure := recover(); failure != nil {
			refusal, ok := failure.(*Error)
			if !ok {
				panic(failure)
			}
			program, err = nil, refusal
		}
	}()
	if len(source) > MaxSource {
		return nil, &Error{token.Position{Filename: filename}, fmt.Sprintf("the source is longer than the limit of %d bytes", MaxSource)}
	}
	// Go would read such a file as one line, and blame its first comment or statement.
	if text := bytes.TrimSpace(source); bytes.Contains(text, []byte("\r")) && !bytes.Contains(text, []byte("\n")) {
		return nil, &Error{token.Position{Filename: filename}, "the lines end in CR alone; save the file with LF or CRLF line endings"}
	}
	l.math = l.check("math", describeMath())
	pkg := l.check(filename, source)
	entry, ok := pkg.Scope().Lookup(function).(*types.Func)
	if !ok {
		return nil, &Error{token.Position{Filename: filename}, fmt.Sprintf("no function is named %q; the file has %s", function, functionNames(pkg))}
	}
	l.lowerProgram(entry)
	l.attachMeter()
	analyse(l.program, l.meter)
	l.meter.stopped = true
	return l.program, nil
}

func describeMath() []byte {
	source := []byte(mathSource)
	for _, f := range ir.MathFuncs {
		source = fmt.Appendf(source, "func %s(%s float64) float64\n", f.Name, strings.Join([]string{"x", "y", "z"}[:f.Arity], ", "))
	}
	return source
}

// check parses and type-checks a file, and notes its functions.
func (l *lowerer) check(filename string, source []byte) *types.Package {
	file, err := parser.ParseFile(l.program.files, filename, source, parser.SkipObjectResolution)
	if list, ok := errors.AsType[scanner.ErrorList](err); ok {
		panic(&Error{list[0].Pos, list[0].Msg})
	}
	ast.PreorderStack(file, nil, func(n ast.Node, stack []ast.Node) bool {
		if len(stack) > maxNesting {
			l.refuse(n.Pos(), "the code is nested deeper than the limit of %d levels", maxNesting)
		}
		return true
	})
	for _, spec := range file.Imports {
		if strings.Trim(spec.Path.Value, "\"`") != "math" {
			l.refuse(spec.Pos(), "a kernel's file can import only \"math\", not %s", spec.Path.Value)
		}
	}
	l.checkExtents(file)
	var first *types.Error
	count := 0
	config := types.Config{Importer: l, Sizes: types.SizesFor("gc", "amd64"), Error: func(err error) {
		if typeErr, ok := errors.AsType[types.Error](err); ok && (first == nil || typeErr.Pos < first.Pos) && typeErr.Msg[0] != '\t' {
			first = &typeErr
		}
		if count++; count > maxTypeErrors && first != nil {
			l.refuse(first.Pos, "%s", first.Msg)
		}
	}}
	pkg, _ := config.Check(file.Name.Name, l.program.files, []*ast.File{file}, l.info) // every error goes to config.Error
	if first != nil {
		l.refuse(first.Pos, "%s", first.Msg)
	}
	for _, decl := range file.Decls {
		if f, ok := decl.(*ast.FuncDecl); ok {
			if f.Name.Name == "init" && f.Recv == nil {
				l.refuse(f.Pos(), "a kernel's file cannot have an init function; give variables their values where they are declared")
			}
			l.decls[l.info.Defs[f.Name]] = f
			l.findGrowing(f)
		}
	}
	return pkg
}

// Import gives the type checker the one package that kernels can import.
func (l *lowerer) Import(string) (*types.Package, error) { return l.math, nil }

func functionNames(pkg *types.Package) string {
	names := slices.DeleteFunc(pkg.Scope().Names(), func(name string) bool {
		_, ok := pkg.Scope().Lookup(name).(*types.Func)
		return !ok
	})
	if len(names) == 0 {
		return "none"
	}
	return strings.Join(names, ", ")
}
