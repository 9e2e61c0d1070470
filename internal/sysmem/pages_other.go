//go:build !linux

package sysmem

// AdviseHuge does nothing: only Linux takes such advice.
func AdviseHuge([]byte) {}

// Discard does nothing, and leaves b to the garbage collector.
func Discard([]byte) {}
