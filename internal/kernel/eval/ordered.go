package eval

import (
	"math"
	"slices"

	"github.com/yonder-hpc/yonder/internal/elem"
	"github.com/yonder-hpc/yonder/internal/kernel/front"
	"github.com/yonder-hpc/yonder/internal/kernel/ir"
)

// A variable keeps a value from one iteration of an ordered loop to the next.
type variable struct {
	id  uint64
	typ elem.Type
}

// An orderedLoop is a loop that each lane runs for itself.
type orderedLoop struct {
	stmt    *front.Stmt
	slots   []int // of the frame that it carries, in vars
	vars    []variable
	running *variable // which lanes have not left it, if some may
	// For each jump to somewhere outside it, which lanes took it.
	jumps []*front.Stmt
	taken []variable
}

func (l *lifter) newVariable(initial ir.Value) variable {
	v := variable{uint64(len(l.varPieces)), l.typeOf(initial)}
	l.varPieces = append(l.varPieces, len(l.closers))
	l.set(v, initial)
	return v
}

func (l *lifter) get(v variable) ir.Value {
	return l.add(ir.Instr{Op: ir.Get, Type: v.typ, Imm: v.id}, anySpan)
}

func (l *lifter) set(v variable, x ir.Value) {
	l.effect(ir.Instr{Op: ir.Set, Type: v.typ, A: x, Imm: v.id})
}

func (l *lifter) effect(in ir.Instr) ir.Value {
	l.effects = append(l.effects, l.add(in, anySpan))
	return l.next() - 1
}

// ordered lifts a loop as a Loop instruction.
func (l *lifter) ordered(s *front.Stmt, t trip, counted bool) (left bool) {
	m, loop := l.m, s.Loop
	if !counted {
		l.stopSearching()
	}
	if l.axes == 0 && s != l.site && !l.alwaysSerial[s] {
		l.noteSerialLoop(s)
	}
	l.flush()
	o := &orderedLoop{stmt: s}
	mayLeave := !counted || l.mayEndEarly(loop)
	for _, v := range loop.Assigns {
		held := m.frame()[v.Slot]
		if (held.kind == known || held.kind == varying) && l.assigns(v) && (mayLeave || v.Slot != loop.Counted.Var.Slot) {
			o.slots, o.vars = append(o.slots, v.Slot), append(o.vars, l.newVariable(l.node(held)))
		}
	}
	if mayLeave {
		running := l.newVariable(l.mask)
		o.running, o.jumps = &running, l.escapes(loop)
		for range o.jumps {
			o.taken = append(o.taken, l.newVariable(l.never))
		}
	}
	outer, before := l.running, l.snapshot()
	if mayLeave {
		l.running = append(slices.Clip(outer), *o.running)
	}
	if !counted {
		t = trip{count: math.MaxInt, start: integer(0)}
	}
	l.eachPart(s, t, false, func(counter value) {
		l.orderedPart(o, func() (left bool) {
			if !counted {
				return l.uncountedIteration(s)
			}
			if left = l.countedIteration(s, t, counter); !left && mayLeave {
				m.exec(loop.Post)
			}
			return left
		})
		l.resume(before)
	})
	l.running = outer
	for i, slot := range o.slots {
		m.frame()[slot] = l.varyingOf(l.get(o.vars[i]))
	}
	if !mayLeave {
		l.finishTrip(s, t)
	} else if t.ragged {
		m.frame()[loop.Counted.Var.Slot] = l.poison(s)
	}
	for i, jump := range o.jumps {
		l.branch(l.get(o.taken[i]), func() bool { return m.leave(jump) }, func() bool { return false })
	}
	return false
}

func (l *lifter) uncountedIteration(s *front.Stmt) (left bool) {
	m, loop := l.m, s.Loop
	body := func() bool {
		left := l.iteration(s)
		if !left && loop.Post != nil {
			m.exec(loop.Post)
		}
		return left
	}
	if loop.Cond == nil {
		return body()
	}
	cond := m.scalar(loop.Cond)
	return l.branch(l.node(cond), body, func() bool { return m.leave(&front.Stmt{Kind: front.Break, Target: s}) })
}

// orderedPart lifts the Loop instruction for one part of an ordered loop.
func (l *lifter) orderedPart(o *orderedLoop, iteration func() (left bool)) {
	m := l.m
	counter := ir.MaxAxes + l.depth - 1
	l.repeats = append(l.repeats, ir.Repeat{Counter: counter, Count: l.counts[counter]})
	l.parts[len(l.parts)-1].marker = l.effect(ir.Instr{Op: ir.Loop, Imm: uint64(len(l.repeats) - 1)})
	if o.running != nil {
		l.mask = l.get(*o.running)
		l.effect(ir.Instr{Op: ir.While, Type: elem.Bool, A: l.mask})
	}
	old := make([]ir.Value, len(o.vars))
	for i, slot := range o.slots {
		old[i] = l.get(o.vars[i])
		m.frame()[slot] = l.varyingOf(old[i])
	}

	since := m.mark()
	left := iteration()
	goesOn := l.mask
	if left {
		goesOn, l.stores = l.never, nil
	}
	for _, e := range l.exits[since.exits:] {
		if i := slices.Index(o.jumps, e.jump); i >= 0 {
			l.set(o.taken[i], l.or(l.get(o.taken[i]), e.mask))
		}
		l.arrive(e.path, left)
		left = false
	}
	l.exits, l.mask = l.exits[:since.exits], since.mask
	l.flush()

	for i, slot := range o.slots {
		if held := m.frame()[slot]; held.kind == poisoned {
			l.demoteCarrier(held, "a variable")
		} else if o.running != nil {
			old[i] = l.pick(since.mask, l.node(held), old[i])
		} else {
			old[i] = l.node(held)
		}
	}
	for i, v := range o.vars {
		l.set(v, old[i])
	}
	if o.running != nil {
		l.set(*o.running, l.and(l.get(*o.running), goesOn))
	}
	l.effect(ir.Instr{Op: ir.End})
}
