package driver

import (
	"bytes"
	"fmt"
	"reflect"
	"runtime"
	"sync"

	"github.com/yonder-hpc/yonder/internal/clib"
)

// A Library is a C library whose functions take integers and pointers.
type Library struct {
	library *clib.Library
	symbols sync.Map
}

// Load returns the first of the named libraries that loads, or the last one's error.
func Load(names ...string) (_ *Library, err error) {
	for _, name := range names {
		var library *clib.Library
		if library, err = clib.Open(name); err == nil {
			return &Library{library: library}, nil
		}
	}
	return nil, err
}

// Call calls a function with integers, and with the addresses of pointers and
// slices. Being boxed, those lie on the heap, where they do not move.
func (l *Library) Call(name string, args ...any) (uintptr, error) {
	function, known := l.symbols.Load(name)
	if !known {
		address := l.library.Symbol(name)
		if address == 0 {
			return 0, fmt.Errorf("%s is too old: it has no function %s", l.library.Path, name)
		}
		function, _ = l.symbols.LoadOrStore(name, address)
	}
	words := make([]uintptr, len(args))
	for i, arg := range args {
		switch v := reflect.ValueOf(arg); {
		case v.CanInt():
			words[i] = uintptr(v.Int())
		case v.CanUint():
			words[i] = uintptr(v.Uint())
		default:
			words[i] = v.Pointer()
		}
	}
	result := clib.Call(function.(uintptr), words)
	runtime.KeepAlive(args)
	return result, nil
}

// CString returns text as C takes it.
func CString(text string) []byte { return append([]byte(text), 0) }

// GoString returns the text that C has left in a buffer.
func GoString(buffer []byte) string {
	text, _, _ := bytes.Cut(buffer, []byte{0})
	return string(bytes.TrimSpace(text))
}
