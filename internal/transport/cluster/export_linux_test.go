package cluster

import "github.com/yonder-hpc/yonder/internal/transport"

// Counts are a rank's counters.
type Counts struct{ Peers, Messages, Bytes, BufferBytes int }

func CountsOf(t transport.Transport) (c Counts) {
	e := t.(*engine)
	e.withLock(func() {
		c = Counts{len(e.peers), e.counters.messages, e.counters.bytes, e.counters.mostBuffers * frameBytes}
	})
	return c
}
