// Package output writes files from many ranks, whole or not at all.
//
// Ranks write into one file of package staging, which then takes the target's
// place. They must see one file system.
package output

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/yonder-hpc/yonder/internal/dist"
	"github.com/yonder-hpc/yonder/internal/staging"
)

// A File is one rank's handle on an output that is not yet in place.
type File struct {
	team   dist.Team
	path   string // as the user gave it
	staged *staging.File
	placed bool
}

// Create starts an output. It is collective, and every rank returns the same
// error. The caller defers Abort at once.
//
// A symbolic link is followed, and a file that is replaced keeps its permissions.
func Create(team dist.Team, path string) (*File, error) {
	f := &File{team: team, path: path}
	created := false
	defer func() {
		if !created {
			f.Abort()
		}
	}()
	err := f.stage(staging.Create)
	if err != nil {
		f.Abort()
		err = f.stage(staging.CreateNamed) // which ranks on other hosts can open
	}
	if err != nil {
		return nil, err
	}
	created = true
	return f, nil
}

// stage has rank 0 create the file, and the others open it.
func (f *File) stage(create func(path string) (*staging.File, error)) (err error) {
	var address string
	if f.team.ID() == 0 {
		if f.staged, err = create(f.path); err == nil {
			address = f.staged.Address()
		}
	}
	if err := f.agree(err); err != nil {
		return err
	}
	if address = f.team.Share(address, 0); f.team.ID() != 0 {
		if f.staged, err = staging.Open(address); err != nil {
			err = fmt.Errorf("rank %d cannot open what rank 0 created, so they may not share a file system: %w", f.team.ID(), Cause(err))
		}
	}
	return f.agree(err)
}

// Check returns the error that Create would, and leaves nothing behind. It is collective.
func Check(team dist.Team, path string) error {
	return stageFor(team, path, func(*File) error { return nil })
}

// Write creates an output, has write fill it, and commits it. It is collective,
// as write is.
func Write(team dist.Team, path string, write func(*File) error) error {
	return stageFor(team, path, func(f *File) error {
		if err := write(f); err != nil {
			return err
		}
		return f.Commit()
	})
}

func stageFor(team dist.Team, path string, use func(*File) error) error {
	f, err := Create(team, path)
	if err != nil {
		return err
	}
	defer f.Abort()
	err = use(f)
	f.Abort()
	team.Barrier() // no rank returns while another holds the file open
	return err
}

// Cause strips from an error of package os the operation and the file's name.
func Cause(err error) error {
	switch err.(type) { //nolint:errorlint // an error with more context keeps it
	case *fs.PathError, *os.LinkError:
		return errors.Unwrap(err)
	}
	return err
}

// Errorf returns an error that names the output.
func (f *File) Errorf(format string, args ...any) error {
	return fmt.Errorf("cannot write %s: %w", f.path, fmt.Errorf(format, args...))
}

func (f *File) explain(err error) error {
	if err == nil {
		return nil
	}
	return f.Errorf("%w", Cause(err))
}

func (f *File) agree(err error) error { return f.team.Agree(f.explain(err)) }

// WriteAt writes part of the file. It is not collective.
func (f *File) WriteAt(p []byte, offset int64) (int, error) {
	n, err := f.staged.WriteAt(p, offset)
	return n, f.explain(err)
}

// WriteArray writes rank 0's header, then a's cells in row-major order, then
// its trailer. It is collective, and every rank returns the same error.
func (f *File) WriteArray(header string, a *dist.Array, bigEndian bool, trailer string) error {
	start := int64(len(header))
	var err error
	if f.team.ID() == 0 {
		if _, err = f.WriteAt([]byte(header), 0); err == nil {
			_, err = f.WriteAt([]byte(trailer), start+int64(a.Whole().Size()*a.Type.Size()))
		}
	}
	if err := f.team.Agree(err); err != nil {
		return err
	}
	return a.Write(f, dist.Format{Offset: start, BigEndian: bigEndian})
}

// Commit puts the file in place. It is collective.
func (f *File) Commit() error { return Commit(f) }

// Commit puts files in place, in order, but none until all are safely on disk.
// It is collective, and every rank returns the same error.
func Commit(files ...*File) error {
	for _, f := range files {
		if err := f.Finish(); err != nil {
			return err
		}
	}
	if len(files) == 0 {
		return nil
	}
	// No collective comes between the files, so a failing job cannot unwind there.
	team := files[0].team
	var err error
	for _, f := range files {
		if team.ID() == 0 && err == nil {
			err = f.explain(f.staged.Place())
			f.placed = err == nil
		}
	}
	if err := team.Agree(err); err != nil {
		return err
	}
	for _, f := range files {
		if team.ID() != 0 {
			f.staged = nil // it is closed, and there is no name to remove
		}
	}
	return nil
}

// Finish ends the writing, and waits for the disk. It is collective. Commit
// does it too, but calling it early spares descriptors.
func (f *File) Finish() error { return f.agree(f.staged.Finish()) }

// Placed reports on rank 0 whether the file is in place, even if the job failed during Commit.
func (f *File) Placed() bool { return f.placed }

// Abort discards the output unless it has been committed. It is not collective
// and never unwinds; any one rank's call is enough to remove a hidden file.
func (f *File) Abort() {
	if f.staged != nil {
		f.staged.Discard()
	}
}
