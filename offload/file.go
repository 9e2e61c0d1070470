package offload

import (
	"fmt"
	"io"
	"slices"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/dma"
	"github.com/yonder-hpc/yonder/internal/core"
	"github.com/yonder-hpc/yonder/internal/dist"
	"github.com/yonder-hpc/yonder/internal/elem"
	"github.com/yonder-hpc/yonder/internal/npy"
	"github.com/yonder-hpc/yonder/internal/output"
)

// An ArrayFile is an open NumPy .npy file, whose cells stay on the disk.
type ArrayFile[T yonder.Real | ~bool] struct{ flat *npy.Flat }

// OpenArray opens a .npy file of elements of type T for reading. It must be in
// row-major order and this machine's byte order. OpenArray is not collective.
func OpenArray[T yonder.Real | ~bool](path string) (*ArrayFile[T], error) {
	flat, err := npy.OpenFlat(path, elem.Of[T]())
	if err != nil {
		return nil, err
	}
	return &ArrayFile[T]{flat}, nil
}

// Shape returns the array's extents.
func (f *ArrayFile[T]) Shape() []int { return slices.Clone(f.flat.Shape) }

// Buffer returns the array's cells.
func (f *ArrayFile[T]) Buffer() dma.Buffer[T] {
	return dma.File[T](f.flat.File, f.flat.Offset, cellsIn(f.flat.Shape))
}

// Close closes the file, on which no command may be pending.
func (f *ArrayFile[T]) Close() error { return f.flat.Close() }

func cellsIn(shape []int) int {
	cells := 1
	for _, extent := range shape {
		cells *= extent
	}
	return cells
}

// WriteFile makes a file whole or not at all. Every rank calls write on one new
// file, and waits for its commands there. Once all have succeeded, that file
// takes the path's place, so it may replace one that they were reading.
// WriteFile is collective and blocks, and every rank returns the same error.
func WriteFile(r *yonder.Rank, path string, write func(io.WriterAt) error) error {
	team := dist.Team{Rank: (*core.Rank)(r)}
	team.Enter("offload.WriteFile")
	return output.Write(team, path, func(out *output.File) error { return team.Agree(write(out)) })
}

// WriteArray is [WriteFile] for a .npy file of 1 to 4 dimensions. Its cells start
// as zeros, and can only be written.
func WriteArray[T yonder.Real | ~bool](r *yonder.Rank, path string, shape []int, write func(dma.Buffer[T]) error) error {
	t := elem.Of[T]()
	dist.Team{Rank: (*core.Rank)(r)}.Same("offload.WriteArray", fmt.Sprint(t, shape))
	header, err := npy.FlatHeader(t, shape)
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return WriteFile(r, path, func(out io.WriterAt) error {
		start, cells := int64(len(header)), cellsIn(shape)
		if r.ID() == 0 {
			// The last byte goes first, to give the file its length.
			if _, err = out.WriteAt([]byte{0}, start+int64(cells*t.Size())-1); err == nil {
				_, err = out.WriteAt(header, 0)
			}
		}
		if err := (dist.Team{Rank: (*core.Rank)(r)}).Agree(err); err != nil {
			return err
		}
		return write(dma.Sink[T](out, start, cells))
	})
}
