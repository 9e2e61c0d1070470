package front

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
)

// Whether append shares memory with its argument depends on capacities, which
// Go does not define. Kernels have the two uses in which that cannot matter.

const appendRule = "kernels can use append only to copy, as in b := append([]T(nil), a...), " +
	"or as a = append(a, x) on a local slice that starts empty and is given to no other variable"

func (l *lowerer) builtinCall(e ast.Expr, name string) *ast.CallExpr {
	if call, ok := ast.Unparen(e).(*ast.CallExpr); ok && l.callee(call) == types.Universe.Lookup(name) {
		return call
	}
	return nil
}

// isEmpty reports whether e is a new slice of no elements.
func (l *lowerer) isEmpty(e ast.Expr) bool {
	switch e := ast.Unparen(e).(type) {
	case *ast.CompositeLit:
		return len(e.Elts) == 0
	case *ast.CallExpr:
		if l.builtinCall(e, "make") != nil {
			return len(e.Args) > 1 && l.isZero(e.Args[1])
		}
		return l.info.Types[e.Fun].IsType() && l.info.Types[e.Args[0]].IsNil()
	}
	return false
}

func (l *lowerer) isZero(e ast.Expr) bool {
	n := l.info.Types[e].Value
	return n != nil && n.String() == "0"
}

// empties reports whether e is v[:0].
func (l *lowerer) empties(e ast.Expr, v types.Object) bool {
	cut, ok := e.(*ast.SliceExpr)
	return ok && l.names(cut.X, v) && cut.Low == nil && l.isZero(cut.High) && !cut.Slice3
}

// cannotKeep reports whether a call has nowhere to leave a slice that it is given.
func (l *lowerer) cannotKeep(call *ast.CallExpr) bool {
	f, ok := l.callee(call).(*types.Func)
	return ok && !slices.ContainsFunc(parametersOf(f.Signature()), func(v *types.Var) bool { return depthOf(v.Type()) > 1 }) &&
		!slices.ContainsFunc(slices.Collect(f.Signature().Results().Variables()), func(v *types.Var) bool { return depthOf(v.Type()) > 0 })
}

// appendStmt lowers "dst = append(...)".
func (l *lowerer) appendStmt(dst ast.Expr, call *ast.CallExpr) []*Stmt {
	pos, t := call.Pos(), l.typeOf(l.info.TypeOf(call), call.Pos())
	if call.Ellipsis.IsValid() && l.isEmpty(call.Args[0]) {
		src, fill := l.row(call.Args[1])
		place := l.destination(dst)
		if place == nil || place.some(func(e *Expr) bool { return e.Kind == Call }) {
			l.refuse(pos, appendRule)
		}
		made, hold := l.held(place)
		return slices.Concat([]*Stmt{fill, assign(place, l.makeSlice(t, length(src), pos)), hold}, l.countTo(length(src), pos, "", func(k *Expr) []*Stmt {
			return []*Stmt{assign(index(made, k, pos), index(src, k, pos))}
		}))
	}
	v := l.info.Uses[asIdent(dst)]
	if call.Ellipsis.IsValid() || !l.names(call.Args[0], v) || !l.growing[v] {
		l.refuse(pos, appendRule)
	}
	grown := &Expr{Kind: Append, Type: t, Pos: pos, Args: []*Expr{l.expr(dst)}}
	for _, arg := range call.Args[1:] {
		grown.Args = append(grown.Args, l.valueFor(t.Of, arg))
	}
	return []*Stmt{assign(l.expr(dst), grown)}
}

// findGrowing notes the slices of a function that are appended to, and that no
// other variable can share.
func (l *lowerer) findGrowing(f *ast.FuncDecl) {
	appended, shared := map[types.Object]bool{}, map[types.Object]bool{}
	for _, v := range parametersOf(l.info.Defs[f.Name].(*types.Func).Signature()) {
		shared[v] = true
	}
	ast.PreorderStack(f, nil, func(n ast.Node, stack []ast.Node) bool {
		name, ok := n.(*ast.Ident)
		if !ok {
			return true
		}
		v, private := l.info.ObjectOf(name), false
		inLiteral := slices.ContainsFunc(stack, func(n ast.Node) bool { _, ok := n.(*ast.FuncLit); return ok })
		switch parent := stack[len(stack)-1].(type) {
		case *ast.Field, *ast.ReturnStmt:
			private = true
		case *ast.IndexExpr:
			unary, ok := stack[len(stack)-2].(*ast.UnaryExpr)
			private = !ok || unary.Op != token.AND
		case *ast.RangeStmt:
			private = parent.X == name && !l.appendsTo(parent.Body, v)
		case *ast.CallExpr:
			appends := l.builtinCall(parent, "append") != nil && parent.Args[0] == name
			appended[v], private = appended[v] || appends, appends || l.builtinCall(parent, "len") != nil || l.cannotKeep(parent)
		case *ast.SliceExpr:
			reset, ok := stack[len(stack)-2].(*ast.AssignStmt)
			private = ok && len(reset.Lhs) == 1 && l.names(reset.Lhs[0], v) && l.empties(parent, v)
		case *ast.ValueSpec:
			private = slices.Contains(parent.Names, name) && (parent.Values == nil || len(parent.Names) == 1 && l.isEmpty(parent.Values[0]))
		case *ast.AssignStmt:
			call := l.builtinCall(parent.Rhs[0], "append")
			private = len(parent.Lhs) == 1 && parent.Lhs[0] == name && (l.isEmpty(parent.Rhs[0]) || l.empties(parent.Rhs[0], v) || call != nil && l.names(call.Args[0], v))
		}
		shared[v] = shared[v] || !private || inLiteral
		return true
	})
	for v := range appended {
		l.growing[v] = appended[v] && !shared[v] && v.Parent() != v.Pkg().Scope()
	}
}

func (l *lowerer) appendsTo(body ast.Node, v types.Object) bool {
	for n := range ast.Preorder(body) {
		l.meter.charge(body.Pos(), 1)
		if call, ok := n.(*ast.CallExpr); ok && l.builtinCall(call, "append") != nil && l.names(call.Args[0], v) {
			return true
		}
	}
	return false
}
