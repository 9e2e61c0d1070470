// Package measure times the runtime's operations in whatever job it is given.
package measure

import (
	"time"

	"github.com/yonder-hpc/yonder"
)

// A Result is the cost of one operation, as rank 0 saw it.
type Result struct {
	Operation      string  `json:"operation"`
	Peer           *int    `json:"peer,omitempty"` // nil for a collective
	Bytes          int     `json:"bytes"`
	Alignment      string  `json:"alignment,omitempty"`
	Nanoseconds    float64 `json:"nanoseconds"`
	PerSecond      float64 `json:"per_second"`
	BytesPerSecond float64 `json:"bytes_per_second"`
}

const (
	pageBytes = 4096
	mostBytes = 8 << 20
)

var placements = []struct {
	name   string
	offset int
}{{"aligned", pageBytes}, {"unaligned", pageBytes + 3}, {"straddling", pageBytes - 1}}

type meter struct {
	*yonder.Rank
	each    time.Duration
	bytes   *yonder.Region[byte]
	buffer  []byte
	results []Result
}

// All times each operation for at least the given time. It is collective.
func All(r *yonder.Rank, each time.Duration) []Result {
	m := &meter{Rank: r, each: each, bytes: yonder.Alloc[byte](r, 2*pageBytes+mostBytes), buffer: make([]byte, mostBytes)}
	for i := range m.buffer {
		m.buffer[i] = byte(i) // untouched pages would all be one page of zeros
	}
	m.bytes.Put(r.ID(), pageBytes, m.buffer)
	for peer := min(1, r.Size()-1); peer < r.Size(); peer++ {
		m.transfers(peer)
		m.pairs(peer)
	}
	m.collectives()
	return m.results
}

// time calls batch on every rank with growing counts, until one lasts long enough.
func (m *meter) time(result Result, batch func(n int)) {
	for n := 1; ; n *= 2 {
		m.Barrier()
		start := time.Now()
		batch(n)
		elapsed := []time.Duration{time.Since(start)}
		if yonder.Broadcast(m.Rank, elapsed, 0); elapsed[0] >= m.each && n > 1 { // the first batch warms up
			result.Nanoseconds = float64(elapsed[0]) / float64(n)
			result.PerSecond = 1e9 / result.Nanoseconds
			result.BytesPerSecond = result.PerSecond * float64(result.Bytes)
			m.results = append(m.results, result)
			return
		}
	}
}

func repeat(op func()) func(n int) {
	return func(n int) {
		for range n {
			op()
		}
	}
}

func (m *meter) oneSided(result Result, op func()) {
	m.time(result, func(n int) {
		if m.ID() == 0 {
			repeat(op)(n)
		}
	})
}

func (m *meter) transfers(peer int) {
	sizes := []int{1, 2, 4, 8, 512, 32 << 10, 1 << 20, mostBytes}
	each := func(name string, transfer func(offset int, data []byte)) {
		for _, size := range sizes {
			for _, place := range placements {
				m.oneSided(Result{Operation: name, Peer: &peer, Bytes: size, Alignment: place.name},
					func() { transfer(place.offset, m.buffer[:size]) })
			}
		}
	}
	each("get", func(offset int, data []byte) { m.bytes.Get(data, peer, offset) })
	each("put+flush", func(offset int, data []byte) {
		m.bytes.Put(peer, offset, data)
		m.Flush()
	})
}

func (m *meter) pairs(peer int) {
	words, arrived, messages := yonder.Alloc[int64](m.Rank, 1), yonder.NewSignal(m.Rank), yonder.NewChan[int64](m.Rank, 1024)
	m.oneSided(Result{Operation: "fetch-add", Peer: &peer, Bytes: 8}, func() { yonder.FetchAdd(words, peer, 0, 1) })
	if peer == 0 {
		return
	}
	trips := 0
	m.time(Result{Operation: "put-signal round trip", Peer: &peer, Bytes: 8}, func(n int) {
		for ; n > 0 && (m.ID() == 0 || m.ID() == peer); n-- {
			if trips++; m.ID() == 0 {
				words.PutSignal(peer, 0, []int64{1}, arrived)
				arrived.Wait(trips)
			} else {
				arrived.Wait(trips)
				words.PutSignal(0, 0, []int64{1}, arrived)
			}
		}
	})
	m.time(Result{Operation: "message", Peer: &peer, Bytes: 8}, func(n int) {
		switch m.ID() {
		case 0:
			repeat(func() { messages.Recv(peer) })(n)
		case peer:
			repeat(func() { messages.Send(0, 1) })(n)
		}
	})
}

func (m *meter) collectives() {
	m.time(Result{Operation: "barrier"}, repeat(m.Barrier))
	for _, n := range []int{1, 1 << 10, 1 << 20} {
		data := make([]float64, n)
		m.time(Result{Operation: "all-reduce", Bytes: 8 * n}, repeat(func() { yonder.AllReduce(m.Rank, data, yonder.Sum) }))
		m.time(Result{Operation: "broadcast", Bytes: 8 * n}, repeat(func() { yonder.Broadcast(m.Rank, data, 0) }))
	}
	for _, n := range []int{1, 1 << 10} {
		mine, all := make([]float64, n), make([]float64, n*m.Size())
		m.time(Result{Operation: "all-gather", Bytes: 8 * n}, repeat(func() { yonder.AllGather(m.Rank, all, mine) }))
		m.time(Result{Operation: "all-to-all", Bytes: 8 * n}, repeat(func() { yonder.AllToAll(m.Rank, all, all) }))
	}
}
