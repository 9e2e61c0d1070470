package front

import (
	"math/big"
	"slices"

	"github.com/yonder-hpc/yonder/internal/kernel/ir"
)

// A liveness finds the variables whose last value in a loop is read after it.
// It ignores reads inside a loop that assigns the variable too: those are almost
// always of a temporary that was declared early. Where it is wrong, the
// evaluator refuses the read.
type liveness struct {
	returned       *big.Int // sets of slots
	ends, restarts map[*Stmt]*big.Int
}

func findKept(f *Func) {
	l := liveness{new(big.Int), map[*Stmt]*big.Int{}, map[*Stmt]*big.Int{}}
	for _, result := range f.Results {
		mark(l.returned, &Expr{Type: result.Type, Slot: result.Slot}, 1)
	}
	l.before(f.Body, l.returned)
}

func mark(set *big.Int, v *Expr, bit uint) {
	const most = 1 << 12 // slots, which keeps the sets cheap
	for slot := v.Slot; slot < min(v.Slot+v.Type.Slots, most); slot++ {
		set.SetBit(set, slot, bit)
	}
}

func markReads(set *big.Int, e *Expr) {
	e.walk(func(e *Expr) {
		if e.Kind == Local {
			mark(set, e, 1)
		}
	})
}

// before returns what is live before s, given what is after it.
func (l *liveness) before(s *Stmt, after *big.Int) *big.Int {
	live := new(big.Int).Set(after)
	switch l.ends[s] = after; s.Kind {
	case Return:
		return l.returned
	case Break:
		return l.ends[s.Target]
	case Continue:
		return l.restarts[s.Target]
	case Block:
		for _, inner := range slices.Backward(s.List) {
			live = l.before(inner, live)
		}
		return live
	case For:
		return l.beforeLoop(s, after)
	case If:
		if len(s.List) == 2 {
			live.Set(l.before(s.List[1], after))
		}
		live.Or(live, l.before(s.List[0], after))
	}
	for _, dst := range s.Dst {
		if dst != nil && dst.Kind == Local && s.Op == ir.Nop {
			mark(live, dst, 0)
		} else if dst != nil && dst.Kind == Local || assigned(dst) == nil {
			markReads(live, dst)
		}
	}
	for _, e := range slices.Concat(s.Before, s.Src) {
		markReads(live, e)
	}
	return live
}

func (l *liveness) beforeLoop(s *Stmt, after *big.Int) *big.Int {
	loop, live := s.Loop, new(big.Int)
	for _, v := range s.Site.Uses {
		mark(live, v, 1)
	}
	for _, v := range loop.Assigns {
		if mark(live, v, 0); after.Bit(v.Slot) == 1 && (loop.Counted == nil || v.Slot != loop.Counted.Var.Slot) {
			loop.Keeps = append(loop.Keeps, v)
		}
	}
	markReads(live.Or(live, after), loop.Cond)
	l.restarts[s] = live
	l.before(loop.Body, live)
	return live
}
