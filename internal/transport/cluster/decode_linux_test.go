package cluster

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/yonder-hpc/yonder/internal/mpi"
	"github.com/yonder-hpc/yonder/internal/testing/boundtest"
	"github.com/yonder-hpc/yonder/internal/transport"
	"github.com/yonder-hpc/yonder/internal/transport/shm"
	"github.com/yonder-hpc/yonder/internal/view"
)

const segmentKey, segmentBytes, guardBytes = 1, 256, 64

// guardedMemory has one segment, with bytes on each side that must stay zero.
type guardedMemory struct {
	transport.Transport
	all []byte
}

func (m guardedMemory) Alloc(int, int) (transport.Key, error) { return segmentKey, nil }

func (m guardedMemory) Map(_ int, key transport.Key) ([]byte, error) {
	if key != segmentKey {
		return nil, errors.New("no such segment")
	}
	return m.all[guardBytes:][:segmentBytes:segmentBytes], nil
}

// An arena stays mapped, so there cannot be one for each of millions of inputs.
var sharedArena = sync.OnceValues(func() (*shm.Arena, error) { return shm.NewArena(1, 0) })

// offline returns one of two ranks on different hosts, whose MPI does nothing.
func offline(t testing.TB, rank int) (e *engine, memory []byte) {
	arena, err := sharedArena()
	if err != nil {
		t.Fatal(err)
	}
	memory = make([]byte, segmentBytes+2*guardBytes)
	return &engine{
		rank: rank, layout: newLayout([]card{{memory: 1}, {memory: 2}}, rank),
		arena: arena, memory: guardedMemory{shm.Goroutines(1)[0], memory},
		segments: map[transport.Key][]byte{}, peers: map[int]*peer{},
		world: &mpi.World[event]{Err: errors.New("offline")},
	}, memory
}

// frameOf returns rank 1's first frame to rank 0, with these records and their axes.
func frameOf(t testing.TB, records ...record) []byte {
	e, _ := offline(t, 1)
	p := e.peer(0)
	for _, r := range records {
		axes, data := e.add(p, &r)
		copy(axes, []int{4, 2, -32, 8})
		copy(data, bytes.Repeat([]byte{7}, len(data)))
	}
	frame := p.frame
	e.send(p, plainFrame)
	return frame
}

var (
	addOne    = transport.Atomic{Verb: transport.Add, Key: segmentKey, Offset: segmentBytes - 8, Operand: 1}
	soundPut  = record{kind: transport.Put, key: segmentKey, offset: 8, elem: 3, bytes: 3, atomic: addOne}
	soundOnes = []record{
		soundPut,
		{kind: transport.Put, key: segmentKey, dims: 2, offset: 128, elem: 4, at: 2, bytes: 21, answer: true},
		{kind: transport.Get, key: segmentKey, dims: 2, offset: 96, elem: 4, bytes: 32, answer: true},
		{kind: transport.Accumulate, key: segmentKey, elem: 16, bytes: 16, atomic: transport.Atomic{Verb: transport.AddFloat, Narrow: true}},
		{kind: transport.Allocate, elem: 100, answer: true},
		{reply: true, bytes: 16},
		{kind: transport.Put, key: segmentKey, elem: 200, bytes: 200, apart: true},
	}
)

// deliver gives rank 0 a message while it awaits a get of 16 bytes.
func deliver(t *testing.T, message []byte) (segment []byte, report string) {
	e, memory := offline(t, 0)
	e.Issue(&transport.Op{
		Command: transport.Command{Kind: transport.Get, Remote: view.View{Elem: 16}},
		Target:  1, Local: view.Of(make([]byte, 16)), Until: transport.Arrived, Notify: (*transport.Op).Mark,
	})
	buffer := e.newFrame()[:frameBytes]
	copy(buffer, message)
	e.receive(buffer)
	if guards := slices.Concat(memory[:guardBytes], memory[guardBytes+segmentBytes:]); slices.Max(guards) != 0 {
		t.Errorf("bytes outside the segment became %v", guards)
	}
	if fault := e.fault.Load(); fault != nil {
		report = *fault
	}
	return memory[guardBytes:][:segmentBytes], report
}

func TestDamagedMessagesAreReported(t *testing.T) {
	if segment, report := deliver(t, frameOf(t, soundOnes...)); report != "" || segment[segmentBytes-8] != 1 {
		t.Errorf("a sound message left %v, and the report %q", segment, report)
	}
	for want, damage := range map[string]func(*header, *record){
		"its header is":           func(h *header, _ *record) { h.source = 2 },
		"in the middle of":        func(h *header, _ *record) { h.length = int32(headerBytes + 8) },
		"it has the record":       func(_ *header, r *record) { r.bytes = 9 },
		"spans bytes 254 to 257":  func(_ *header, r *record) { r.offset = 254 },
		"not in a view of 3":      func(_ *header, r *record) { r.at = 1 },
		"not the start of a word": func(_ *header, r *record) { r.atomic.Offset++ },
		"a reply of 3 bytes":      func(_ *header, r *record) { r.reply = true },
	} {
		frame := frameOf(t, soundPut)
		damage(view.At[header](frame, 0), view.At[record](frame, headerBytes))
		if segment, report := deliver(t, frame); !strings.Contains(report, want) || slices.Max(segment) != 0 {
			t.Errorf("the report is %q, want %q; the segment is %v", report, want, segment)
		}
	}
}

// No message may crash a rank, reach outside its segments, or take much memory.
func FuzzMessage(f *testing.F) {
	f.Add(frameOf(f, soundOnes...))
	for _, r := range soundOnes {
		f.Add(frameOf(f, r))
	}
	f.Add(append(view.BytesOf(&header{kind: claimFrame, source: 1, length: int32(headerBytes + 2)}), "no"...))
	f.Fuzz(func(t *testing.T, message []byte) {
		boundtest.Allocation(t, 4<<20+len(message)/recordBytes*2*frameBytes) // each record may ask for a frame in reply
		deliver(t, message)
	})
}
