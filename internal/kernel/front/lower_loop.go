package front

import (
	"go/ast"
	"go/token"

	"github.com/yonder-hpc/yonder/internal/kernel/ir"
)

// loop returns a For whose body, which may jump to it, comes from lower.
func (l *lowerer) loop(pos token.Pos, label string, firstSlot int, lower func() []*Stmt) *Stmt {
	s := &Stmt{Kind: For, Pos: pos, Loop: &Loop{ID: l.program.Loops, FirstSlot: firstSlot}}
	l.program.Loops++
	if l.loopDepth++; l.loopDepth > maxLoopDepth {
		l.refuse(pos, "loops are nested deeper than the limit of %d levels", maxLoopDepth)
	}
	l.targets = append(l.targets, jumpTarget{label, s})
	s.Loop.Body = l.scoped(pos, func(*Stmt) []*Stmt { return lower() })
	l.loopDepth--
	l.targets = l.targets[:len(l.targets)-1]
	return s
}

func (l *lowerer) forStmt(s *ast.ForStmt, label string) *Stmt {
	return l.scoped(s.Pos(), func(block *Stmt) []*Stmt {
		list := l.stmt(s.Init, "")
		out := l.loop(s.Pos(), label, block.Lo, func() []*Stmt { return l.statements(s.Body.List) })
		if s.Cond != nil {
			out.Loop.Cond = l.expr(s.Cond)
		}
		if s.Post != nil {
			post := l.stmt(s.Post, "")
			if out.Loop.Post = post[0]; len(post) > 1 {
				out.Loop.Post = &Stmt{Kind: Block, Pos: s.Pos(), List: post}
			}
		}
		return append(list, out)
	})
}

// countTo returns the statements of "for k := 0; k < n; k++ { body(k) }", with
// n computed once.
func (l *lowerer) countTo(n *Expr, pos token.Pos, label string, body func(k *Expr) []*Stmt) []*Stmt {
	limit, k := l.named("range limit", n.Type, pos), l.named("range index", n.Type, pos)
	s := l.loop(pos, label, limit.Slot, func() []*Stmt { return body(k) })
	s.Loop.Cond = arith(ir.Lt, boolType, pos, k, limit)
	s.Loop.Post = assign(k, integer(k.Type, 1, pos))
	s.Loop.Post.Op = ir.Add
	return []*Stmt{assign(limit, n), l.zero(k), s}
}

// held returns a temporary for x, and the statement that fills it.
func (l *lowerer) held(x *Expr) (*Expr, *Stmt) {
	temporary := l.named("range operand", x.Type, x.Pos)
	temporary.Name = x.Name
	return temporary, assign(temporary, x)
}

func (l *lowerer) rangeStmt(s *ast.RangeStmt, label string) *Stmt {
	return l.scoped(s.Pos(), func(*Stmt) []*Stmt {
		var list []*Stmt
		over := l.expr(s.X)
		n := over
		if isPointer(l.info.TypeOf(s.X)) {
			var b binding
			over = l.fixed(over, "range operand", &b)
			list, n = b.statements(s.Pos()), length(over)
		} else if over.Type.Kind != Scalar {
			var fill *Stmt
			over, fill = l.held(over)
			list, n = append(list, fill), length(over)
		}
		return append(list, l.countTo(n, s.Pos(), label, func(k *Expr) []*Stmt {
			var body []*Stmt
			for i, e := range []ast.Expr{s.Key, s.Value} {
				if e == nil {
					continue
				}
				if dst := l.destination(e); dst != nil && i == 0 {
					body = append(body, assign(dst, k))
				} else if dst != nil {
					body = append(body, assign(dst, index(over, k, e.Pos())))
				}
			}
			return append(body, l.statements(s.Body.List)...)
		})...)
	})
}

// row lowers an argument of copy or clear.
func (l *lowerer) row(e ast.Expr) (*Expr, *Stmt) {
	x := l.expr(e)
	if x.Type.Kind != Slice || x.Type.Of.HasSlices() {
		l.refuse(e.Pos(), "copy and clear would change which rows a %s shares, not its cells; apply them to each row", x.Type.Name)
	}
	return l.held(x)
}

func (l *lowerer) clearStmt(call *ast.CallExpr) *Stmt {
	pos := call.Pos()
	return l.scoped(pos, func(*Stmt) []*Stmt {
		dst, fill := l.row(call.Args[0])
		return append([]*Stmt{fill}, l.countTo(length(dst), pos, "", func(k *Expr) []*Stmt {
			return []*Stmt{l.zero(index(dst, k, pos))}
		})...)
	})
}

// copyStmt lowers copy to a loop, run backwards where the slices may overlap
// with the destination ahead.
func (l *lowerer) copyStmt(call *ast.CallExpr) *Stmt {
	pos := call.Pos()
	if len(call.Args) != 2 {
		l.refuse(pos, "give each argument of copy separately")
	}
	return l.scoped(pos, func(*Stmt) []*Stmt {
		dst, fillDst := l.row(call.Args[0])
		src, fillSrc := l.row(call.Args[1])
		n, fillN := l.held(arith(ir.Min, intType, pos, length(dst), length(src)))
		move := func(order func(k *Expr) *Expr) *Stmt {
			return l.scoped(pos, func(*Stmt) []*Stmt {
				return l.countTo(n, pos, "", func(k *Expr) []*Stmt {
					return []*Stmt{assign(index(dst, order(k), pos), index(src, order(k), pos))}
				})
			})
		}
		forwards := move(func(k *Expr) *Expr { return k })
		backwards := move(func(k *Expr) *Expr {
			return arith(ir.Sub, intType, pos, arith(ir.Sub, intType, pos, n, integer(intType, 1, pos)), k)
		})
		ahead := &Expr{Kind: Ahead, Type: boolType, Pos: pos, Args: []*Expr{dst, src}}
		return []*Stmt{fillDst, fillSrc, fillN, branch(ahead, backwards, forwards)}
	})
}
