// Package cuda drives NVIDIA's devices through the driver API and NVRTC, of
// CUDA 12 or later. Names and numbers are those of cuda.h and nvrtc.h, whose
// macros give some functions the suffix _v2.
package cuda

import (
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/yonder-hpc/yonder/internal/clib"
	"github.com/yonder-hpc/yonder/internal/device/driver"
)

const (
	attributeMultiprocessors = 16
	attributeCapabilityMajor = 75
	attributeCapabilityMinor = 76

	streamNonBlocking       = 1
	eventDisableTiming      = 2
	hostRegisterPortable    = 1
	ipcLazyEnablePeerAccess = 1

	paramBytes = 4096
)

// A status is what a call that has failed returns.
type status int32

const (
	outOfMemory              status = 2
	peerAccessAlreadyEnabled status = 704
)

var statusNames = map[status]string{
	1: "INVALID_VALUE", 2: "OUT_OF_MEMORY", 34: "STUB_LIBRARY", 46: "DEVICE_UNAVAILABLE", 100: "NO_DEVICE",
	200: "INVALID_IMAGE", 201: "INVALID_CONTEXT", 209: "NO_BINARY_FOR_GPU", 214: "ECC_UNCORRECTABLE", 400: "INVALID_HANDLE",
	700: "ILLEGAL_ADDRESS", 701: "LAUNCH_OUT_OF_RESOURCES", 702: "LAUNCH_TIMEOUT", 716: "MISALIGNED_ADDRESS",
	719: "LAUNCH_FAILED", 803: "SYSTEM_DRIVER_MISMATCH", 999: "UNKNOWN",
}

func (s status) Error() string {
	return strings.TrimSpace(fmt.Sprintf("CUDA error %d %s", int32(s), statusNames[s]))
}

func (s status) Is(target error) bool { return target == driver.ErrMemory && s == outOfMemory }

var library = sync.OnceValues(func() (*driver.Library, error) { return driver.Load("libcuda.so.1") })

func call(name string, args ...any) error {
	l, err := library()
	if err != nil {
		return fmt.Errorf("no CUDA driver: %w", err)
	}
	result, err := l.Call(name, args...)
	if err == nil && int32(result) != 0 {
		err = fmt.Errorf("%s: %w", name, status(result))
	}
	return err
}

type device struct {
	driver.Info
	id           int32
	architecture string
}

var devices = sync.OnceValues(func() ([]device, error) {
	defer clib.KeepSignals()()
	var count int32
	if err := call("cuInit", 0); err != nil {
		return nil, err
	}
	if err := call("cuDeviceGetCount", &count); err != nil {
		return nil, err
	}
	if count == 0 {
		return nil, errors.New("no CUDA device")
	}
	all := make([]device, count)
	for i := range all {
		if err := all[i].describe(i); err != nil {
			return nil, err
		}
	}
	return all, nil
})

func (d *device) describe(index int) error {
	if err := call("cuDeviceGet", &d.id, index); err != nil {
		return err
	}
	name := make([]byte, 256)
	var memory int
	var units, major, minor int32
	err := errors.Join(
		call("cuDeviceGetName", name, len(name), d.id),
		call("cuDeviceTotalMem_v2", &memory, d.id),
		call("cuDeviceGetAttribute", &units, attributeMultiprocessors, d.id),
		call("cuDeviceGetAttribute", &major, attributeCapabilityMajor, d.id),
		call("cuDeviceGetAttribute", &minor, attributeCapabilityMinor, d.id),
	)
	d.architecture = fmt.Sprintf("sm_%d%d", major, minor)
	d.Info = driver.Info{
		API: "cuda", Index: index, Name: driver.GoString(name), GPU: true,
		Memory: memory, MaxAlloc: memory, Units: int(units), ParamBytes: paramBytes,
		Float64: true, Float32: true, Divide32: true, Atomics64: true,
	}
	return err
}

// API is CUDA.
type API struct{}

// Devices implements driver.API.
func (API) Devices() (infos []driver.Info, err error) {
	all, err := devices()
	for _, d := range all {
		infos = append(infos, d.Info)
	}
	return infos, err
}
