package front

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"slices"

	"github.com/yonder-hpc/yonder/internal/kernel/ir"
)

// A jumpTarget is a loop or switch that break and continue can name.
type jumpTarget struct {
	label string
	stmt  *Stmt
}

// scoped returns the block of what lower gives, with the slots it took.
func (l *lowerer) scoped(pos token.Pos, lower func(block *Stmt) []*Stmt) *Stmt {
	block := &Stmt{Kind: Block, Pos: pos, Lo: l.frame.Slots}
	block.List = lower(block)
	block.Hi = l.frame.Slots
	return block
}

func (l *lowerer) block(pos token.Pos, list []ast.Stmt) *Stmt {
	return l.scoped(pos, func(*Stmt) []*Stmt { return l.statements(list) })
}

func (l *lowerer) statements(list []ast.Stmt) []*Stmt {
	var out []*Stmt
	for len(list) > 0 {
		l.countLowered(list[0].Pos())
		lowered, taken := l.filledRow(list)
		if taken == 0 {
			if length := l.backingSlice(list); length != nil {
				lowered = []*Stmt{length}
			} else if lowered = l.cutRow(list[0]); lowered == nil {
				lowered = l.stmt(list[0], "")
			}
		}
		out, list = append(out, lowered...), list[max(taken, 1):]
	}
	return out
}

func (l *lowerer) stmt(s ast.Stmt, label string) []*Stmt {
	switch s := s.(type) {
	case nil, *ast.EmptyStmt:
		return nil
	case *ast.BlockStmt:
		return []*Stmt{l.block(s.Pos(), s.List)}
	case *ast.LabeledStmt:
		return l.stmt(s.Stmt, s.Label.Name)
	case *ast.DeclStmt:
		return l.declaration(s.Decl.(*ast.GenDecl))
	case *ast.AssignStmt:
		return l.assignStmt(s)
	case *ast.IncDecStmt:
		dst := l.destination(s.X)
		one := integer(dst.Type, 1, s.Pos())
		if dst.Type.Elem.IsFloat() {
			one.Bits = dst.Type.Elem.FromFloat(1)
		}
		out := assign(dst, one)
		out.Op = binaryOps[map[token.Token]token.Token{token.INC: token.ADD, token.DEC: token.SUB}[s.Tok]]
		return []*Stmt{l.tally(out)}
	case *ast.ExprStmt:
		return []*Stmt{l.exprStmt(s)}
	case *ast.ReturnStmt:
		return l.returnStmt(s)
	case *ast.BranchStmt:
		return []*Stmt{l.jump(s)}
	case *ast.IfStmt:
		return []*Stmt{l.ifStmt(s)}
	case *ast.SwitchStmt:
		return []*Stmt{l.switchStmt(s, label)}
	case *ast.ForStmt:
		return []*Stmt{l.forStmt(s, label)}
	case *ast.RangeStmt:
		return []*Stmt{l.rangeStmt(s, label)}
	}
	l.refuse(s.Pos(), "kernels cannot use go, defer, select, sends or type switches")
	return nil
}

func (l *lowerer) declaration(decl *ast.GenDecl) []*Stmt {
	if decl.Tok != token.VAR {
		return nil
	}
	var out []*Stmt
	for _, spec := range decl.Specs {
		spec := spec.(*ast.ValueSpec)
		if defined, ok := l.defineOnce(spec.Names, spec.Values); ok {
			out = append(out, defined...)
			continue
		}
		if len(spec.Names) == 1 && spec.Values != nil {
			if special, ok := l.specialAssignment(spec.Names[0], spec.Values[0]); ok {
				out = append(out, special...)
				continue
			}
		}
		var dst []*Expr
		for _, name := range spec.Names {
			dst = append(dst, l.declare(l.info.Defs[name]))
			if spec.Values == nil {
				out = append(out, l.zero(dst[len(dst)-1]))
			}
		}
		if spec.Values != nil {
			out = append(out, l.assignment(spec.Pos(), dst, spec.Values))
		}
	}
	return out
}

// destination lowers the left of an assignment, declaring it if it is new.
func (l *lowerer) destination(e ast.Expr) *Expr {
	if name, ok := ast.Unparen(e).(*ast.Ident); ok {
		if name.Name == "_" {
			return nil
		}
		if fresh := l.info.Defs[name]; fresh != nil {
			return l.declare(fresh)
		}
	}
	l.notPointer(e)
	dst := l.expr(e)
	root := dst
	for root.Kind == Index || root.Kind == Field {
		root = root.Args[0]
	}
	if root.Kind == Global {
		l.refuse(e.Pos(), "kernels cannot change the package variable %s; make it a parameter", root.Name)
	}
	return dst
}

func (l *lowerer) assignStmt(s *ast.AssignStmt) []*Stmt {
	if row := l.madeIn[s]; row != nil {
		return []*Stmt{assign(row, l.expr(s.Rhs[0])), assign(l.destination(s.Lhs[0]), row)}
	}
	var names []*ast.Ident
	for _, e := range s.Lhs {
		names = append(names, asIdent(e))
	}
	if defined, ok := l.defineOnce(names, s.Rhs); ok {
		return defined
	}
	if len(s.Lhs) == 1 && (s.Tok == token.ASSIGN || s.Tok == token.DEFINE) {
		if special, ok := l.specialAssignment(s.Lhs[0], s.Rhs[0]); ok {
			return special
		}
	}
	var dst []*Expr
	for _, e := range s.Lhs {
		dst = append(dst, l.destination(e))
	}
	out := l.assignment(s.Pos(), dst, s.Rhs)
	if s.Tok != token.ASSIGN && s.Tok != token.DEFINE {
		out.Op = binaryOps[s.Tok-token.ADD_ASSIGN+token.ADD]
	}
	return []*Stmt{l.tally(out)}
}

// specialAssignment lowers the assignments whose value cannot stand by itself.
func (l *lowerer) specialAssignment(dst, value ast.Expr) ([]*Stmt, bool) {
	if call := l.builtinCall(value, "append"); call != nil {
		return l.appendStmt(dst, call), true
	}
	name := asIdent(dst)
	if name == nil {
		return l.rowFromHelper(dst, value)
	}
	if l.growing[l.info.ObjectOf(name)] {
		return []*Stmt{l.zero(l.destination(name))}, true
	}
	return nil, false
}

// tally turns "counts[k] += n", on a short fixed array of integers, into an update
// of each element under a condition, since those can be reductions.
func (l *lowerer) tally(s *Stmt) *Stmt {
	const most = 16
	dst := s.Dst[0]
	if s.Op != ir.Add && s.Op != ir.Sub || dst.Kind != Index || !dst.Type.Elem.IsInt() || dst.Args[0].Kind != Local ||
		dst.Args[0].Type.Kind != Fixed || dst.Args[0].Type.Len > most {
		return s
	}
	return l.scoped(s.Pos, func(*Stmt) []*Stmt {
		var b binding
		counts, k, n := dst.Args[0], b.set(l.temporary(dst.Args[1].Type, s.Pos), dst.Args[1]), b.set(l.temporary(dst.Type, s.Pos), s.Src[0])
		chain := &Stmt{Kind: Panic, Pos: dst.Pos, Text: "index out of range"}
		for i := range counts.Type.Len {
			update := assign(index(counts, integer(intType, i, s.Pos), s.Pos), n)
			update.Op = s.Op
			chain = branch(arith(ir.Eq, boolType, s.Pos, k, integer(k.Type, i, s.Pos)), update, chain)
		}
		return append(b.statements(s.Pos), chain)
	})
}

func (l *lowerer) assignment(pos token.Pos, dst []*Expr, src []ast.Expr) *Stmt {
	s := &Stmt{Kind: Assign, Pos: pos, Dst: dst}
	if len(src) < len(dst) {
		call := l.expr(src[0])
		s.Before = []*Expr{call}
		for _, result := range call.Type.Fields {
			s.Src = append(s.Src, &Expr{Kind: Local, Type: result.Type, Pos: call.Pos, Slot: call.Slot + result.Slot})
		}
	} else {
		for i, e := range src {
			if dst[i] == nil {
				s.Src = append(s.Src, l.expr(e))
			} else {
				s.Src = append(s.Src, l.valueFor(dst[i].Type, e))
			}
		}
	}
	if s.Lo = l.frame.Slots; len(dst) > 1 && slices.ContainsFunc(dst, isCell) {
		for _, e := range s.Src {
			l.temporary(e.Type, pos)
		}
	}
	s.Hi = l.frame.Slots
	return s
}

// isCell reports whether e names numbers inside a slice.
func isCell(e *Expr) bool {
	if e == nil || e.Type.HasSlices() {
		return false
	}
	for ; e.Kind == Index || e.Kind == Field; e = e.Args[0] {
		if e.Args[0].Type.Kind == Slice {
			return true
		}
	}
	return false
}

func (l *lowerer) exprStmt(s *ast.ExprStmt) *Stmt {
	if call, ok := ast.Unparen(s.X).(*ast.CallExpr); ok {
		if builtin, ok := l.callee(call).(*types.Builtin); ok {
			switch builtin.Name() {
			case "copy":
				return l.copyStmt(call)
			case "clear":
				return l.clearStmt(call)
			case "panic":
				text := types.ExprString(call.Args[0])
				if value := l.info.Types[call.Args[0]].Value; value != nil && value.Kind() == constant.String {
					text = constant.StringVal(value)
				}
				return &Stmt{Kind: Panic, Pos: s.Pos(), Text: text}
			}
		}
	}
	return l.assignment(s.Pos(), []*Expr{nil}, []ast.Expr{s.X})
}

func (l *lowerer) returnStmt(s *ast.ReturnStmt) []*Stmt {
	leave := &Stmt{Kind: Return, Pos: s.Pos()}
	if len(s.Results) == 0 {
		return []*Stmt{leave}
	}
	var dst []*Expr
	for _, result := range l.current.Results {
		dst = append(dst, &Expr{Kind: Local, Type: result.Type, Pos: s.Pos(), Slot: result.Slot, Name: result.Name})
	}
	if len(dst) == 1 && isPointer(l.info.TypeOf(s.Results[0])) || len(dst) == 1 && l.info.Types[s.Results[0]].IsNil() && dst[0].Type.Kind != Slice {
		return []*Stmt{assign(dst[0], l.returnedPointer(s.Results[0])), leave}
	}
	return []*Stmt{l.assignment(s.Pos(), dst, s.Results), leave}
}

func (l *lowerer) jump(s *ast.BranchStmt) *Stmt {
	for _, target := range slices.Backward(l.targets) {
		if s.Label != nil && s.Label.Name != target.label {
			continue
		}
		if s.Tok == token.BREAK {
			return &Stmt{Kind: Break, Pos: s.Pos(), Target: target.stmt}
		}
		if s.Tok == token.CONTINUE && target.stmt.Kind == For {
			return &Stmt{Kind: Continue, Pos: s.Pos(), Target: target.stmt}
		}
	}
	l.refuse(s.Pos(), "kernels cannot use %s", s.Tok)
	return nil
}

func branch(cond *Expr, arms ...*Stmt) *Stmt {
	return &Stmt{Kind: If, Pos: cond.Pos, Src: []*Expr{cond}, List: arms}
}

func (l *lowerer) ifStmt(s *ast.IfStmt) *Stmt {
	return l.scoped(s.Pos(), func(*Stmt) []*Stmt {
		list := l.stmt(s.Init, "")
		out := branch(l.expr(s.Cond), l.block(s.Body.Pos(), s.Body.List))
		if s.Else != nil {
			out.List = append(out.List, l.stmt(s.Else, "")...)
		}
		// Nested ifs let "if mask && x > m { m = x }" be seen as a reduction.
		for len(out.List) == 1 && out.Src[0].Kind == AndAlso {
			out = branch(out.Src[0].Args[0], branch(out.Src[0].Args[1], out.List[0]))
		}
		return append(list, out)
	})
}

// switchStmt lowers a switch to a chain of ifs in a block that break can leave.
func (l *lowerer) switchStmt(s *ast.SwitchStmt, label string) *Stmt {
	return l.scoped(s.Pos(), func(block *Stmt) []*Stmt {
		list := l.stmt(s.Init, "")
		var tag *Expr
		if s.Tag != nil {
			l.notPointer(s.Tag)
			value := l.expr(s.Tag)
			tag = l.temporary(value.Type, s.Tag.Pos())
			list = append(list, assign(tag, value))
		}
		l.targets = append(l.targets, jumpTarget{label, block})
		bodies := l.clauseBodies(s.Body.List)
		l.targets = l.targets[:len(l.targets)-1]

		var chain []*Stmt
		if i := slices.IndexFunc(s.Body.List, func(c ast.Stmt) bool { return c.(*ast.CaseClause).List == nil }); i >= 0 {
			chain = []*Stmt{bodies[i]}
		}
		for i, clause := range slices.Backward(s.Body.List) {
			var cond *Expr
			for _, e := range clause.(*ast.CaseClause).List {
				match := l.expr(e)
				if tag != nil {
					match = l.binary(token.EQL, tag, match, e.Pos())
				}
				if cond != nil {
					match = l.binary(token.LOR, cond, match, e.Pos())
				}
				cond = match
			}
			if cond != nil {
				chain = []*Stmt{branch(cond, append([]*Stmt{bodies[i]}, chain...)...)}
			}
		}
		return append(list, chain...)
	})
}

func (l *lowerer) clauseBodies(clauses []ast.Stmt) []*Stmt {
	bodies := make([]*Stmt, len(clauses))
	for i, clause := range slices.Backward(clauses) {
		body := clause.(*ast.CaseClause).Body
		if n := len(body); n > 0 {
			if last, ok := body[n-1].(*ast.BranchStmt); ok && last.Tok == token.FALLTHROUGH {
				bodies[i] = &Stmt{Kind: Block, Pos: clause.Pos(), List: []*Stmt{l.block(clause.Pos(), body[:n-1]), bodies[i+1]}}
				continue
			}
		}
		bodies[i] = l.block(clause.Pos(), body)
	}
	return bodies
}
