package main

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/yonder-hpc/yonder/internal/dist"
	"github.com/yonder-hpc/yonder/internal/elem"
	"github.com/yonder-hpc/yonder/internal/kernel/driver"
	"github.com/yonder-hpc/yonder/internal/kernel/front"
	"github.com/yonder-hpc/yonder/internal/npy"
)

// An argument is a scalar, or an array of zeros or from a file.
type argument struct {
	given bool
	bits  uint64
	typ   elem.Type
	shape []int // nil for a scalar
	file  *npy.File
}

var shapePattern = regexp.MustCompile(`^[0-9]+(x[0-9]+)*$`)

func names(leaves []driver.Leaf) string {
	var all []string
	for _, leaf := range leaves {
		all = append(all, leaf.Name)
	}
	if all == nil {
		return "none"
	}
	return strings.Join(all, ", ")
}

func indexOf(leaves []driver.Leaf, name string) int {
	return slices.IndexFunc(leaves, func(leaf driver.Leaf) bool { return leaf.Name == name })
}

// parseArguments returns an argument for each leaf.
func parseArguments(function string, params []driver.Leaf, assignments []string) ([]argument, error) {
	args := make([]argument, len(params))
	var shapes [][]int
	for _, assignment := range assignments {
		name, text, ok := strings.Cut(assignment, "=")
		i := indexOf(params, name)
		switch {
		case !ok:
			return nil, fmt.Errorf("the argument %q is not of the form NAME=VALUE", assignment)
		case i < 0:
			return nil, fmt.Errorf("%s has no parameter named %q; it has %s", function, name, names(params))
		case args[i].given:
			return nil, fmt.Errorf("%s is given twice", name)
		}
		var err error
		if args[i], err = parseArgument(params[i], text); err != nil {
			return nil, err
		}
		shapes = append(shapes, args[i].shape)
	}
	for i, leaf := range params {
		like := slices.IndexFunc(shapes, func(shape []int) bool { return len(shape) == leaf.Type.Dims })
		switch {
		case args[i].given:
		case leaf.Type.Kind == front.Scalar:
			return nil, fmt.Errorf("%s needs a value for the %s %s; give %[3]s=VALUE", function, leaf.Type.Name, leaf.Name)
		case like < 0:
			return nil, fmt.Errorf("%s needs the %s %s; give a .npy file or a shape, as in %[3]s=100%s", function, leaf.Type.Name, leaf.Name, strings.Repeat("x100", leaf.Type.Dims-1))
		default:
			args[i] = argument{typ: leaf.Type.Elem, shape: shapes[like]}
			if err := leaf.CheckArray(args[i].typ, args[i].shape); err != nil {
				return nil, err
			}
		}
	}
	return args, nil
}

func parseArgument(leaf driver.Leaf, text string) (arg argument, err error) {
	arg = argument{given: true, typ: leaf.Type.Elem}
	switch {
	case leaf.Type.Kind == front.Scalar:
		if arg.bits, err = parseScalar(arg.typ, text); errors.Is(err, strconv.ErrRange) {
			return arg, fmt.Errorf("%s=%s is out of range for %s", leaf.Name, text, leaf.Type.Name)
		} else if err != nil {
			return arg, fmt.Errorf("%s is of type %s, and %q is not such a value", leaf.Name, leaf.Type.Name, text)
		}
		return arg, nil
	case shapePattern.MatchString(text):
		arg.shape = parseExtents(text)
	default:
		if arg.file, err = npy.Open(text); errors.Is(err, fs.ErrNotExist) && filepath.Ext(text) == "" {
			return arg, fmt.Errorf("%s=%s is neither a file nor a shape such as 100%s", leaf.Name, text, strings.Repeat("x100", leaf.Type.Dims-1))
		} else if err != nil {
			return arg, fmt.Errorf("%s: %w", leaf.Name, err)
		}
		arg.typ, arg.shape = arg.file.Type, arg.file.Shape
	}
	if err = leaf.CheckArray(arg.typ, arg.shape); err == nil {
		err = dist.CheckShape(arg.shape)
	}
	if err != nil {
		return arg, fmt.Errorf("%s=%s: %w", leaf.Name, text, err)
	}
	return arg, nil
}

// parseExtents parses what matches shapePattern. A number that is too large
// becomes the largest int, which later checks refuse.
func parseExtents(text string) (extents []int) {
	for field := range strings.SplitSeq(text, "x") {
		n, _ := strconv.Atoi(field)
		extents = append(extents, n)
	}
	return extents
}

func parseScalar(t elem.Type, text string) (bits uint64, err error) {
	if x, err := strconv.ParseFloat(text, 64); t.IsInt() && err == nil && x == math.Trunc(x) && math.Abs(x) < 1<<53 {
		text = strconv.Itoa(int(x)) // so that 1e6 is an integer
	}
	switch {
	case t == elem.Bool:
		b, err := strconv.ParseBool(text)
		if b {
			bits = 1
		}
		return bits, err
	case t.IsFloat():
		x, err := strconv.ParseFloat(text, 8*t.Size())
		return t.FromFloat(x), err
	case t.IsSigned():
		n, err := strconv.ParseInt(text, 0, 8*t.Size())
		return uint64(n), err
	}
	return strconv.ParseUint(text, 0, 8*t.Size())
}

// parseSplit also takes the number of ranks from --split, if -n does not give it.
func (c *call) parseSplit() error {
	if c.split == "" {
		return nil
	}
	if !shapePattern.MatchString(c.split) {
		return fmt.Errorf("--split is %q; want the ranks along each axis, such as 2x2", c.split)
	}
	c.parts = parseExtents(c.split)
	if c.ranks == 0 {
		c.ranks = 1
		for _, n := range c.parts {
			c.ranks = min(c.ranks*min(max(n, 1), math.MaxInt32), math.MaxInt32)
		}
	}
	return nil
}

// allocate makes arrays that lie together for the arguments that are arrays, and
// reads their files. It is collective.
func allocate(team dist.Team, args []argument, split []int) ([]*dist.Array, error) {
	var shapes [][]int
	for _, arg := range args {
		if arg.shape != nil {
			shapes = append(shapes, arg.shape)
		}
	}
	layouts, err := driver.Layouts(shapes, split, team)
	if err != nil {
		return nil, err
	}
	var arrays []*dist.Array
	for _, arg := range args {
		if arg.shape == nil {
			continue
		}
		a := dist.New(team, arg.typ, layouts[len(arrays)])
		if arrays = append(arrays, a); arg.file != nil {
			if err := arg.file.Read(a); err != nil {
				return nil, err
			}
		}
	}
	return arrays, nil
}
