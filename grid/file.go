package grid

import (
	"fmt"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/internal/elem"
	"github.com/yonder-hpc/yonder/internal/npy"
)

// Load returns the array in a NumPy .npy file, which must hold elements of type
// T, distributed as New would. It is collective and blocks, and every rank
// returns the same error.
func Load[T Element](r *yonder.Rank, path string) (*Array[T], error) {
	teamOf(r).Enter("grid.Load")
	file, err := npy.Open(path)
	if want := elem.Of[T](); err == nil && file.Type != want {
		err = fmt.Errorf("cannot read %s: it holds %s, not %s", path, file.Type, want)
	}
	if err := teamOf(r).Agree(err); err != nil {
		return nil, err
	}
	a := New[T](r, file.Shape...)
	if err := file.Read(a.live("Load")); err != nil {
		a.Free()
		return nil, err
	}
	return a, nil
}

// Load sets the array from a .npy file of its type and shape. It is collective
// and blocks, and every rank returns the same error.
func (a *Array[T]) Load(path string) error {
	d := a.fresh("Load")
	d.Team.Enter("grid.Array.Load")
	file, err := npy.Open(path)
	if err := d.Team.Agree(err); err != nil {
		return err
	}
	err = file.Read(d)
	writeBack(d)
	return err
}

// Save writes the array to a .npy file, whole or not at all. It is collective
// and blocks, and every rank returns the same error.
func (a *Array[T]) Save(path string) error {
	d := a.fresh("Save")
	d.Team.Enter("grid.Save")
	return npy.Write(path, d)
}
