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
	arrays []keptArray
}

// A keptArray lies in the caller's slice, or else has memory of its own.
type keptArray struct {
	*dist.Array
	inPlace bool
}

// A loan is a caller's slice that an array stands for during one call.
type loan struct {
	*driver.Rows
	slice         reflect.Value
	array         *dist.Array
	inPlace, made bool
}

// CallLocal runs the kernel on plain Go slices, as a direct call of the function
// would. It involves no other rank, and needs no job. Arguments and results are
// as in [Kernel.Call], but with nested slices for arrays.
//
// A slice's rows must be of one length. Evenly spaced parts of one backing slice
// are used in place, until a call has done enough work to pay for an aligned copy.
// Other rows are always copied in. A slice that the kernel does not write is only
// read. Two arguments may be the same slice, but may not otherwise overlap.
func (k *Kernel) CallLocal(args ...any) ([]any, error) {
	values, given, err := driver.Flatten(k.program.Entry, args)
	if err != nil {
		return nil, err
	}
	session, _ := k.locals.Get().(*localSession)
	if session == nil {
		session = &localSession{arrays: make([]keptArray, len(k.params))}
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
		moved := l.inPlace && l.array.Moves > 0
		if l.made || (moved || !l.inPlace) && session.Written(l.array) {
			l.Fill(l.array)
		}
		if l.made || moved {
			l.array.Free()
		} else if l.inPlace {
			l.array.Memory.Local = nil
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
		kept := &session.arrays[i]
		kept.standFor(rows)
		values[i].Array = kept.Array
		all, loans = append(all, rows), append(loans, loan{Rows: rows, slice: v, array: kept.Array, inPlace: kept.inPlace})
	}
	return loans, driver.CheckApart(all)
}

// standFor gives the array the cells of some rows, and replaces it if it does not suit them.
func (a *keptArray) standFor(rows *driver.Rows) {
	memory, window, inPlace := rows.Window()
	if a.Array != nil && (a.inPlace != inPlace || inPlace && a.Window != window || !inPlace && !slices.Equal(a.Shape(), rows.Shape)) {
		a.Free()
		a.Array = nil
	}
	if a.inPlace = inPlace; inPlace {
		if a.Array == nil {
			a.Array = dist.Over(rows.Type, memory, window)
		}
		a.Memory.Local = memory
		return
	}
	if a.Array == nil {
		a.Array = dist.New(dist.Team{}, rows.Type, dist.Even(rows.Shape, []int{1, 1, 1, 1}))
	}
	rows.CopyTo(a.Array)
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
		i, *loans = len(*loans), append(*loans, loan{Rows: rows, slice: slice, array: out.Array, made: true})
	}
	return (*loans)[i].slice.Interface()
}
