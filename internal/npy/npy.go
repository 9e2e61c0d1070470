// Package npy reads and writes NumPy's .npy files, each rank its own part.
package npy

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/yonder-hpc/yonder/internal/dist"
	"github.com/yonder-hpc/yonder/internal/elem"
	"github.com/yonder-hpc/yonder/internal/output"
)

// A File describes a .npy file. It holds nothing open.
type File struct {
	Type   elem.Type
	Shape  []int
	path   string
	format dist.Format
}

// Open reads a file's header, and checks that the cells are all there. It is not collective.
func Open(path string) (*File, error) {
	f, file, err := open(path)
	if err == nil {
		file.Close()
	}
	return f, err
}

func readError(path string, err error) error {
	return fmt.Errorf("cannot read %s: %w", path, output.Cause(err))
}

func open(path string) (*File, *os.File, error) {
	info, err := os.Stat(path) // before opening, which on a pipe would wait for a writer
	switch {
	case err != nil:
	case info.IsDir():
		err = errors.New("it is a directory")
	case !info.Mode().IsRegular():
		err = errors.New("it is a device, pipe or socket, not a regular file")
	}
	if err != nil {
		return nil, nil, readError(path, err)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, nil, readError(path, err)
	}
	f, err := describe(file, info.Size())
	if err != nil {
		file.Close()
		return nil, nil, readError(path, err)
	}
	f.path = path
	return f, file, nil
}

// Read fills a, which must have the file's type and shape. It is collective,
// and every rank returns the same error.
func (f *File) Read(a *dist.Array) error {
	// The header is read again, in case the file has been replaced since Open.
	now, file, err := open(f.path)
	if err == nil {
		defer file.Close()
		if now.Type != a.Type || !slices.Equal(now.Shape, a.Shape()) {
			err = readError(f.path, fmt.Errorf("it holds %s of shape %v, but the array is %s of shape %v", now.Type, now.Shape, a.Type, a.Shape()))
		}
	}
	if err := a.Team.Agree(err); err != nil {
		return err
	}
	if err := a.Read(reader{file}, now.format); err != nil {
		return readError(f.path, err)
	}
	return nil
}

// A reader words the errors of reading cells.
type reader struct{ file *os.File }

func (r reader) ReadAt(p []byte, offset int64) (int, error) {
	n, err := r.file.ReadAt(p, offset)
	if errors.Is(err, io.EOF) {
		err = errors.New("it was truncated while being read")
	}
	return n, output.Cause(err)
}

// Write saves a, whole or not at all. It is collective, and every rank returns the same error.
func Write(path string, a *dist.Array) error {
	return output.Write(a.Team, path, func(out *output.File) error { return Encode(out, a) })
}

// Encode is Write to an output that the caller commits.
func Encode(out *output.File, a *dist.Array) error {
	return out.WriteArray(header(a.Type, a.Shape()), a, false, "")
}
