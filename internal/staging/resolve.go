package staging

import (
	"errors"
	"os"
	"path/filepath"
)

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
