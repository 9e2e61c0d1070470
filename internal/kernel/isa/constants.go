package isa

import (
	"encoding/binary"

	"github.com/yonder-hpc/yonder/internal/elem"
)

// Constants are the data that a function finds through the Pool register.
type Constants struct {
	Bytes []byte
	at    map[string]int
}

// Add returns the place of some bytes, aligned to their length, a power of two.
func (c *Constants) Add(data []byte) Mem {
	at, ok := c.at[string(data)]
	if !ok {
		if c.at == nil {
			c.at = map[string]int{}
		}
		c.Bytes = append(c.Bytes, make([]byte, -len(c.Bytes)&(len(data)-1))...)
		at = len(c.Bytes)
		c.Bytes, c.at[string(data)] = append(c.Bytes, data...), at
	}
	return Mem{Pool, at}
}

// Scalar returns the place of a value.
func (c *Constants) Scalar(bits uint64) Mem {
	return c.Add(binary.LittleEndian.AppendUint64(nil, bits))
}

// Vector returns the place of a vector of this many bytes, with lane(i) in lane i.
func (c *Constants) Vector(t elem.Type, bytes int, lane func(i int) int) Mem {
	data := make([]byte, bytes)
	for i := range bytes / t.Size() {
		t.Store(data[i*t.Size():], uint64(lane(i)))
	}
	return c.Add(data)
}

// Labels keeps an assembler's labels and the jumps that wait for them.
type Labels struct {
	offsets []int
	jumps   []jump
}

type jump struct {
	at int
	to Label
}

// NewLabel returns a label that is not yet placed.
func (l *Labels) NewLabel() Label {
	l.offsets = append(l.offsets, -1)
	return Label(len(l.offsets) - 1)
}

// Place puts a label at an offset, and returns that.
func (l *Labels) Place(label Label, offset int) int {
	l.offsets[label] = offset
	return offset
}

// Refer notes that the code at an offset jumps to a label.
func (l *Labels) Refer(at int, to Label) { l.jumps = append(l.jumps, jump{at, to}) }

// Resolve calls patch for each jump, with the distance from it to its label.
func (l *Labels) Resolve(patch func(at, distance int)) {
	for _, j := range l.jumps {
		patch(j.at, l.offsets[j.to]-j.at)
	}
}
