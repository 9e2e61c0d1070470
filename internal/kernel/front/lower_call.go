package front

import (
	"go/ast"
	"go/types"
)

func (l *lowerer) call(e *ast.CallExpr) *Expr {
	if l.info.Types[e.Fun].IsType() {
		return l.conversion(e)
	}
	c := l.resolve(e.Fun)
	f := c.literal
	var args []*Expr
	switch object := c.object.(type) {
	case *types.Builtin:
		return l.builtin(e, object.Name())
	case *types.Func:
		if object.Pkg() == l.math && l.decls[object].Body == nil {
			return l.intrinsic(e, object.Name())
		}
		if takesReferences(object.Signature()) {
			return l.callOf(l.expand(e, c, nil), nil, e)
		}
		f, args = l.function(object, l.info.Instances[c.name].TypeArgs, e.Pos()), l.receiver(e, object)
	}
	if f == nil {
		l.refuse(e.Pos(), "kernels can call only functions of their own file and of package math, by name")
	}
	for _, arg := range e.Args {
		args = append(args, l.valueFor(f.Params[len(args)].Type, arg))
	}
	return l.callOf(f, args, e)
}

// receiver returns the argument that a method call gives before the others, if any.
func (l *lowerer) receiver(e *ast.CallExpr, object *types.Func) []*Expr {
	if object.Signature().Recv() == nil {
		return nil
	}
	selector := ast.Unparen(e.Fun).(*ast.SelectorExpr)
	if selection := l.info.Selections[selector]; selection.Kind() == types.MethodVal {
		return []*Expr{fieldPath(l.expr(selector.X), selection.Index()[:len(selection.Index())-1])}
	}
	return nil
}

func (l *lowerer) callOf(f *Func, args []*Expr, e *ast.CallExpr) *Expr {
	results := &Type{Kind: Struct, Name: "the results of " + f.Name}
	for _, result := range f.Results {
		results.Fields = append(results.Fields, Variable{Type: result.Type, Slot: results.Slots})
		results.Slots += result.Type.Slots
	}
	if len(f.Results) == 1 {
		results = f.Results[0].Type
	}
	return &Expr{Kind: Call, Type: results, Pos: e.Pos(), Args: args, Func: f, Slot: l.temporary(results, e.Pos()).Slot}
}

// callee returns what a call names, or nil.
func (l *lowerer) callee(e *ast.CallExpr) types.Object { return l.info.Uses[calledName(e.Fun)] }

func calledName(fun ast.Expr) *ast.Ident {
	switch fun := ast.Unparen(fun).(type) {
	case *ast.Ident:
		return fun
	case *ast.SelectorExpr:
		return fun.Sel
	case *ast.IndexExpr:
		return calledName(fun.X)
	case *ast.IndexListExpr:
		return calledName(fun.X)
	}
	return nil
}
