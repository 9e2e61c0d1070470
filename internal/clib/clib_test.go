//go:build linux && (amd64 || arm64) && !yonder_static

package clib_test

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/yonder-hpc/yonder/internal/clib"
)

func libc(t *testing.T) *clib.Library {
	l, err := clib.Open("libc.so.6")
	if err != nil {
		t.Fatal(err)
	}
	return l
}

func TestCall(t *testing.T) {
	l := libc(t)
	if got := int(int32(clib.Call(l.Symbol("getpid"), nil))); got != os.Getpid() {
		t.Errorf("getpid gave %d, want %d", got, os.Getpid())
	}
	if l.Symbol("no_such_function") != 0 {
		t.Error("found a symbol that is not there")
	}
}

func TestOpenNamesAMissingLibrary(t *testing.T) {
	if _, err := clib.Open("libnothing.so.7"); err == nil || !strings.Contains(err.Error(), "libnothing.so.7") {
		t.Errorf("got %v", err)
	}
}

func TestKeepSignalsKeepsFaultsRecoverable(t *testing.T) {
	const defaultAction = 0
	restore := clib.KeepSignals()
	clib.Call(libc(t).Symbol("signal"), []uintptr{uintptr(syscall.SIGSEGV), defaultAction})
	restore()
	defer func() {
		if recover() == nil {
			t.Error("no panic")
		}
	}()
	*nowhere = 1
}

var nowhere *int
