//go:build !linux

package shm

import (
	"errors"

	"github.com/yonder-hpc/yonder/internal/transport"
)

// Launched reports false: only Linux has ranks that are processes.
func Launched() bool { return false }

// JoinLauncher fails, as there is no launcher.
func JoinLauncher() (transport.Transport, error) { return nil, errors.ErrUnsupported }
