// Package matmul multiplies matrices by Cannon's algorithm. Ranks form a torus,
// fetch tiles with two-dimensional descriptors, and pass them round it while
// they multiply.
package matmul

import (
	_ "embed"
	"errors"
	"fmt"
	"runtime"
	"sync"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/dma"
	"github.com/yonder-hpc/yonder/stencil"
)

//go:embed product.go
var productSource []byte

var compiled = sync.OnceValues(func() (*stencil.Kernel, error) {
	return stencil.Compile("product.go", productSource, "Product")
})

// DefaultTile is a limit on the side of a tile that suits most machines.
const DefaultTile = 2048

// A Matrix is row-major, in a slice, a region on any rank, or a file.
type Matrix struct {
	Data       dma.Buffer[float32]
	Rows, Cols int
}

// A Plan is one rank's part in products of one size.
type Plan struct {
	m, k, n int
	team    *yonder.Rank // nil on a rank outside the square
	side    int          // of the torus
	x, y    int
	queue   *dma.Queue
	product *stencil.Kernel

	a, b [2]tile
	c    tile
	pass [2]*dma.Descriptor // from each pair of tiles to the neighbours' other pair
}

type tile struct {
	cells []float32
	rows  [][]float32
}

func newTile(cells []float32, cols int) tile {
	t := tile{cells: cells}
	for ; len(cells) > 0; cells = cells[cols:] {
		t.rows = append(t.rows, cells[:cols])
	}
	return t
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

// NewPlan prepares products of an m×k and a k×n matrix on the largest square of
// ranks, in tiles with sides of at most limit. It is collective.
func NewPlan(r *yonder.Rank, m, k, n, limit int, options dma.Options) (*Plan, error) {
	if min(m, k, n) < 0 || limit < 1 {
		return nil, fmt.Errorf("cannot multiply %d×%d by %d×%d in tiles of side %d", m, k, k, n, limit)
	}
	p := &Plan{m: m, k: k, n: n, side: 1, queue: dma.NewQueue(r, options)}
	for (p.side+1)*(p.side+1) <= r.Size() {
		p.side++
	}
	if p.team = r.Split(min(p.side*p.side-r.ID(), 1)-1, 0); p.team == nil {
		return p, nil
	}
	ring := yonder.Axis{Ranks: p.side, Periodic: true}
	torus := yonder.NewCartesian(p.team, ring, ring)
	p.y, p.x = p.team.ID()/p.side, p.team.ID()%p.side

	// The fewest blocks that the limit allows, in tiles that pad them least.
	cut := func(extent int) int {
		extent = max(extent, 1)
		return ceilDiv(extent, p.side*ceilDiv(extent, p.side*min(limit, extent)))
	}
	rows, inner, cols := cut(m), cut(k), cut(n)
	p.c = newTile(yonder.AllocAlone[float32](p.team, rows*cols).Local(), cols)
	var as, bs [2]*yonder.Region[float32]
	for i := range 2 {
		as[i], bs[i] = yonder.Alloc[float32](p.team, rows*inner), yonder.Alloc[float32](p.team, inner*cols)
		p.a[i], p.b[i] = newTile(as[i].Local(), inner), newTile(bs[i].Local(), cols)
	}
	left, _ := torus.Shift(1, -1)
	up, _ := torus.Shift(0, -1)
	for i := range 2 {
		p.pass[i] = dma.NewChain(
			dma.Must(dma.NewCopy(dma.Remote(as[1-i], left), dma.Slice(p.a[i].cells))),
			dma.Must(dma.NewCopy(dma.Remote(bs[1-i], up), dma.Slice(p.b[i].cells))))
	}
	product, err := compiled()
	if err == nil {
		p.product, err = product.With(stencil.Options{Threads: max(runtime.GOMAXPROCS(0)/p.Ranks(), 1)})
	}
	return p, err
}

// Ranks returns how many ranks take part.
func (p *Plan) Ranks() int { return p.side * p.side }

// Multiply adds the product of a and b to c. Every rank calls it, and the result
// has arrived once any that takes part has returned.
func (p *Plan) Multiply(c, a, b Matrix) error {
	if a.Rows != p.m || a.Cols != p.k || b.Rows != p.k || b.Cols != p.n || c.Rows != p.m || c.Cols != p.n {
		return errors.New("the matrices are not of the plan's sizes")
	}
	if p.team == nil {
		return nil
	}
	for i := p.y; i-p.y < ceilDiv(p.m, len(p.c.rows)); i += p.side {
		for j := p.x; j-p.x < ceilDiv(p.n, len(p.c.rows[0])); j += p.side {
			if err := p.block(c, a, b, i, j); err != nil {
				return err
			}
		}
	}
	p.team.Barrier()
	return nil
}

// block updates tile (i, j) of c, while the other ranks do the rest of its block.
func (p *Plan) block(c, a, b Matrix, i, j int) error {
	q, steps := p.queue, p.side*ceilDiv(p.k, p.side*len(p.b[0].rows))
	load := func(step int) {
		skewed := step + (p.x+p.y)%p.side
		p.fetch(p.a[step%2], a, i, skewed)
		p.fetch(p.b[step%2], b, skewed, j)
	}
	p.fetch(p.c, c, i, j)
	load(0)
	if err := q.Wait(0); err != nil {
		return err
	}
	for step := range steps {
		if (step+1)%p.side != 0 {
			q.Start(p.pass[step%2], 0)
		} else if step+1 < steps {
			load(step + 1)
		}
		_, err := p.product.CallLocal(p.c.rows, p.a[step%2].rows, p.b[step%2].rows)
		if err := errors.Join(err, q.Wait(0)); err != nil {
			return err
		}
		p.team.Barrier() // the next tiles have come, and these may be overwritten
	}
	local, far := p.c.sides(c, i, j)
	dma.Copy(q, far, local, 0)
	return q.Wait(0)
}

// fetch starts to fill t with tile (i, j) of m, and zeros where m ends.
func (p *Plan) fetch(t tile, m Matrix, i, j int) {
	local, far := t.sides(m, i, j)
	if far.Len() < len(t.cells) {
		clear(t.cells)
	}
	dma.Copy(p.queue, local, far, 0)
}

// sides returns the part of tile (i, j) that is inside m, as it lies in t and in m.
func (t tile) sides(m Matrix, i, j int) (local, far dma.Buffer[float32]) {
	height, width := len(t.rows), len(t.rows[0])
	rows := dma.Range{Low: min(i*height, m.Rows), High: min((i+1)*height, m.Rows)}
	cols := dma.Range{Low: min(j*width, m.Cols), High: min((j+1)*width, m.Cols)}
	return dma.Slice(t.cells).Section([]int{height, width}, dma.Range{High: rows.High - rows.Low}, dma.Range{High: cols.High - cols.Low}),
		m.Data.Section([]int{m.Rows, m.Cols}, rows, cols)
}
