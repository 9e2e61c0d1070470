package main

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/yonder-hpc/yonder/internal/kernel/eval"
	"github.com/yonder-hpc/yonder/internal/npy"
	"github.com/yonder-hpc/yonder/internal/output"
)

const (
	checkpointFormat = 1
	manifestName     = "state.json"
)

// A manifest names the latest complete state in a checkpoint directory. It is
// replaced only once that state's arrays are on disk, and the last state's are
// removed only after that.
type manifest struct {
	Format   int               `json:"format"`
	Source   string            `json:"source"` // SHA-256 of the kernel's file
	Function string            `json:"function"`
	Scalars  map[string]string `json:"scalars"`
	Steps    int               `json:"steps"`
	Arrays   int               `json:"arrays"`
	State    *eval.State       `json:"state"`
}

// arrayFilePattern also matches what package output can leave when it is killed.
var arrayFilePattern = regexp.MustCompile(`^(?:step-([0-9]+)-array-[0-9]+\.npy|\.yonder-\w+\.tmp)$`)

func (r *recorder) arrayFile(steps, i int) string {
	return filepath.Join(r.checkpoint, fmt.Sprintf("step-%d-array-%d.npy", steps, i+1))
}

func (r *recorder) manifestFile() string { return filepath.Join(r.checkpoint, manifestName) }

func (r *recorder) manifest() manifest {
	m := manifest{
		Format: checkpointFormat, Source: fmt.Sprintf("%x", sha256.Sum256(r.source)),
		Function: r.program.Entry.Name, Scalars: map[string]string{}, Steps: r.steps,
	}
	for i, arg := range r.arguments {
		if arg.shape == nil {
			m.Scalars[r.params[i].Name] = arg.typ.Format(arg.bits)
		}
	}
	return m
}

// claimCheckpoint makes the directory for a new run, and will not replace an old run's state.
func (r *recorder) claimCheckpoint() error {
	if r.checkpoint == "" {
		return nil
	}
	err := os.MkdirAll(r.checkpoint, 0o777)
	if _, missing := os.Stat(r.manifestFile()); err == nil && missing == nil {
		err = fmt.Errorf("%s holds a checkpoint already; add --resume, or remove it to start again", r.checkpoint)
	}
	if err := r.team.Agree(err); err != nil {
		return err
	}
	return output.Check(r.team, r.manifestFile())
}

func (r *recorder) saveCheckpoint(state *eval.State) error {
	return r.team.Agree(r.replaceState(state))
}

// replaceState names no file until all are written, so a failure leaves just one state.
func (r *recorder) replaceState(state *eval.State) (err error) {
	m := r.manifest()
	m.Arrays, m.State = len(state.Arrays), state
	var files []*output.File
	for i, a := range state.Arrays {
		out, err := output.Create(r.team, r.arrayFile(r.steps, i))
		if err != nil {
			return err
		}
		defer out.Abort()
		if err := npy.Encode(out, a); err != nil {
			return err
		}
		if err := out.Finish(); err != nil {
			return err
		}
		files = append(files, out)
	}
	out, err := output.Create(r.team, r.manifestFile())
	if err != nil {
		return err
	}
	defer out.Abort()
	text, err := json.MarshalIndent(m, "", "\t")
	if err == nil && r.team.ID() == 0 {
		_, err = out.WriteAt(append(text, '\n'), 0)
	}
	if err := r.team.Agree(err); err != nil {
		return err
	}
	defer func() { // as an interrupt can unwind Commit after its work is done
		if out.Placed() {
			err = errors.Join(err, r.removeOtherStates())
		}
	}()
	return output.Commit(append(files, out)...)
}

func (r *recorder) removeOtherStates() error {
	entries, err := os.ReadDir(r.checkpoint)
	for _, entry := range entries {
		if match := arrayFilePattern.FindStringSubmatch(entry.Name()); match != nil && match[1] != fmt.Sprint(r.steps) {
			err = errors.Join(err, os.Remove(filepath.Join(r.checkpoint, entry.Name())))
		}
	}
	return err
}

func (r *recorder) loadCheckpoint() (*eval.State, error) {
	m, files, err := r.readManifest()
	if err := r.team.Agree(err); err != nil {
		return nil, fmt.Errorf("--resume: %w", err)
	}
	r.steps, r.before = m.Steps, m.Steps-m.State.Iterations
	if r.every > 0 && r.team.ID() == 0 {
		// What a kill left would take the next state's room. Saving that reports any failure.
		_ = r.removeOtherStates()
	}
	m.State.Arrays, err = allocate(r.team, files, r.parts)
	return m.State, err
}

func (r *recorder) readManifest() (m manifest, files []argument, err error) {
	text, err := os.ReadFile(r.manifestFile())
	if errors.Is(err, fs.ErrNotExist) {
		return m, nil, fmt.Errorf("%s holds no checkpoint", r.checkpoint)
	} else if err != nil {
		return m, nil, err
	}
	switch this, err := r.manifest(), json.Unmarshal(bytes.TrimPrefix(text, []byte("\uFEFF")), &m); {
	case m.Format > checkpointFormat:
		return m, nil, fmt.Errorf("%s has format %d, from a later version of Yonder", r.manifestFile(), m.Format)
	case err != nil || m.State == nil:
		return m, nil, fmt.Errorf("%s is damaged", r.manifestFile())
	case m.Source != this.Source || m.Function != this.Function:
		return m, nil, fmt.Errorf("the checkpoint is of another function, or of another version of its file")
	case !maps.Equal(m.Scalars, this.Scalars):
		return m, nil, fmt.Errorf("the checkpoint was made with other scalars: %s", fmt.Sprint(m.Scalars)[len("map"):])
	}
	for i := range m.Arrays {
		file, err := npy.Open(r.arrayFile(m.Steps, i))
		if err != nil {
			return m, nil, err
		}
		files = append(files, argument{typ: file.Type, shape: file.Shape, file: file})
	}
	return m, files, r.checkArguments(files)
}

// checkArguments compares a checkpoint's first arrays with the command line's.
func (r *recorder) checkArguments(saved []argument) error {
	for i, arg := range r.arguments {
		switch {
		case arg.shape == nil:
			continue
		case len(saved) == 0 || saved[0].typ != arg.typ:
			return fmt.Errorf("%s is damaged", r.manifestFile())
		case !slices.Equal(saved[0].shape, arg.shape):
			return fmt.Errorf("in the checkpoint %s has the shape %v, not %v", r.params[i].Name, saved[0].shape, arg.shape)
		}
		saved = saved[1:]
	}
	return nil
}
