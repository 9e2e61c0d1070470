package view

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestPackingInPiecesIsOneCopy(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		dims, elem := random.IntN(4), 1+random.IntN(9)
		shape, strides := make([]int, dims), make([]int, dims)
		span, offset := elem, 0
		for d := dims - 1; d >= 0; d-- {
			shape[d], strides[d] = 1+random.IntN(5), span+random.IntN(2)
			if span = shape[d] * strides[d]; random.IntN(3) == 0 {
				offset += span - strides[d]
				strides[d] = -strides[d]
			}
		}
		src := Strided(make([]byte, span), offset, elem, shape, strides)
		for i := range src.Bytes {
			src.Bytes[i] = byte(random.Uint32())
		}
		whole, pieces := Of(make([]byte, src.Size())), make([]byte, src.Size())
		want, got := src, src
		want.Bytes, got.Bytes = make([]byte, span), make([]byte, span)
		Copy(&whole, &src)
		Copy(&want, &whole)
		at := 0
		for piece := range slices.Chunk(pieces, 1+random.IntN(len(pieces))) {
			Pack(piece, &src, at)
			Unpack(&got, at, piece)
			at += len(piece)
		}
		if !bytes.Equal(pieces, whole.Bytes) || !bytes.Equal(got.Bytes, want.Bytes) {
			t.Fatalf("elements of %d bytes, shape %v, strides %v", elem, shape, strides)
		}
	}
}

// OffStack is safe only while the compiler puts such variables on the heap.
func TestLongVariablesAreNeverOnAStack(t *testing.T) {
	if n := testing.AllocsPerRun(1, func() {
		var long [mostOnStack + 1]byte
		if _, ok := OffStack(long[:]); !ok {
			t.Error("no view of a long slice")
		}
	}); n != 1 {
		t.Errorf("a long variable made %v allocations, want 1", n)
	}
}
