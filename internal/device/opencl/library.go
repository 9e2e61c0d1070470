// Package opencl drives devices through OpenCL 1.2. Names and numbers are those of CL/cl.h.
package opencl

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/yonder-hpc/yonder/internal/clib"
	"github.com/yonder-hpc/yonder/internal/device/driver"
)

const (
	deviceType             = 0x1000
	deviceMaxComputeUnits  = 0x1002
	deviceMaxMemAllocSize  = 0x1010
	deviceMaxParameterSize = 0x1017
	deviceSingleFPConfig   = 0x101B
	deviceGlobalMemSize    = 0x101F
	deviceName             = 0x102B
	deviceExtensions       = 0x1030
	contextPlatform        = 0x1084
	programBuildLog        = 0x1183
	kernelWorkGroupSize    = 0x11B0

	deviceTypeGPU = 1 << 2
	deviceTypeAll = uint32(0xFFFFFFFF)

	fpDenorm                     = 1 << 0
	fpInfNaN                     = 1 << 1
	fpRoundToNearest             = 1 << 2
	fpCorrectlyRoundedDivideSqrt = 1 << 7

	memReadWrite  = 1 << 0
	memUseHostPtr = 1 << 3
	mapRead       = 1 << 0
	mapWrite      = 1 << 1
)

// A status is what a call that has failed returns.
type status int32

const (
	deviceNotFound   status = -1
	allocationFailed status = -4
	badBufferSize    status = -61
	platformNotFound status = -1001 // of the ICD loader
)

var statusNames = map[status]string{
	-2: "CL_DEVICE_NOT_AVAILABLE", -3: "CL_COMPILER_NOT_AVAILABLE", -4: "CL_MEM_OBJECT_ALLOCATION_FAILURE",
	-5: "CL_OUT_OF_RESOURCES", -6: "CL_OUT_OF_HOST_MEMORY", -11: "CL_BUILD_PROGRAM_FAILURE", -30: "CL_INVALID_VALUE",
	-36: "CL_INVALID_COMMAND_QUEUE", -46: "CL_INVALID_KERNEL_NAME", -54: "CL_INVALID_WORK_GROUP_SIZE", -61: "CL_INVALID_BUFFER_SIZE",
}

func (s status) Error() string {
	return strings.TrimSpace(fmt.Sprintf("OpenCL error %d %s", int32(s), statusNames[s]))
}

func (s status) Is(target error) bool {
	return target == driver.ErrMemory && (s == allocationFailed || s == badBufferSize)
}

var library = sync.OnceValues(func() (*driver.Library, error) { return driver.Load("libOpenCL.so.1") })

func invoke(name string, args ...any) (uintptr, error) {
	l, err := library()
	if err != nil {
		return 0, fmt.Errorf("no OpenCL driver: %w", err)
	}
	return l.Call(name, args...)
}

// call calls a function that returns its status.
func call(name string, args ...any) error {
	result, err := invoke(name, args...)
	if err == nil && int32(result) != 0 {
		err = fmt.Errorf("%s: %w", name, status(result))
	}
	return err
}

// create calls a function whose last parameter takes its status.
func create(name string, args ...any) (uintptr, error) {
	var s status
	object, err := invoke(name, append(args, &s)...)
	if err == nil && s != 0 {
		err = fmt.Errorf("%s: %w", name, s)
	}
	return object, err
}

// text calls a function that gives information of any length.
func text(name string, args ...any) (string, error) {
	var size int
	if err := call(name, append(args, 0, 0, &size)...); err != nil {
		return "", err
	}
	buffer := make([]byte, size+1)
	err := call(name, append(args, len(buffer), buffer, 0)...)
	return driver.GoString(buffer), err
}

// list calls a function that lists objects, which fails with the status none if it finds none.
func list(none status, name string, args ...any) ([]uintptr, error) {
	var count uint32
	switch err := call(name, append(args, 0, 0, &count)...); {
	case errors.Is(err, none):
		return nil, nil
	case err != nil || count == 0:
		return nil, err
	}
	objects := make([]uintptr, count)
	return objects, call(name, append(args, count, objects, 0)...)
}

// keepSignals undoes the handlers that PoCL and LLVM install, but for the one
// with which PoCL lets other users' kernels divide by zero.
func keepSignals() (restore func()) { return clib.KeepSignals(syscall.SIGFPE) }

type device struct {
	driver.Info
	platform, id uintptr
}

var devices = sync.OnceValues(func() (all []device, err error) {
	defer keepSignals()()
	platforms, err := list(platformNotFound, "clGetPlatformIDs")
	for _, platform := range platforms {
		// One vendor's broken driver must not hide another's devices.
		ids, listErr := list(deviceNotFound, "clGetDeviceIDs", platform, deviceTypeAll)
		err = errors.Join(err, listErr)
		for _, id := range ids {
			info, infoErr := describe(id)
			if err = errors.Join(err, infoErr); infoErr == nil {
				info.Index = len(all)
				all = append(all, device{info, platform, id})
			}
		}
	}
	switch {
	case len(all) > 0:
		return all, nil
	case err == nil:
		err = errors.New("no OpenCL device: install its maker's driver, or pocl-opencl-icd for the CPU")
	}
	return nil, err
})

func describe(id uintptr) (driver.Info, error) {
	name, nameErr := text("clGetDeviceInfo", id, deviceName)
	extensions, extensionsErr := text("clGetDeviceInfo", id, deviceExtensions)
	err := errors.Join(nameErr, extensionsErr)
	number := func(key, size int) (n int) { // a short number fills the low bytes
		err = errors.Join(err, call("clGetDeviceInfo", id, key, size, &n, 0))
		return n
	}
	const ieee = fpDenorm | fpInfNaN | fpRoundToNearest
	single := number(deviceSingleFPConfig, 8)
	info := driver.Info{
		API: "opencl", Name: name, GPU: number(deviceType, 8)&deviceTypeGPU != 0,
		Memory: number(deviceGlobalMemSize, 8), MaxAlloc: number(deviceMaxMemAllocSize, 8),
		Units: number(deviceMaxComputeUnits, 4), ParamBytes: number(deviceMaxParameterSize, 8),
		Float32: single&ieee == ieee, Divide32: single&fpCorrectlyRoundedDivideSqrt != 0,
		// The extension requires subnormals and correct rounding.
		Float64:   slices.Contains(strings.Fields(extensions), "cl_khr_fp64"),
		Atomics64: slices.Contains(strings.Fields(extensions), "cl_khr_int64_base_atomics"),
	}
	return info, err
}

// API is OpenCL.
type API struct{}

// Devices implements driver.API.
func (API) Devices() (infos []driver.Info, err error) {
	all, err := devices()
	for _, d := range all {
		infos = append(infos, d.Info)
	}
	return infos, err
}
