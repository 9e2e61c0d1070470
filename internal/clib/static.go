//go:build !linux || !(amd64 || arm64) || yonder_static

package clib

import (
	"errors"
	"syscall"
)

// Unsupported says why this build cannot load libraries, or is nil if it can.
var Unsupported = errors.New("this program cannot load C libraries: that needs Linux on amd64 or arm64, and a build without the tag yonder_static")

// Open fails with Unsupported.
func Open(string) (*Library, error) { return nil, Unsupported }

// Symbol finds nothing.
func (*Library) Symbol(string) uintptr { return 0 }

// Close does nothing.
func (*Library) Close() error { return nil }

// Call panics, as there is no function to call.
func Call(uintptr, []uintptr) uintptr { panic(Unsupported) }

// KeepSignals does nothing, as no library can change a handler.
func KeepSignals(...syscall.Signal) (restore func()) { return func() {} }
