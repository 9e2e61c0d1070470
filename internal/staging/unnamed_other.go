//go:build !linux

package staging

import (
	"errors"
	"io/fs"
	"os"
)

func createUnnamed(string, fs.FileMode) (*os.File, error) { return nil, errors.ErrUnsupported }
func addressOfUnnamed(*os.File) string                    { return "" }
func openUnnamed(string) (*os.File, error)                { return nil, errors.ErrUnsupported }
func link(*os.File, string) error                         { return errors.ErrUnsupported }
