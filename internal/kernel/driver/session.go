// Package driver puts the compiler's parts together, for the library and the command.
package driver

import (
	"errors"
	"fmt"
	"hash/crc64"
	"runtime"

	"github.com/klauspost/cpuid/v2"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/internal/device"
	"github.com/yonder-hpc/yonder/internal/dist"
	"github.com/yonder-hpc/yonder/internal/elem"
	"github.com/yonder-hpc/yonder/internal/kernel/engines"
	"github.com/yonder-hpc/yonder/internal/kernel/eval"
	"github.com/yonder-hpc/yonder/internal/kernel/front"
	"github.com/yonder-hpc/yonder/internal/kernel/ir"
	"github.com/yonder-hpc/yonder/internal/kernel/sched"
	"github.com/yonder-hpc/yonder/internal/wait"
)

// MaxThreads is the most threads for each rank.
const MaxThreads = 1024

// Options say how a kernel runs. None changes a result.
type Options struct {
	Engine  string
	Threads int // for each rank, or 0 for its share of the cores
	Tuning  sched.Tuning
	Device  *device.Device // if not nil, where the arrays are and the kernel runs
}

// Check returns an error unless this machine can run with these options.
func (o Options) Check() error {
	if o.Threads < 0 || o.Threads > MaxThreads {
		return fmt.Errorf("the number of threads is %d; want 1 to %d, or 0 for a share of the cores", o.Threads, MaxThreads)
	}
	if device.IsName(o.Engine) {
		_, err := device.Find(o.Engine, 0)
		return err
	}
	_, err := engines.Named(o.Engine)
	return err
}

// A Session runs a program on one rank, and keeps what it compiles for the next call.
type Session struct {
	machine *eval.Machine
	queue   *sched.Queue
	device  *device.Device // nil on a CPU
}

// Open returns a session. It is collective.
func Open(program *front.Program, team dist.Team, options Options) (*Session, error) {
	if err := team.Agree(options.Check()); err != nil {
		return nil, err
	}
	if options.Device != nil || device.IsName(options.Engine) {
		return openOnDevice(program, team, options)
	}
	e, _ := engines.Named(options.Engine)
	if options.Threads == 0 {
		options.Threads = shareOfCores(team)
	}
	queue := sched.NewQueue(team, sched.Options{Engine: e, Threads: options.Threads, Tuning: options.Tuning})
	queue.Position = program.Position
	return &Session{machine: eval.New(program, queue), queue: queue}, nil
}

// shareOfCores returns how many cores a rank can use without taking another's.
// A launcher may have bound each process to its own, or left all to share them.
func shareOfCores(team dist.Team) int {
	neighbours := team.Size()
	if neighbours > 1 && yonder.Launched() {
		probe := team.Alloc(1)
		for peer := range team.Size() {
			if _, sameHost := probe.Region.Direct(peer); !sameHost && peer != team.ID() {
				neighbours--
			}
		}
		probe.Free()
		return max(min(wait.Cores(), cpuid.CPU.LogicalCores/neighbours), 1)
	}
	return max(runtime.GOMAXPROCS(0)/neighbours, 1)
}

// Call runs the program, or the rest of it if from is not nil, and fills in a
// report if that is not nil. It is collective.
func (s *Session) Call(args []eval.Value, hooks eval.Hooks, from *eval.State, report *Report) ([]eval.Value, error) {
	if s.queue.Watch = nil; report != nil {
		s.queue.Watch, hooks.Note = report.addChain, report.addNote
	}
	if s.device != nil {
		return s.callOnDevice(args, hooks, from)
	}
	return s.machine.Call(args, hooks, from)
}

// Written reports whether the latest call has written to an array.
func (s *Session) Written(array *dist.Array) bool { return s.queue.Written(array) }

// A Leaf is one scalar or slice of a parameter or result.
type Leaf struct {
	Name string // such as "u", "p.dt" or "weights[2]"
	Type *front.Type
}

// Leaves lists the leaves of some variables, in order. Unnamed ones are called
// by the prefix and their position, or by the prefix alone if there is one.
func Leaves(variables []front.Variable, prefix string) (leaves []Leaf) {
	var add func(name string, t *front.Type)
	add = func(name string, t *front.Type) {
		switch t.Kind {
		case front.Fixed:
			for i := range t.Len {
				add(fmt.Sprintf("%s[%d]", name, i), t.Of)
			}
		case front.Struct:
			for _, field := range t.Fields {
				add(name+"."+field.Name, field.Type)
			}
		default:
			leaves = append(leaves, Leaf{name, t})
		}
	}
	for i, v := range variables {
		switch {
		case v.Name != "" && v.Name != "_":
			add(v.Name, v.Type)
		case len(variables) == 1:
			add(prefix, v.Type)
		default:
			add(fmt.Sprint(prefix, i+1), v.Type)
		}
	}
	return leaves
}

// Load is front.Load for a function whose slices can all be arrays.
func Load(filename string, source []byte, function string) (*front.Program, error) {
	program, err := front.Load(filename, source, function)
	if err != nil {
		return nil, err
	}
	entry := program.Entry
	for _, leaf := range append(Leaves(entry.Params, "parameter"), Leaves(entry.Results, "result")...) {
		if leaf.Type.Kind == front.Slice && !leaf.Type.IsArray() {
			return nil, program.Errorf(entry.Pos, "%s is a %s, but an array holds numbers or bools in 1 to 4 dimensions", leaf.Name, leaf.Type.Name)
		}
	}
	return program, nil
}

// CheckArray returns an error unless an array of this type and shape can be the leaf.
func (l Leaf) CheckArray(t elem.Type, shape []int) error {
	if t != l.Type.Elem {
		return fmt.Errorf("%s is a %s, but the array holds %s", l.Name, l.Type.Name, t)
	}
	if len(shape) != l.Type.Dims {
		return fmt.Errorf("%s is a %s, with %d dimensions, but the array's shape is %v", l.Name, l.Type.Name, l.Type.Dims, shape)
	}
	for d, inner := 0, l.Type; d < len(shape); d, inner = d+1, inner.Of {
		if inner.Kind == front.Fixed && shape[d] != inner.Len {
			return fmt.Errorf("%s is a %s, but the array's shape is %v", l.Name, l.Type.Name, shape)
		}
	}
	return nil
}

// Agree returns an error on every rank unless all give the same scalars and
// arrays, since ranks that differ would go separate ways. It is collective.
func (s *Session) Agree(args []eval.Value) error {
	if s.queue.Team.Size() == 1 {
		return nil
	}
	var key []byte
	for _, arg := range args {
		if key = ir.AppendInts(key, int(arg.Bits)); arg.Array != nil {
			key = ir.AppendInts(key, s.queue.Adopt(arg.Array).ID)
		}
	}
	digest := crc64.Checksum(key, crc64.MakeTable(crc64.ECMA))
	extremes := []uint64{digest, ^digest}
	if yonder.AllReduce((*yonder.Rank)(s.queue.Team.Rank), extremes, yonder.Max); extremes[0] != ^extremes[1] {
		return errors.New("the ranks call the kernel with different arguments")
	}
	return nil
}
