// Package stencil compiles plain Go functions over nested slices, and runs their
// loops in vector code on distributed arrays.
//
// A kernel is an ordinary serial function, written in global indices, in a file
// that imports at most "math". It gives the results that the Go compiler's code
// would, bit for bit, on any number of ranks and any engine, except that
//
//   - multiply and add are never fused;
//   - a float that is declared outside a parallel nest, and only added to or
//     subtracted from inside it, gets the exact sum, rounded once;
//   - NaN payloads and out-of-range conversions are unspecified;
//   - on a GPU, the last bits of inexact functions such as math.Exp are the device's.
//
// What cannot be given that meaning is refused with an [Error], as is an index
// out of range. No Go installation is needed at run time.
package stencil

import (
	"io"
	"sync"

	"github.com/yonder-hpc/yonder/internal/kernel/driver"
	"github.com/yonder-hpc/yonder/internal/kernel/eval"
	"github.com/yonder-hpc/yonder/internal/kernel/front"
)

// An Error is a fault in a kernel, or the reason why it cannot be run. Its Pos
// has the file, line and column, and its Reason the rest of the message.
type Error = front.Error

// A Kernel is a compiled function. Any number of ranks and goroutines may share
// it. A job keeps the plans of each one that it calls, so compile outside loops.
type Kernel struct {
	program         *front.Program
	params, results []driver.Leaf
	options         Options

	sessions sync.Map // by sessionKey
	locals   sync.Pool
}

// Options say how a kernel runs. None changes a result, and the zero value
// chooses well.
type Options struct {
	// Engine is "portable", "avx2", "avx512" or "neon", or a device's name as
	// gpu.OpenFor takes it: "cuda" or "opencl". The default, "auto", is the arrays'
	// device if they are on one, and otherwise the best that the CPU runs.
	Engine string
	// Threads is how many cores each rank uses. The default is its share of them.
	Threads int
	// Explain, if not nil, gets from rank 0 after each call an account of each
	// nest: its engine, split and exchanges, and why it is slow if it is.
	Explain io.Writer
}

// Compile returns the kernel for the named function of a Go source file, whose
// name is used only in messages. Machine code is made as nests are first reached.
func Compile(filename string, source []byte, function string) (*Kernel, error) {
	program, err := driver.Load(filename, source, function)
	if err != nil {
		return nil, err
	}
	entry := program.Entry
	return &Kernel{program: program, params: driver.Leaves(entry.Params, "parameter"), results: driver.Leaves(entry.Results, "result")}, nil
}

// With returns the same kernel with other options, or an error if this machine
// cannot honour them.
func (k *Kernel) With(options Options) (*Kernel, error) {
	other := &Kernel{program: k.program, params: k.params, results: k.results, options: options}
	if err := other.driverOptions().Check(); err != nil {
		return nil, err
	}
	return other, nil
}

func (k *Kernel) driverOptions() driver.Options {
	return driver.Options{Engine: k.options.Engine, Threads: k.options.Threads}
}

// run makes one call, and explains it if this is the rank to.
func (k *Kernel) run(session *driver.Session, args []eval.Value, first bool) ([]eval.Value, error) {
	if k.options.Explain == nil || !first {
		return session.Call(args, eval.Hooks{}, nil, nil)
	}
	var report driver.Report
	results, err := session.Call(args, eval.Hooks{}, nil, &report)
	_, _ = io.WriteString(k.options.Explain, report.Explain(k.program)) // ranks must not differ in their errors
	return results, err
}
