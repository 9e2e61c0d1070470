//go:build !linux

package sysmem

// AdviseHuge does nothing: only Linux takes such advice.
func AdviseHuge([]byte) {}
