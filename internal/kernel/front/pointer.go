package front

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
)

// Pointers and function values are not values here. Each such variable is set
// once, and stands for the place or function that it was given. An expression
// of pointer type is lowered as the place that it points to.

const pointerRule = "kernels can use a pointer only as a helper's parameter or result, or as a variable that is set once, as in p := &x"

func isPointer(t types.Type) bool {
	_, ok := t.Underlying().(*types.Pointer)
	return ok
}

func isFunction(t types.Type) bool {
	_, ok := t.Underlying().(*types.Signature)
	return ok
}

func isReference(t types.Type) bool { return isPointer(t) || isFunction(t) }

// notPointer refuses an expression that is used as a pointer in its own right.
func (l *lowerer) notPointer(e ast.Expr) {
	if t := l.info.TypeOf(e); t != nil && isPointer(t) {
		l.refuse(e.Pos(), pointerRule)
	}
}

// A binding collects what must be computed when variables are given their meaning.
type binding struct{ dst, src []*Expr }

func (b *binding) set(dst, src *Expr) *Expr {
	b.dst, b.src = append(b.dst, dst), append(b.src, src)
	return dst
}

func (b *binding) statements(pos token.Pos) []*Stmt {
	if b.dst == nil {
		return nil
	}
	return []*Stmt{{Kind: Assign, Pos: pos, Dst: b.dst, Src: b.src}}
}

// fixed returns a place in a form that stays the same when variables change.
func (l *lowerer) fixed(place *Expr, name string, b *binding) *Expr {
	hold := func(e *Expr, role string) *Expr {
		return b.set(l.named(name+role, e.Type, e.Pos), e)
	}
	switch place.Kind {
	case Local, Global:
		return place
	case Field:
		return part(l.fixed(place.Args[0], name, b), place.Slot, place.Type)
	case Index:
		x := place.Args[0]
		if x.Type.Kind == Slice {
			x = hold(x, "'s slice")
			x.Name = place.Name
		} else {
			x = l.fixed(x, name, b)
		}
		return index(x, hold(place.Args[1], "'s index"), place.Pos)
	}
	return hold(place, "")
}

// point makes a pointer variable stand for a place. It returns the statement
// that checks the place's indices, which Go does when it takes the address.
func (l *lowerer) point(v types.Object, place *Expr, b *binding) []*Stmt {
	place = l.fixed(place, v.Name(), b)
	if l.variables[v] = place; place.Kind == Local || place.Kind == Global {
		return nil
	}
	return []*Stmt{{Kind: Assign, Pos: place.Pos, Dst: []*Expr{nil}, Src: []*Expr{place}}}
}

// A callable is what a function variable stands for: a declared function, or else a literal.
type callable struct {
	object  types.Object
	name    *ast.Ident // that has its type arguments
	literal *Func
}

func (l *lowerer) callable(e ast.Expr, name string) callable {
	if literal, ok := ast.Unparen(e).(*ast.FuncLit); ok {
		return callable{literal: l.literal(name, literal)}
	}
	c := l.resolve(e)
	if f, ok := c.object.(*types.Func); c.literal == nil && (!ok || f.Signature().Recv() != nil) {
		l.refuse(e.Pos(), "a function value must be a literal, or the name of a function that is not a method")
	}
	return c
}

// resolve returns what an expression in a function's place names.
func (l *lowerer) resolve(e ast.Expr) callable {
	name := calledName(e)
	if c, ok := l.callables[l.info.Uses[name]]; ok {
		return c
	}
	return callable{object: l.info.Uses[name], name: name}
}

// defineOnce lowers "names := values" if all are new, and one is a pointer or a function.
func (l *lowerer) defineOnce(names []*ast.Ident, values []ast.Expr) (checks []*Stmt, ok bool) {
	if len(names) != len(values) || slices.ContainsFunc(names, func(name *ast.Ident) bool { return l.info.Defs[name] == nil }) ||
		!slices.ContainsFunc(names, func(name *ast.Ident) bool { return isReference(l.info.Defs[name].Type()) }) {
		return nil, false
	}
	var b binding
	for i, name := range names {
		switch v := l.info.Defs[name]; {
		case isFunction(v.Type()):
			l.callables[v] = l.callable(values[i], name.Name)
		case isPointer(v.Type()):
			checks = append(checks, l.point(v, l.expr(values[i]), &b)...)
		default:
			dst := l.declare(v)
			b.set(dst, l.valueFor(dst.Type, values[i]))
		}
	}
	return append(b.statements(names[0].Pos()), checks...), true
}

// takesReferences reports whether a function has pointers or functions among its parameters.
func takesReferences(signature *types.Signature) bool {
	return slices.ContainsFunc(parametersOf(signature), func(v *types.Var) bool { return isReference(v.Type()) })
}

// expand lowers a function afresh for one call, as a literal without parameters
// in the caller's frame, where it can reach the caller's variables. If row is not
// nil, the slice that the function makes and returns is made there.
func (l *lowerer) expand(e *ast.CallExpr, c callable, row *Expr) *Func {
	object := c.object.(*types.Func)
	signature, b := object.Signature(), l.instance(object, l.info.Instances[c.name].TypeArgs, e.Pos())
	if slices.Contains(l.expanding, object) {
		l.refuse(e.Pos(), "a function that takes a pointer or a function cannot be recursive")
	}
	l.countFunction(e.Pos())
	f := b.Func
	f.Literal, f.Base = true, l.frame.Slots
	params, args, callables := parametersOf(signature), l.receiver(e, object), map[types.Object]callable{}
	if len(args)+len(e.Args) != len(params) || signature.Variadic() {
		l.refuse(e.Pos(), "give each argument of %s separately", f.Name)
	}
	for _, arg := range e.Args {
		var value *Expr
		if v := params[len(args)]; isFunction(v.Type()) {
			callables[v] = l.callable(arg, v.Name())
		} else if isPointer(v.Type()) || !l.info.Types[arg].IsNil() {
			value = l.expr(arg)
		}
		args = append(args, value)
	}

	var given binding
	var checks []*Stmt
	if row != nil {
		row = l.fixed(row, "row", &given)
	}
	l.expanding = append(l.expanding, object)
	l.withTypes(b.typeArgs, func() {
		for i, v := range params {
			switch c, ok := callables[v]; {
			case ok:
				l.callables[v] = c
			case isPointer(v.Type()):
				checks = append(checks, l.point(v, args[i], &given)...)
			case args[i] == nil:
				checks = append(checks, l.zero(l.declare(v)))
			default:
				given.set(l.declare(v), args[i])
			}
		}
		l.declareResults(f, signature)
		body := l.decls[object].Body
		if row != nil {
			first := l.makerStatement(body)
			l.madeIn[first] = row
			defer delete(l.madeIn, first)
		}
		l.lowerBody(f, signature, body)
	})
	l.expanding = l.expanding[:len(l.expanding)-1]
	f.Body.List = slices.Concat(given.statements(e.Pos()), checks, f.Body.List)
	f.Slots = l.frame.Slots - f.Base
	return f
}

// returnedPointer lowers a function's pointer result as the value that it points
// to, which is the same if nothing else can reach that.
func (l *lowerer) returnedPointer(e ast.Expr) *Expr {
	x := l.expr(e)
	if x.Kind != Composite && x.Kind != Call && (x.Kind != Local || x.Slot < l.current.Base) {
		l.refuse(e.Pos(), "a function can return a pointer only to a value that it made")
	}
	return x
}
