package main

import (
	"github.com/yonder-hpc/yonder/dma"
	"github.com/yonder-hpc/yonder/offload"
)

// A pixel is red, green, blue and alpha, with the colours multiplied by alpha.
type pixel [4]uint8

// A job is a rectangle of the mosaic, and where its sources begin. Its width
// is bounded, so an image of any width goes through a small local store.
type job struct {
	from, fromPitch int
	to, toPitch     int
	width, height   int
}

const (
	jobWidth  = 256
	jobHeight = 32
	batch     = 4 // jobs between acknowledgements
)

// A method is a way to move rows.
type method struct {
	lines   int // of output from each fetch
	buffers int
	list    bool // fetch by a list of rows, not a strided descriptor
}

var methods = map[string]method{
	"simple":   {lines: 1, buffers: 1},
	"two-line": {lines: 2, buffers: 1},
	"double":   {lines: 2, buffers: 2},
	"list":     {lines: 2, buffers: 2, list: true},
}

// serve takes job numbers, counted from 1, and acknowledges each batch with the
// number done. A zero ends the last batch, and the worker.
func serve(w *offload.Worker, m method, jobs []job, mosaic, sources dma.Buffer[pixel]) error {
	for stop := false; !stop; {
		var taken []job
		for len(taken) < batch && !stop {
			number, _ := w.Inbox().Recv()
			if stop = number == 0; !stop {
				taken = append(taken, jobs[number-1])
			}
		}
		for _, j := range taken {
			if err := m.do(w, j, mosaic, sources); err != nil {
				return err
			}
		}
		w.Outbox().Send(uint64(len(taken)))
	}
	return nil
}

func (m method) do(w *offload.Worker, j job, mosaic, sources dma.Buffer[pixel]) error {
	defer w.Release(w.Mark())
	q := w.Queue()
	var in, out [2][]pixel
	for i := range m.buffers {
		in[i], out[i] = offload.Alloc[pixel](w, 16*m.lines*j.width), offload.Alloc[pixel](w, m.lines*j.width)
	}
	steps := (j.height + m.lines - 1) / m.lines
	linesIn := func(step int) int { return min(m.lines, j.height-step*m.lines) }
	for step, fetched := 0, 0; step < steps; step++ {
		for ; fetched < min(step+m.buffers, steps); fetched++ {
			slot, rows := fetched%m.buffers, 4*linesIn(fetched)
			first := j.from + 4*fetched*m.lines*j.fromPitch
			q.Start(m.fetch(in[slot][:rows*4*j.width], sources, first, rows, j.fromPitch), dma.Tag(slot))
		}
		slot, lines := step%m.buffers, linesIn(step)
		if err := q.Wait(dma.Tag(slot)); err != nil { // and so for the last put from out[slot]
			return err
		}
		for line := range lines {
			shrink(out[slot][line*j.width:][:j.width], in[slot][16*line*j.width:])
		}
		place := mosaic.Strided(j.to+step*m.lines*j.toPitch, dma.Axis{Count: lines, Stride: j.toPitch}, dma.Axis{Count: j.width, Stride: 1})
		dma.Copy(q, place, dma.Slice(out[slot][:lines*j.width]), dma.Tag(slot))
	}
	return q.WaitIdle()
}

func (m method) fetch(dst []pixel, sources dma.Buffer[pixel], first, rows, pitch int) *dma.Descriptor {
	width := len(dst) / rows
	if !m.list {
		return dma.Must(dma.NewCopy(dma.Slice(dst), sources.Strided(first, dma.Axis{Count: rows, Stride: pitch}, dma.Axis{Count: width, Stride: 1})))
	}
	list := make([]dma.Entry, rows)
	for i := range list {
		list[i] = dma.Entry{Offset: first + i*pitch, Count: width}
	}
	return dma.Must(dma.NewGather(dma.Slice(dst), sources, list))
}

func average(a, b uint8) uint8 { return uint8((int(a) + int(b) + 1) / 2) }

// shrink makes one line from four rows, which follow each other in rows.
func shrink(line, rows []pixel) {
	pitch := 4 * len(line)
	for x := range line {
		for c := range line[x] {
			sum := 0
			for i := 4 * x; i < 4*x+4; i++ {
				sum += int(average(average(rows[i][c], rows[pitch+i][c]), average(rows[2*pitch+i][c], rows[3*pitch+i][c])))
			}
			line[x][c] = uint8(sum / 4)
		}
	}
}
