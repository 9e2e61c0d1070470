//go:build !linux

package cluster

import (
	"errors"

	"github.com/yonder-hpc/yonder/internal/transport"
)

// Join fails: only Linux has ranks that are processes.
func Join() (transport.Transport, error) {
	return nil, errors.New("mpirun or srun started this program, but only on Linux can it join their jobs")
}
