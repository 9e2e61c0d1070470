package sched

import (
	"slices"

	"github.com/yonder-hpc/yonder/internal/box"
	"github.com/yonder-hpc/yonder/internal/dist"
	"github.com/yonder-hpc/yonder/internal/kernel/gpuengine"
)

// A queue whose engine is a device's plans its chains as any other does, and
// runs each step as one launch. An array goes to the device when a chain first
// needs it, and unless it lives there it comes back when the call ends. Where the
// device cannot do something, every rank abandons the call to a dist.Try.
type onDevice struct {
	*gpuengine.Engine
	visitors []*Array // on the device for this call only
	made     []*Array // in this call, and so zero until they first go there
}

// useDevice readies a new queue for its engine, if that is a device's.
func (q *Queue) useDevice() {
	if e, ok := q.options.Engine.(*gpuengine.Engine); ok {
		q.courier.Free()
		q.device, q.courier = &onDevice{Engine: e}, dist.NewDeviceCourier(q.Team, e.Device)
	}
}

// noteMade returns an array that Make has made.
func (q *Queue) noteMade(a *Array) *Array {
	if d := q.device; d != nil {
		freed := func(a *Array) bool { return a.Freed() }
		d.visitors, d.made = slices.DeleteFunc(d.visitors, freed), append(slices.DeleteFunc(d.made, freed), a)
	}
	return a
}

// bring puts an array on the queue's device, if it has one.
func (q *Queue) bring(a *Array) {
	d := q.device
	if d == nil || a.Device() != nil {
		return
	}
	if slices.Contains(d.made, a) {
		q.Team.Twin(&a.Memory, d.Device)
	} else {
		a.ToDevice(d.Device)
	}
	d.visitors = append(d.visitors, a)
}

func (q *Queue) runOnDevice(p *plan, queued []entry) {
	if !p.built {
		var err error
		for _, s := range slices.Concat(p.early.steps, p.late.steps) {
			if err == nil {
				err = s.program.(*gpuengine.Program).Build()
			}
		}
		q.Team.Abandon(err)
		p.built = true
	}
	for _, a := range p.arrays {
		q.bring(a.Array)
	}
	if p.stagingGrowths != nil && q.staging.Device == nil {
		q.Team.Twin(&q.staging, q.device.Device)
	}
	for _, k := range p.kernels {
		for i := range k.Accesses {
			if k.Accesses[i].Write {
				a := k.arrayOf(i)
				a.HostStale, a.cellsRead = true, 0
			}
		}
	}
	p.fetch.Start()
	q.launch(p.early.steps, queued)
	p.fetch.Wait()
	q.launch(p.late.steps, queued)
	p.store.Run()
}

func (q *Queue) launch(steps []*step, queued []entry) {
	for _, s := range steps {
		e, program := &queued[s.entry], s.program.(*gpuengine.Program)
		args, counted := q.args[e.args:e.end], box.Box{}
		if s.reduces && !e.abandoned {
			counted = s.points.Intersect(s.home)
		}
		for _, points := range s.points.Subtract(nil, counted) {
			q.Team.Must(program.Launch(points, args, false))
		}
		q.Team.Must(program.Launch(counted, args, true))
		q.Team.Check()
	}
}

// fetchCell brings a cell to the host, if it is newer on the device. Once such
// reads have cost about as much as it would, it brings the whole array.
func (a *Array) fetchCell(cell box.Point) {
	const bytesPerRead = 64 << 10
	if !a.HostStale {
		return
	}
	if a.cellsRead++; (a.cellsRead-1)*bytesPerRead >= len(a.Memory.Local) {
		a.Refresh()
	} else {
		a.RefreshCell(cell)
	}
}

// Drop forgets what is queued, after a call has been abandoned.
func (q *Queue) Drop() {
	q.Abandon()
	if n := len(q.entries) - q.next; n > 0 {
		q.retire(n)
	}
}

// End ends a call on a device. The arrays that came there for it go back, but
// for those that it made, which stay if asked to or are freed if it failed.
func (q *Queue) End(failed, madeStay bool) {
	d := q.device
	for _, a := range d.made {
		switch {
		case a.Freed():
		case failed:
			q.Free(a)
		case madeStay:
			q.bring(a)
		}
	}
	for _, a := range d.visitors {
		if !a.Freed() && (!madeStay || !slices.Contains(d.made, a)) {
			a.ToHost()
		}
	}
	d.visitors, d.made = nil, nil
	q.staging.LeaveDevice()
	q.Team.Must(d.Device.Main.Sync())
}
