package front

import (
	"go/ast"
	"slices"
)

// checkInference bounds the types that are inferred and never written. Only the use of a
// generic function, or of a generic type's member, can make one larger than it was given.
func (m *measurer) checkInference(file *ast.File) {
	functions, members := findGrowth(file)
	size := m.largest
	ast.PreorderStack(file, nil, func(n ast.Node, stack []ast.Node) bool {
		name, ok := n.(*ast.Ident)
		if !ok {
			return true
		}
		g := functions[name.Name]
		if selector, ok := stack[len(stack)-1].(*ast.SelectorExpr); ok && selector.Sel == name {
			g = members[name.Name]
		}
		if size = size*max(g.copies, 1) + g.bytes; size > maxInferredBytes {
			m.refuse(name.Pos(), "generic code could make a type longer than the limit of %d bytes", maxInferredBytes)
		}
		return true
	})
}

// A growth bounds a type made from others: so many copies of them, and so many bytes more.
type growth struct{ copies, bytes int }

// findGrowth returns, by name, what each generic function and member can do to a type.
func findGrowth(file *ast.File) (functions, members map[string]growth) {
	functions, members = map[string]growth{}, map[string]growth{}
	note := func(in map[string]growth, name string, g growth) {
		in[name] = growth{max(in[name].copies, g.copies), max(in[name].bytes, g.bytes)}
	}
	ast.Inspect(file, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.FuncDecl:
			in, parameters := functions, namesIn(n.Type.TypeParams)
			for _, receiver := range fieldsOf(n.Recv) {
				in, parameters = members, receiverParameters(receiver.Type)
			}
			for _, field := range slices.Concat(fieldsOf(n.Type.Results), fieldsOf(n.Type.TypeParams)) {
				note(in, n.Name.Name, growthOf(field.Type, parameters))
			}
		case *ast.TypeSpec:
			parameters := namesIn(n.TypeParams)
			ast.Inspect(n.Type, func(n ast.Node) bool {
				if field, ok := n.(*ast.Field); ok && len(parameters) > 0 {
					if g := growthOf(field.Type, parameters); g.copies > 1 || mentionsInstance(field.Type) {
						for _, name := range field.Names {
							note(members, name.Name, g)
						}
					}
				}
				return true
			})
		}
		return true
	})
	return functions, members
}

// growthOf returns what a type does to the type parameters in it.
func growthOf(t ast.Expr, parameters map[string]bool) growth {
	const leastBytes = 256 // every step is written out, so their number must be bounded too
	if copies := copiesIn(t, parameters); copies > 0 && asIdent(t) == nil {
		return growth{copies, max(int(t.End()-t.Pos()), leastBytes)}
	}
	return growth{}
}

func copiesIn(root ast.Node, parameters map[string]bool) (copies int) {
	ast.Inspect(root, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.Field:
			copies += max(len(n.Names), 1) * copiesIn(n.Type, parameters)
			return false
		case *ast.Ident:
			if parameters[n.Name] {
				copies++
			}
		}
		return len(parameters) > 0
	})
	return min(copies, maxInferredBytes)
}

func namesIn(list *ast.FieldList) map[string]bool {
	names := map[string]bool{}
	for _, field := range fieldsOf(list) {
		for _, name := range field.Names {
			names[name.Name] = true
		}
	}
	return names
}

// receiverParameters returns the names in a receiver's type but the first, which is the type's own.
func receiverParameters(t ast.Expr) map[string]bool {
	var names map[string]bool
	for n := range ast.Preorder(t) {
		if name, ok := n.(*ast.Ident); ok && names == nil {
			names = map[string]bool{}
		} else if ok {
			names[name.Name] = true
		}
	}
	return names
}

func mentionsInstance(t ast.Expr) bool {
	for n := range ast.Preorder(t) {
		switch n.(type) {
		case *ast.IndexExpr, *ast.IndexListExpr:
			return true
		}
	}
	return false
}
