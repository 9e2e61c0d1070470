// Package staging makes a file out of sight, and then puts it in place in one step.
//
// On Linux the file has no name until then, so it goes with its last writer,
// however that ends. Elsewhere, on a file system without O_TMPFILE, or for writers
// on other hosts, it is a hidden .yonder-*.tmp beside its target, which a kill can
// leave. A link cannot replace a file, so an unnamed file that does so also has
// such a name, between two system calls, when it is already whole.
package staging

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// A File is one writer's handle on a file that is not yet in place.
type File struct {
	file     *os.File
	hidden   string // its name, if it has one
	finished bool

	// Only its creator knows these.
	target   string
	replaced fs.FileInfo // nil for a new file
}

// Create starts a file for path, with no name if it can. The caller defers Discard.
//
// A symbolic link is followed, and a file that is replaced keeps its permissions.
func Create(path string) (*File, error) {
	f, err := aimAt(path)
	if err != nil {
		return nil, err
	}
	if f.file, err = createUnnamed(filepath.Dir(f.target), f.mode()); err != nil {
		return CreateNamed(path)
	}
	return f, nil
}

// CreateNamed is Create for a file that other hosts can open.
func CreateNamed(path string) (*File, error) {
	f, err := aimAt(path)
	if err != nil {
		return nil, err
	}
	f.hidden = f.newHiddenName()
	if f.file, err = os.OpenFile(f.hidden, os.O_WRONLY|os.O_CREATE|os.O_EXCL, f.mode()); err != nil {
		return nil, err
	}
	return f, nil
}

func aimAt(path string) (f *File, err error) {
	if path == "" {
		return nil, errors.New("the file name is empty")
	}
	f = new(File)
	switch f.replaced, err = os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return nil, err
	case f.replaced.IsDir():
		return nil, errors.New("it is a directory, not a regular file")
	case !f.replaced.Mode().IsRegular():
		return nil, errors.New("it is a device, pipe or socket, not a regular file")
	default:
		// A rename would replace even a file that is protected from writing.
		existing, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return nil, err
		}
		existing.Close()
	}
	f.target, err = resolve(path)
	return f, err
}

func (f *File) mode() fs.FileMode {
	if f.replaced != nil {
		return 0o600 // until Finish gives it the old file's
	}
	return 0o666
}

func (f *File) newHiddenName() string {
	return filepath.Join(filepath.Dir(f.target), ".yonder-"+rand.Text()+".tmp")
}

// Address returns the text by which other writers Open the creator's file.
func (f *File) Address() string {
	if f.hidden != "" {
		return f.hidden
	}
	return addressOfUnnamed(f.file)
}

// Open joins in writing a file. The caller defers Discard.
func Open(address string) (f *File, err error) {
	f = new(File)
	if filepath.IsAbs(address) {
		f.hidden = address
		f.file, err = os.OpenFile(address, os.O_WRONLY, 0)
	} else {
		f.file, err = openUnnamed(address)
	}
	if err != nil {
		return nil, err
	}
	return f, nil
}

func (f *File) Write(p []byte) (int, error) { return f.file.Write(p) }

// WriteAt writes part of the file.
func (f *File) WriteAt(p []byte, offset int64) (int, error) { return f.file.WriteAt(p, offset) }

// Finish ends this writer's part, and waits for it to reach the disk.
func (f *File) Finish() error {
	if f.finished {
		return nil
	}
	if f.replaced != nil {
		_ = f.file.Chmod(f.replaced.Mode().Perm()) // some file systems have no permissions
	}
	err := f.file.Sync()
	if keepsAlive := f.hidden == "" && f.target != ""; err == nil && !keepsAlive {
		err = f.file.Close()
	}
	f.finished = err == nil
	return err
}

// Place gives the file its target's name. The creator calls it, once other writers have finished.
func (f *File) Place() error {
	if err := f.Finish(); err != nil {
		return err
	}
	if f.hidden == "" {
		if err := link(f.file, f.target); !errors.Is(err, fs.ErrExist) {
			return err
		}
		hidden := f.newHiddenName()
		if err := link(f.file, hidden); err != nil {
			return err
		}
		f.hidden = hidden
	}
	if err := os.Rename(f.hidden, f.target); err != nil {
		return err
	}
	f.hidden = ""
	return nil
}

// Discard closes the file, and removes it unless it is in place. Any one
// writer's call is enough to remove a hidden name.
func (f *File) Discard() {
	f.file.Close()
	if f.hidden != "" {
		os.Remove(f.hidden)
		f.hidden = ""
	}
}
