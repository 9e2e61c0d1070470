package front

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"math"
	"slices"

	"github.com/yonder-hpc/yonder/internal/elem"
	"github.com/yonder-hpc/yonder/internal/kernel/ir"
)

var binaryOps = map[token.Token]ir.Op{
	token.ADD: ir.Add, token.SUB: ir.Sub, token.MUL: ir.Mul, token.QUO: ir.Div, token.REM: ir.Rem,
	token.AND: ir.And, token.OR: ir.Or, token.XOR: ir.Xor, token.AND_NOT: ir.AndNot, token.SHL: ir.Shl, token.SHR: ir.Shr,
	token.EQL: ir.Eq, token.NEQ: ir.Ne, token.LSS: ir.Lt, token.LEQ: ir.Le, token.GTR: ir.Lt, token.GEQ: ir.Le,
}

var mathOps = map[string]ir.Op{
	"Abs": ir.Abs, "Sqrt": ir.Sqrt, "Floor": ir.Floor, "Ceil": ir.Ceil, "Trunc": ir.Trunc, "RoundToEven": ir.RoundEven,
	"Float32bits": ir.Bitcast, "Float32frombits": ir.Bitcast, "Float64bits": ir.Bitcast, "Float64frombits": ir.Bitcast,
}

func arith(op ir.Op, t *Type, pos token.Pos, args ...*Expr) *Expr {
	return &Expr{Kind: Arith, Op: op, Type: t, Pos: pos, Args: args}
}

func integer(t *Type, n int, pos token.Pos) *Expr {
	return &Expr{Kind: Const, Type: t, Pos: pos, Bits: uint64(n)}
}

func length(x *Expr) *Expr {
	if x.Type.Kind == Fixed {
		return integer(intType, x.Type.Len, x.Pos)
	}
	return &Expr{Kind: Len, Type: intType, Pos: x.Pos, Args: []*Expr{x}}
}

// part returns the value of type t that starts offset slots into x.
func part(x *Expr, offset int, t *Type) *Expr {
	if x.Kind == Local || x.Kind == Global {
		return &Expr{Kind: x.Kind, Type: t, Pos: x.Pos, Slot: x.Slot + offset, Name: x.Name}
	}
	return &Expr{Kind: Field, Type: t, Pos: x.Pos, Slot: offset, Args: []*Expr{x}}
}

func index(x, i *Expr, pos token.Pos) *Expr {
	if x.Type.Kind == Fixed && i.Kind == Const && (x.Kind == Local || x.Kind == Global) {
		return part(x, int(i.Bits)*x.Type.Of.Slots, x.Type.Of)
	}
	return &Expr{Kind: Index, Type: x.Type.Of, Pos: pos, Args: []*Expr{x, i}, Name: x.Name}
}

func (l *lowerer) expressions(list []ast.Expr) []*Expr {
	out := make([]*Expr, len(list))
	for i, e := range list {
		out[i] = l.expr(e)
	}
	return out
}

func (l *lowerer) expr(e ast.Expr) *Expr {
	l.countLowered(e.Pos())
	if tv := l.info.Types[e]; tv.Value != nil {
		return l.constant(tv, e.Pos())
	}
	switch e := e.(type) {
	case *ast.ParenExpr:
		return l.expr(e.X)
	case *ast.Ident:
		return l.variable(e)
	case *ast.SelectorExpr:
		if selection := l.info.Selections[e]; selection != nil && selection.Kind() == types.FieldVal {
			return fieldPath(l.expr(e.X), selection.Index())
		}
	case *ast.IndexExpr:
		return index(l.expr(e.X), l.expr(e.Index), e.Index.Pos())
	case *ast.SliceExpr:
		return l.subslice(e)
	case *ast.UnaryExpr:
		return l.unary(e)
	case *ast.StarExpr:
		return l.expr(e.X)
	case *ast.BinaryExpr:
		l.notPointer(e.X)
		l.notPointer(e.Y)
		return l.binary(e.Op, l.expr(e.X), l.expr(e.Y), e.OpPos)
	case *ast.CompositeLit:
		return l.composite(e)
	case *ast.CallExpr:
		return l.call(e)
	}
	l.refuse(e.Pos(), "kernels cannot use the expression %s", types.ExprString(e))
	return nil
}

func fieldPath(x *Expr, path []int) *Expr {
	for _, i := range path {
		field := x.Type.Fields[i]
		x = part(x, field.Slot, field.Type)
	}
	return x
}

func (l *lowerer) constant(tv types.TypeAndValue, pos token.Pos) *Expr {
	e := &Expr{Kind: Const, Type: l.typeOf(tv.Type, pos), Pos: pos}
	switch t := e.Type.Elem; {
	case t == elem.Bool:
		if constant.BoolVal(tv.Value) {
			e.Bits = 1
		}
	case t == elem.Float32:
		x, _ := constant.Float32Val(constant.ToFloat(tv.Value))
		e.Bits = uint64(math.Float32bits(x + 0)) // constants have no negative zero
	case t == elem.Float64:
		x, _ := constant.Float64Val(constant.ToFloat(tv.Value))
		e.Bits = math.Float64bits(x + 0)
	case t.IsSigned():
		n, _ := constant.Int64Val(constant.ToInt(tv.Value))
		e.Bits = uint64(n)
	default:
		e.Bits, _ = constant.Uint64Val(constant.ToInt(tv.Value))
	}
	return e
}

func (l *lowerer) variable(name *ast.Ident) *Expr {
	object := l.info.ObjectOf(name)
	v, ok := object.(*types.Var)
	if !ok || isFunction(v.Type()) {
		l.refuse(name.Pos(), "kernels cannot use %s as a value", name.Name)
	}
	if v.Parent() == v.Pkg().Scope() {
		l.variables[v] = l.global(v)
	}
	use := *l.variables[v]
	use.Pos = name.Pos()
	return &use
}

// valueFor is expr for a place where nil stands for an empty slice of type t.
func (l *lowerer) valueFor(t *Type, e ast.Expr) *Expr {
	if l.info.Types[e].IsNil() {
		return l.zeroValue(t, e.Pos())
	}
	return l.expr(e)
}

func (l *lowerer) subslice(e *ast.SliceExpr) *Expr {
	x := l.expr(e.X)
	if x.Type.Kind != Slice || e.Slice3 {
		l.refuse(e.Pos(), "kernels can take only x[low:high] of a slice")
	}
	out := &Expr{Kind: Subslice, Type: x.Type, Pos: e.Lbrack, Args: []*Expr{x, integer(intType, 0, e.Pos())}, Name: x.Name}
	if e.Low != nil {
		out.Args[1] = l.expr(e.Low)
	}
	if e.High != nil {
		out.Args = append(out.Args, l.expr(e.High))
	}
	return out
}

func (l *lowerer) unary(e *ast.UnaryExpr) *Expr {
	x := l.expr(e.X)
	switch e.Op {
	case token.ADD, token.AND:
		return x
	case token.SUB:
		return arith(ir.Neg, x.Type, e.Pos(), x)
	}
	return arith(ir.Not, x.Type, e.Pos(), x)
}

func (l *lowerer) binary(op token.Token, x, y *Expr, pos token.Pos) *Expr {
	if x.Type.Kind != Scalar {
		return l.compareParts(op, x, y, pos)
	}
	if op == token.AND && y.Kind == Const && y.Bits == 1 {
		x = xorAsSum(x)
	}
	switch op {
	case token.LAND:
		return &Expr{Kind: AndAlso, Type: boolType, Pos: pos, Args: []*Expr{x, y}}
	case token.LOR:
		return &Expr{Kind: OrElse, Type: boolType, Pos: pos, Args: []*Expr{x, y}}
	case token.GTR, token.GEQ:
		return &Expr{Kind: Arith, Op: binaryOps[op], Type: boolType, Pos: pos, Args: []*Expr{x, y}, Swapped: true}
	}
	if binaryOps[op].IsComparison() {
		return arith(binaryOps[op], boolType, pos, x, y)
	}
	return arith(binaryOps[op], x.Type, pos, x, y)
}

// xorAsSum keeps the lowest bit of x, in a form that can be linear.
func xorAsSum(x *Expr) *Expr {
	if x.Kind != Arith || x.Op != ir.Xor {
		return x
	}
	return arith(ir.Add, x.Type, x.Pos, xorAsSum(x.Args[0]), xorAsSum(x.Args[1]))
}

// compareParts compares fixed arrays or structs, scalar by scalar.
func (l *lowerer) compareParts(op token.Token, x, y *Expr, pos token.Pos) *Expr {
	const most = 64
	if isCall := func(e *Expr) bool { return e.Kind == Call }; x.Type.HasSlices() || x.Type.Slots > most || x.some(isCall) || y.some(isCall) {
		l.refuse(pos, "kernels cannot compare these values of type %s", x.Type.Name)
	}
	for _, operand := range []*Expr{x, y} {
		operand.walk(func(*Expr) { l.countLowered(pos) }) // comparisons share their operands, so nested ones multiply
	}
	same := integer(boolType, 1, pos)
	var compare func(x, y *Expr)
	compare = func(x, y *Expr) {
		if x.Type.Kind == Scalar {
			same = arith(ir.And, boolType, pos, same, arith(ir.Eq, boolType, pos, x, y))
		}
		for i := range x.Type.Len {
			compare(index(x, integer(intType, i, pos), pos), index(y, integer(intType, i, pos), pos))
		}
		for _, field := range x.Type.Fields {
			if field.Name != "_" {
				compare(part(x, field.Slot, field.Type), part(y, field.Slot, field.Type))
			}
		}
	}
	if compare(x, y); op == token.NEQ {
		return arith(ir.Not, boolType, pos, same)
	}
	return same
}

func (l *lowerer) composite(e *ast.CompositeLit) *Expr {
	t := l.typeOf(l.info.TypeOf(e), e.Pos())
	out := &Expr{Kind: Composite, Type: t, Pos: e.Pos(), Slot: l.temporary(t, e.Pos()).Slot}
	next := 0
	for _, item := range e.Elts {
		if pair, ok := item.(*ast.KeyValueExpr); ok {
			item = pair.Value
			if t.Kind == Struct {
				next = slices.IndexFunc(t.Fields, func(f Variable) bool { return f.Name == pair.Key.(*ast.Ident).Name })
			} else {
				next = int(min(l.expr(pair.Key).Bits, maxSlots+1))
			}
		}
		if t.Kind == Struct {
			out.Args, out.Offsets = append(out.Args, l.valueFor(t.Fields[next].Type, item)), append(out.Offsets, t.Fields[next].Slot)
		} else {
			out.Args, out.Offsets = append(out.Args, l.valueFor(t.Of, item)), append(out.Offsets, next*t.Of.Slots)
		}
		next++
		out.Bits = max(out.Bits, uint64(next))
	}
	if t.Kind == Slice && int(out.Bits)*t.Of.Slots > maxSlots {
		l.refuse(e.Pos(), "the table holds more than the limit of %d values", maxSlots)
	}
	return out
}

func (l *lowerer) conversion(e *ast.CallExpr) *Expr {
	t := l.typeOf(l.info.TypeOf(e), e.Pos())
	x := l.valueFor(t, e.Args[0])
	if t.Kind != x.Type.Kind {
		l.refuse(e.Pos(), "kernels cannot convert %s to %s", x.Type.Name, t.Name)
	}
	if t.Kind != Scalar || t.Elem == x.Type.Elem {
		return x
	}
	return arith(ir.Convert, t, e.Pos(), x)
}

func (l *lowerer) intrinsic(e *ast.CallExpr, name string) *Expr {
	out := arith(mathOps[name], l.typeOf(l.info.TypeOf(e), e.Pos()), e.Pos(), l.expressions(e.Args)...)
	if out.Op == ir.Nop {
		out.Op = ir.Math
		out.Bits = uint64(slices.IndexFunc(ir.MathFuncs, func(f ir.MathFunc) bool { return f.Name == name }))
	}
	if len(e.Args) == 1 && out.Args[0].Type.Kind != Scalar {
		l.refuse(e.Pos(), "give each argument of math.%s separately", name)
	}
	return out
}

func (l *lowerer) builtin(e *ast.CallExpr, name string) *Expr {
	switch name {
	case "len":
		return length(l.expr(e.Args[0]))
	case "min", "max":
		args := l.expressions(e.Args)
		op := map[string]ir.Op{"min": ir.Min, "max": ir.Max}[name]
		out := args[0]
		for _, arg := range args[1:] {
			out = arith(op, out.Type, e.Pos(), out, arg)
		}
		if out.Type.Kind == Scalar {
			return out
		}
	case "make":
		if len(e.Args) != 2 {
			l.refuse(e.Pos(), "kernels can make only slices, with no capacity given unless they are appended to")
		}
		return l.makeSlice(l.typeOf(l.info.TypeOf(e), e.Pos()), l.expr(e.Args[1]), e.Pos())
	case "new":
		if l.info.Types[e.Args[0]].IsType() {
			t := l.typeOf(l.info.TypeOf(e.Args[0]), e.Pos())
			return l.zeroValue(t, e.Pos())
		}
	case "append":
		l.refuse(e.Pos(), appendRule)
	}
	l.refuse(e.Pos(), "kernels cannot use %s here", name)
	return nil
}

func (l *lowerer) makeSlice(t *Type, length *Expr, pos token.Pos) *Expr {
	if !t.IsArray() {
		l.refuse(pos, "kernels can make only slices of numbers or bools, of up to 4 dimensions")
	}
	return &Expr{Kind: Make, Type: t, Pos: pos, Args: []*Expr{length}, Slot: l.temporary(t, pos).Slot}
}
