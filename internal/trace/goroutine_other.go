//go:build !amd64 && !arm64

package trace

import (
	"bytes"
	"runtime"
	"strconv"
)

// goroutine returns the number that heads the caller's stack trace.
func goroutine() uintptr {
	var head [40]byte
	number, _ := strconv.Atoi(string(bytes.Fields(head[:runtime.Stack(head[:], false)])[1]))
	return uintptr(number)
}
