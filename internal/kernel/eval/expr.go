package eval

import (
	"go/token"
	"slices"

	"github.com/yonder-hpc/yonder/internal/elem"
	"github.com/yonder-hpc/yonder/internal/kernel/front"
	"github.com/yonder-hpc/yonder/internal/kernel/ir"
)

// scalar evaluates an expression that fills one slot: a scalar or a slice.
func (m *Machine) scalar(e *front.Expr) value {
	switch e.Kind {
	case front.Const:
		return constant(e.Type.Elem, e.Bits)
	case front.Local:
		return m.read(m.base+e.Slot, e.Name, e.Pos)
	case front.Arith:
		var args [3]value
		for i, arg := range e.Args {
			args[i] = m.scalar(arg)
		}
		if e.Swapped {
			args[0], args[1] = args[1], args[0]
		}
		return m.arith(ir.Instr{Op: e.Op, Type: e.Type.Elem, Imm: e.Bits}, e.Pos, args[:len(e.Args)]...)
	case front.AndAlso, front.OrElse:
		return m.shortCircuit(e)
	case front.Len:
		var p place
		_, length := m.open(&p, e.Args[0])
		return integer(length)
	case front.Ahead:
		return boolean(m.ahead(m.scalar(e.Args[0]).slice, m.scalar(e.Args[1]).slice, e.Pos))
	case front.Subslice:
		return m.subslice(e)
	case front.Make:
		return m.makeArray(e)
	case front.Append:
		return m.grow(e)
	case front.Composite:
		if e.Type.Kind == front.Slice {
			return m.sliceLiteral(e)
		}
	}
	var p place
	m.locate(&p, e)
	return m.load(&p, 0, e.Type, e)
}

// push evaluates any expression onto the stack.
func (m *Machine) push(e *front.Expr) {
	if e.Type.Kind == front.Scalar || e.Type.Kind == front.Slice {
		v := m.scalar(e)
		m.stack = append(m.stack, v)
		return
	}
	var p place
	m.locate(&p, e)
	e.Type.EachSlot(0, func(offset int, leaf *front.Type) {
		v := m.load(&p, offset, leaf, e)
		m.stack = append(m.stack, v)
	})
}

// read returns what a variable holds, if that can be known.
func (m *Machine) read(slot int, name string, pos token.Pos) value {
	if m.stack[slot].kind == owed {
		m.settle()
	}
	v := m.stack[slot]
	if v.kind == poisoned {
		if m.lifter != nil {
			m.lifter.demoteCarrier(v, name)
		}
		m.refuse(pos, "%s was last assigned inside a parallel loop, which has no last iteration; assign it again, or declare it inside that loop", name)
	}
	return v
}

// arith applies an operation, with the checks that Go makes.
func (m *Machine) arith(in ir.Instr, pos token.Pos, args ...value) value {
	switch {
	case (in.Op == ir.Div || in.Op == ir.Rem) && in.Type.IsInt():
		m.pin(args[1])
		m.failIf(m.compareWithZero(ir.Eq, args[1]), pos, "integer divide by zero")
	case in.Op == ir.Shl || in.Op == ir.Shr:
		count := args[1]
		m.pin(count)
		if count.typ.IsSigned() {
			m.failIf(m.compareWithZero(ir.Lt, count), pos, "negative shift amount")
			count = m.apply(ir.Max, count, constant(count.typ, 0))
		}
		args[1] = m.convert(in.Type, m.apply(ir.Min, count, constant(count.typ, 64)))
	}
	return m.compute(in, args...)
}

func (m *Machine) failIf(cond value, pos token.Pos, reason string) {
	if cond.kind == varying {
		m.lifter.fault(cond.node, pos, reason)
	} else if cond.bits != 0 {
		m.fail(pos, "%s", reason)
	}
}

// compute applies an operation that cannot fail.
func (m *Machine) compute(in ir.Instr, args ...value) value {
	var bits [3]uint64
	for i := range args {
		if args[i].kind == varying {
			return m.lifter.compute(in, args)
		}
		bits[i] = args[i].bits
	}
	result := constant(in.Type, ir.Eval(&in, args[0].typ, bits[0], bits[1], bits[2]))
	if m.lifter != nil {
		m.lifter.deriveUniform(&result, in, args)
	}
	return result
}

func (m *Machine) apply(op ir.Op, a, b value) value {
	if op.IsComparison() {
		return m.compute(ir.Instr{Op: op, Type: elem.Bool}, a, b)
	}
	return m.compute(ir.Instr{Op: op, Type: a.typ}, a, b)
}

func (m *Machine) compareWithZero(op ir.Op, a value) value {
	return m.apply(op, a, constant(a.typ, 0))
}

func (m *Machine) convert(t elem.Type, v value) value {
	if v.typ == t {
		return v
	}
	return m.compute(ir.Instr{Op: ir.Convert, Type: t}, v)
}

// pin notes that the nest being lifted is right only while v keeps its value.
func (m *Machine) pin(v value) {
	if m.lifter != nil {
		m.lifter.consulted |= v.roots
	}
}

func (m *Machine) shortCircuit(e *front.Expr) value {
	decisive := boolean(e.Kind == front.OrElse)
	x := m.condition(e.Args[0])
	if x.kind == known {
		if x.bits == decisive.bits {
			return decisive
		}
		return m.scalar(e.Args[1])
	}
	l, goOn, join := m.lifter, x.node, ir.And
	if e.Kind == front.OrElse {
		goOn, join = l.not(goOn), ir.Or
	}
	var y value
	l.branch(goOn, func() bool { y = m.condition(e.Args[1]); return false }, func() bool { return false })
	return l.varyingOf(l.emit(ir.Instr{Op: join, Type: elem.Bool, A: x.node, B: l.node(y)}))
}

// call runs a function and leaves its results in the call's slots.
func (m *Machine) call(e *front.Expr) {
	f, top := e.Func, len(m.stack)
	if m.resume == nil {
		for _, arg := range e.Args {
			m.push(arg)
		}
	}
	weight := 1 + f.Depth/levelsPerCall
	if m.depth += weight; m.depth > maxCallDepth || top+f.Slots > maxStackValues {
		if m.lifter != nil {
			m.lifter.giveUp("it calls " + f.Name + " recursively on values that vary")
		}
		if m.depth <= maxCallDepth {
			m.refuse(e.Pos, "the variables of the calls in progress hold more than the limit of %d values", maxStackValues)
		}
		m.refuse(e.Pos, "calls are nested deeper than the limit of %d", maxCallDepth)
	}
	base, end, caller := m.base, m.end, m.function
	if m.lifter == nil {
		m.callers = append(m.callers, activation{caller, base, e.Pos})
		defer func() { m.callers = m.callers[:len(m.callers)-1] }()
	}
	if f.Literal {
		copy(m.frame()[f.Base:], m.stack[top:])
	} else if m.enter(f, top); m.resume != nil {
		m.restore(f)
	}
	since := m.mark()
	if m.land(since, m.exec(f.Body), front.Return, nil) {
		// Every path panicked, so the results are never looked at.
		e.Type.EachSlot(base+e.Slot, func(slot int, leaf *front.Type) { m.stack[slot] = zeroOf(leaf) })
	} else if len(f.Results) > 0 {
		results := m.frame()[f.Results[0].Slot:][:e.Type.Slots]
		m.settleIn(results)
		copy(m.stack[base+e.Slot:], results)
	}
	if f.Literal {
		clear(m.frame()[f.Base:][:f.Slots])
	}
	m.stack, m.base, m.end, m.function = m.stack[:top], base, end, caller
	m.depth -= weight
}

// fill evaluates a composite literal of count elements of type t onto the stack.
func (m *Machine) fill(e *front.Expr, t *front.Type, count int) {
	top := len(m.stack)
	for range count {
		t.EachSlot(0, func(_ int, leaf *front.Type) { m.stack = append(m.stack, zeroOf(leaf)) })
	}
	end := len(m.stack)
	for i, item := range e.Args {
		m.push(item)
		copy(m.stack[top+e.Offsets[i]:], m.stack[end:])
		m.stack = m.stack[:end]
	}
}

func (m *Machine) sliceLiteral(e *front.Expr) value {
	if e.Bits == 0 {
		return value{kind: sliced}
	}
	top := len(m.stack)
	m.fill(e, e.Type.Of, int(e.Bits))
	items := &list{items: slices.Clone(m.stack[top:]), length: int(e.Bits), global: m.initialising}
	if m.lifter != nil && !e.Type.Of.HasSlices() && len(items.items) <= maxList {
		m.lifter.newPrivate(items)
	}
	m.stack = m.stack[:top]
	v := value{kind: sliced, slice: &slice{list: items, offset: integer(0), length: whole}}
	m.frame()[e.Slot] = v
	return v
}

// grow appends to a list that nothing else shares.
func (m *Machine) grow(e *front.Expr) value {
	grown, top := &list{length: len(e.Args) - 1}, len(m.stack)
	if old := m.scalar(e.Args[0]).slice; old != nil {
		grown.items, grown.length = old.list.items, grown.length+old.list.length
	}
	for _, arg := range e.Args[1:] {
		m.push(arg)
	}
	if m.lifter != nil {
		if grown.items = slices.Clone(grown.items); len(grown.items) > maxList || e.Type.Of.HasSlices() {
			m.lifter.giveUp("it appends to a long slice")
		}
		m.lifter.newPrivate(grown)
	}
	grown.items, m.stack = append(grown.items, m.stack[top:]...), m.stack[:top]
	return value{kind: sliced, slice: &slice{list: grown, offset: integer(0), length: whole}}
}
