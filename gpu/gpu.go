// Package gpu opens devices through CUDA or OpenCL, and makes buffers on them.
//
// The vendors' libraries are loaded at run time, so a program builds without
// them and without cgo. Package dma copies to and from buffers, grid.ToDevice
// keeps distributed arrays on a device, and package stencil runs kernels there.
//
// The CUDA path has been compiled, but has not been run on hardware.
package gpu

import (
	"errors"
	"fmt"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/internal/core"
	"github.com/yonder-hpc/yonder/internal/device"
	"github.com/yonder-hpc/yonder/internal/dist"
)

// ErrMemory is wrapped by the error of a call for which a device lacks the memory.
var ErrMemory = device.ErrMemory

// Info describes a device.
type Info struct {
	ID      string // such as "cuda:0" or "opencl:1"
	Name    string // its maker's
	GPU     bool   // and not a CPU or some other accelerator
	Memory  int    // in bytes
	Float64 bool   // it has float64
	Float32 bool   // all its float32 arithmetic has the CPU's bits
}

func (i Info) String() string {
	text := fmt.Sprintf("%s: %s, %.1f GiB", i.ID, i.Name, float64(i.Memory)/(1<<30))
	if !i.GPU {
		text += ", not a GPU"
	}
	if !i.Float64 {
		text += ", no float64"
	}
	if !i.Float32 {
		text += ", float32 not always with the CPU's bits"
	}
	return text
}

func describe(i device.Info) Info {
	return Info{device.ID(i), i.Name, i.GPU, i.Memory, i.Float64, i.Float32 && i.Divide32}
}

// List returns this host's devices, CUDA's first. One that both APIs reach is
// listed twice. If there is none, the error says why for each API.
func List() (all []Info, err error) {
	for _, api := range device.APIs {
		infos, reason := device.List(api)
		err = errors.Join(err, reason)
		for _, info := range infos {
			all = append(all, describe(info))
		}
	}
	if len(all) > 0 {
		return all, nil
	}
	return nil, err
}

// A Device is a handle on a device. It owns the buffers made with it, and is
// safe for concurrent use.
type Device device.Handle[device.Device]

func (d *Device) inner() *device.Device {
	inner := (*device.Handle[device.Device])(d).Unwrap()
	if inner == nil {
		panic("gpu: the device is nil or the zero value; get one from gpu.Open or gpu.OpenFor")
	}
	return inner
}

// Open returns a new handle on a device. The name is an [Info.ID]; or "cuda" or
// "opencl" for that API's first GPU, or first device if it has no GPU; or "" for
// the first API that has a device.
func Open(name string) (*Device, error) {
	d, err := device.Open(name, 0)
	if err != nil {
		return nil, err
	}
	return (*Device)(device.Wrap(d)), nil
}

// OpenFor is Open for a rank. Unless the name has a number, the ranks on a host
// take its GPUs in turn. The handle is closed when the rank ends. OpenFor is
// collective, and every rank returns the same error.
func OpenFor(r *yonder.Rank, name string) (*Device, error) {
	d, err := dist.Team{Rank: (*core.Rank)(r)}.OpenDevice(name)
	if err != nil {
		return nil, err
	}
	return (*Device)(device.Wrap(d)), nil
}

// Info describes the device.
func (d *Device) Info() Info { return describe(d.inner().Info) }

// Stats counts what has been done through one handle.
type Stats struct {
	ToDevice, ToHost int64 // bytes copied between host and device
	ToPeers          int64 // bytes copied straight to other ranks' devices
	Launches         int64 // of kernels, including those that pack
	Allocated        int64 // bytes held now
}

// Stats returns the totals so far.
func (d *Device) Stats() Stats { return Stats(d.inner().Stats()) }

// Close waits for the device's work, and frees all that was made with the
// handle. Later uses of those things fail. A second Close does nothing.
func (d *Device) Close() error { return d.inner().Close() }
