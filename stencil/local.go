package stencil

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/yonder-hpc/yonder/internal/dist"
	"github.com/yonder-hpc/yonder/internal/kernel/driver"
	"github.com/yonder-hpc/yonder/internal/kernel/eval"
	"github.com/yonder-hpc/yonder/internal/kernel/front"
)

// A localSession keeps an array for each parameter, so that slices laid out like
// the last call's find their nests compiled and planned.
type localSession struct {
	*driver.Session
	arrays []*dist.Array
}

// A loan is a caller's slice that an array stands for during one call.
type loan struct {
	*driver.Rows
	slice  reflect.Value
	array  *dist.Array
	copied bool
}

// CallLocal runs the kernel on plain Go slices, as a direct call of the function
// would. It involves no other rank, and needs no job. Arguments and results are
// as in [Kernel.Call], but with nested slices for arrays.
//
// A slice's rows must be of one length. They are used in place if they are evenly
// spaced parts of one backing slice, and otherwise copied in and out. Two arguments
// may be the same slice, but may not otherwise overlap.
func (k *Kernel) CallLocal(args ...any) ([]any, error) {
	values, given, err := driver.Flatten(k.program.Entry, args)
	if err != nil {
		return nil, err
	}
	session, _ := k.locals.Get().(*localSession)
	if session == nil {
		session = &localSession{arrays: make([]*dist.Array, len(k.params))}
		if session.Session, err = driver.Open(k.program, dist.Team{}, k.driverOptions()); err != nil {
			return nil, err
		}
	}
	loans, err := k.borrow(session, values, given)
	if err != nil {
		return nil, err
	}
	outputs, err := k.run(session.Session, values, true)
	var results []any
	for i, out := range outputs {
		results = append(results, localResult(k.results[i].Type, out, &loans))
	}
	for _, l := range loans {
		if l.copied || l.array.Moves > 0 {
			l.Fill(l.array)
		}
		if l.array.Memory.Local = nil; l.array.Moves > 0 || !slices.Contains(session.arrays, l.array) {
			l.array.Free()
		}
	}
	k.locals.Put(session)
	return results, err
}

// borrow gives each slice among the arguments an array.
func (k *Kernel) borrow(session *localSession, values []eval.Value, given map[int]reflect.Value) (loans []loan, err error) {
	var all []*driver.Rows
	for i, leaf := range k.params {
		v, ok := given[i]
		if !ok {
			continue
		}
		rows, err := driver.RowsOf(v)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", leaf.Name, err)
		}
		if err := leaf.CheckArray(rows.Type, rows.Shape); err != nil {
			return nil, err
		}
		if same := slices.IndexFunc(all, rows.Same); same >= 0 {
			values[i].Array = loans[same].array
			continue
		}
		memory, window, copied := rows.Window()
		a := session.arrays[i]
		if a == nil || a.Window != window {
			if a != nil {
				a.Free()
			}
			a = dist.Over(rows.Type, memory, window)
		}
		a.Memory.Local, session.arrays[i], values[i].Array = memory, a, a
		all, loans = append(all, rows), append(loans, loan{rows, v, a, copied})
	}
	return loans, driver.CheckApart(all)
}

// localResult returns a result as a Go value. A new array becomes one more loan,
// to be copied out with the rest.
func localResult(t *front.Type, out eval.Value, loans *[]loan) any {
	if t.Kind == front.Scalar {
		return driver.Scalar(t, out.Bits)
	}
	i := slices.IndexFunc(*loans, func(l loan) bool { return l.array == out.Array && l.slice.CanInterface() })
	if i < 0 {
		slice := driver.NewSlice(driver.GoType(t), out.Array.Shape())
		rows, _ := driver.RowsOf(slice)
		i, *loans = len(*loans), append(*loans, loan{rows, slice, out.Array, true})
	}
	return (*loans)[i].slice.Interface()
}
