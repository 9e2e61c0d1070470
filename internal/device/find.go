// Package device is all that Yonder does with a GPU whatever its maker: memory,
// streams, kernels built from one dialect of C, and strided copies.
package device

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/yonder-hpc/yonder/internal/device/cuda"
	"github.com/yonder-hpc/yonder/internal/device/driver"
	"github.com/yonder-hpc/yonder/internal/device/opencl"
)

// Info describes a device.
type Info = driver.Info

// ErrMemory is wrapped by the error of a call for which a device lacks the memory.
var ErrMemory = driver.ErrMemory

// APIs names the ways of reaching a device, the preferred one first.
var APIs = []string{"cuda", "opencl"}

var apis = map[string]driver.API{"cuda": cuda.API{}, "opencl": opencl.API{}}

// loading keeps apart the calls that change and restore the process's signal
// handlers, and guards the contexts.
var loading sync.Mutex

// List returns the devices of one of the APIs, or why there is none.
func List(api string) ([]Info, error) {
	loading.Lock()
	defer loading.Unlock()
	return apis[api].Devices()
}

// ID returns the name by which Find finds just this device.
func ID(info Info) string { return fmt.Sprintf("%s:%d", info.API, info.Index) }

// IsName reports whether name begins with that of an API.
func IsName(name string) bool {
	api, _, _ := strings.Cut(name, ":")
	return apis[api] != nil
}

// Find returns the device with a name such as "cuda:1". Given only an API, or
// "" for the first that has a device, it takes the place-th of its GPUs, counting
// round and round; or of its other devices, if it has no GPU.
func Find(name string, place int) (Info, error) {
	if name == "" {
		var reasons error
		for _, api := range APIs {
			info, err := Find(api, place)
			if err == nil {
				return info, nil
			}
			reasons = errors.Join(reasons, err)
		}
		return Info{}, reasons
	}
	api, number, numbered := strings.Cut(name, ":")
	index, err := strconv.Atoi(number)
	if apis[api] == nil || numbered && (err != nil || index < 0) {
		return Info{}, fmt.Errorf("%q names no device; want cuda or opencl, perhaps with a number as in cuda:1", name)
	}
	all, err := List(api)
	switch {
	case err != nil:
		return Info{}, err
	case numbered && index >= len(all):
		return Info{}, fmt.Errorf("there is no device %s; the last on this host is %s", name, ID(all[len(all)-1]))
	case numbered:
		return all[index], nil
	case slices.ContainsFunc(all, func(info Info) bool { return info.GPU }):
		all = slices.DeleteFunc(all, func(info Info) bool { return !info.GPU })
	}
	return all[place%len(all)], nil
}
