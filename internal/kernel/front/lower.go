package front

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
)

// A lowerer turns checked syntax into the tree. It refuses by panicking with an *Error.
type lowerer struct {
	program   *Program
	meter     *meter
	info      *types.Info
	math      *types.Package
	types     map[types.Type]*Type
	decls     map[types.Object]*ast.FuncDecl
	callables map[types.Object]callable
	variables map[types.Object]*Expr // of the function being lowered
	globals   map[types.Object]*Expr
	backings  map[*ast.SliceExpr]backing
	madeIn    map[ast.Stmt]*Expr    // the row in which a helper's make is to put its slice
	growing   map[types.Object]bool // slices that may be appended to
	expanding []*types.Func
	functions int
	lowered   int            // expressions and statements
	unlowered []types.Object // package variables
	bodies    []body
	instances map[string]*Func
	typeArgs  map[*types.TypeParam]*Type // of the function being lowered

	frame     *Func // owns the slots being handed out
	current   *Func // is being lowered: frame, or a literal in it
	targets   []jumpTarget
	loopDepth int
}

// A body is a declared function, with its type arguments, that has yet to be lowered.
type body struct {
	*Func
	object   *types.Func
	typeArgs map[*types.TypeParam]*Type
}

func (l *lowerer) refuse(pos token.Pos, format string, args ...any) {
	panic(l.program.Errorf(pos, format, args...))
}

// lowerProgram lowers only what entry can reach, so that a file may hold other code.
func (l *lowerer) lowerProgram(entry *types.Func) {
	init := &Func{Name: "init", Body: &Stmt{Kind: Block}}
	l.program.Init, l.program.Funcs = init, []*Func{init}
	l.program.Entry = l.function(entry, nil, entry.Pos())
	initialisers := map[types.Object]*types.Initializer{}
	for _, in := range l.info.InitOrder {
		for _, v := range in.Lhs {
			initialisers[v] = in
		}
	}
	lowered := map[*types.Initializer]*Stmt{}
	for len(l.bodies)+len(l.unlowered) > 0 {
		if len(l.bodies) > 0 {
			next := l.bodies[0]
			l.bodies = l.bodies[1:]
			l.lowerDeclared(next)
			continue
		}
		object := l.unlowered[0]
		l.unlowered = l.unlowered[1:]
		l.frame, l.current = init, init
		if in := initialisers[object]; in == nil {
			init.Body.List = append(init.Body.List, l.zero(l.globals[object]))
		} else if lowered[in] == nil {
			var dst []*Expr
			for _, v := range in.Lhs {
				dst = append(dst, l.global(v))
			}
			lowered[in] = l.assignment(in.Rhs.Pos(), dst, []ast.Expr{in.Rhs})
		}
	}
	for _, in := range l.info.InitOrder {
		if s := lowered[in]; s != nil {
			init.Body.List = append(init.Body.List, s)
		}
	}
}

// instance returns an empty Func for a declared function with some type arguments.
func (l *lowerer) instance(object *types.Func, typeArgs *types.TypeList, pos token.Pos) body {
	signature, decl := object.Signature(), l.decls[object]
	switch {
	case decl == nil:
		l.refuse(pos, "kernels cannot call %s, a method of an interface or of a generic type", object.Name())
	case signature.TypeParams().Len() != typeArgs.Len():
		l.refuse(pos, "%s is generic; run a function that calls it with particular types", object.Name())
	case decl.Body == nil:
		l.refuse(decl.Pos(), "the function %s has no body", object.Name())
	}
	b := body{&Func{Name: object.Name(), Pos: decl.Name.Pos()}, object, map[*types.TypeParam]*Type{}}
	for i := range typeArgs.Len() {
		b.typeArgs[signature.TypeParams().At(i)] = l.typeOf(typeArgs.At(i), pos)
	}
	if object.Pkg() == l.math {
		b.Name = "math." + b.Name
	}
	return b
}

// function returns a declared function, whose body is lowered later.
func (l *lowerer) function(object *types.Func, typeArgs *types.TypeList, pos token.Pos) *Func {
	b, key := l.instance(object, typeArgs, pos), fmt.Sprint(object.Pos())
	for parameter := range object.Signature().TypeParams().TypeParams() {
		t := b.typeArgs[parameter]
		key = fmt.Sprint(key, t.Name, t.Elem, t.Slots)
	}
	if f, ok := l.instances[key]; ok {
		return f
	}
	l.countFunction(pos)
	l.instances[key], l.bodies = b.Func, append(l.bodies, b)
	l.within(b, func() { l.declareSignature(b.Func, object.Signature()) })
	return b.Func
}

func (l *lowerer) countFunction(pos token.Pos) {
	if l.functions++; l.functions > maxFunctions {
		l.refuse(pos, "the kernel uses more than the limit of %d functions", maxFunctions)
	}
}

func (l *lowerer) countLowered(pos token.Pos) {
	if l.lowered++; l.lowered > maxNodes {
		l.refuse(pos, tooManyNodes, maxNodes)
	}
}

// within runs lower with a function's frame and type arguments, and with variables
// of its own, since a generic function's are declared for each instance.
func (l *lowerer) within(b body, lower func()) {
	frame, variables := l.frame, l.variables
	l.frame, l.variables = b.Func, map[types.Object]*Expr{}
	l.withTypes(b.typeArgs, lower)
	l.frame, l.variables = frame, variables
}

func (l *lowerer) withTypes(typeArgs map[*types.TypeParam]*Type, lower func()) {
	outer, known := l.typeArgs, l.types
	if l.typeArgs = typeArgs; len(typeArgs) > 0 {
		l.types = map[types.Type]*Type{}
	}
	lower()
	l.typeArgs, l.types = outer, known
}

func (l *lowerer) lowerDeclared(b body) {
	l.within(b, func() {
		signature := b.object.Signature()
		declared := slices.Concat(b.Params, b.Results)
		for i, v := range slices.Concat(parametersOf(signature), slices.Collect(signature.Results().Variables())) {
			l.variables[v] = &Expr{Kind: Local, Type: declared[i].Type, Pos: v.Pos(), Slot: declared[i].Slot, Name: v.Name()}
		}
		l.lowerBody(b.Func, signature, l.decls[b.object].Body)
	})
}

// parametersOf lists a function's parameters, after its receiver if it has one.
func parametersOf(signature *types.Signature) (all []*types.Var) {
	if signature.Recv() != nil {
		all = append(all, signature.Recv())
	}
	return slices.AppendSeq(all, signature.Params().Variables())
}

func (l *lowerer) declareSignature(f *Func, signature *types.Signature) {
	if signature.Variadic() {
		l.refuse(f.Pos, "kernels cannot use the variadic function %s", f.Name)
	}
	for _, v := range parametersOf(signature) {
		f.Params = append(f.Params, variableOf(l.declare(v)))
	}
	l.declareResults(f, signature)
}

func variableOf(e *Expr) Variable { return Variable{e.Name, e.Type, e.Slot, e.Pos} }

func (l *lowerer) declareResults(f *Func, signature *types.Signature) {
	for v := range signature.Results().Variables() {
		t := v.Type()
		if pointer, ok := t.Underlying().(*types.Pointer); ok && signature.Results().Len() == 1 && v.Name() == "" && len(l.program.Funcs) > 1 {
			t = pointer.Elem()
		}
		l.variables[v] = l.named(v.Name(), l.typeOf(t, v.Pos()), v.Pos())
		f.Results = append(f.Results, variableOf(l.variables[v]))
	}
	l.program.Funcs = append(l.program.Funcs, f)
}

func (l *lowerer) lowerBody(f *Func, signature *types.Signature, body *ast.BlockStmt) {
	outer, targets := l.current, l.targets
	l.current, l.targets = f, nil
	f.Body = &Stmt{Kind: Block, Pos: body.Pos()}
	for v := range signature.Results().Variables() {
		f.Body.List = append(f.Body.List, l.zero(l.variables[v]))
	}
	f.Body.List = append(f.Body.List, l.statements(body.List)...)
	l.current, l.targets = outer, targets
}

func (l *lowerer) literal(name string, literal *ast.FuncLit) *Func {
	f := &Func{Name: name, Pos: literal.Pos(), Literal: true, Base: l.frame.Slots}
	signature := l.info.TypeOf(literal).(*types.Signature)
	l.declareSignature(f, signature)
	l.lowerBody(f, signature, literal.Body)
	f.Slots = l.frame.Slots - f.Base
	return f
}

// temporary returns a fresh, unnamed variable.
func (l *lowerer) temporary(t *Type, pos token.Pos) *Expr {
	e := &Expr{Kind: Local, Type: t, Pos: pos, Slot: l.frame.Slots}
	if l.frame.Slots += t.Slots; l.frame.Slots > maxSlots {
		l.refuse(pos, "the variables of %s hold more than the limit of %d values", l.frame.Name, maxSlots)
	}
	return e
}

func (l *lowerer) declare(v types.Object) *Expr {
	l.variables[v] = l.named(v.Name(), l.typeOf(v.Type(), v.Pos()), v.Pos())
	return l.variables[v]
}

// named returns a fresh variable that saved states know by its name and place.
func (l *lowerer) named(name string, t *Type, pos token.Pos) *Expr {
	e := l.temporary(t, pos)
	e.Name = name
	l.frame.Variables = append(l.frame.Variables, Variable{name, t, e.Slot, pos})
	return e
}

func (l *lowerer) global(v *types.Var) *Expr {
	if _, ok := l.globals[v]; !ok {
		outer := l.frame
		l.frame = l.program.Init
		l.globals[v] = l.declare(v)
		l.globals[v].Kind = Global
		l.frame = outer
		l.unlowered = append(l.unlowered, v)
	}
	return l.globals[v]
}

func (l *lowerer) zero(variable *Expr) *Stmt {
	return assign(variable, l.zeroValue(variable.Type, variable.Pos))
}

func (l *lowerer) zeroValue(t *Type, pos token.Pos) *Expr {
	if t.Kind == Scalar {
		return &Expr{Kind: Const, Type: t, Pos: pos}
	}
	return &Expr{Kind: Composite, Type: t, Pos: pos, Slot: l.temporary(t, pos).Slot}
}

func assign(dst, src *Expr) *Stmt {
	return &Stmt{Kind: Assign, Pos: dst.Pos, Dst: []*Expr{dst}, Src: []*Expr{src}}
}
