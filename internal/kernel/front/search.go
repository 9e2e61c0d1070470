package front

import "slices"

// searchExits returns the blocks that leave a loop, if it only looks for
// something: nothing else in it has an effect that outlasts an iteration.
func searchExits(s *Stmt) (exits []*Stmt) {
	loop, quiet := s.Loop, true
	if loop.Counted == nil || loop.SumsInside {
		return nil
	}
	leaves := func(jump *Stmt) bool {
		return jump.Kind == Break && jump.Target == s || slices.Contains(loop.Escapes, jump)
	}
	lasts := func(dst *Expr) bool {
		v := assigned(dst)
		return dst != nil && (v == nil || v.Slot < loop.Body.Lo || v.Slot >= loop.Body.Hi)
	}
	loop.Body.walk(func(inner *Stmt) bool {
		if n := len(inner.List); inner.Kind == Block && n > 0 && leaves(inner.List[n-1]) && !groupTail(inner) {
			exits, quiet = append(exits, inner), quiet && !effectsOf(inner).loops
			return false
		}
		inner.eachExpr(func(e *Expr) { quiet = quiet && !hasSideEffect(e) })
		quiet = quiet && !leaves(inner) && !slices.ContainsFunc(inner.Dst, lasts)
		return quiet
	})
	if !quiet {
		return nil
	}
	return exits
}

// groupTail makes a block of what follows the last statement that may jump, as
// "if fine { continue }" does, unless only the final one may.
func groupTail(block *Stmt) (grouped bool) {
	for i := len(block.List) - 2; i >= 0; i-- {
		block.List[i].walk(func(s *Stmt) bool {
			grouped = grouped || s.Kind == Break || s.Kind == Continue || s.Kind == Return
			return !grouped
		})
		if grouped {
			block.List = append(block.List[:i+1:i+1], &Stmt{Kind: Block, Pos: block.Pos, List: block.List[i+1:]})
			break
		}
	}
	return grouped
}
