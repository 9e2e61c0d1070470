package offload_test

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/dma"
	"github.com/yonder-hpc/yonder/internal/race"
	"github.com/yonder-hpc/yonder/internal/testing/dmatest"
	"github.com/yonder-hpc/yonder/offload"
)

// These are programs of the kind that were written for the Cell, run under its limits.

func onCell(t *testing.T, workers int, body func(*yonder.Rank, offload.Options) error) {
	t.Helper()
	dmatest.Each(t, 2, func(r *yonder.Rank, options dma.Options) error {
		options.Limits = dma.Cell()
		return body(r, offload.Options{Workers: workers, Queue: options})
	})
}

// fetch copies a buffer into the local store.
func fetch[T any](w *offload.Worker, src dma.Buffer[T]) []T {
	local := offload.Alloc[T](w, src.Len())
	dma.Copy(w.Queue(), dma.Slice(local), src, 0)
	must(w.Queue().Wait(0))
	return local
}

func tabulate[T any](n int, f func(i int) T) []T {
	values := make([]T, n)
	for i := range values {
		values[i] = f(i)
	}
	return values
}

func TestRowMultiplyAdd(t *testing.T) {
	const rows, cols = 11, 32
	onCell(t, 4, func(r *yonder.Rank, config offload.Options) error {
		var arrays [3]dma.Buffer[float32]
		for i := range arrays {
			arrays[i], _ = far(r, dmatest.Ramp(rows*cols, float32(i)))
		}
		result, read := far(r, make([]float32, rows*cols))
		commands := make([]int64, 4)
		offload.Run(r, config, func(w *offload.Worker) error {
			s := offload.NewPipeline(w, offload.Tiling{Shape: []int{rows, cols}, Tile: []int{1, cols}})
			a, b, c, out := offload.Input(s, arrays[0]), offload.Input(s, arrays[1]), offload.Input(s, arrays[2]), offload.Output(s, result)
			defer func() { commands[w.ID()] = w.Queue().Stats().Commands }()
			return s.Run(func(offload.Tile) error {
				for i := range out.Data() {
					out.Data()[i] = a.Data()[i]*b.Data()[i] + c.Data()[i]
				}
				return nil
			})
		})
		return errors.Join(dmatest.Same("commands", commands, []int64{4 * 3, 4 * 3, 4 * 3, 4 * 2}),
			dmatest.Same("out", read(), tabulate(rows*cols, func(i int) float32 { return float32(i*(i+1) + i + 2) })))
	})
}

func TestIncrementByChunksAndByLists(t *testing.T) {
	const chunk, perList, n = 64, 4, 9*64 + 20
	onCell(t, 1, func(r *yonder.Rank, config offload.Options) error {
		in, _ := far(r, dmatest.Ramp[float32](n, 0.5))
		byChunks, readChunks := far(r, make([]float32, n))
		byLists, readLists := far(r, make([]float32, n))
		offload.Run(r, config, func(w *offload.Worker) error {
			q, local := w.Queue(), offload.Alloc[float32](w, chunk*perList)
			for low := 0; low < n; low += len(local) {
				var list []dma.Entry
				for at := low; at < min(low+len(local), n); at += chunk {
					list = append(list, dma.Entry{Offset: at, Count: min(chunk, n-at)})
				}
				q.StartFenced(dma.Must(dma.NewGather(dma.Slice(local), in, list)), 0)
				must(q.Wait(0))
				for i := range local {
					local[i]++
				}
				q.Start(dma.Must(dma.NewScatter(byLists, dma.Slice(local), list)), 0)
			}
			s := offload.NewPipeline(w, offload.Chunks(n, chunk))
			x, y := offload.Input(s, in), offload.Output(s, byChunks)
			return s.Run(func(offload.Tile) error {
				for i, v := range x.Data() {
					y.Data()[i] = v + 1
				}
				return nil
			})
		})
		want := dmatest.Ramp[float32](n, 1.5)
		return errors.Join(dmatest.Same("by chunks", readChunks(), want), dmatest.Same("by lists", readLists(), want))
	})
}

func TestALargeCopyInPieces(t *testing.T) {
	onCell(t, 1, func(r *yonder.Rank, config offload.Options) error {
		want := dmatest.Ramp[uint32](10000, 1)
		src, _ := far(r, want)
		offload.Run(r, config, func(w *offload.Worker) error {
			q, local := w.Queue(), offload.Alloc[uint32](w, len(want))
			var totals []int64
			for low, most := 0, config.Queue.Limits.Transfer; low < 40000; low += most {
				high := min(low+most, 40000)
				dma.Copy(q, dma.Slice(local).Bytes().Sub(low, high), src.Bytes().Sub(low, high), 3)
				totals = append(totals, q.Stats().Bytes)
			}
			return errors.Join(q.Wait(3), dmatest.Same("local", local, want), dmatest.Same("totals", totals, []int64{16384, 2 * 16384, 2*16384 + 7232}))
		})
		return nil
	})
}

func TestUnalignedGetsThroughScratchSpace(t *testing.T) {
	onCell(t, 1, func(r *yonder.Rank, config offload.Options) error {
		values := dmatest.Ramp[byte](48, 1)
		src, _ := far(r, values)
		offload.Run(r, config, func(w *offload.Worker) error {
			for i := range 16 * 32 {
				offset, size, mark := i/32, i%32, w.Mark()
				scratch := fetch(w, src.Sub(0, (offset+size+15)&^15))
				expect(bytes.Equal(scratch[offset:offset+size], values[offset:offset+size]), "the bytes are there")
				w.Release(mark)
			}
			return nil
		})
		return nil
	})
}

func TestFibonacciThroughAControlBlock(t *testing.T) {
	type control struct{ array yonder.Handle[uint32] }
	onCell(t, 1, func(r *yonder.Rank, config offload.Options) error {
		array, blocks := yonder.AllocAlone[uint32](r, 32), yonder.Alloc[control](r, 1)
		array.Local()[0], array.Local()[1], blocks.Local()[0] = 1, 1, control{array.Handle()}
		r.Barrier()
		offload.Run(r, config, func(w *offload.Worker) error {
			theirs := dma.Remote(fetch(w, dma.Remote(blocks, 1-r.ID()))[0].array.Open(w.Rank()))
			local := fetch(w, theirs)
			for i := 2; i < len(local); i++ {
				local[i] = local[i-1] + local[i-2]
			}
			dma.Copy(w.Queue(), theirs, dma.Slice(local), 0)
			return nil
		})
		r.Barrier()
		return dmatest.Same("the last two", array.Local()[30:], []uint32{1346269, 2178309})
	})
}

func TestUppercaseThenAFlag(t *testing.T) {
	onCell(t, 1, func(r *yonder.Rank, config offload.Options) error {
		text, read := far(r, []byte("quiz {a|z}~ \xe9`!."))
		flag, readFlag := far(r, []uint32{0})
		g := offload.Start(r, config, func(w *offload.Worker) error {
			local, one := fetch(w, text), offload.Alloc[uint32](w, 1)
			for i, c := range local {
				if 'a' <= c && c <= 'z' {
					local[i] -= 'a' - 'A'
				}
			}
			one[0] = 1
			dma.Copy(w.Queue(), text, dma.Slice(local), 0)
			must(w.Queue().Wait(0))
			dma.Copy(w.Queue(), flag, dma.Slice(one), 0)
			w.Queue().StartFenced(dma.NewCall(func() error { w.Outbox().Send(0); return nil }), 0)
			return nil
		})
		g.RecvAny()
		return errors.Join(dmatest.Same("flag", readFlag(), []uint32{1}), dmatest.Same("text", read(), []byte("QUIZ {A|Z}~ \xe9`!.")))
	})
}

func TestTileFetchByRowsAndAtOnce(t *testing.T) {
	const side, tile, top, left = 64, 20, 5, 8
	onCell(t, 1, func(r *yonder.Rank, config offload.Options) error {
		matrix, _ := far(r, dmatest.Ramp[float32](side*side, 0))
		want := tabulate(tile*tile, func(i int) float32 { return float32((top+i/tile)*side + left + i%tile) })
		offload.Run(r, config, func(w *offload.Worker) error {
			byRows := offload.Alloc[float32](w, tile*tile)
			for i := range tile { // more than the queue holds
				dma.Copy(w.Queue(), dma.Slice(byRows[i*tile:][:tile]), matrix.Sub((top+i)*side+left, (top+i)*side+left+tile), 1)
			}
			atOnce := fetch(w, matrix.Section([]int{side, side}, dma.Range{Low: top, High: top + tile}, dma.Range{Low: left, High: left + tile}))
			return errors.Join(w.Queue().Wait(1), dmatest.Same("by rows", byRows, want), dmatest.Same("at once", atOnce, want))
		})
		return nil
	})
}

func TestCircularRefillSharingOneFreeTag(t *testing.T) {
	type vector [4]int32
	const n, ring, most, bite = 100, 16, 7, 5
	onCell(t, 1, func(r *yonder.Rank, config offload.Options) error {
		want := tabulate(n, func(i int) vector { return vector{int32(i), 1, 2, 3} })
		src, _ := far(r, want)
		offload.Run(r, config, func(w *offload.Worker) error {
			q := w.Queue()
			for range 31 {
				q.Reserve()
			}
			rings := [2][]vector{offload.Alloc[vector](w, ring), offload.Alloc[vector](w, ring)}
			var got [2][]vector
			var fetched [2]int
			retries, wraps := 0, 0
			for turn := 0; len(got[0])+len(got[1]) < 2*n; turn++ {
				var held dma.Tag
				for _, i := range []int{turn % 2, 1 - turn%2} {
					tag, ok := q.Reserve()
					if !ok {
						retries++
						continue
					}
					at, count := fetched[i], min(ring-fetched[i]+len(got[i]), n-fetched[i], most)
					first := min(count, ring-at%ring)
					dma.Copy(q, dma.Slice(rings[i][at%ring:][:first]), src.Sub(at, at+first), tag)
					if first < count {
						wraps++
						dma.Copy(q, dma.Slice(rings[i][:count-first]), src.Sub(at+first, at+count), tag)
					}
					fetched[i], held = at+count, tag
				}
				must(q.Wait(held))
				q.Release(held)
				for i := turn % 2; len(got[i]) < min(fetched[i], (turn/2+1)*bite); {
					got[i] = append(got[i], rings[i][len(got[i])%ring])
				}
			}
			expect(retries > 0 && wraps > 0 && q.Stats().Bytes == 2*16*n, "it retried, wrapped and fetched each vector once")
			return errors.Join(dmatest.Same("left", got[0], want), dmatest.Same("right", got[1], want))
		})
		return nil
	})
}

func TestFractalPointsAreAnnouncedEvenInFullBuffers(t *testing.T) {
	type point struct{ x, y float32 }
	const buffer, final = 2048, 1 << 31
	for _, perPass := range []int{600, 512} {
		onCell(t, 1, func(r *yonder.Rank, config offload.Options) error {
			want := tabulate(8*perPass, func(i int) point { return point{float32(i % perPass), float32((8-i/perPass)%8) / 8} })
			dst, read := far(r, make([]point, len(want)))
			g := offload.Start(r, config, func(w *offload.Worker) error {
				timer, s := w.NewTimer(0), offload.NewPipeline(w, offload.Chunks(len(want), buffer))
				out := offload.Output(s, dst)
				var index, count int
				must(s.Run(func(tile offload.Tile) error {
					index, count = tile.Index, copy(out.Data(), want[tile.Low[0]:])
					return nil
				}))
				for _, v := range []uint64{final | uint64(index), uint64(count), uint64(timer.Elapsed())} {
					w.Outbox().Send(v)
				}
				return nil
			})
			told := tabulate(3, func(int) uint64 { v, _, _ := g.RecvAny(); return v })
			return errors.Join(dmatest.Same("points", read(), want),
				dmatest.Same("marker", told[:2], map[int][]uint64{600: {final | 2, 704}, 512: {final | 1, buffer}}[perPass]))
		})
	}
}

func TestCollisionTrails(t *testing.T) {
	const piece, steps = 2048 / 4, 3
	onCell(t, 2, func(r *yonder.Rank, config offload.Options) error {
		processed, readProcessed := far(r, dmatest.Ramp[int32](2*steps*piece, 0))
		generated, readGenerated := far(r, make([]int32, 2*steps*piece))
		states, readStates := far(r, make([]dma.Stats, 2))
		offload.Run(r, config, func(w *offload.Worker) error {
			s := offload.NewPipeline(w, offload.Tiling{Shape: []int{2 * steps * piece}, Tile: []int{piece}, Among: offload.Alone})
			var trail *offload.Operand[int32]
			if w.ID() == 0 {
				trail = offload.Update(s, processed)
			} else {
				trail = offload.Output(s, generated)
			}
			must(s.Run(func(tile offload.Tile) error {
				for i, v := range trail.Data() {
					trail.Data()[i] = []int32{v + 1, int32(tile.Low[0] + i + 1)}[w.ID()]
				}
				return nil
			}))
			state := offload.Alloc[dma.Stats](w, 1)
			state[0] = w.Queue().Stats()
			dma.Copy(w.Queue(), states.Sub(w.ID(), w.ID()+1), dma.Slice(state), 0)
			return nil
		})
		want := dmatest.Ramp[int32](2*steps*piece, 1)
		return errors.Join(dmatest.Same("processed", readProcessed(), want), dmatest.Same("generated", readGenerated(), want),
			dmatest.Same("states", readStates(), []dma.Stats{{Commands: 12, Bytes: 12 * 2048}, {Commands: 6, Bytes: 6 * 2048}}))
	})
}

func TestFramesBySignal(t *testing.T) {
	const pixels = 256
	for _, fixed := range []bool{false, true} {
		onCell(t, 1, func(r *yonder.Rank, config offload.Options) error {
			frames, read := far(r, make([]uint32, 2*pixels))
			colour := yonder.Alloc[uint32](r, 1)
			g := offload.Start(r, config, func(w *offload.Worker) error {
				canvas := offload.Alloc[uint32](w, pixels)
				for drawn := 0; !fixed || drawn < 5; drawn++ {
					address := int(w.Register(0).Read())
					if address == 0 {
						break
					}
					copy(canvas, slices.Repeat(fetch(w, dma.Remote(colour, r.ID())), pixels))
					dma.Copy(w.Queue(), frames.Sub((address-1)*pixels, address*pixels), dma.Slice(canvas), 1)
					must(w.Queue().Wait(1))
					w.Outbox().Send(uint64(address))
				}
				return nil
			})
			for frame := range 5 {
				colour.Local()[0] = uint32(100 + frame)
				g.Register(0, 0).Write(uint64(1 + frame%2))
				g.Outbox(0).Recv()
				must(dmatest.Same(fmt.Sprint("frame ", frame), read()[frame%2*pixels:][:pixels], slices.Repeat(colour.Local(), pixels)))
			}
			if !fixed {
				g.Register(0, 0).Write(0)
			}
			g.Wait()
			return nil
		})
	}
}

func TestPrefetchOfParticlesColumnsAndRows(t *testing.T) {
	const side = 24
	for name, tiling := range map[string]offload.Tiling{
		"particles": offload.Chunks(side*side, 100),
		"transport": {Shape: []int{side, side}, Tile: []int{side, 4}, Buffers: 3}, // each tile is a list
		"chemistry": {Shape: []int{side, side}, Tile: []int{1, side}},
	} {
		onCell(t, 1, func(r *yonder.Rank, config offload.Options) error {
			wind, _ := far(r, dmatest.Ramp[int32](side*side, 0))
			diffusion, _ := far(r, dmatest.Ramp[int32](side*side, -7))
			concentration, read := far(r, dmatest.Ramp[int32](side*side, 0))
			offload.Run(r, config, func(w *offload.Worker) error {
				s := offload.NewPipeline(w, tiling)
				u, k, c := offload.Input(s, wind), offload.Input(s, diffusion), offload.Update(s, concentration)
				must(s.Run(func(offload.Tile) error {
					for i := range c.Data() {
						c.Data()[i] += u.Data()[i] - k.Data()[i]
					}
					return nil
				}))
				expect(w.Queue().Stats().Bytes == 4*4*side*side, "three fields came and one went, once")
				return nil
			})
			return dmatest.Same(name, read(), dmatest.Ramp[int32](side*side, 7))
		})
	}
}

func TestCorrelatorGathersOneElementForEachStation(t *testing.T) {
	const stations, channels, samples, workers = 6, 10, 8, 4
	onCell(t, workers, func(r *yonder.Rank, config offload.Options) error {
		data, _ := far(r, dmatest.Ramp[int32](stations*channels*samples, 0))
		lists := make([]int64, workers)
		offload.Run(r, config, func(w *offload.Worker) error {
			local := offload.Alloc[int32](w, stations*samples)
			for c := w.ID() * channels / workers; c < (w.ID()+1)*channels/workers; c++ {
				list := tabulate(stations, func(s int) dma.Entry { return dma.Entry{Offset: (s*channels + c) * samples, Count: samples} })
				w.Queue().Start(dma.Must(dma.NewGather(dma.Slice(local), data, list)), 0)
				must(w.Queue().Wait(0))
				must(dmatest.Same("samples", local, tabulate(len(local), func(i int) int32 { return int32(list[i/samples].Offset + i%samples) })))
			}
			lists[w.ID()] = w.Queue().Stats().Commands
			return nil
		})
		return dmatest.Same("lists", lists, []int64{2, 3, 2, 3})
	})
}

func TestResidentData(t *testing.T) {
	recopy := func(r *yonder.Rank, config offload.Options, size uint64) error {
		want := dmatest.Ramp[byte](1<<15, 0)
		table, _ := far(r, want)
		g := offload.Start(r, config, func(w *offload.Worker) error {
			order := tabulate(3, func(int) int { v, _ := w.Inbox().Recv(); return int(v) })
			resident := fetch(w, table.Sub(0, order[1]))
			replica := offload.Alloc[byte](w, len(resident))
			for range order[0] {
				[]func(){func() { clear(replica) }, func() { copy(replica, resident) }}[order[2]]()
			}
			expect(w.Queue().Stats() == dma.Stats{Commands: 1, Bytes: int64(size)}, "it is fetched once")
			return dmatest.Same("the replica", replica, want[:size])
		})
		for _, v := range []uint64{10, size, 1} {
			g.Inbox(0).Send(v)
		}
		g.Wait()
		return nil
	}
	onCell(t, 1, func(r *yonder.Rank, config offload.Options) error { return recopy(r, config, 16384) })
	// A size from a mailbox is checked like any other.
	for size, want := range map[uint64]string{20000: "transfer size rule", 1 << 20: "high 1048576 are out of range"} {
		dmatest.Fails(t, 1, func(r *yonder.Rank) error {
			return recopy(r, offload.Options{Queue: dma.Options{Limits: dma.Cell()}}, size)
		}, want)
	}
}

func TestDoubleBufferingWithoutItsFenceFailsWhenShuffled(t *testing.T) {
	const chunks, chunk = 12, 4
	wrong := func(refill func(*dma.Queue, dma.Buffer[int32], dma.Buffer[int32], dma.Tag)) (seeds int) {
		for seed := range uint64(10) {
			x := dmatest.Ramp[int32](chunks*chunk, 0)
			alone(t, offload.Options{Queue: dma.Options{Shuffle: seed + 1}}, func(w *offload.Worker) error {
				local := offload.Alloc[int32](w, 2*chunk)
				for i := range chunks {
					tag, here, there := dma.Tag(i%2), local[i%2*chunk:][:chunk], dma.Slice(x[i*chunk:][:chunk])
					refill(w.Queue(), dma.Slice(here), there, tag)
					must(w.Queue().Wait(tag))
					for j := range here {
						here[j]++
					}
					dma.Copy(w.Queue(), there, dma.Slice(here), tag)
				}
				return nil
			})
			if !slices.Equal(x, dmatest.Ramp[int32](len(x), 1)) {
				seeds++
			}
		}
		return seeds
	}
	if seeds := wrong(dma.CopyFenced[int32]); seeds != 0 {
		t.Errorf("with the fence, %d seeds gave a wrong result", seeds)
	}
	if race.Enabled {
		return // which may rightly report the program
	}
	if seeds := wrong(dma.Copy[int32]); seeds < 5 {
		t.Errorf("without the fence, only %d seeds of 10 gave a wrong result", seeds)
	}
}
