package front

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/yonder-hpc/yonder/internal/kernel/ir"
)

// The evaluator knows one way to give an array its rows: a[i] = make(...).
// This file turns three others into it.

// madeVariable returns the variable and the call of "name := make(T, n)".
func (l *lowerer) madeVariable(s ast.Stmt) (types.Object, *ast.CallExpr) {
	define, ok := s.(*ast.AssignStmt)
	if !ok || define.Tok != token.DEFINE || len(define.Lhs) != 1 {
		return nil, nil
	}
	call, ok := define.Rhs[0].(*ast.CallExpr)
	if !ok || l.callee(call) != types.Universe.Lookup("make") || len(call.Args) != 2 {
		return nil, nil
	}
	return l.info.Defs[define.Lhs[0].(*ast.Ident)], call
}

// rowStore returns the sides of "a[i] = value".
func rowStore(s ast.Stmt) (*ast.IndexExpr, ast.Expr) {
	if store, ok := s.(*ast.AssignStmt); ok && store.Tok == token.ASSIGN && len(store.Lhs) == 1 {
		if dst, ok := store.Lhs[0].(*ast.IndexExpr); ok {
			return dst, store.Rhs[0]
		}
	}
	return nil, nil
}

func (l *lowerer) names(e ast.Node, object types.Object) bool {
	const cost = 4 // every search of the syntax comes through here
	if object != nil {
		l.meter.charge(object.Pos(), cost)
	}
	name, ok := e.(*ast.Ident)
	return ok && l.info.Uses[name] == object
}

func (l *lowerer) countUses(list []ast.Stmt, object types.Object) (uses int) {
	for _, s := range list {
		for n := range ast.Preorder(s) {
			if l.names(n, object) {
				uses++
			}
		}
	}
	return uses
}

// filledRow lowers "row := make(...); ...; a[i] = row" at the start of a list as
// "a[i] = make(...); row := a[i]; ...", and returns how many statements that took.
func (l *lowerer) filledRow(list []ast.Stmt) (out []*Stmt, taken int) {
	row, call := l.madeVariable(list[0])
	if row == nil || l.madeIn[list[0]] != nil {
		return nil, 0
	}
	last := slices.IndexFunc(list, func(s ast.Stmt) bool { _, value := rowStore(s); return l.names(value, row) })
	if last < 0 {
		return nil, 0
	}
	dst, _ := rowStore(list[last])
	array, i := asIdent(dst.X), asIdent(dst.Index)
	if array == nil || i == nil || l.info.Uses[array].Pos() > row.Pos() || l.info.Uses[i].Pos() > row.Pos() ||
		l.countUses(list[:last], l.info.Uses[array]) > 0 || !l.leavesAlone(list[1:last], row, l.info.Uses[i]) {
		return nil, 0
	}
	out = []*Stmt{assign(l.destination(dst), l.expr(call)), assign(l.declare(row), l.expr(dst))}
	return append(out, l.statements(list[1:last])...), last + 1
}

func asIdent(e ast.Expr) *ast.Ident {
	name, _ := e.(*ast.Ident)
	return name
}

// leavesAlone reports whether some statements surely reach their end, and assign
// none of the variables.
func (l *lowerer) leavesAlone(list []ast.Stmt, variables ...types.Object) bool {
	alone := true
	assigns := func(places ...ast.Expr) {
		for _, v := range variables {
			alone = alone && !slices.ContainsFunc(places, func(e ast.Expr) bool { return l.names(ast.Unparen(e), v) })
		}
	}
	ast.PreorderStack(&ast.BlockStmt{List: list}, nil, func(n ast.Node, stack []ast.Node) bool {
		switch n := n.(type) {
		case *ast.AssignStmt:
			assigns(n.Lhs...)
		case *ast.IncDecStmt:
			assigns(n.X)
		case *ast.RangeStmt:
			assigns(n.Key, n.Value)
		case *ast.UnaryExpr:
			alone = alone && n.Op != token.AND
		case *ast.CallExpr:
			_, closure := l.callee(n).(*types.Var)
			f, declared := l.callee(n).(*types.Func)
			alone = alone && !closure && (!declared || !takesReferences(f.Signature()))
		case *ast.BranchStmt:
			alone = alone && n.Label == nil && slices.ContainsFunc(stack, isLoop)
		case *ast.ReturnStmt:
			alone = false
		}
		return alone
	})
	return alone
}

func isLoop(n ast.Node) bool {
	switch n.(type) {
	case *ast.ForStmt, *ast.RangeStmt:
		return true
	}
	return false
}

// A backing is a slice that is made only to be cut into the rows of one array.
// Each row is made by itself instead, and only the slice's length is kept.
type backing struct {
	length *Expr
	width  ast.Expr
}

// backingSlice lowers "cells := make(...)" at the start of a list if its one use
// is "for i := ... { a[i] = cells[i*m : (i+1)*m] }" later in the list.
func (l *lowerer) backingSlice(list []ast.Stmt) *Stmt {
	cells, call := l.madeVariable(list[0])
	if cells == nil || l.countUses(list, cells) != 1 {
		return nil
	}
	for _, s := range list {
		i, body := l.simpleLoop(s)
		if len(body) != 1 {
			continue
		}
		dst, value := rowStore(body[0])
		cut, ok := value.(*ast.SliceExpr)
		if !ok || !l.names(cut.X, cells) || !l.names(dst.Index, i) {
			continue
		}
		if width := l.rowWidth(cut, i); width != nil {
			length := l.named("length of "+cells.Name(), intType, call.Pos())
			l.backings[cut] = backing{length, width}
			return assign(length, l.expr(call.Args[1]))
		}
	}
	return nil
}

// simpleLoop returns the variable and body of a loop whose variable only rises.
func (l *lowerer) simpleLoop(s ast.Stmt) (types.Object, []ast.Stmt) {
	switch s := s.(type) {
	case *ast.RangeStmt:
		return l.info.Defs[asIdent(s.Key)], s.Body.List
	case *ast.ForStmt:
		if post, ok := s.Post.(*ast.IncDecStmt); ok {
			return l.info.Uses[asIdent(post.X)], s.Body.List
		}
	}
	return nil, nil
}

// rowWidth returns m if the bounds are i*m and (i+1)*m, however they are written.
func (l *lowerer) rowWidth(cut *ast.SliceExpr, i types.Object) ast.Expr {
	low, ok := cut.Low.(*ast.BinaryExpr)
	if !ok || i == nil || low.Op != token.MUL || cut.High == nil {
		return nil
	}
	width := low.Y
	if l.names(width, i) {
		width = low.X
	} else if !l.names(low.X, i) {
		return nil
	}
	m, start := types.ExprString(width), types.ExprString(low)
	ends := []string{"(" + i.Name() + " + 1) * " + m, m + " * (" + i.Name() + " + 1)", start + " + " + m}
	if !slices.Contains(ends, types.ExprString(cut.High)) || cut.Slice3 && !slices.Contains(ends, types.ExprString(cut.Max)) ||
		l.countUses([]ast.Stmt{&ast.ExprStmt{X: width}}, i) > 0 || l.expr(width).some(func(e *Expr) bool { return e.Kind == Call }) {
		return nil
	}
	return width
}

// cutRow lowers "a[i] = cells[i*m : (i+1)*m]" if cells is a backing.
func (l *lowerer) cutRow(s ast.Stmt) []*Stmt {
	dst, value := rowStore(s)
	cut, _ := value.(*ast.SliceExpr)
	b, ok := l.backings[cut]
	if !ok {
		return nil
	}
	pos, t := cut.Lbrack, l.typeOf(l.info.TypeOf(cut), cut.Pos())
	tooLong := arith(ir.Lt, boolType, pos, b.length, l.expr(cut.High))
	return []*Stmt{
		assign(l.destination(dst), l.makeSlice(t, l.expr(b.width), pos)),
		branch(tooLong, &Stmt{Kind: Panic, Pos: pos, Text: "slice bounds out of range"}),
	}
}

// rowFromHelper lowers "a[i] = f(...)" if f makes a slice and returns it. No
// argument can lead to a, so f cannot tell that the slice is in place early.
func (l *lowerer) rowFromHelper(dst, value ast.Expr) ([]*Stmt, bool) {
	call, ok := value.(*ast.CallExpr)
	if _, indexed := dst.(*ast.IndexExpr); !ok || !indexed {
		return nil, false
	}
	c := l.resolve(call.Fun)
	f, ok := c.object.(*types.Func)
	if !ok || l.decls[f] == nil || l.makerStatement(l.decls[f].Body) == nil || slices.Contains(l.expanding, f) {
		return nil, false
	}
	dims := l.typeOf(l.info.TypeOf(value), value.Pos()).Dims
	for _, v := range parametersOf(f.Signature()) {
		if depthOf(v.Type()) > dims {
			return nil, false
		}
	}
	row := l.destination(dst)
	if row.Kind != Index || row.Args[0].Type.Kind != Slice {
		return []*Stmt{assign(row, l.expr(value))}, true
	}
	return []*Stmt{{Kind: Assign, Pos: dst.Pos(), Dst: []*Expr{nil}, Src: []*Expr{l.callOf(l.expand(call, c, row), nil, call)}}}, true
}

// depthOf returns how many slices lie around a number, and too many for any other type.
func depthOf(t types.Type) int {
	switch u := t.Underlying().(type) {
	case *types.Basic:
		return 0
	case *types.Slice:
		if _, ok := types.Unalias(u.Elem()).(*types.Named); !ok {
			return 1 + depthOf(u.Elem())
		}
	}
	return maxSlots
}

// makerStatement returns "g := make(...)" if a function surely runs that, never
// assigns g again, and ends by returning g.
func (l *lowerer) makerStatement(body *ast.BlockStmt) ast.Stmt {
	if body == nil || len(body.List) < 2 {
		return nil
	}
	rest := body.List[:len(body.List)-1]
	last, ok := body.List[len(rest)].(*ast.ReturnStmt)
	for i := 0; ok && len(last.Results) == 1 && i < len(rest); i++ {
		if made, _ := l.madeVariable(rest[i]); made != nil && l.names(last.Results[0], made) && l.leavesAlone(rest, made) {
			return rest[i]
		}
	}
	return nil
}
