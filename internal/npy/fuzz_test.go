package npy

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/yonder-hpc/yonder/internal/box"
	"github.com/yonder-hpc/yonder/internal/dist"
	"github.com/yonder-hpc/yonder/internal/elem"
	"github.com/yonder-hpc/yonder/internal/testing/boundtest"
)

// plainCells returns a file's cells in row-major order, as memory holds them.
func plainCells(f *File, data []byte) (cells []byte) {
	size, whole := f.Type.Size(), box.Of(f.Shape...)
	if whole.Empty() {
		return nil
	}
	axes := []int{0, 1, 2, 3}[:len(f.Shape)]
	if f.format.ColumnMajor {
		slices.Reverse(axes)
	}
	for point := range whole.All() {
		index := 0
		for _, d := range axes {
			index = index*f.Shape[d] + point[d]
		}
		cells = append(cells, data[int(f.format.Offset)+index*size:][:size]...)
		if cell := cells[len(cells)-size:]; f.Type == elem.Bool {
			cell[0] = min(cell[0], 1)
		} else if f.format.BigEndian != dist.HostIsBigEndian() {
			slices.Reverse(cell)
		}
	}
	return cells
}

// Any file is refused by its path, or gives the cells that a plain reading does.
func FuzzFile(f *testing.F) {
	cells := bytes.Repeat([]byte{0, 1, 2, 3, 4, 5, 6}, 30)
	f.Add(append([]byte(header(elem.Int16, []int{2, 1})), 1, 2, 3, 4))
	for _, shape := range []string{"(-1,)", "(,)", "(4294967296, 4294967296)", "(0, 99999999999999999999)", "(17592186044416, 0)", "(9999, 0, 9999, 9999)", "(17592,86044416, 0)", "(9999, 9999, 0)", "'x'", "(1 2)"} {
		f.Add(withHeader("{'descr': '<f8', 'fortran_order': False, 'shape': " + shape + "}"))
	}
	for _, descr := range []string{"", "|b1", ">i2", "<f4", ">f8"} {
		f.Add(withHeader("{'descr': '"+descr+"', 'fortran_order': True, 'shape': (2, 3, 1, 4)}", cells...))
	}
	f.Add(append([]byte(magic+"\x02\x00\x32\x00\x00\x00{'descr':'u1','fortran_order':False,'shape':(3,5)}"), cells...))
	path := filepath.Join(f.TempDir(), "a.npy")
	f.Fuzz(func(t *testing.T, data []byte) {
		boundtest.Allocation(t, 4<<20+256*len(data)) // a row of one byte takes a cache line
		_ = os.Remove(path)                          // truncating makes some file systems wait for the disk
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		file, err := Open(path)
		if err != nil {
			if !strings.Contains(err.Error(), path) {
				t.Errorf("the refusal does not name the file: %v", err)
			}
			return
		}
		a := dist.New(dist.Team{}, file.Type, dist.Even(file.Shape, []int{1, 1, 1, 1}))
		if err := file.Read(a); err != nil {
			t.Fatalf("the header was accepted, but then: %v", err)
		}
		want, all := plainCells(file, data), dist.SectionOf(a.Whole())
		got := make([]byte, len(want))
		if a.Get(all.RowMajor(got, file.Type.Size()), all); !bytes.Equal(got, want) {
			t.Errorf("%s of shape %v: got %v, want %v", file.Type, file.Shape, got, want)
		}
	})
}
