package trace

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/yonder-hpc/yonder/internal/staging"
)

// Check returns the error that Save would meet in making its file.
func Check(path string) error {
	f, err := staging.Create(path)
	if err == nil {
		f.Discard()
	}
	return explain(path, err)
}

// Save writes a job's timeline to a file, whole or not at all.
func Save(path string, logs []*Log) error {
	f, err := staging.Create(path)
	if err != nil {
		return explain(path, err)
	}
	defer f.Discard()
	if err = Write(f, logs); err == nil {
		err = f.Place()
	}
	return explain(path, err)
}

func explain(path string, err error) error {
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot write the trace to %s: %w", path, err)
}
