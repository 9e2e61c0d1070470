package driver

import (
	"fmt"
	"runtime"
	"strings"

	"github.com/yonder-hpc/yonder/internal/device"
	"github.com/yonder-hpc/yonder/internal/dist"
	"github.com/yonder-hpc/yonder/internal/kernel/eval"
	"github.com/yonder-hpc/yonder/internal/kernel/front"
	"github.com/yonder-hpc/yonder/internal/kernel/gpuengine"
	"github.com/yonder-hpc/yonder/internal/kernel/sched"
)

// DeviceOf returns the device that has some of these arrays, or nil.
func DeviceOf(args []eval.Value) *device.Device {
	for _, arg := range args {
		if arg.Array != nil && arg.Array.Device() != nil {
			return arg.Array.Device()
		}
	}
	return nil
}

// openOnDevice is Open for options that give or name a device.
func openOnDevice(program *front.Program, team dist.Team, options Options) (s *Session, err error) {
	d := options.Device
	if d == nil {
		d, err = team.OpenDevice(options.Engine)
	} else if name := options.Engine; name != "" && name != "auto" && !strings.HasPrefix(device.ID(d.Info)+":", name+":") {
		err = fmt.Errorf("the arrays are on %v, but the engine is %s; leave the engine at auto, or call grid.ToHost", d, name)
	}
	if err := team.Agree(err); err != nil {
		return nil, err
	}
	s = &Session{device: d}
	if team.Rank == nil {
		runtime.AddCleanup(s, func(d *device.Device) { _ = d.Close() }, d) // nobody is left to hear of an error
	}
	engine := &gpuengine.Engine{Device: d, AlwaysMarch: options.Tuning.Tile > 0}
	if err := dist.Try(func() { s.queue = sched.NewQueue(team, sched.Options{Engine: engine, Tuning: options.Tuning}) }); err != nil {
		return nil, err
	}
	s.queue.Position = program.Position
	s.machine = eval.New(program, s.queue)
	return s, nil
}

// callOnDevice is Call on a device. New arrays stay there if an argument lives there.
func (s *Session) callOnDevice(args []eval.Value, hooks eval.Hooks, from *eval.State) (results []eval.Value, err error) {
	for _, arg := range args {
		if arg.Array != nil && arg.Array.Device() != nil && arg.Array.Device() != s.device {
			return nil, fmt.Errorf("the arrays are not all on %v or the host", s.device)
		}
	}
	resident := DeviceOf(args) != nil
	failure := dist.Try(func() {
		results, err = s.machine.Call(args, hooks, from)
		s.queue.End(false, resident)
	})
	if failure == nil {
		return results, err
	}
	if again := dist.Try(func() {
		s.queue.Drop()
		s.machine.Abandon()
		s.queue.End(true, false)
	}); again != nil {
		return nil, fmt.Errorf("%w; and then %w", failure, again)
	}
	return nil, failure
}
