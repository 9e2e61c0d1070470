// Package output writes files from many ranks, whole or not at all.
//
// Ranks write into a hidden file beside the target, which a rename then puts in
// its place. They must see one file system.
package output

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/yonder-hpc/yonder/internal/dist"
)

// A File is one rank's handle on an output that is not yet in place.
type File struct {
	team    dist.Team
	path    string // as the user gave it
	staging string // empty once committed or aborted
	file    *os.File

	// Only rank 0 knows these.
	target   string
	replaced fs.FileInfo // nil for a new file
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
	var err error
	if team.ID() == 0 {
		err = f.stage()
	}
	if err := f.agree(err); err != nil {
		return nil, err
	}
	if f.staging = team.Share(f.staging, 0); team.ID() != 0 {
		if f.file, err = os.OpenFile(f.staging, os.O_WRONLY, 0); err != nil {
			err = fmt.Errorf("rank %d cannot open what rank 0 created, so they may not share a file system: %w", team.ID(), Cause(err))
		}
	}
	if err := f.agree(err); err != nil {
		return nil, err
	}
	created = true
	return f, nil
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

func (f *File) stage() (err error) {
	if f.path == "" {
		return errors.New("the file name is empty")
	}
	mode := fs.FileMode(0o666)
	switch f.replaced, err = os.Stat(f.path); {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return err
	case f.replaced.IsDir():
		return errors.New("it is a directory")
	case !f.replaced.Mode().IsRegular():
		return errors.New("it is a device, pipe or socket, not a regular file")
	default:
		// A rename would replace even a file that is protected from writing.
		existing, err := os.OpenFile(f.path, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		existing.Close()
		mode = 0o600
	}
	if f.target, err = resolve(f.path); err != nil {
		return err
	}
	staging := filepath.Join(filepath.Dir(f.target), ".yonder-"+rand.Text()+".tmp")
	if f.file, err = os.OpenFile(staging, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode); err == nil {
		f.staging = staging
	}
	return err
}

// resolve returns the absolute name that opening path would write to. Unlike
// filepath.EvalSymlinks, it follows a link to a file that does not exist yet.
func resolve(path string) (string, error) {
	const mostLinks = 255
	for range mostLinks {
		dir, name := filepath.Split(path)
		dir, err := filepath.EvalSymlinks(dir + ".")
		if err != nil {
			return "", err
		}
		link, err := os.Readlink(filepath.Join(dir, name))
		if err != nil {
			return absolute(filepath.Join(dir, name))
		}
		if path = link; !filepath.IsAbs(link) {
			path = dir + string(filepath.Separator) + link // Join would cancel ".." against a link
		}
	}
	return "", errors.New("too many symbolic links")
}

// absolute is filepath.Abs, which misplaces "../x" if $PWD passes through a link.
func absolute(path string) (string, error) {
	if !filepath.IsAbs(path) && filepath.VolumeName(path) == "" && !os.IsPathSeparator(path[0]) {
		dir, err := os.Getwd()
		if err != nil {
			return "", err
		}
		if dir, err = filepath.EvalSymlinks(dir); err != nil {
			return "", err
		}
		path = filepath.Join(dir, path)
	}
	return filepath.Abs(path)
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
	n, err := f.file.WriteAt(p, offset)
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

// Commit puts files in place, but none until all are safely on disk. It is
// collective, and every rank returns the same error.
func Commit(files ...*File) error {
	for _, f := range files {
		if err := f.agree(f.finish()); err != nil {
			return err
		}
	}
	if len(files) == 0 {
		return nil
	}
	// No collective comes between the renames, so a failing job cannot unwind there.
	team := files[0].team
	var err error
	for _, f := range files {
		if team.ID() == 0 && err == nil {
			err = f.explain(os.Rename(f.staging, f.target))
		}
	}
	if err := team.Agree(err); err != nil {
		return err
	}
	for _, f := range files {
		f.staging = ""
	}
	return nil
}

func (f *File) finish() error {
	if f.replaced != nil {
		_ = f.file.Chmod(f.replaced.Mode().Perm()) // some file systems have no permissions
	}
	if err := f.file.Sync(); err != nil {
		return err
	}
	return f.file.Close()
}

// Abort discards the output unless it has been committed. It is not collective
// and never unwinds; any one rank's call is enough to remove the hidden file.
func (f *File) Abort() {
	if f.staging != "" {
		f.file.Close()
		os.Remove(f.staging)
		f.staging = ""
	}
}
