package trace

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
)

// Check returns the error that Save would meet in making its file.
func Check(path string) error {
	return explain(path, replace(path, func(*os.File) error { return errOnlyChecking }))
}

var errOnlyChecking = errors.New("only checking")

// Save writes a job's timeline to a file, whole or not at all.
func Save(path string, logs []*Log) error {
	write := func(f *os.File) error { return Write(f, logs) }
	return explain(path, replace(path, write))
}

func explain(path string, err error) error {
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	if err == nil || errors.Is(err, errOnlyChecking) {
		return nil
	}
	return fmt.Errorf("cannot write the trace to %s: %w", path, err)
}

func replace(path string, write func(*os.File) error) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return errors.New("it is not a regular file")
	}
	f, err := os.OpenFile(filepath.Join(filepath.Dir(path), fmt.Sprintf(".trace-%x", rand.Uint64())), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	if err := errors.Join(write(f), f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), path)
}
