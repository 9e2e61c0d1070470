// Package mpi finds the MPI library that goes with a process's launcher, loads
// it, and passes messages with it. It knows three binary interfaces: Open MPI's,
// the MPICH family's and the standard one of MPI 5.
package mpi

import (
	"bytes"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/yonder-hpc/yonder/internal/clib"
	"github.com/yonder-hpc/yonder/internal/setting"
)

// An abi is the values that differ between binary interfaces.
type abi struct {
	name                      string
	world, byte, errorsReturn uintptr
	noStatus                  uintptr
	anySource, serialized     int
	narrow                    bool // a request has 4 bytes, not 8
}

type function int

const (
	initThread function = iota
	finalize
	getLibraryVersion
	errorString
	commRank
	commSize
	commSetErrhandler
	iallgather
	ibarrier
	isend
	irecv
	improbe
	imrecv
	testsome
	cancel
	functions
)

var functionNames = [functions]string{
	"MPI_Init_thread", "MPI_Finalize", "MPI_Get_library_version", "MPI_Error_string", "MPI_Comm_rank", "MPI_Comm_size",
	"MPI_Comm_set_errhandler", "MPI_Iallgather", "MPI_Ibarrier", "MPI_Isend", "MPI_Irecv", "MPI_Improbe", "MPI_Imrecv", "MPI_Testsome", "MPI_Cancel",
}

// A library is a loaded MPI. One goroutine at a time may call it.
type library struct {
	*clib.Library
	abi
	addresses [functions]uintptr
	args      [8]uintptr
	out       [2]int32 // for results, since C must not point into a stack
	text      [8192]byte
}

func open(path string) (*library, error) {
	loaded, err := clib.Open(path)
	if err != nil {
		return nil, err
	}
	l := &library{Library: loaded}
	for f, name := range functionNames {
		if l.addresses[f] = l.Symbol(name); l.addresses[f] == 0 {
			return nil, errors.Join(fmt.Errorf("%s is not a library of MPI 3 or later: it has no %s", path, name), l.Close())
		}
	}
	l.abi = l.findABI()
	return l, nil
}

func (l *library) findABI() abi {
	if version := l.Symbol("MPI_Abi_get_version"); version != 0 {
		// Libraries that have the call but not the standard ABI answer -1.
		if clib.Call(version, []uintptr{l.result(0), l.result(1)}); l.out[0] >= 1 {
			return abi{name: "standard ABI", world: 0x101, byte: 0x247, errorsReturn: 0x143, anySource: -1, serialized: 2048}
		}
	}
	if world := l.Symbol("ompi_mpi_comm_world"); world != 0 {
		return abi{name: "Open MPI ABI", world: world, byte: l.Symbol("ompi_mpi_byte"), errorsReturn: l.Symbol("ompi_mpi_errors_return"), anySource: -1, serialized: 2}
	}
	return abi{name: "MPICH ABI", world: 0x44000000, byte: 0x4c00010d, errorsReturn: 0x54000001, noStatus: 1, anySource: -2, serialized: 2, narrow: true}
}

// find opens the library that the setting names, or else the first that loads.
func find(launcher string, names []string) (*library, error) {
	if clib.Unsupported != nil {
		return nil, clib.Unsupported
	}
	if path := setting.MPILibrary.Get(); path != "" {
		l, err := open(path)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", setting.MPILibrary.Name, err)
		}
		return l, nil
	}
	var tried strings.Builder
	for _, path := range candidates(launcher, names) {
		l, err := open(path)
		if err == nil {
			return l, nil
		}
		fmt.Fprintf(&tried, "\n  %v", err)
	}
	return nil, fmt.Errorf("no MPI library was found: load your MPI's module, or set %s to its library's path%s", setting.MPILibrary.Name, &tried)
}

func (l *library) result(i int) uintptr { return clib.Address(&l.out[i]) }

func (l *library) call(f function, args ...uintptr) error {
	if code := int32(clib.Call(l.addresses[f], l.args[:copy(l.args[:], args)])); code != 0 {
		clib.Call(l.addresses[errorString], []uintptr{uintptr(code), clib.Address(&l.text), l.result(0)})
		return fmt.Errorf("%s failed: %s", functionNames[f], oneLine(l.message()))
	}
	return nil
}

func (l *library) message() string { return string(l.text[:bytes.IndexByte(l.text[:], 0)]) }

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

func (l *library) String() string {
	clib.Call(l.addresses[getLibraryVersion], []uintptr{clib.Address(&l.text), l.result(0)})
	version, _, _ := strings.Cut(strings.ReplaceAll(l.message(), "\n", ","), ",")
	return fmt.Sprintf("%s (%s, %s)", l.Path, oneLine(version), l.name)
}

// Describe says which library a job would use, without starting it. With no
// launcher it answers for the mpirun on the search path, whose path it returns.
func Describe() (library, launcher string, err error) {
	names := allNames
	if l, ok := findLaunch(); ok {
		if l.names == nil {
			return "", "", errNoPMI
		}
		names = l.names
		launcher = launcherProgram()
	} else if path, err := exec.LookPath("mpirun"); err == nil {
		launcher, _ = filepath.EvalSymlinks(path) // LookPath has just followed them
		if strings.Contains(filepath.Base(launcher), "hydra") {
			names = mpichNames
		}
	}
	l, err := find(launcher, names)
	if err != nil {
		return "", launcher, err
	}
	return l.String(), launcher, nil
}
