//go:build !linux || !(amd64 || arm64)

package native

import "errors"

// Supported reports whether this platform can run generated code.
const Supported = false

// Load fails on this platform.
func Load([]byte) (*Code, error) { return nil, errors.ErrUnsupported }

func enter(uintptr, *uint64) { panic("native: no code can have been loaded") }
