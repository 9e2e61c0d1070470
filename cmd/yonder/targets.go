package main

import (
	"errors"
	"fmt"
	"go/token"
	"path/filepath"
	"slices"
	"strings"

	"github.com/yonder-hpc/yonder/internal/dist"
	"github.com/yonder-hpc/yonder/internal/kernel/driver"
	"github.com/yonder-hpc/yonder/internal/kernel/front"
	"github.com/yonder-hpc/yonder/internal/npy"
	"github.com/yonder-hpc/yonder/internal/output"
	"github.com/yonder-hpc/yonder/internal/picture"
)

const formatList = ".npy, .png, .gif, .vtk or .vti"

// A target is a variable to save, and where.
type target struct{ name, path, format string }

func (c *call) parseTargets() (err error) {
	outputs := slices.Concat(c.params, c.results)
	var variables []driver.Leaf
	for _, f := range c.program.Funcs {
		for _, v := range f.Variables {
			if v.Type.IsArray() && token.IsIdentifier(v.Name) && indexOf(variables, v.Name) < 0 {
				variables = append(variables, driver.Leaf{Name: v.Name, Type: v.Type})
			}
		}
	}
	if c.saves, err = parseTargets("-o", c.outputs, outputs); err != nil {
		return err
	}
	if c.films, err = parseTargets("--snapshot", c.snapshots, variables); err != nil {
		return err
	}
	var paths []string
	for _, t := range slices.Concat(c.saves, c.films) {
		if slices.Contains(paths, filepath.Clean(t.path)) {
			return fmt.Errorf("two outputs are named %s", t.path)
		}
		paths = append(paths, filepath.Clean(t.path))
	}
	return nil
}

func parseTargets(flag string, texts []string, leaves []driver.Leaf) (targets []target, err error) {
	leaves = slices.DeleteFunc(leaves, func(leaf driver.Leaf) bool { return leaf.Type.Kind != front.Slice })
	for _, text := range texts {
		name, path, ok := strings.Cut(text, "=")
		t, i := target{name, path, strings.ToLower(filepath.Ext(path))}, indexOf(leaves, name)
		switch {
		case !ok:
			err = errors.New("want NAME=FILE")
		case i < 0:
			err = fmt.Errorf("the function has no array named %q; it has %s", name, names(leaves))
		case t.format == ".png" || t.format == ".gif":
			if leaves[i].Type.Dims != 2 {
				err = fmt.Errorf("a picture needs a 2-D array, and %s is a %s", name, leaves[i].Type.Name)
			}
		case t.format == ".vtk" || t.format == ".vti":
			err = picture.CheckVolume(slices.Repeat([]int{1}, leaves[i].Type.Dims))
		case t.format != ".npy":
			err = errors.New("the file's name must end in " + formatList)
		}
		if err != nil {
			return nil, fmt.Errorf("%s %s: %w", flag, text, err)
		}
		targets = append(targets, t)
	}
	return targets, nil
}

// checkWritable finds a bad path before the run rather than after it.
func (c *call) checkWritable(team dist.Team) error {
	for _, t := range slices.Concat(c.saves, c.films) {
		if err := output.Check(team, t.path); err != nil {
			return err
		}
	}
	return nil
}

func (t target) encode(out *output.File, a *dist.Array) error {
	switch t.format {
	case ".png":
		return picture.PNG(out, a)
	case ".vtk":
		return picture.VTK(out, t.name, a)
	case ".vti":
		return picture.VTI(out, t.name, a)
	case ".gif":
		var still picture.Animation
		if err := still.Add(a); err != nil {
			return err
		}
		return still.GIF(out)
	}
	return npy.Encode(out, a)
}
