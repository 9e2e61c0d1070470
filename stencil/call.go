package stencil

import (
	"fmt"
	"reflect"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/grid"
	"github.com/yonder-hpc/yonder/internal/core"
	"github.com/yonder-hpc/yonder/internal/device"
	"github.com/yonder-hpc/yonder/internal/dist"
	"github.com/yonder-hpc/yonder/internal/kernel/driver"
	"github.com/yonder-hpc/yonder/internal/kernel/front"
)

// Call runs the kernel on distributed arrays. It is collective: every rank gives
// the same arguments, and gets the same results or the same error. It blocks
// until the kernel has finished with this rank's cells, and may overwrite the
// arrays' ghosts and move their memory.
//
// A slice parameter takes a *grid.Array of its element type that is distributed
// in blocks. A number converts as a constant would. A struct takes any struct with
// the same field names.
//
// The results are in order, with a struct or fixed array spread into its parts.
// An array result is a *grid.Array: the argument itself if it is one, and
// otherwise a new array.
//
// If an argument is on a device, the kernel runs there and new arrays stay there.
// Arguments on the host are copied to a device, and back, for each call that runs on one.
func (k *Kernel) Call(r *yonder.Rank, args ...any) ([]any, error) {
	values, arrays, err := driver.Flatten(k.program.Entry, args)
	if err != nil {
		return nil, err
	}
	team := dist.Team{Rank: (*core.Rank)(r)}
	handles := map[*dist.Array]any{}
	for i, leaf := range k.params {
		if v, ok := arrays[i]; ok {
			if values[i].Array, err = distributed(team, leaf, v); err != nil {
				return nil, err
			}
			handles[values[i].Array] = v.Interface()
		}
	}
	team.Rank.Meet("Kernel.Call")
	session, err := k.sessionFor(team, driver.DeviceOf(values))
	if err != nil {
		return nil, err
	}
	if err := session.Agree(values); err != nil {
		return nil, err
	}
	outputs, err := k.run(session, values, r.ID() == 0)
	if err != nil {
		return nil, err
	}
	results := make([]any, len(outputs))
	for i, out := range outputs {
		t := k.results[i].Type
		switch {
		case t.Kind == front.Scalar:
			results[i] = driver.Scalar(t, out.Bits)
			continue
		case handles[out.Array] == nil:
			handles[out.Array] = newHandle(t, out.Array)
		}
		results[i] = handles[out.Array]
	}
	return results, nil
}

func distributed(team dist.Team, leaf driver.Leaf, v reflect.Value) (*dist.Array, error) {
	var a *dist.Array
	blocked := false
	if v.Kind() == reflect.Pointer && !v.IsNil() && v.CanInterface() {
		a, blocked = dist.Behind(v.Interface())
	}
	switch {
	case a == nil:
		return nil, fmt.Errorf("%s needs a *grid.Array, not a %s; CallLocal takes plain slices", leaf.Name, v.Type())
	case a.Freed():
		return nil, fmt.Errorf("the array for %s has been freed", leaf.Name)
	case !blocked:
		return nil, fmt.Errorf("the array for %s has a cyclic axis, but kernels need blocks; grid.Assign copies between distributions", leaf.Name)
	case a.Team.Size() != team.Size() || a.Team.ID() != team.ID():
		return nil, fmt.Errorf("the array for %s belongs to another team", leaf.Name)
	}
	return a, leaf.CheckArray(a.Type, a.Shape())
}

// A sessionKey has a rank, and the device on which its arrays live, if they do.
type sessionKey struct {
	rank   *core.Rank
	device *device.Device
}

func (k *Kernel) sessionFor(team dist.Team, d *device.Device) (*driver.Session, error) {
	key, options := sessionKey{team.Rank, d}, k.driverOptions()
	if session, ok := k.sessions.Load(key); ok {
		return session.(*driver.Session), nil
	}
	options.Device = d
	session, err := driver.Open(k.program, team, options)
	if err == nil {
		k.sessions.Store(key, session)
		team.Rank.Defer(func() { k.sessions.Delete(key) })
	}
	return session, err
}

var arrayTypes = map[reflect.Kind]reflect.Type{
	reflect.Bool: reflect.TypeFor[grid.Array[bool]](), reflect.Int: reflect.TypeFor[grid.Array[int]](),
	reflect.Int8: reflect.TypeFor[grid.Array[int8]](), reflect.Int16: reflect.TypeFor[grid.Array[int16]](),
	reflect.Int32: reflect.TypeFor[grid.Array[int32]](), reflect.Int64: reflect.TypeFor[grid.Array[int64]](),
	reflect.Uint8: reflect.TypeFor[grid.Array[uint8]](), reflect.Uint16: reflect.TypeFor[grid.Array[uint16]](),
	reflect.Uint32: reflect.TypeFor[grid.Array[uint32]](), reflect.Uint64: reflect.TypeFor[grid.Array[uint64]](),
	reflect.Uint:    reflect.TypeFor[grid.Array[uint]](),
	reflect.Float32: reflect.TypeFor[grid.Array[float32]](), reflect.Float64: reflect.TypeFor[grid.Array[float64]](),
}

func newHandle(t *front.Type, a *dist.Array) any {
	for t.Kind != front.Scalar {
		t = t.Of
	}
	handle := reflect.New(arrayTypes[t.Basic]).Interface()
	dist.Attach(handle, a)
	return handle
}
