//go:build amd64 || arm64

package trace

// goroutine returns a number that no other running goroutine has: the address of
// its descriptor, which never moves. A rank's goroutines share its regions and
// signals, so nothing in a call's arguments tells them apart.
func goroutine() uintptr
