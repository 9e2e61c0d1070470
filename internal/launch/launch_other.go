//go:build !linux

package launch

import (
	"context"
	"errors"
)

// Run fails, as only Linux has ranks that are processes.
func (Job) Run(context.Context) (status int, err error) {
	return 1, errors.New("process ranks need Linux; run the program itself, with YONDER_RANKS set, for goroutine ranks")
}
