package npy

import (
	"errors"
	"fmt"
	"os"

	"github.com/yonder-hpc/yonder/internal/dist"
	"github.com/yonder-hpc/yonder/internal/elem"
)

// A Flat is an open file whose cells lie in it as they would in memory.
type Flat struct {
	*os.File
	Shape  []int
	Offset int64 // of the first cell
}

// OpenFlat opens a file of the given type for a caller that reads the cells itself.
func OpenFlat(path string, want elem.Type) (*Flat, error) {
	f, file, err := open(path)
	if err != nil {
		return nil, err
	}
	switch {
	case f.Type != want:
		err = fmt.Errorf("it holds %s, not %s", f.Type, want)
	case f.format.ColumnMajor && len(f.Shape) > 1:
		err = errors.New("it is in Fortran order; save numpy.ascontiguousarray of it")
	case f.format.BigEndian != dist.HostIsBigEndian() && want.Size() > 1:
		err = errors.New("its byte order is not this machine's; convert it with NumPy's astype")
	}
	if err != nil {
		file.Close()
		return nil, readError(path, err)
	}
	return &Flat{file, f.Shape, f.format.Offset}, nil
}

// FlatHeader returns what precedes the cells, for a caller that writes them as they lie in memory.
func FlatHeader(t elem.Type, shape []int) ([]byte, error) {
	if dist.HostIsBigEndian() {
		return nil, errors.New("this machine is big-endian")
	}
	return []byte(header(t, shape)), dist.CheckShape(shape)
}
