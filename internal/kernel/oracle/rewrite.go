package oracle

import (
	"bytes"
	"cmp"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// All kernels share one package, which compiles many times faster than a
// package each. Generated names hold mark, a letter that kernels do not use.
const (
	mark       = "ǁ"
	driverName = "driver" + mark
)

var jobSuffix = regexp.MustCompile(mark + `\d+`)

func qualified(name string, job int) string { return fmt.Sprint(name, mark, job) }

// A source is a parsed file, and the edits to make to its text. Edits keep
// line numbers, so that the compiler's messages apply to the original.
type source struct {
	text  []byte
	file  *ast.File
	edits []edit
}

type edit struct {
	from, to int
	text     string
}

func parse(name string, text []byte) (*source, error) {
	file, err := parser.ParseFile(token.NewFileSet(), name, text, parser.SkipObjectResolution)
	return &source{text: text, file: file}, err
}

func (s *source) offset(p token.Pos) int { return int(p - s.file.FileStart) }

func (s *source) textOf(n ast.Node) string {
	return string(s.text[s.offset(n.Pos()):s.offset(n.End())])
}

func (s *source) insert(at token.Pos, text string) { s.replace(at, at, text) }

func (s *source) replace(from, to token.Pos, text string) {
	s.edits = append(s.edits, edit{s.offset(from), s.offset(to), text})
}

// lineBreaks returns the line breaks between two positions.
func (s *source) lineBreaks(from, to token.Pos) string {
	return strings.Repeat("\n", bytes.Count(s.text[s.offset(from):s.offset(to)], []byte("\n")))
}

func (s *source) edited() ([]byte, error) {
	slices.SortStableFunc(s.edits, func(a, b edit) int { return cmp.Or(a.from-b.from, a.to-b.to) })
	var out []byte
	done := 0
	for _, e := range s.edits {
		if e.from < done {
			return nil, fmt.Errorf("the exact sum at offset %d lies inside another's term", e.from)
		}
		out = append(append(out, s.text[done:e.from]...), e.text...)
		done = e.to
	}
	return append(out, s.text[done:]...), nil
}

func fileName(job int) string { return fmt.Sprintf("job%d.go", job) }

// rewrite returns a job's source as a file of the shared package main.
func rewrite(job Job, number int) ([]byte, error) {
	s, err := parse(fileName(number), job.Source)
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(s.file.Decls, func(d ast.Decl) bool {
		f, ok := d.(*ast.FuncDecl)
		return ok && f.Recv == nil && f.Name.Name == job.Function
	}) {
		return nil, fmt.Errorf("the source has no function %q", job.Function)
	}
	// What precedes the package clause may be a build constraint or a byte-order mark.
	clause := s.lineBreaks(s.file.FileStart, s.file.Name.End()) + "package main"
	if len(job.ExactSums) > 0 {
		clause += fmt.Sprintf("; import %s %q", driverName, driverPath)
	}
	s.replace(s.file.FileStart, s.file.Name.End(), clause)
	if err := s.makeSumsExact(job.ExactSums); err != nil {
		return nil, err
	}
	text, err := s.edited()
	if err != nil {
		return nil, err
	}
	if s, err = parse(fileName(number), text); err != nil {
		return nil, err
	}
	s.qualifyNames(number)
	return s.edited()
}

// qualifyNames appends the job's number to every identifier that is spelled
// like a top-level one. Locals and fields so spelled change too, harmlessly.
func (s *source) qualifyNames(job int) {
	topLevel, imported := map[string]bool{}, map[string]bool{}
	ast.Inspect(s.file, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.FuncDecl:
			if n.Recv == nil {
				topLevel[n.Name.Name] = true
			}
		case *ast.TypeSpec:
			topLevel[n.Name.Name] = true
		case *ast.ValueSpec:
			for _, name := range n.Names {
				topLevel[name.Name] = true
			}
		case *ast.ImportSpec:
			if n.Name != nil {
				imported[n.Name.Name] = true
			} else {
				imported[strings.Trim(n.Path.Value[strings.LastIndex(n.Path.Value, "/")+1:], "\"`")] = true
			}
		case *ast.File, *ast.GenDecl:
			return true
		}
		return false
	})
	delete(topLevel, "_")
	delete(topLevel, "init")
	driverMethods := map[*ast.Ident]bool{}
	ast.Inspect(s.file, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.SelectorExpr:
			if x, ok := n.X.(*ast.Ident); ok && imported[x.Name] && n.Sel.IsExported() {
				return false
			}
			// Only the driver's methods are selected from a marked name, or from a call on one.
			root, _, _ := strings.Cut(s.textOf(n.X), ".")
			driverMethods[n.Sel] = strings.HasSuffix(root, mark)
		case *ast.Ident:
			if topLevel[n.Name] && n != s.file.Name && !driverMethods[n] {
				s.replace(n.Pos(), n.End(), qualified(n.Name, job))
			}
		}
		return true
	})
}

func (s *source) makeSumsExact(sums []ExactSum) error {
	statements := map[int]ast.Stmt{}
	inTuple := map[ast.Stmt]bool{}
	labelled := map[ast.Stmt]ast.Stmt{}
	for n := range ast.Preorder(s.file) {
		if l, ok := n.(*ast.LabeledStmt); ok {
			labelled[l.Stmt] = l
		}
		if n, ok := n.(ast.Stmt); ok {
			statements[s.offset(n.Pos())] = n
		}
		if tuple, ok := n.(*ast.AssignStmt); ok && len(tuple.Rhs) > 1 {
			for i, variable := range tuple.Lhs {
				part := &ast.AssignStmt{Lhs: tuple.Lhs[i:][:1], Tok: tuple.Tok, Rhs: tuple.Rhs[i:][:1]}
				statements[s.offset(variable.Pos())], inTuple[part] = part, true
			}
		}
	}
	loops, loopsOf := map[int]bool{}, map[int][]int{}
	for _, sum := range sums {
		switch statements[sum.Loop].(type) {
		case *ast.ForStmt, *ast.RangeStmt:
			loops[sum.Loop] = true
		default:
			if len(sum.Updates) > 0 {
				return fmt.Errorf("no for statement starts at offset %d", sum.Loop)
			}
		}
		for _, at := range sum.Updates {
			loopsOf[at] = append(loopsOf[at], sum.Loop)
		}
	}
	for _, at := range slices.Sorted(maps.Keys(loops)) {
		s.bracket(cmp.Or(labelled[statements[at]], statements[at]), loopName(at))
	}
	for at, loops := range loopsOf {
		variable, terms := s.terms(statements[at])
		if terms == "" {
			return fmt.Errorf("no statement that adds to a variable starts at offset %d", at)
		}
		args := "&" + s.textOf(variable)
		for _, loop := range slices.Sorted(slices.Values(loops)) { // an outer loop's sum spans an inner one's
			args += ", &" + loopName(loop)
		}
		var update ast.Node = statements[at]
		if inTuple[statements[at]] {
			s.replace(variable.Pos(), variable.End(), "_")
			update = statements[at].(*ast.AssignStmt).Rhs[0]
		}
		breaks := s.lineBreaks(update.Pos(), update.End())
		breaks = breaks[min(len(breaks), strings.Count(args+terms, "\n")):]
		s.replace(update.Pos(), update.End(), fmt.Sprintf("%s.At(%s%s)%s", driverName, breaks, args, terms))
	}
	for _, at := range slices.Sorted(maps.Keys(loops)) {
		s.insert(s.file.FileEnd, fmt.Sprintf("\nvar %s %s.Loop\n", loopName(at), driverName))
	}
	return nil
}

func loopName(offset int) string { return fmt.Sprint("loop", offset, mark) }

// bracket tells the named driver.Loop of the loop's start and of every way out.
func (s *source) bracket(loop ast.Stmt, name string) {
	s.insert(loop.Pos(), name+".Begin(); ")
	s.insert(loop.End(), "; "+name+".End()")
	inside := map[string]bool{}
	ast.Inspect(loop, func(n ast.Node) bool {
		if l, ok := n.(*ast.LabeledStmt); ok {
			inside[l.Label.Name] = true
		}
		return true
	})
	ast.Inspect(loop, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.FuncLit:
			return false
		case *ast.ReturnStmt:
			s.insert(n.Pos(), name+".End(); ")
		case *ast.BranchStmt:
			if n.Label != nil && !inside[n.Label.Name] {
				s.insert(n.Pos(), name+".End(); ")
			}
		}
		return true
	})
}

var methods = map[token.Token]string{
	token.ADD: "Add", token.ADD_ASSIGN: "Add", token.INC: "Add",
	token.SUB: "Sub", token.SUB_ASSIGN: "Sub", token.DEC: "Sub",
}

func method(op token.Token, term string) string { return "." + methods[op] + "(" + term + ")" }

// terms returns the variable that a statement adds to, and the driver.Update
// calls that add its terms, which are "" if it is no such statement.
func (s *source) terms(statement ast.Stmt) (variable ast.Expr, calls string) {
	switch n := statement.(type) {
	case *ast.IncDecStmt:
		return n.X, method(n.Tok, "1")
	case *ast.AssignStmt:
		switch {
		case len(n.Lhs) != 1 || len(n.Rhs) != 1:
		case n.Tok == token.ASSIGN:
			calls, _ = s.termsAround(types.ExprString(ast.Unparen(n.Lhs[0])), n.Rhs[0])
		case methods[n.Tok] != "":
			calls = method(n.Tok, s.textOf(n.Rhs[0]))
		}
		return n.Lhs[0], calls
	}
	return nil, ""
}

// termsAround follows additions down to the variable; each operand beside that path is a term.
func (s *source) termsAround(variable string, e ast.Expr) (calls string, found bool) {
	e = ast.Unparen(e)
	b, ok := e.(*ast.BinaryExpr)
	if !ok || methods[b.Op] == "" {
		return "", types.ExprString(e) == variable
	}
	if calls, found = s.termsAround(variable, b.X); found {
		return calls + method(b.Op, s.textOf(b.Y)), true
	}
	if calls, found = s.termsAround(variable, b.Y); found && b.Op == token.ADD {
		return calls + method(b.Op, s.textOf(b.X)), true
	}
	return "", false
}
