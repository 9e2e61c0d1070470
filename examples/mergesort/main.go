// Mergesort sorts a file that need not fit in memory.
//
//	mergesort [-memory MIB] [-halves] [IN OUT]
//
// A record is 16 bytes: a uint64 key in this machine's byte order, and 8 bytes
// that go with it. Keys come out in descending order, and ties keep their order.
// With no files it sorts random records. It needs scratch space of twice the
// input beside OUT, which every rank must be able to see.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/dma"
	"github.com/yonder-hpc/yonder/offload"
)

type settings struct {
	memory int // bytes, over all ranks
	halves bool
	queue  dma.Options
}

func main() {
	memory := flag.Int("memory", 64, "MiB of buffers, over all ranks")
	halves := flag.Bool("halves", false, "only merge IN's two sorted halves, of which the first has any odd record")
	flag.Parse()
	yonder.Main(func(r *yonder.Rank) error {
		s := settings{memory: *memory << 20, halves: *halves}
		switch {
		case *memory < 1 || *memory > 1<<20:
			return fmt.Errorf("-memory is %d; it must be from 1 to %d", *memory, 1<<20)
		case flag.NArg() == 2:
			return sortFile(r, flag.Arg(0), flag.Arg(1), s)
		case flag.NArg() == 0:
			return demonstrate(r, s)
		}
		return errors.New("name an input and an output, or neither, after the flags")
	})
}

func demonstrate(r *yonder.Rank, s settings) error {
	const n = 3_000_017
	files, err := openScratch(r, os.TempDir())
	if err != nil {
		return err
	}
	defer files.Close()
	in := dma.File[record](files, 2*n*recordBytes, n)
	offload.Run(r, offload.Options{}, func(w *offload.Worker) error {
		low, high := r.Share(n)
		tiles := offload.NewPipeline(w, offload.Chunks(high-low, 4096))
		out := offload.Output(tiles, in.Sub(low, high))
		return tiles.Run(func(t offload.Tile) error {
			for i := range out.Data() {
				out.Data()[i] = record{rand.Uint64N(n), uint64(low + t.Low[0] + i)}
			}
			return nil
		})
	})
	r.Barrier()
	s.memory, s.halves = min(s.memory, 8<<20), false
	return sortRecords(r, io.NewOffsetWriter(files, 3*n*recordBytes), in, files, s)
}

func sortFile(r *yonder.Rank, inPath, outPath string, s settings) error {
	info, err := os.Stat(inPath)
	switch {
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is not a regular file", inPath)
	case info.Size()%recordBytes != 0:
		return fmt.Errorf("%s has %d bytes, which is not a whole number of %d-byte records", inPath, info.Size(), recordBytes)
	}
	in, err := os.Open(inPath)
	if err != nil {
		return err
	}
	defer in.Close()
	n := int(info.Size() / recordBytes)
	return offload.WriteFile(r, outPath, func(out io.WriterAt) error {
		scratch, err := openScratch(r, filepath.Dir(outPath))
		if err != nil {
			return err
		}
		defer scratch.Close()
		return sortRecords(r, out, dma.File[record](in, 0, n), scratch, s)
	})
}

// A scratchFile is open on every rank.
type scratchFile struct{ *os.File }

func openScratch(r *yonder.Rank, dir string) (scratchFile, error) {
	id := []uint64{rand.Uint64()}
	yonder.Broadcast(r, id, 0)
	f, err := os.OpenFile(filepath.Join(dir, fmt.Sprintf(".mergesort%x", id[0])), os.O_RDWR|os.O_CREATE, 0o600)
	return scratchFile{f}, err
}

func (f scratchFile) Close() {
	f.File.Close()
	os.Remove(f.Name())
}

// sortRecords sorts blocks, and then merges runs of 1, 2, 4... blocks to and fro
// between the two halves of scratch. The last pass, whichever it is, writes to out.
func sortRecords(r *yonder.Rank, out io.WriterAt, in dma.Buffer[record], scratch io.ReaderAt, s settings) error {
	n, store := in.Len(), max(s.memory/r.Size(), 4096)
	run, passes := (store/4-offload.Alignment)/recordBytes, 0
	var before, after audit
	offload.Run(r, offload.Options{Store: store, Queue: s.queue}, func(w *offload.Worker) error {
		if err := before.read(w, in); err != nil {
			return err
		}
		src := in
		if s.halves {
			run = max((n+1)/2, 1)
		}
		for sorted := s.halves; ; sorted = true {
			dst := dma.File[record](scratch, int64(passes%2*n)*recordBytes, n)
			var made *audit
			last := run >= n || sorted && 2*run >= n
			if last {
				dst, made = dma.Sink[record](out, 0, n), &after
			}
			var err error
			if sorted {
				low, high := r.Share(n)
				err = mergeRuns(w, dst, src, low, high, run, made)
				run *= 2
			} else {
				low, high := r.Share((n + run - 1) / run)
				err = sortBlocks(w, dst, src, min(low*run, n), min(high*run, n), run, made)
			}
			if passes++; err != nil || last {
				return err
			}
			w.Rank().Barrier()
			src = dst
		}
	})
	if err := judge(r, before, after); err != nil {
		if s.halves {
			return fmt.Errorf("%w: are both halves of the input in descending order?", err)
		}
		return err
	}
	if r.ID() == 0 {
		fmt.Printf("sorted %d records in %d passes, checked\n", n, passes)
	}
	return nil
}
