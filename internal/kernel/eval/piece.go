package eval

import (
	"maps"
	"slices"

	"github.com/yonder-hpc/yonder/internal/box"
	"github.com/yonder-hpc/yonder/internal/kernel/front"
	"github.com/yonder-hpc/yonder/internal/kernel/ir"
	"github.com/yonder-hpc/yonder/internal/kernel/sched"
)

// A piece is the code of a nest between one parallel loop's edge and the next.
// It runs over a box: one part of each parallel loop around it.
type piece struct {
	serial   int
	closer   *front.Stmt // the parallel loop at whose edge it ends
	accesses []*access
	kernels  []kernel
	// In place of kernels, if the nest runs in passes:
	live   []ir.Value
	parts  []*part
	counts ir.Counts
}

// A kernel is a piece, or those of its stores that lie together, ready to queue.
type kernel struct {
	ir     *ir.Kernel
	arrays []*sched.Array
	args   []ir.Value // the uniform for each argument
	queued *sched.Kernel
}

// closePiece ends the current piece at an edge of a parallel loop.
func (l *lifter) closePiece(closer *front.Stmt) {
	l.flush()
	effects := slices.Clone(l.effects)
	l.effects = nil
	for _, p := range l.parts {
		if p.marker != 0 {
			effects = append(effects, l.add(ir.Instr{Op: ir.End}, anySpan))
			l.effects = append(l.effects, p.marker)
		}
	}
	if live := l.liveCode(effects); len(live) > 0 && l.inPasses {
		l.pieces = append(l.pieces, &piece{live: live, parts: slices.Clone(l.parts), counts: l.counts})
	} else if len(live) > 0 {
		p := &piece{serial: len(l.closers), closer: closer, accesses: l.accessesIn(live)}
		for _, group := range l.separate(live) {
			p.kernels = append(p.kernels, l.extract(group))
		}
		l.pieces = append(l.pieces, p)
	}
	l.closers = append(l.closers, closer)
	clear(l.loads)
}

// openPiece starts the next piece, inside the current loops.
func (l *lifter) openPiece() { l.pieceStart, l.pieceParts = l.next(), l.parts }

// liveCode returns, in order, the effects that matter and all that they use.
func (l *lifter) liveCode(effects []ir.Value) []ir.Value {
	live, read := map[ir.Value]bool{}, map[uint64]bool{}
	var use func(v ir.Value)
	use = func(v ir.Value) {
		if v == 0 || live[v] {
			return
		}
		live[v] = true
		if in := l.code[v]; in.Op == ir.Get {
			if born := l.varPieces[in.Imm]; born != len(l.closers) {
				l.demote(l.closers[born], "it uses a value that an ordered loop computes outside it")
			}
			read[in.Imm] = true
		}
		for _, operand := range l.code[v].Operands() {
			use(operand)
		}
	}
	for count := -1; count != len(live); {
		count = len(live)
		var open []ir.Value
		for _, v := range effects {
			switch in := l.code[v]; in.Op {
			case ir.Loop:
				open = append(open, v)
			case ir.While, ir.End:
				if live[open[len(open)-1]] {
					use(v)
				}
				if in.Op == ir.End {
					open = open[:len(open)-1]
				}
			default:
				if in.Op != ir.Set || read[in.Imm] {
					use(v)
					for _, loop := range open {
						use(loop)
					}
				}
			}
		}
	}
	l.work += len(live)
	return slices.Sorted(maps.Keys(live))
}

// accessesIn lists the accesses in some code. One from before the piece began
// is made again in each of its iterations.
func (l *lifter) accessesIn(live []ir.Value) (accesses []*access) {
	for _, v := range live {
		if in := l.code[v]; in.Op == ir.Load || in.Op == ir.Store {
			a := l.accesses[in.Imm]
			if v < l.pieceStart {
				again := *a
				again.parts = l.pieceParts
				a = &again
			}
			accesses = append(accesses, a)
		}
	}
	return accesses
}

// separate divides a piece whose stores lie far apart, as those to the two walls
// of a box do, so that each can run where its cells are.
func (l *lifter) separate(live []ir.Value) [][]ir.Value {
	var groups [][]ir.Value
	var firsts []*access
	var reductions []ir.Value
	for _, v := range live {
		switch in := l.code[v]; in.Op {
		case ir.Loop:
			return [][]ir.Value{live}
		case ir.Reduce:
			reductions = append(reductions, v)
		case ir.Store:
			a := l.accesses[in.Imm]
			g := slices.IndexFunc(firsts, func(first *access) bool { return !farApart(first, a) })
			if g < 0 {
				g, firsts, groups = len(groups), append(firsts, a), append(groups, nil)
			}
			groups[g] = append(groups[g], v)
		}
	}
	if len(groups) < 2 {
		return [][]ir.Value{live}
	}
	groups[0] = append(groups[0], reductions...)
	var earlier []*access
	for g := range groups {
		groups[g] = l.liveCode(groups[g])
		accesses := l.accessesIn(groups[g])
		for _, a := range accesses {
			if slices.ContainsFunc(earlier, func(b *access) bool { return b.node > a.node && conflict(a, b) }) {
				return [][]ir.Value{live}
			}
		}
		earlier = append(earlier, accesses...)
	}
	return groups
}

func farApart(a, b *access) bool {
	const near = 32
	if a.array.Dims != b.array.Dims {
		return false
	}
	for d := range a.array.Dims {
		if gap := a.at[d].Const - b.at[d].Const; a.at[d].Coef != b.at[d].Coef || max(gap, -gap) > near {
			return true
		}
	}
	return false
}

// extract copies some code into a kernel of its own.
func (l *lifter) extract(live []ir.Value) kernel {
	k := kernel{ir: &ir.Kernel{Code: make([]ir.Instr, 1, len(live)+1), Domain: box.Of()}}
	for _, p := range l.parts {
		if p.parallel && p.counter >= 0 {
			k.ir.Axes, k.ir.Domain.Hi[p.counter] = p.counter+1, l.counts[p.counter]
		}
	}
	renumbered := map[ir.Value]ir.Value{}
	var accesses, vars []uint64
	for _, v := range live {
		in := l.code[v]
		in.A, in.B, in.C = renumbered[in.A], renumbered[in.B], renumbered[in.C]
		switch in.Op {
		case ir.Arg:
			in.Imm = uint64(number(&k.args, ir.Value(in.Imm)))
		case ir.Load, ir.Store:
			in.Imm = uint64(number(&accesses, in.Imm))
		case ir.Offset:
			in.Imm = uint64(number(&accesses, in.Imm/box.MaxDims))*box.MaxDims + in.Imm%box.MaxDims
		case ir.Get, ir.Set:
			in.Imm = uint64(number(&vars, in.Imm))
		case ir.Loop:
			k.ir.Loops = append(k.ir.Loops, l.repeats[in.Imm])
			in.Imm = uint64(len(k.ir.Loops) - 1)
		}
		renumbered[v] = ir.Value(len(k.ir.Code))
		k.ir.Code = append(k.ir.Code, in)
	}
	k.ir.Vars = len(vars)
	for _, i := range accesses {
		a := l.accesses[i]
		k.ir.Accesses = append(k.ir.Accesses, a.lower(number(&k.arrays, a.array)))
	}
	return k
}

// number returns the place of x in a list, adding it if it is new.
func number[T comparable](list *[]T, x T) int {
	i := slices.Index(*list, x)
	if i < 0 {
		i, *list = len(*list), append(*list, x)
	}
	return i
}

func (a *access) lower(array int) ir.Access {
	out := ir.Access{Name: a.name, Array: array, Type: a.array.Type, Write: a.write, Dims: a.array.Dims}
	for d, x := range a.at[:out.Dims] {
		index := &out.Index[d]
		if x.dynamic != 0 {
			index.Dynamic, index.Above = true, a.array.Len(d)-1
			continue
		}
		index.Affine = x.Affine
		x.Const = 0
		clear(x.Coef[:ir.MaxAxes])
		index.Below, index.Above = x.Range(&a.counts)
	}
	return out
}
