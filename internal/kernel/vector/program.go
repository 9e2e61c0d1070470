package vector

import (
	"fmt"
	"slices"
	"sync"

	"github.com/yonder-hpc/yonder/internal/box"
	"github.com/yonder-hpc/yonder/internal/kernel/engine"
	"github.com/yonder-hpc/yonder/internal/kernel/ir"
	"github.com/yonder-hpc/yonder/internal/kernel/isa"
	"github.com/yonder-hpc/yonder/internal/kernel/native"
)

const (
	maxCached = 1 << 12
	// A call runs about this many vector instructions, some tens of microseconds.
	workPerCall = 1 << 17
)

// An Engine generates code for one target, and keeps it for kernels that are alike.
type Engine struct {
	target *isa.Target
	mutex  sync.Mutex
	cache  map[string]*compiled
	key    []byte
}

// compiled is a kernel's code for the block that suits it, made when first
// needed, and for the single vectors left over.
type compiled struct {
	block          block
	blocked        [engine.Foresights]func() (*function, error)
	single         *function
	narrow         func() (*function, error) // for rows of less than a vector
	vectorsPerCall int
}

// New returns the engine for a target that this machine can run.
func New(target *isa.Target) *Engine { return &Engine{target: target, cache: map[string]*compiled{}} }

// Name returns the target's name.
func (e *Engine) Name() string { return e.target.Name }

// Streams implements engine.Fuser.
func (e *Engine) Streams() int { return min(e.target.Pointers, 8) }

// Bind implements engine.Engine.
func (e *Engine) Bind(k *ir.Kernel, operands []engine.Operand, reductions []ir.Reduction) (engine.Program, error) {
	p, err := e.bind(k, operands, reductions)
	if err != nil {
		return nil, err
	}
	if operands, panels := p.withPanels(); len(panels) > 0 {
		if p.packed, err = e.bind(k, operands, reductions); err != nil {
			return nil, err
		}
		p.packed.panels = panels
	}
	return p, nil
}

func (e *Engine) bind(k *ir.Kernel, operands []engine.Operand, reductions []ir.Reduction) (*program, error) {
	l := newLayout(e.target, k, operands, reductions)
	c, err := e.compiled(l)
	return &program{compiled: c, layout: l, operands: operands, name: e.Name()}, err
}

func (e *Engine) compiled(l *layout) (c *compiled, err error) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	b := e.blockFor(l)
	e.key = ir.AppendInts(l.appendKey(e.key[:0]), b.planes, b.rows, b.vectors)
	if c = e.cache[string(e.key)]; c != nil {
		return c, nil
	}
	c = &compiled{block: b, vectorsPerCall: int(max(workPerCall/l.Cost(), 1))}
	if c.single, err = compile(e.target, l, single, endsFor(e.target, single), engine.InCache); err != nil {
		return nil, err
	}
	c.narrow = sync.OnceValues(func() (*function, error) {
		if c.single.ends == masked {
			return c.single, nil
		}
		return compile(e.target, l, single, masked, engine.InCache)
	})
	for foresight := range engine.Foresights {
		c.blocked[foresight] = sync.OnceValues(func() (*function, error) {
			if b == single && foresight == engine.InCache {
				return c.single, nil
			}
			return compile(e.target, l, b, endsFor(e.target, b), foresight)
		})
	}
	if len(e.cache) == maxCached {
		clear(e.cache)
	}
	e.cache[string(e.key)] = c
	return c, nil
}

// blockFor returns the block that keeps the arithmetic units busy.
func (e *Engine) blockFor(l *layout) block {
	b := single
	if len(l.Loops) == 0 {
		// More would crowd the first-level cache, or the registers.
		planes, rows := 3, 4
		if len(l.Code) > 2*e.target.Vectors {
			planes, rows = 2, 2
		}
		switch many := len(l.streams) > e.target.Pointers-2; {
		case len(l.Code) > maxScheduled/3 || l.Has(ir.Math) || many && l.Has(ir.Reduce):
		case l.sharesAlong(l.Plane()) && l.Domain.Len(l.Plane()) > planes:
			b.planes = planes
		case (l.sharesAlong(l.Row()) || len(l.Code) > 100) && l.Domain.Len(l.Row()) > rows:
			b.rows = rows
		}
		return b
	}
	if len(l.Code) > 200 {
		return b
	}
	// A loop's variables each wait for their last value, so run many side by side.
	copies := max(e.target.Vectors*2/3/max(l.Vars, 1), 1)
	if !l.Has(ir.While) {
		b.rows = min(max(copies/2, 1), l.Domain.Len(l.Row()), 4)
	}
	for b.vectors < 4 && 2*b.size() <= copies && 2*b.vectors*l.lanes <= l.Domain.Len(l.Lane()) {
		b.vectors *= 2
	}
	return b
}

// A program is compiled code with the memory that it runs on.
type program struct {
	*compiled
	*layout
	operands []engine.Operand
	name     string
	packed   *program // the same, reading from panels, or nil
	panels   []int    // the accesses that this one reads from panels
}

func (p *program) Describe() string {
	text := fmt.Sprintf("%s, %d lanes", p.name, p.lanes)
	if p.Domain.Len(p.Lane()) == 1 {
		text = p.name + ", one cell at a time"
	}
	if p.block != single {
		text += fmt.Sprintf(", %d vectors at a time", p.block.size())
	}
	for i, a := range p.Accesses {
		if stride := p.operands[i].Steps[p.Lane()] / a.Type.Size(); stride < 0 || stride > 2 || p.sites[i].strides != (box.Point{}) {
			return text + "; the cells of " + a.Name + " are not adjacent, and move one by one"
		}
	}
	if slices.ContainsFunc(p.single.requests, func(r request) bool { return r.Op.IsArithmetic() }) {
		text += "; calls Go for each lane's math functions or wide divisions"
	}
	return text
}

func (p *program) Thickness() int {
	if p.Domain.Len(p.Plane()) > 1 {
		return p.block.planes
	}
	return p.block.rows
}

// Run implements engine.Program.
func (p *program) Run(w *engine.Worker, points box.Box) {
	b, row, lane := p.block, p.Row(), p.Lane()
	if p.single.ends == overlapping && points.Len(lane) < p.lanes {
		p.run(must(p.narrow()), w, points)
		return
	}
	blocked := must(p.blocked[w.Ahead.Foresight]())
	if b.vectors == 1 && points.Len(row)%b.rows == 0 && points.Len(p.Plane())%b.planes == 0 {
		p.run(blocked, w, points)
		return
	}
	// Blocks of several vectors go in strips, all of whose rows reuse what a
	// product's second factor brings into cache.
	blocks, strip := points, points.Len(lane)
	blocks.Hi[row] -= points.Len(row) % b.rows
	blocks.Hi[p.Plane()] -= points.Len(p.Plane()) % b.planes
	if b.vectors > 1 {
		strip = b.vectors * p.lanes
		blocks.Hi[lane] -= points.Len(lane) % strip
	}
	for part := blocks; !blocks.Empty() && part.Lo[lane] < blocks.Hi[lane]; part.Lo[lane] += strip {
		part.Hi[lane] = part.Lo[lane] + strip
		if p.packed != nil && part.Len(row) >= rowsWorthPanel/2 {
			p.runOnPanels(w, part)
		} else {
			p.run(blocked, w, part)
		}
	}
	if blocks == points {
		return
	}
	var few [2 * box.MaxDims]box.Box
	for _, rest := range points.Subtract(few[:0], blocks) {
		if rest.Len(lane) < p.lanes {
			p.run(must(p.narrow()), w, rest)
		} else {
			p.run(p.single, w, rest)
		}
	}
}

// must fails the job if the system refuses memory for code.
func must(f *function, err error) *function {
	if err != nil {
		panic(err)
	}
	return f
}

// run cuts some points into calls of f.
func (p *program) run(f *function, w *engine.Worker, points box.Box) {
	slots := f.frameFor(w)
	o, row, lane := p.Order, p.Row(), p.Lane()
	width := min(points.Len(lane), max(p.vectorsPerCall, f.block.vectors)*p.lanes)
	rows := max(p.vectorsPerCall*p.lanes/max(width, p.lanes)/(f.block.rows*f.block.planes), 1) * f.block.rows

	f.startPrefetch(&w.Ahead, slots)
	var at box.Point
	for at[o[0]] = points.Lo[o[0]]; at[o[0]] < points.Hi[o[0]]; at[o[0]]++ {
		for at[o[1]] = points.Lo[o[1]]; at[o[1]] < points.Hi[o[1]]; at[o[1]] += f.block.planes {
			for at[row] = points.Lo[row]; at[row] < points.Hi[row]; at[row] += rows {
				for at[lane] = points.Lo[lane]; at[lane] < points.Hi[lane]; at[lane] += width {
					w.Check()
					slots[rowsSlot/8] = uint64(min(rows, points.Hi[row]-at[row]) / f.block.rows)
					p.aim(f, slots, at, min(width, points.Hi[lane]-at[lane]))
					p.aimAtPanels(f, w, slots)
					f.call(w, slots)
				}
			}
		}
	}
	f.pausePrefetch(&w.Ahead, slots)
	if len(p.reductions) > 0 {
		f.gather(w, slots, false)
	}
}

func (p *program) address(access int, at box.Point) int {
	o := &p.operands[access]
	return int(native.Address(*o.Memory)) + o.Offset + at[0]*o.Steps[0] + at[1]*o.Steps[1] + at[2]*o.Steps[2] + at[3]*o.Steps[3]
}
