package front

import "slices"

// splitTuple takes apart an assignment to several places. Steps of reductions go
// first, each by itself. Then stores are parted from assignments to variables,
// since only stores can become a nest.
func splitTuple(s *Stmt) {
	if s.Kind != Assign || len(s.Dst) < 2 {
		return
	}
	rest := *s
	var list []*Stmt
	for i := len(rest.Dst) - 1; i >= 0; i-- {
		if step := rest.independentUpdate(i); step != nil {
			list = append(list, step)
			rest.Dst, rest.Src = slices.Delete(rest.Dst, i, i+1), slices.Delete(rest.Src, i, i+1)
		}
	}
	switch variable := func(e *Expr) bool { return !isCell(e) }; {
	case slices.ContainsFunc(rest.Dst, isCell) && slices.ContainsFunc(rest.Dst, variable):
		list = append(list, separateStores(&rest)...)
	case list == nil:
		return
	case len(rest.Dst) > 0:
		list = append(list, &rest)
	}
	*s = Stmt{Kind: Block, Pos: s.Pos, List: list, Lo: s.Lo, Hi: s.Hi}
}

// independentUpdate returns the i-th part of a tuple assignment, if it updates a
// variable that the other parts do not mention.
func (s *Stmt) independentUpdate(i int) *Stmt {
	if s.Dst[i] == nil || len(s.Before) > 0 {
		return nil
	}
	step := assign(s.Dst[i], s.Src[i])
	if asUpdate(step) == nil {
		return nil
	}
	var variable slotSet
	variable.add(s.Dst[i])
	for j, e := range slices.Concat(s.Dst, s.Src) {
		if j%len(s.Dst) != i && variable.in(e) || e.some(hasSideEffect) {
			return nil
		}
	}
	return step
}

// separateStores passes the values through the slots from s.Lo on.
func separateStores(s *Stmt) []*Stmt {
	compute := &Stmt{Kind: Assign, Pos: s.Pos, Before: s.Before, Src: s.Src}
	stores, rest := &Stmt{Kind: Assign, Pos: s.Pos}, &Stmt{Kind: Assign, Pos: s.Pos}
	slot := s.Lo
	for i, dst := range s.Dst {
		held := &Expr{Kind: Local, Type: s.Src[i].Type, Pos: s.Pos, Slot: slot}
		slot += held.Type.Slots
		compute.Dst = append(compute.Dst, held)
		to := rest
		if isCell(dst) {
			to = stores
		}
		to.Dst, to.Src = append(to.Dst, dst), append(to.Src, held)
	}
	return []*Stmt{compute, stores, rest}
}
