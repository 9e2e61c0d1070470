package front

import (
	"go/ast"
	"go/token"
)

// Go's type checker writes out types and string constants in full, and cannot be
// interrupted. Forty lines that each double the last would exhaust any machine,
// so their sizes are bounded from the syntax first. Scopes are not resolved: a
// name counts as the largest thing that it may mean.

// An extent bounds a type or a string constant with its names written out.
type extent struct {
	bytes, depth int
	parameters   int // how often type parameters appear in it
}

func (e extent) atLeast(other extent) extent {
	return extent{max(e.bytes, other.bytes), max(e.depth, other.depth), max(e.parameters, other.parameters)}
}

// A measurer refuses a file whose types or constants are too large.
type measurer struct {
	*lowerer
	pending map[string][]func() extent // the package's declarations, until they are measured
	global  map[string]extent
	local   map[string]extent
	chain   int // declarations being measured, each for the one before
	largest int // type
	total   int
}

func (l *lowerer) checkExtents(file *ast.File) {
	m := &measurer{lowerer: l, pending: map[string][]func() extent{}, global: map[string]extent{}}
	for _, decl := range file.Decls {
		if decl, ok := decl.(*ast.GenDecl); ok {
			m.eachDefinition(decl, func(name *ast.Ident, measure func() extent) {
				m.pending[name.Name] = append(m.pending[name.Name], measure)
			})
		}
	}
	for _, decl := range file.Decls {
		m.local = map[string]extent{}
		m.visit(decl)
	}
	m.checkInference(file)
}

// eachDefinition yields the types and constants that a declaration names.
func (m *measurer) eachDefinition(decl *ast.GenDecl, define func(*ast.Ident, func() extent)) {
	var values []ast.Expr // which a constant without any repeats
	for _, spec := range decl.Specs {
		switch spec := spec.(type) {
		case *ast.TypeSpec:
			define(spec.Name, func() extent {
				m.declareParameters(spec.TypeParams)
				return m.ofType(spec.Type)
			})
		case *ast.ValueSpec:
			if spec.Values != nil {
				values = spec.Values
			}
			for i, value := range values[:min(len(values), len(spec.Names))] {
				if decl.Tok == token.CONST {
					define(spec.Names[i], func() extent { return m.ofConstant(spec.Names[i], value) })
				}
			}
		}
	}
}

// visit measures all the types and constants in a node, in the order of the source.
func (m *measurer) visit(root ast.Node) {
	ast.Inspect(root, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.GenDecl:
			m.declareLocals(n)
		case *ast.FuncType:
			m.declareParameters(n.TypeParams)
			m.ofType(n)
			return false
		case *ast.StructType, *ast.ArrayType, *ast.InterfaceType, *ast.MapType, *ast.ChanType:
			m.ofType(n.(ast.Expr))
			return false
		case *ast.IndexExpr:
			m.ofInstance(n.X, n)
		case *ast.IndexListExpr:
			m.ofInstance(n.X, n)
		case *ast.BinaryExpr:
			if n.Op == token.ADD {
				m.ofString(n)
				return false
			}
		case *ast.Ident:
			m.spend(n.Pos(), m.ofName(n).bytes)
		}
		return true
	})
}

func (m *measurer) declareLocals(decl *ast.GenDecl) {
	m.eachDefinition(decl, func(name *ast.Ident, measure func() extent) {
		m.local[name.Name] = measure().atLeast(m.local[name.Name])
	})
}

// declareParameters measures type parameters, which inference can give their constraints' form.
func (m *measurer) declareParameters(parameters *ast.FieldList) {
	for _, field := range fieldsOf(parameters) {
		size := m.ofType(field.Type).atLeast(extent{parameters: 1})
		for _, name := range field.Names {
			m.local[name.Name] = size.atLeast(m.local[name.Name])
		}
	}
}

func fieldsOf(list *ast.FieldList) []*ast.Field {
	if list == nil {
		return nil
	}
	return list.List
}

func (m *measurer) spend(pos token.Pos, bytes int) {
	if m.total += bytes; m.total > maxWrittenOut {
		m.refuse(pos, "the file's types and constants, written out at each use, are longer than the limit of %d bytes", maxWrittenOut)
	}
}

func (m *measurer) ofName(name *ast.Ident) extent {
	if measures := m.pending[name.Name]; measures != nil {
		if m.chain++; m.chain > maxNesting {
			m.refuse(name.Pos(), "declarations refer to each other deeper than the limit of %d levels", maxNesting)
		}
		delete(m.pending, name.Name) // a type that leads back to itself is not written out again
		local := m.local
		for _, measure := range measures {
			m.local = map[string]extent{}
			m.global[name.Name] = measure().atLeast(m.global[name.Name])
		}
		m.local = local
		m.chain--
	}
	return m.local[name.Name].atLeast(m.global[name.Name])
}

// ofConstant also counts the value's text, which is checked again for each constant that repeats it.
func (m *measurer) ofConstant(name *ast.Ident, value ast.Expr) extent {
	m.spend(name.Pos(), 16*int(value.End()-value.Pos()))
	return extent{bytes: m.ofString(value)}
}

// ofString bounds the length of e, if it is a string constant.
func (m *measurer) ofString(e ast.Expr) (bytes int) {
	switch e := ast.Unparen(e).(type) {
	case *ast.BasicLit:
		if e.Kind == token.STRING {
			bytes = len(e.Value)
		}
	case *ast.Ident:
		bytes = m.ofName(e).bytes
		m.spend(e.Pos(), bytes)
	case *ast.BinaryExpr:
		if bytes = m.ofString(e.X) + m.ofString(e.Y); e.Op != token.ADD {
			return 0
		}
	case *ast.CallExpr: // a conversion, which may be of a rune, or min or max
		m.visit(e.Fun)
		for _, arg := range e.Args {
			bytes = max(bytes, m.ofString(arg), 1)
		}
	default:
		m.visit(e)
	}
	if bytes > MaxSource {
		m.refuse(e.Pos(), "a string constant may be longer than the limit of %d bytes", MaxSource)
	}
	return bytes
}

// ofInstance measures e if it gives arguments to a generic type, rather than indexes a value.
func (m *measurer) ofInstance(indexed, e ast.Expr) {
	if name := asIdent(indexed); name != nil && m.ofName(name).depth > 0 {
		m.ofType(e)
	}
}

func (m *measurer) ofType(e ast.Expr) extent {
	var size extent
	include := func(inner ast.Expr, times int) {
		part := m.ofType(inner)
		size = extent{min(size.bytes+times*(part.bytes+1), maxTypeBytes+1), max(size.depth, part.depth+1), size.parameters + times*part.parameters}
	}
	includeFields := func(lists ...*ast.FieldList) {
		size.depth = 1
		for _, list := range lists {
			for _, field := range fieldsOf(list) {
				for _, name := range field.Names {
					size.bytes += len(name.Name)
				}
				if field.Tag != nil {
					size.bytes += len(field.Names) * len(field.Tag.Value)
				}
				include(field.Type, max(len(field.Names), 1))
			}
		}
	}
	instantiate := func(generic ast.Expr, args ...ast.Expr) {
		var largest extent
		for _, arg := range args {
			largest = largest.atLeast(m.ofType(arg))
		}
		size = m.ofType(generic)
		copies := max(size.parameters, len(args))
		size = extent{size.bytes + copies*largest.bytes, size.depth + largest.depth, copies * largest.parameters}
	}
	switch e := ast.Unparen(e).(type) {
	case *ast.Ident:
		size = m.ofName(e)
		size.bytes, size.depth = size.bytes+len(e.Name), size.depth+1
	case *ast.StructType:
		includeFields(e.Fields)
	case *ast.InterfaceType:
		includeFields(e.Methods)
	case *ast.FuncType:
		includeFields(e.Params, e.Results)
	case *ast.ArrayType:
		if include(e.Elt, 1); e.Len != nil {
			m.ofString(e.Len)
		}
	case *ast.MapType:
		include(e.Key, 1)
		include(e.Value, 1)
	case *ast.BinaryExpr: // a union
		x, y := m.ofType(e.X), m.ofType(e.Y)
		size = extent{x.bytes + y.bytes, max(x.depth, y.depth), x.parameters + y.parameters}
	case *ast.ChanType:
		include(e.Value, 1)
	case *ast.Ellipsis:
		include(e.Elt, 1)
	case *ast.StarExpr:
		include(e.X, 1)
	case *ast.UnaryExpr:
		include(e.X, 1)
	case *ast.IndexExpr:
		instantiate(e.X, e.Index)
	case *ast.IndexListExpr:
		instantiate(e.X, e.Indices...)
	case nil:
		return size
	default:
		m.visit(e)
	}
	switch m.largest = max(m.largest, size.bytes); {
	case size.bytes > maxTypeBytes:
		m.refuse(e.Pos(), "this type, with its names written out, is longer than the limit of %d bytes", maxTypeBytes)
	case size.depth > maxTypeDepth:
		m.refuse(e.Pos(), "this type, with its names written out, is nested deeper than the limit of %d levels", maxTypeDepth)
	}
	m.spend(e.Pos(), size.bytes)
	return size
}
